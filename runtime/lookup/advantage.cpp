#include "runtime/lookup/advantage.hpp"

#include <algorithm>

#include "runtime/compile/job.hpp"

namespace gemmtune {
namespace {

/// Between two tuned values of M, the library's choice may be this much slower than a winner would be.
constexpr double kRangeMargin = 1.04;

/// And it runs without the sizes that a winner has compiled in, which save up to so much.
constexpr double kSizedGainUs = 0.3;

Advantage advantage_of(const TunedPoint& point, Rival rival, bool is_own) {
  const auto& [key, trial, ratio, kernel_hash] = *point.winner;
  if (!ratio || !trial.timing || point.winner->was_disturbed()) return {"not measured against cuBLAS on an idle GPU"};
  if (!point.candidate ||
      cubin_job(*point.candidate, key.problem.kind(), arch_of(key.target.arch)).hash() != trial.source_hash)
    return {"tuned by another version"};
  const double margin = is_own ? 1 : kRangeMargin + kSizedGainUs / trial.timing->microseconds;
  if (*ratio <= margin * trial.timing->least_lead()) return {"no faster than cuBLAS"};
  if (rival == Rival::best_of_lt && trial.timing->method.find(kAheadOfLt) == std::string::npos)
    return {"not measured to beat the best of cuBLASLt"};
  return {nullptr, (*ratio - 1) * trial.timing->microseconds};
}

/// Whether they are calls of one layer, which differ in M and what follows from it.
bool is_same_layer(Problem one, Problem other) {
  for (Problem* problem : {&one, &other}) {
    *problem = canonical(*problem);
    if (problem->trans_a() && problem->lda == problem->m) problem->lda = problem->m % kChunk;
    problem->m = 0;
  }
  return one == other;
}

}  // namespace

Advantage advantage_on(const Problem& problem, Rival rival, std::span<const TunedPoint> points, const Gpu& gpu) {
  std::vector<TunedPoint> layer;
  std::ranges::copy_if(points, std::back_inserter(layer), [&](const TunedPoint& point) {
    return point.problem().n == problem.n && is_same_layer(point.problem(), problem) &&
           point.winner->key.target == target_of(gpu);
  });
  if (problem.m == 0) {
    const auto wins = [rival](const TunedPoint& point) { return advantage_of(point, rival, true).why_not == nullptr; };
    return {std::ranges::any_of(layer, wins) ? nullptr : "faster at no M"};
  }
  const auto own = std::ranges::find(layer, problem.m, [](const TunedPoint& point) { return point.problem().m; });
  if (own != layer.end()) return advantage_of(*own, rival, true);
  const std::optional<Bracket> bracket = bracket_of(problem, layer);
  if (!bracket) return {"not tuned on this GPU"};
  const Advantage below = advantage_of(*bracket->below, rival, false);
  const Advantage above = advantage_of(*bracket->above, rival, false);
  return below.why_not != nullptr || (above.why_not == nullptr && below.saved_us < above.saved_us) ? below : above;
}

}  // namespace gemmtune
