// What the problems of one search share: kernels that are compiled already, and the winners of other problems.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "db/records.hpp"
#include "kernel_templates/family.hpp"

namespace gemmtune {

class SharedKernels {
 public:
  void add_kernel(const Problem& problem, const Candidate& candidate) { kernels_[problem.kind()].insert(candidate); }
  void drop_kernel(const Problem& problem, const Candidate& failed) { kernels_[problem.kind()].erase(failed); }
  void add_winner(const Winner& winner);

  /// Those that cost this problem no compiling. The set grows as the search goes on.
  const std::set<Candidate>& kernels_for(const Problem& problem) { return kernels_[problem.kind()]; }

  /// The winners of the problems most like this one, the nearest first.
  [[nodiscard]] std::vector<Candidate> winners_near(const Problem& problem, std::size_t count) const;

 private:
  std::map<Kind, std::set<Candidate>> kernels_;
  std::map<Problem, Candidate> winners_;
};

}  // namespace gemmtune
