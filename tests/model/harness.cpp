#include "tests/model/harness.hpp"

#include <iostream>

#include "tuner/measure/checks.hpp"
#include "tuner/measure/power_limit.hpp"

namespace gemmtune::study {
namespace {

Device first_gpu(RemoteGpu& worker) {
  const Inventory inventory = worker.inventory();
  if (inventory.gpus.empty()) throw Error("this needs a GPU: " + inventory.why_none);
  return {inventory.gpus.front(), &worker, 0, inventory.driver};
}

}  // namespace

Harness::Harness()
    : builder_(nvrtc_, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc_.path()}),
      worker_({GEMMTUNE_PROGRAM, "--worker", "gpu", nvrtc_.path().parent_path()}, Seconds(10)),
      device_(first_gpu(worker_)),
      supervisor_(supervise(device_, builder_)) {}

void Harness::order(const std::vector<Candidate>& candidates, const Problem& problem) {
  for (const Candidate& candidate : candidates) {
    const std::pair key(problem.layout, candidate);
    if (!ordered_.contains(key)) ordered_.emplace(key, builder_.build(candidate, make_task(problem, gpu())));
  }
}

std::vector<Candidate> Harness::stock(Layout layout) const {
  std::vector<Candidate> candidates;
  for (const auto& [key, pending] : ordered_) {
    if (key.first == layout) candidates.push_back(key.second);
  }
  return candidates;
}

bool Harness::reaches_power_limit(const Candidate& candidate, const Problem& problem) {
  return supervisor_.reaches_power_limit(problem, ordered_.at({problem.layout, candidate}).get().kernel);
}

Times Harness::race(const std::vector<Candidate>& candidates, const Problem& problem, const RaceRules& rules) {
  order(candidates, problem);
  Times times;
  Race race{problem, {}, is_power_hungry(problem, gpu()) && !rules.is_sustained() ? preheated(rules) : rules};
  std::vector<Candidate> starters;
  for (const Candidate& candidate : candidates) {
    if (!times.try_emplace(candidate).second) continue;
    const CompiledCandidate built = ordered_.at({problem.layout, candidate}).get();
    if (built.trial.status != Status::ok) continue;
    if (const Verdict verdict = supervisor_.check(built.kernel, {entry_checks(problem).front()}); !verdict.ok()) {
      std::cerr << to_string(candidate.config()) << " failed: " << verdict.reason << '\n';
      continue;
    }
    race.kernels.push_back(built.kernel);
    starters.push_back(candidate);
  }
  if (starters.empty()) return times;
  for (auto starter = starters.begin(); const Measurement& measurement : supervisor_.race(race).measurements) {
    if (measurement.timing) times[*starter] = measurement.timing->microseconds;
    ++starter;
  }
  return times;
}

}  // namespace gemmtune::study
