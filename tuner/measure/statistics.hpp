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

/// The same for each kernel of a race. One that dropped out saw only the race's start, when the clock is higher, so
/// its time is scaled by how those that stayed changed afterwards.
std::vector<std::optional<Timing>> summarise_race(const std::vector<Samples>& field, const RaceRules& rules);

/// Which of the field are to run another stage: those that aren't yet told apart from the leader, and the leader.
/// None once they are all known to be within `tie` of it.
std::vector<std::size_t> still_racing(std::span<const Samples> field, double tie);

}  // namespace gemmtune
