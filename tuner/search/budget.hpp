// Shares a search's time among its problems.
#pragma once

#include <span>
#include <vector>

#include "tuner/process/channel.hpp"

namespace gemmtune {

/// One unfinished search's claim on the time that is left.
struct Claim {
  double weight = 0;        ///< the time that the user's program spends in the problem
  std::size_t ordered = 0;  ///< candidates that it has sent to the compiler
  std::size_t raced = 0;
  std::size_t most = 0;  ///< that it would try with no budget
};

/// Roughly what a search costs besides its candidates, in candidates, for showing progress.
constexpr double kSearchOverhead = 2;

/// How many candidates each search may try in all, if `affordable` more can be raced. Quotas follow the weights, but
/// none is below 1, and what one can't use goes to the others.
std::vector<std::size_t> share_out(std::span<const Claim> claims, double affordable);

/// Turns the time that is left into candidates. Each search takes some time however few it tries, for its survey and
/// its final. That is kept apart from the pace of candidates, since the first searches try many and the last few.
class Budget {
 public:
  Budget(Seconds total, int cores) : total_(total), cores_(cores) {}

  /// All that has gone by so far was spent once, and says nothing of the pace.
  void note_start_up(Seconds elapsed) { start_up_ = elapsed - surveys_.total; }
  void note_survey(Seconds took) { surveys_.add(took); }
  void note_final(Seconds took, std::size_t candidates);

  /// How many more can be raced, with time kept for the searches that are running and `to_start` more. Negative if
  /// there isn't even that.
  [[nodiscard]] double affordable(Seconds elapsed, double raced, std::size_t to_start) const;

 private:
  struct Tally {
    Seconds total{};
    double count = 0;

    void add(Seconds took) {
      total += took;
      ++count;
    }
    [[nodiscard]] Seconds mean(Seconds guess) const { return (total + guess) / (count + 1); }
  };

  Seconds total_;
  int cores_;
  Seconds start_up_{};
  Tally surveys_;
  Tally short_finals_;
  double concluded_ = 0;
};

}  // namespace gemmtune
