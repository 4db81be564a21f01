#include "tuner/search/shared_kernels.hpp"

#include <algorithm>

#include "runtime/lookup/nearest.hpp"

namespace gemmtune {

void SharedKernels::add_winner(const Winner& winner) {
  if (const auto candidate = find_candidate(winner.trial.config))
    winners_.insert_or_assign(winner.key.problem, *candidate);
}

std::vector<Candidate> SharedKernels::winners_near(const Problem& problem, std::size_t count) const {
  constexpr double kTooFar = 4;
  std::set<std::pair<double, Candidate>> nearby;
  for (const auto& [other, winner] : winners_) {
    if (const double far = distance(problem, other); other != problem && far < kTooFar) nearby.emplace(far, winner);
  }
  std::vector<Candidate> found;
  for (const auto& [far, winner] : nearby) {
    if (found.size() < count && std::ranges::count(found, winner) == 0) found.push_back(winner);
  }
  return found;
}

}  // namespace gemmtune
