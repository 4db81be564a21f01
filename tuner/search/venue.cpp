#include "tuner/search/venue.hpp"

#include "support/text.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

void apply(const Verdict& verdict, const std::optional<Timing>& timing, Trial& trial) {
  trial.status = verdict.status;
  trial.reason = verdict.reason;
  trial.timing = timing;
}

}  // namespace

bool Venue::passes(Entrant& entrant, const std::vector<Check>& checks) const {
  Verdict verdict = measures() ? supervisor->check(entrant.kernel, checks) : Verdict{};
  entrant.trial.driver = driver;
  // Passing today doesn't clear it: it may be wrong only now and then, or on another problem.
  if (const auto known = database.known_wrong_result(key_of(checks.front().problem), entrant.trial);
      known && verdict.ok())
    verdict = {Status::wrong_result, *known};
  if (!verdict.ok()) apply(verdict, std::nullopt, entrant.trial);
  return verdict.ok();
}

std::optional<Timing> Venue::race(const Problem& problem, std::vector<Entrant>& entrants,
                                  const RaceRules& rules) const {
  if (entrants.empty()) return std::nullopt;
  Race request{problem, {}, rules};
  for (const Entrant& entrant : entrants) request.kernels.push_back(entrant.kernel);
  // Heats are many and short, so a look each second will do. A final's times are kept.
  const bool is_final = rules.with_cublas;
  const bool began_shared = is_final && supervisor->gpu_is_shared();
  RaceResult result = supervisor->race(request);
  if (began_shared || supervisor->gpu_is_shared(Seconds(is_final ? 0 : 1))) {
    for (Lap& lap : result.laps) {
      if (lap.timing) lap.timing->method += kOnSharedGpu;
    }
  }
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    apply(result.laps[i].verdict, result.laps[i].timing, entrants[i].trial);
    entrants[i].outpaced = result.laps[i].outpaced;
  }
  return result.cublas;
}

void Venue::record(const Problem& problem, const std::vector<Trial>& trials) const {
  const InterruptsHeld held;
  for (const Key& key : database.add_trials(key_of(problem), trials)) on_warning(withdrawal_notice(key));
}

std::string withdrawal_notice(const Key& key) {
  return concat("the stored winner for ", to_string(key.problem), " on ",
                key.target.is_estimate() ? arch_name(key.target.arch) : key.target.gpu,
                " is withdrawn, since its kernel gave a wrong result");
}

}  // namespace gemmtune
