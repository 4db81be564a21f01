#include "tuner/search/venue.hpp"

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
  const Verdict verdict = supervisor->check(entrant.kernel, checks);
  entrant.trial.driver = driver;
  if (!verdict.ok()) apply(verdict, std::nullopt, entrant.trial);
  return verdict.ok();
}

std::optional<Timing> Venue::race(const Problem& problem, std::vector<Entrant>& entrants,
                                  const RaceRules& rules) const {
  if (entrants.empty()) return std::nullopt;
  Race request{problem, {}, rules};
  for (const Entrant& entrant : entrants) request.kernels.push_back(entrant.kernel);
  const RaceResult result = supervisor->race(request);
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    apply(result.laps[i].verdict, result.laps[i].timing, entrants[i].trial);
    entrants[i].outpaced = result.laps[i].outpaced;
  }
  return result.cublas;
}

void Venue::record(const Problem& problem, const std::vector<Trial>& trials) const {
  const InterruptsHeld held;
  if (!trials.empty()) database.add_trials(key_of(problem), trials);
}

}  // namespace gemmtune
