// The candidates of the built-in families: the explorer's choices, and what the search's other problems have found.
#pragma once

#include <map>
#include <set>

#include "tuner/search/candidate_source.hpp"

namespace gemmtune {

/// What the problems of one search share: kernels that are compiled already, and the winners of other problems.
struct SharedKernels {
  std::map<Kind, std::set<Candidate>> compiled;
  std::map<Problem, Candidate> winners;

  void add_winner(const Winner& winner);

  /// The winners of the problems most like this one, the nearest first.
  [[nodiscard]] std::vector<Candidate> winners_near(const Problem& problem, std::size_t count) const;
};

/// `scope` is what the user asked of the search. If that was finished for the problem, but with other tools, only its
/// leaders race again. If it was finished for the other 16-bit type, those leaders are the first guesses, and few
/// others are tried.
std::unique_ptr<CandidateSource> family_candidates(const SearchContext& context, SharedKernels& shared,
                                                   const Problem& problem, const std::string& scope);

}  // namespace gemmtune
