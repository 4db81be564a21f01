#include "tuner/search/budget.hpp"

#include <algorithm>
#include <cmath>

namespace gemmtune {
namespace {

std::size_t quota(const Claim& claim, double per_weight) {
  const double share = std::min(claim.weight * per_weight, static_cast<double>(claim.most));
  return std::max({static_cast<std::size_t>(share), claim.ordered, std::size_t{1}});
}

}  // namespace

std::vector<std::size_t> share_out(std::span<const Claim> claims, double affordable) {
  const auto cost = [&](double per_weight) {
    double total = 0;
    for (const Claim& claim : claims)
      total += static_cast<double>(quota(claim, per_weight) - claim.raced) + kContestOverhead;
    return total;
  };
  // The largest rate that can be paid for, found a binary digit of its exponent at a time.
  double exponent = -128;
  for (int digit = 7; digit >= -6; --digit) {
    const double next = exponent + std::ldexp(1, digit);
    if (cost(std::exp2(next)) <= affordable) exponent = next;
  }
  std::vector<std::size_t> quotas(claims.size());
  std::ranges::transform(claims, quotas.begin(), [&](const Claim& claim) { return quota(claim, std::exp2(exponent)); });
  return quotas;
}

double Budget::affordable(Seconds elapsed, double done) const {
  constexpr double kWeightOfGuess = 32;
  constexpr Seconds kLastFinal(0.5);  // nothing overlaps it
  const Seconds pace = (elapsed + kWeightOfGuess * first_guess_) / (done + kWeightOfGuess);
  return (total_ - elapsed - kLastFinal) / pace;
}

}  // namespace gemmtune
