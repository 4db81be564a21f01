// Which values of M to tune, so that the library's choice is fast at every M of a range.
#pragma once

#include <cstdint>
#include <vector>

#include "db/records.hpp"
#include "tuner/search/options.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// The values of M to tune next, in ascending order; none once the range is covered. `tuned` holds its winners so far,
/// for this GPU.
///
/// First come the ends and the powers of two. Then, a few at a time, come the values at which the library would lose
/// most by choosing among those winners. A value that found no winner is asked for again, so a caller stops when it
/// has tried all that it is given.
std::vector<std::int64_t> next_points(const WorkloadEntry& range, const std::vector<Winner>& tuned, const Gpu& gpu,
                                      const SearchOptions& options);

/// How many points an untuned range gets at most, for sharing out a budget or showing progress.
std::size_t most_points(const WorkloadEntry& range);

}  // namespace gemmtune
