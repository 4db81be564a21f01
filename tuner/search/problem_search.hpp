// The search for one problem's winner: waves of candidates, each racing a screening round against the leaders so far.
#pragma once

#include <deque>
#include <map>

#include "tuner/search/budget.hpp"
#include "tuner/search/explorer.hpp"
#include "tuner/search/final.hpp"
#include "tuner/search/shared_kernels.hpp"

namespace gemmtune {

class ProblemSearch {
 public:
  /// With `retime`, the same search was finished with other tools, and only its leaders race again.
  ProblemSearch(const SearchContext& context, SharedKernels& shared, const Problem& problem, bool retime);

  /// Sends waves to the compiler, within a quota for the whole search. It may go a little over while it has no
  /// leader.
  void order_waves(std::size_t quota);

  [[nodiscard]] bool has_waves() const { return !waves_.empty(); }

  /// Waits for the oldest wave, then checks and races it.
  void run_screening_round();

  /// After the last screening round, stores the winner.
  Decision finish();

  [[nodiscard]] std::size_t ordered() const { return ordered_; }
  [[nodiscard]] std::size_t raced() const { return raced_; }

  /// How many candidates it orders at most.
  [[nodiscard]] std::size_t most() const;
  [[nodiscard]] double share_done() const;

  [[nodiscard]] const Funnel& funnel() const { return funnel_; }
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] bool only_retimed() const { return retiming_; }

 private:
  struct Wave {
    std::vector<PendingCandidate> candidates;
    std::size_t counted;  ///< those that were there to share cost nothing
  };

  [[nodiscard]] bool wants_more() const;
  std::vector<Candidate> choose(std::size_t count);
  std::vector<Candidate> free_riders(std::size_t count);
  void race_screening_round(std::vector<CompiledCandidate> newcomers, std::vector<CompiledCandidate> veterans);
  void keep_leaders(std::vector<CompiledCandidate> field);

  const SearchContext& context_;
  SharedKernels& shared_;
  Task task_;
  Explorer explorer_;
  std::map<Config, Trial> earlier_;
  std::vector<Candidate> old_leaders_;
  bool retiming_ = false;

  std::deque<Wave> waves_;
  std::size_t ordered_ = 0;
  std::size_t raced_ = 0;
  bool exhausted_ = false;
  bool cut_short_ = false;
  bool disturbed_ = false;                  ///< in a screening round
  std::vector<CompiledCandidate> leaders_;  ///< the fastest is first
  Funnel funnel_;
};

}  // namespace gemmtune
