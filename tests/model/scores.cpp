#include "tests/model/scores.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "tuner/search/explorer.hpp"
#include "tuner/search/final.hpp"

namespace gemmtune::study {
namespace {

SearchOptions options_for(Scope scope) {
  if (scope == Scope::small_mma) return {{&mma_family()}, {}, kSmallSharedBytes};
  if (scope == Scope::corner) return {{&wgmma_family()}, exhaustive_corner()};
  return {{families().begin(), families().end()}};
}

/// A shape that wasn't recorded for the scope has only strays in it.
bool covers(const RecordedShape& shape, const Field& field, Scope scope) {
  constexpr std::size_t kMoreThanStrays = 250;
  const bool only_mma =
      std::ranges::all_of(shape.times, [](const auto& trial) { return trial.first.family == &mma_family(); });
  if (scope == Scope::small_mma) return only_mma || field.times.size() >= kMoreThanStrays;
  if (scope != Scope::corner) return !only_mma;
  bool whole = true;
  Space(wgmma_family(), field.task, exhaustive_corner()).enumerate(Space::Breadth::all, [&](const Candidate& one) {
    return whole = field.times.contains(one);
  });
  return whole;
}

/// In short turns all ran at much the clock that the fastest would have kept by itself.
void share_one_clock(Field& field) {
  const Candidate best = fastest(field.times, 1).at(0);
  const double sustained_us = best.predicted_us(field.task);
  Gpu& gpu = field.task.gpu;
  gpu.throttles = false;
  for (int pass = 0; pass < 3; ++pass)
    gpu.clock_mhz = static_cast<int>(gpu.clock_mhz * best.predicted_us(field.task) / sustained_us);
}

/// A race in stages, as a `Timer` runs it. Each turn has 1% of noise, and each round 3% more that is common to all.
std::vector<Result> race(const Field& field, const std::vector<Candidate>& runners, const RaceRules& rules,
                         std::mt19937& random) {
  std::lognormal_distribution noise(0.0, 0.01);
  std::lognormal_distribution drift(0.0, 0.03);
  std::vector<Samples> samples(runners.size());
  std::vector<std::size_t> racing(runners.size());
  std::iota(racing.begin(), racing.end(), 0);
  for (int round = 1; round <= rules.rounds && !racing.empty(); ++round) {
    const double pace = drift(random);
    for (const std::size_t i : racing)
      samples[i].push_back(field.times.at(runners[i]).value_or(NAN) * pace * noise(random));
    if (round % rules.rounds_per_stage == 0) racing = still_racing(samples, rules);
  }
  std::vector<Result> results;
  for (const std::optional<Timing>& timing : summarise_race(samples, rules))
    results.push_back({runners[results.size()], timing});
  return results;
}

}  // namespace

std::vector<Field> fields(const Recording& recording, Scope scope, bool held_out) {
  const SearchOptions options = options_for(scope);
  std::vector<Field> found;
  for (const RecordedShape& shape : recording.shapes) {
    if (shape.held_out != held_out || shape.sustained != (scope == Scope::sustained)) continue;
    Field field{make_task(shape.problem, recording.gpu, options.shared_limit), options, {}, HUGE_VAL};
    for (const Family* family : options.families) {
      const Space space(*family, field.task, options.narrowing);
      for (const auto& [candidate, us] : shape.times) {
        if (!space.contains(candidate)) continue;
        field.times.emplace(candidate, us);
        field.best_us = std::min(field.best_us, us.value_or(HUGE_VAL));
      }
    }
    if (!covers(shape, field, scope)) continue;
    if (!shape.sustained) share_one_clock(field);
    found.push_back(std::move(field));
  }
  return found;
}

double first_choice_score(const Field& field) {
  std::pair first(HUGE_VAL, 0.0);
  for (const auto& [candidate, us] : field.times) {
    if (const double predicted = candidate.predicted_us(field.task); us && predicted < first.first)
      first = {predicted, *us};
  }
  return field.best_us / first.second;
}

Replay replay(const Field& field, std::mt19937& random) {
  Explorer explorer(field.task, field.options);
  std::deque<std::vector<Candidate>> waves;
  std::size_t tries = 0;
  do {
    while (waves.size() < kWavesAhead && explorer.wants_more(tries, explorer.usual_tries())) {
      waves.push_back(explorer.most_promising(kWave, [&](const Candidate& one) { return field.times.contains(one); }));
      tries += kWave;
    }
    std::ranges::copy(explorer.leaders(kLeaders), std::back_inserter(waves.front()));
    explorer.learn(race(field, waves.front(), kScreeningRound, random));
    waves.pop_front();
  } while (!waves.empty() || explorer.wants_more(tries, explorer.usual_tries()));

  const std::vector<Result> results = race(field, explorer.leaders(kLeaders), kFinal, random);
  std::vector<Finalist> finalists(results.size());
  std::ranges::transform(results, finalists.begin(), [&](const Result& result) {
    return Finalist{result.timing.value_or(Timing{}).microseconds, false, false,
                    result.candidate.predicted_us(field.task), result.candidate.config()};
  });
  const Candidate& winner = results.at(final_order(finalists).front()).candidate;
  return {field.best_us / field.times.at(winner).value_or(HUGE_VAL), tries};
}

double geometric_mean(const std::vector<double>& scores) {
  double logs = 0;
  for (const double score : scores) logs += std::log(score);
  return std::exp(logs / static_cast<double>(scores.size()));
}

}  // namespace gemmtune::study
