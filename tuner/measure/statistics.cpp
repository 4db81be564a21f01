#include "tuner/measure/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmtune {
namespace {

bool are_times(const Samples& samples) {
  return !samples.empty() && std::ranges::all_of(samples, [](double us) { return std::isfinite(us) && us > 0; });
}

/// Those that have run every round so far.
std::vector<std::size_t> stayers(std::span<const Samples> field) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (!are_times(field[i])) continue;
    if (!found.empty() && field[i].size() > field[found.front()].size()) found.clear();
    if (found.empty() || field[i].size() == field[found.front()].size()) found.push_back(i);
  }
  return found;
}

/// How slow each round was: the mean logarithm of these contenders' times in it.
std::vector<double> pace_of_rounds(std::span<const Samples> field, const std::vector<std::size_t>& contenders) {
  std::vector<double> pace(contenders.empty() ? 0 : field[contenders.front()].size());
  for (const std::size_t i : contenders) {
    for (std::size_t round = 0; round < pace.size(); ++round)
      pace[round] += std::log(field[i][round]) / static_cast<double>(contenders.size());
  }
  return pace;
}

/// Long turns are too few to show their own noise, which is much the same on any kernel.
double sustained_doubt(std::size_t turns) { return 0.015 / std::sqrt(static_cast<double>(turns)); }

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

struct Average {
  double mean;
  double spread;
};

/// About a second into a load, a GPU pays back the power that it overdrew at the start: its clock dips, by up to a
/// fifth and for about a fifth of a second, and less deeply in the seconds that follow. Nothing makes a settled turn
/// too fast, so only the slowest third are left out.
Average of_sustained_turns(const Samples& sorted) {
  const std::span kept = std::span(sorted).first(sorted.size() - (sorted.size() + 1) / 3);
  const double mean = mean_of(kept);
  return {mean, std::max((kept.back() - kept.front()) / 2 / mean, sustained_doubt(sorted.size()))};
}

Average of_short_turns(const Samples& sorted) {
  const std::ptrdiff_t count = std::ssize(sorted);
  const std::ptrdiff_t cut = (count + 4) / 8;
  const auto kept = static_cast<double>(count - 2 * cut);
  const double mean = std::accumulate(sorted.begin() + cut, sorted.end() - cut, 0.0) / kept;

  // A trimmed mean's standard error comes from the samples with their extremes pulled in (Tukey and McLaughlin).
  double squares = 0;
  for (const double sample : sorted) {
    squares += std::pow(std::clamp(sample, sorted.begin()[cut], sorted.rbegin()[cut]) - mean, 2);
  }
  const double freedom = std::max(kept - 1, 1.0);
  const double student_t = 1.96 + 3 / freedom;  // near enough, from three degrees of freedom on
  return {mean, student_t * std::sqrt(squares / (kept * freedom)) / mean};
}

/// A dip hits one contender and not its round, so rounds aren't paired. One that dropped out keeps its distance from
/// the fastest of those that stayed, as that was in the rounds that both ran.
std::vector<std::optional<Timing>> summarise_sustained_race(const std::vector<Samples>& field, const RaceRules& rules) {
  const auto time_of = [&](std::span<const double> turns) {
    return summarise({turns.begin(), turns.end()}, rules).value_or(Timing{}).microseconds;
  };
  const std::vector<std::size_t> stayed = stayers(field);
  std::vector<std::optional<Timing>> timings;
  for (const Samples& samples : field) {
    std::optional<Timing>& timing = timings.emplace_back(summarise(samples, rules));
    if (!timing) continue;
    const std::span leader = field[std::ranges::min(stayed, {}, [&](std::size_t i) { return time_of(field[i]); })];
    timing->microseconds *= time_of(leader) / time_of(leader.first(samples.size()));
  }
  return timings;
}

Contention within(double doubt, std::vector<std::size_t> racing, const std::vector<double>& levels) {
  const double lead = levels[std::ranges::min(racing, {}, [&](std::size_t i) { return levels[i]; })];
  std::erase_if(racing, [&](std::size_t i) { return levels[i] - lead > doubt; });
  return {std::move(racing), doubt};
}

}  // namespace

std::optional<Timing> summarise(Samples samples, const RaceRules& rules) {
  if (!are_times(samples)) return std::nullopt;
  std::ranges::sort(samples);
  const auto [mean, spread] = rules.is_sustained() ? of_sustained_turns(samples) : of_short_turns(samples);
  return Timing{mean, std::max(spread, kResolution), static_cast<int>(samples.size()),
                fmt::format("{}, {} {} of {:g} ms", rules.separated ? "separated" : "back to back", samples.size(),
                            rules.is_sustained() ? kSustainedTurns : "turns", rules.turn_ms)};
}

std::vector<std::optional<Timing>> summarise_race(const std::vector<Samples>& field, const RaceRules& rules) {
  if (rules.is_sustained()) return summarise_sustained_race(field, rules);
  Samples pace = pace_of_rounds(field, stayers(field));
  for (double& one : pace) one = std::exp(one);
  const auto trimmed_mean = [&](const Samples& samples) {
    return summarise(samples, rules).value_or(Timing{}).microseconds;
  };
  std::vector<std::optional<Timing>> timings;
  for (Samples samples : field) {
    std::optional<Timing>& timing = timings.emplace_back(summarise(samples, rules));
    if (!timing) continue;
    std::ranges::transform(samples, pace, samples.begin(), std::divides{});
    timing->microseconds = trimmed_mean(samples) * trimmed_mean(pace);
  }
  return timings;
}

Contention contention(std::span<const Samples> field, const RaceRules& rules) {
  std::vector<std::size_t> racing = stayers(field);
  if (racing.size() < 2) return {racing, 0};
  std::vector<double> levels(field.size());
  if (rules.is_sustained()) {
    for (const std::size_t i : racing) levels[i] = std::log(summarise(field[i], rules).value_or(Timing{}).microseconds);
    return within(sustained_doubt(field[racing.front()].size()), racing, levels);
  }
  const std::vector<double> pace = pace_of_rounds(field, racing);

  // A time is a contender's own level, plus the round's pace, plus noise. The few rounds of one contender say little
  // about its noise, so all are pooled.
  double squares = 0;
  for (const std::size_t i : racing) {
    std::vector<double> beside_pace(pace.size());
    std::ranges::transform(field[i], pace, beside_pace.begin(), [](double us, double p) { return std::log(us) - p; });
    levels[i] = mean_of(beside_pace);
    for (const double value : beside_pace) squares += std::pow(value - levels[i], 2);
  }
  const auto freedom = static_cast<double>((racing.size() - 1) * (pace.size() - 1));
  if (freedom == 0) return {racing, HUGE_VAL};
  // Student's t for 99%, since the question is asked after every stage. It soars where two have run only two rounds.
  const double student_t = 2.58 + 5 / freedom + 6 / std::pow(freedom, 2) + 50 / std::pow(freedom, 5);
  return within(student_t * std::sqrt(2 * squares / freedom / static_cast<double>(pace.size())), racing, levels);
}

std::vector<std::size_t> still_racing(std::span<const Samples> field, const RaceRules& rules) {
  const auto [left, doubt] = contention(field, rules);
  return left.size() < 2 || doubt <= rules.tie ? std::vector<std::size_t>{} : left;
}

}  // namespace gemmtune
