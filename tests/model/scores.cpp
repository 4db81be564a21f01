#include "tests/model/scores.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "tuner/search/explorer.hpp"

namespace gemmtune::study {
namespace {

SearchOptions options_for(Scope scope) {
  if (scope == Scope::small_mma) return {{&mma_family()}, {}, kSmallSharedBytes};
  if (scope == Scope::corner) return {{&wgmma_family()}, exhaustive_corner()};
  return {{families().begin(), families().end()}};
}

/// A shape that wasn't recorded for the scope has only strays in it.
bool covers(const Field& field, Scope scope) {
  constexpr std::size_t kMoreThanStrays = 250;
  if (scope != Scope::corner) return scope == Scope::whole || field.times.size() >= kMoreThanStrays;
  bool whole = true;
  Space(wgmma_family(), field.task, exhaustive_corner()).enumerate(Space::Breadth::all, [&](const Candidate& one) {
    return whole = field.times.contains(one);
  });
  return whole;
}

}  // namespace

std::vector<Field> fields(const Recording& recording, Scope scope, bool held_out) {
  const SearchOptions options = options_for(scope);
  std::vector<Field> found;
  for (const RecordedShape& shape : recording.shapes) {
    if (shape.held_out != held_out) continue;
    Field field{make_task(shape.problem, recording.gpu, options.shared_limit), options, {}, HUGE_VAL};
    for (const Family* family : options.families) {
      const Space space(*family, field.task, options.narrowing);
      for (const auto& [candidate, us] : shape.times) {
        if (!space.contains(candidate)) continue;
        field.times.emplace(candidate, us);
        field.best_us = std::min(field.best_us, us.value_or(HUGE_VAL));
      }
    }
    if (covers(field, scope)) found.push_back(std::move(field));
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
  constexpr std::size_t kRacingAgain = 6;
  std::lognormal_distribution noise(0.0, 0.007);
  Explorer explorer(field.task, field.options);
  std::deque<std::vector<Candidate>> waves;
  std::size_t tries = 0;
  do {
    while (waves.size() < kWavesAhead && explorer.wants_more(tries)) {
      waves.push_back(explorer.most_promising(kWave, [&](const Candidate& one) { return field.times.contains(one); }));
      tries += kWave;
    }
    std::ranges::copy(explorer.leaders(kRacingAgain), std::back_inserter(waves.front()));
    std::vector<Result> results;
    for (const Candidate& candidate : waves.front()) {
      const std::optional<double> us = field.times.at(candidate);
      results.push_back({candidate, us ? std::optional(Timing{*us * noise(random), 0, 4, ""}) : std::nullopt});
    }
    explorer.learn(results);
    waves.pop_front();
  } while (!waves.empty() || explorer.wants_more(tries));

  double final_us = HUGE_VAL;
  for (const Candidate& finalist : explorer.leaders(kRacingAgain))
    final_us = std::min(final_us, field.times.at(finalist).value_or(HUGE_VAL));
  return {field.best_us / final_us, tries};
}

double geometric_mean(const std::vector<double>& scores) {
  double logs = 0;
  for (const double score : scores) logs += std::log(score);
  return std::exp(logs / static_cast<double>(scores.size()));
}

}  // namespace gemmtune::study
