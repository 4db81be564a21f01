// Shares a search's time among its problems.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tuner/process/channel.hpp"

namespace gemmtune {

/// One unfinished contest's claim on the time that is left.
struct Claim {
  double weight = 0;        ///< the time that the user's program spends in the problem
  std::size_t ordered = 0;  ///< candidates that it has sent to the compiler
  std::size_t raced = 0;
  std::size_t most = 0;  ///< that it would try with no budget
};

/// What a contest costs besides its candidates, in candidates.
constexpr double kContestOverhead = 2;

/// How many candidates each contest may try in all, if `affordable` more can be raced. Quotas follow the weights, but
/// none is below 1, and what one can't use goes to the others.
std::vector<std::size_t> share_out(std::span<const Claim> claims, double affordable);

/// Turns the time that is left into candidates, at the pace kept so far.
class Budget {
 public:
  Budget(Seconds total, int cores) : total_(total), first_guess_(Seconds(0.7) / cores) {}

  /// `done` counts the candidates raced, and the overhead of the contests that have ended.
  [[nodiscard]] double affordable(Seconds elapsed, double done) const;

 private:
  Seconds total_;
  Seconds first_guess_;
};

}  // namespace gemmtune
