#include "tuner/search/context.hpp"

#include <fmt/core.h>
#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

void apply(const Verdict& verdict, const std::optional<Timing>& timing, Trial& trial) {
  trial.status = verdict.status;
  trial.reason = verdict.reason;
  trial.timing = timing;
}

}  // namespace

bool SearchContext::passes(CompiledCandidate& built, const std::vector<Check>& checks) const {
  Verdict verdict = measures() ? supervisor->check(built.kernel, checks) : Verdict{};
  if (const Problem& problem = checks.front().problem; measures() && verdict.ok() && problem.invariant)
    verdict =
        supervisor->check_invariance(built.kernel, problem, builder.build_general(gpu, problem.kind()).get().kernel);
  built.trial.driver = driver;
  // Passing today doesn't clear it: it may be wrong only now and then, or on another problem.
  if (const auto known = database.known_wrong_result(key_of(checks.front().problem), built.trial);
      known && verdict.ok())
    verdict = {Status::wrong_result, *known};
  if (!verdict.ok()) apply(verdict, std::nullopt, built.trial);
  return verdict.ok();
}

std::optional<Timing> SearchContext::race(const Problem& problem, std::vector<CompiledCandidate>& candidates,
                                          const RaceRules& rules) const {
  if (candidates.empty()) return std::nullopt;
  Race request{problem, {}, rules};
  for (const CompiledCandidate& built : candidates) request.kernels.push_back(built.kernel);
  // Screening rounds are many and short, so a look each second will do. A final's times are kept.
  const bool is_final = rules.with_cublas;
  const bool began_shared = is_final && supervisor->gpu_is_shared();
  RaceResult result = supervisor->race(request);
  if (result.rules.with_cublas != rules.with_cublas || result.rules.with_cublas_lt != rules.with_cublas_lt)
    on_warning(fmt::format("{} failed on {}, and was left out of the race",
                           result.rules.with_cublas ? "cuBLASLt" : "cuBLAS", to_string(problem)));
  for (Measurement& measurement : result.measurements) {
    std::optional<Timing>& own = measurement.timing;
    if (own && result.cublas_lt && result.cublas_lt->microseconds > own->least_lead() * own->microseconds)
      own->method += kAheadOfLt;
  }
  if (began_shared || supervisor->gpu_is_shared(Seconds(is_final ? 0 : 1))) {
    for (Measurement& measurement : result.measurements) {
      if (measurement.timing) measurement.timing->method += kOnSharedGpu;
    }
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    apply(result.measurements[i].verdict, result.measurements[i].timing, candidates[i].trial);
    candidates[i].outpaced = result.measurements[i].outpaced;
  }
  return result.cublas;
}

void SearchContext::record(const Problem& problem, const std::vector<Trial>& trials) const {
  const InterruptsHeld held;
  for (const Key& key : database.add_trials(key_of(problem), trials)) on_warning(withdrawal_notice(key));
}

std::string withdrawal_notice(const Key& key) {
  return fmt::format("the stored winner for {} on {} is withdrawn, since its kernel gave a wrong result",
                     to_string(key.problem), key.target.is_estimate() ? arch_name(key.target.arch) : key.target.gpu);
}

}  // namespace gemmtune
