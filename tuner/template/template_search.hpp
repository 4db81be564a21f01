// The search of a user's template. No model ranks its configs, so it tries them all.
#pragma once

#include "tuner/search/search.hpp"
#include "tuner/template/user_template.hpp"

namespace gemmtune {

/// Throws an InputError for a range or a padded matrix, which a kernel of (A, B, C, M, N, K) can't be told about.
void vet_template_workload(const Workload& workload);

/// Of the options, the limit on shared memory, the budget and `retune` count. Without a GPU it stores trials, but never
/// a winner: a broken kernel compiles as cleanly as a right one.
std::vector<Outcome> search_template(const UserTemplate& source, const Workload& workload, const SearchOptions& options,
                                     const Device& device, Builder& builder, Database& database,
                                     const SearchEvents& events = {});

}  // namespace gemmtune
