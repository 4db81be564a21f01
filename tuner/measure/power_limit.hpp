// How a problem is timed once it makes the GPU draw all the power that it may. docs/search.md gives the reasons.
#pragma once

#include <algorithm>
#include <numeric>

#include "tuner/measure/service.hpp"

namespace gemmtune {

/// A GPU that was at rest takes about this long to notice a load.
constexpr double kSettleMs = 100;

/// And this long to follow a change from one kernel to another.
constexpr double kFollowMs = 60;

/// Just long enough to see whether the clock falls.
constexpr RaceRules kLimitTest{.rounds = 1, .turn_ms = 30, .settle_ms = kSettleMs};

constexpr RaceRules preheated(RaceRules rules) {
  rules.preheat_ms = kFollowMs;
  return rules;
}

/// A long turn stands for many short ones. The clock holds each of its levels for longer than a turn, so more turns
/// tell more than longer ones. Any one turn may fall in a dip, so it takes two to drop out.
constexpr RaceRules sustained(RaceRules rules, int rounds) {
  rules.rounds = rounds;
  rules.rounds_per_stage = std::min(rules.rounds_per_stage, 2);
  rules.turn_ms = 20;
  rules.settle_ms = kFollowMs;
  return preheated(rules);
}

/// For times that are wanted for themselves, and not only to choose by.
constexpr RaceRules sustained_at_length(const RaceRules& rules, int rounds) {
  RaceRules longer = sustained(rules, rounds);
  longer.turn_ms = 200;
  longer.settle_ms = kSettleMs;
  return longer;
}

/// Of a kernel's turns; 0 if it wasn't read.
inline double mean_clock_mhz(const Samples& clocks) {
  return clocks.empty() ? 0 : std::reduce(clocks.begin(), clocks.end()) / static_cast<double>(clocks.size());
}

/// A fast card gives up some of its clock for any steady load. Where memory sets the pace, that costs next to nothing.
inline bool was_throttled(double clock_mhz, double resting_mhz, bool is_power_hungry) {
  return clock_mhz > 0 && clock_mhz < (is_power_hungry ? 0.97 : 0.8) * resting_mhz;
}

}  // namespace gemmtune
