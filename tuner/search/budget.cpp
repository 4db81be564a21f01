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
    for (const Claim& claim : claims) total += static_cast<double>(quota(claim, per_weight) - claim.raced);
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

/// A final grows with its search. Only a short one shows what every search must pay; the rest counts as pace.
void Budget::note_final(Seconds took, std::size_t candidates) {
  constexpr std::size_t kFew = 8;
  if (candidates <= kFew) short_finals_.add(took);
  ++concluded_;
}

double Budget::affordable(Seconds elapsed, double raced, std::size_t to_start) const {
  // The guesses are hopeful and soon outweighed: an order too many costs a wave, but a search that ends is over.
  constexpr Seconds kSurvey(0.03);
  constexpr Seconds kFinal(0.05);
  constexpr Seconds kCompile(0.7);  // as if each core had done one

  const Seconds final = short_finals_.mean(kFinal);
  const Seconds racing = std::max(elapsed - start_up_ - surveys_.total - concluded_ * final, Seconds(0));
  const Seconds pace = (racing + kCompile) / (raced + cores_);
  const Seconds kept =
      (surveys_.count - concluded_) * final + static_cast<double>(to_start) * (surveys_.mean(kSurvey) + final);
  return (total_ - elapsed - kept) / pace;
}

}  // namespace gemmtune
