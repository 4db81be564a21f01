// From a race's samples to a time, and from two times to a decision.
#pragma once

#include <optional>
#include <span>

#include "tuner/measure/service.hpp"

namespace gemmtune {

/// A kernel raced against itself can differ by this much, however many samples are taken.
constexpr double kResolution = 0.005;

/// The mean without the fastest and slowest eighth. At the power limit the clock swings between two levels, which
/// makes a median jump. Empty if there is no sample, or any that isn't a finite, positive time.
std::optional<Timing> summarise(Samples samples, const RaceRules& rules);

/// The same for each kernel of a race. Each sample is taken against its round's pace, so that one which dropped out,
/// and saw only the race's start, compares with those that stayed.
std::vector<std::optional<Timing>> summarise_race(const std::vector<Samples>& field, const RaceRules& rules);

struct Contention {
  std::vector<std::size_t> left;  ///< the leader, and those that aren't told apart from it
  double doubt;                   ///< the gap that it takes to tell two apart, as a share of their time
};

Contention contention(std::span<const Samples> field, const RaceRules& rules);

/// Which of the field are to run another stage: those left in contention, unless a gap as wide as a tie would have
/// shown.
std::vector<std::size_t> still_racing(std::span<const Samples> field, const RaceRules& rules);

}  // namespace gemmtune
