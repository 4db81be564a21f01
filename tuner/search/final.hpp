// The end of a search: its leaders against the stored winner, for the place in the database.
#pragma once

#include "tuner/measure/statistics.hpp"
#include "tuner/search/context.hpp"

namespace gemmtune {

/// The leaders race in every screening round, which ties the rounds together, and at last in the final.
constexpr std::size_t kLeaders = 8;

constexpr RaceRules kScreeningRound{.rounds = 8, .turn_ms = 0.4, .rounds_per_stage = 2, .tie = 0.01};
constexpr RaceRules kFinal{.rounds = 48, .turn_ms = 1, .with_cublas = true, .rounds_per_stage = 8, .tie = kResolution};

/// Ends one problem's search, and no other's.
class NoWinner : public Error {
 public:
  using Error::Error;
};

/// Throws an InputError if the winner's kernel is damaged, or too new for this program or `driver` (0: any).
Kernel runnable_kernel(const Database& database, const Winner& winner, int driver);

struct Decision {
  bool has_winner = false;  ///< false if none of the leaders was fit to win
  std::string remark;       ///< what the user should know of it, if anything
  bool disturbed = false;   ///< by other work on the GPU, so that it should be made again
};

struct FinalFormat {
  RaceRules rules;
  std::size_t finalists;  ///< of the leaders at a time, besides the stored winner
};

/// Long turns go only to the few that can win. A search that had to hurry, with an `effort` below 1, has a final to
/// match.
FinalFormat final_format(bool at_power_limit, double effort);

/// They race until they are told apart or tied.
Decision run_final(const SearchContext& context, const Problem& problem, const std::vector<CompiledCandidate>& leaders,
                   const FinalFormat& format, Funnel& funnel);

/// Without a GPU, the cost model decides.
Decision store_estimate(const SearchContext& context, const Problem& problem, const CompiledCandidate& best);

}  // namespace gemmtune
