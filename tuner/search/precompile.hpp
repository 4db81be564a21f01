// Compiles ahead, on a machine with no GPU, what a search on one is likely to try.
#pragma once

#include "tuner/search/search.hpp"

namespace gemmtune {

/// Which configs a guided search tries depends on its races, so this simulates a longer one against the cost model.
std::vector<Candidate> likely_candidates(const Task& task, const SearchOptions& options);

/// Leaves the kernels in the builder's cache, and returns how many there are. Of a range it takes the first points.
/// Throws an Error if the cache doesn't keep them.
std::int64_t compile_ahead(const Workload& workload, const SearchOptions& options, const Gpu& gpu, Builder& builder,
                           const SearchEvents& events = {});

}  // namespace gemmtune
