// The search for one problem's winner: waves of candidates, each racing a screening round against the leaders so far.
#pragma once

#include <deque>
#include <map>

#include "tuner/search/candidate_source.hpp"
#include "tuner/search/final.hpp"

namespace gemmtune {

class ProblemSearch {
 public:
  ProblemSearch(const SearchContext& context, const Problem& problem, std::unique_ptr<CandidateSource> source);

  /// Sends waves to the compiler, within a quota for the whole search. It goes over while it has no leader.
  void order_waves(std::size_t quota);

  [[nodiscard]] bool has_waves() const { return !waves_.empty(); }

  /// Waits for the oldest wave, then checks and races it.
  void run_screening_round();

  /// After the last screening round, sends the first leaders to the compiler again, with the problem's sizes. Returns
  /// whether there were any to send.
  bool order_sized_leaders();

  /// Then stores the winner.
  Decision finish();

  [[nodiscard]] const CandidateSource& source() const { return *source_; }
  [[nodiscard]] std::size_t ordered() const { return ordered_; }
  [[nodiscard]] std::size_t raced() const { return raced_; }
  [[nodiscard]] double share_done() const;
  [[nodiscard]] const Funnel& funnel() const { return funnel_; }
  [[nodiscard]] bool cut_short() const { return cut_short_; }

  /// The first trial of each config of a user's template. A family's can be too many to keep.
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

 private:
  [[nodiscard]] CandidateSource::Progress progress() const {
    return {ordered_, ordered_ > 0 && waves_.empty() && leaders_.empty()};
  }
  [[nodiscard]] bool wants_more() const { return !exhausted_ && source_->wants_more(progress()); }

  void count(const Trial& trial);
  void test_for_limit(const CompiledCandidate& built);
  void take_sized_leaders();
  void race(std::vector<CompiledCandidate> newcomers, std::vector<CompiledCandidate> veterans);

  const SearchContext& context_;
  Problem problem_;
  std::unique_ptr<CandidateSource> source_;
  std::map<std::string, Trial> earlier_;  ///< with today's tools, by the hash of their source

  std::deque<std::size_t> waves_;  ///< how many of each count
  std::size_t ordered_ = 0;
  std::size_t raced_ = 0;
  bool exhausted_ = false;
  bool cut_short_ = false;
  bool at_power_limit_ = false;
  std::optional<std::string> tested_for_limit_;  ///< the last kernel that was
  bool disturbed_ = false;                       ///< in a screening round
  std::vector<CompiledCandidate> leaders_;       ///< the fastest is first
  std::map<Candidate, PendingCandidate> sized_;
  Funnel funnel_;
  std::vector<Trial> trials_;
};

}  // namespace gemmtune
