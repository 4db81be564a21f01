// The races of a search.
#pragma once

#include "tuner/measure/statistics.hpp"

namespace gemmtune {

/// They race in every screening round, which ties the screening rounds together, and at last in the final.
constexpr std::size_t kLeaders = 8;

constexpr RaceRules kScreeningRound{.rounds = 8, .turn_ms = 0.4, .rounds_per_stage = 2, .tie = 0.01};
constexpr RaceRules kFinal{.rounds = 48, .turn_ms = 1, .with_cublas = true, .rounds_per_stage = 8, .tie = kResolution};

}  // namespace gemmtune
