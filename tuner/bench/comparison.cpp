#include "tuner/bench/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/measure/yardstick.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kRivalsFault = "the other database's kernel failed: ";

Timing timing_of(const Measurement& measurement, std::string_view blame = "") {
  if (!measurement.timing) throw Error(fmt::format("{}{}", blame, measurement.verdict.reason));
  return *measurement.timing;
}

/// One figure of the ratios to a yardstick; blank if there are none.
std::string figure_of(const std::vector<double>& ratios, double Ratios::* figure) {
  return ratios.empty() ? "" : fixed(ratios_of(ratios).*figure, 3);
}

std::string means_text(const std::vector<Comparison>& comparisons) {
  std::vector<std::string> groups;
  for (const Comparison& one : comparisons) {
    if (!one.entry.group.empty() && std::ranges::count(groups, one.entry.group) == 0) groups.push_back(one.entry.group);
  }
  groups.emplace_back();

  Table table(
      {"geometric mean", ">shapes", ">vs cuBLAS", ">worst", ">vs best of cuBLASLt", ">vs other", ">worst", ">best"});
  for (const std::string& group : groups) {
    int shapes = 0;
    std::vector<double> cublas;
    std::vector<double> best_lt;
    std::vector<double> rival;
    for (const Comparison& one : comparisons) {
      if (!group.empty() && one.entry.group != group) continue;
      ++shapes;
      if (const auto ratio = one.ratio_to(one.cublas_us)) cublas.push_back(*ratio);
      if (const auto ratio = one.ratio_to(one.best_lt_us)) best_lt.push_back(*ratio);
      if (const auto ratio = one.ratio_to(one.rival_us())) rival.push_back(*ratio);
    }
    constexpr auto kMean = &Ratios::geometric_mean;
    table.add({group.empty() ? "all" : group, fmt::to_string(shapes), figure_of(cublas, kMean),
               figure_of(cublas, &Ratios::least), figure_of(best_lt, kMean), figure_of(rival, kMean),
               figure_of(rival, &Ratios::least), figure_of(rival, &Ratios::most)});
  }
  return table.text();
}

std::string rivals_config(const Comparison& one) {
  if (!one.rival) return "";
  return one.rival->config == one.winner.trial.config ? "the same" : to_string(one.rival->config);
}

struct Yardstick {
  std::string_view name;
  std::optional<double> (*time_us)(const Comparison&);
};

constexpr Yardstick kYardsticks[] = {
    {"cuBLAS", [](const Comparison& one) { return one.cublas_us; }},
    {"the best of cuBLASLt", [](const Comparison& one) { return one.best_lt_us; }},
    {"the other database", [](const Comparison& one) { return one.rival_us(); }},
};

/// Whole counts are integers, as `shapes` prints them.
Record::Value count_value(double calls) {
  constexpr double kLargestExact = 0x1p53;
  if (calls != std::floor(calls) || calls > kLargestExact) return calls;
  return static_cast<std::int64_t>(calls);
}

}  // namespace

std::optional<double> Comparison::ratio_to(std::optional<double> other_us) const {
  const std::optional<double> own_us = microseconds_of(winner.trial.timing);
  return other_us && own_us ? std::optional(*other_us / *own_us) : std::nullopt;
}

Comparison compare(Supervisor& supervisor, const Target& target, const WorkloadEntry& entry, const Chosen& ours,
                   const std::optional<Chosen>& theirs, const RaceRules& rules) {
  Race race{.problem = entry.problem, .rules = rules};
  race.kernels = theirs ? std::vector{ours.kernel, theirs->kernel} : std::vector{ours.kernel};
  const RaceResult raced = supervisor.check_and_race(race);

  Comparison result{
      .entry = entry, .winner = ours.winner, .match = ours.match, .cublas_us = microseconds_of(raced.cublas)};
  result.winner.key.target = target;
  result.winner.trial.timing = timing_of(raced.measurements.front());
  result.winner.cublas_ratio = result.ratio_to(result.cublas_us);
  if (raced.cublas && raced.cublas_lt)
    result.best_lt_us = std::min(raced.cublas->microseconds, raced.cublas_lt->microseconds);
  if (theirs)
    result.rival = {theirs->winner.trial.config, theirs->match,
                    timing_of(raced.measurements.back(), kRivalsFault).microseconds};
  return result;
}

std::string comparisons_text(const std::vector<Comparison>& comparisons) {
  Table table({"name", "shape", ">count", "match", "family", ">time (us)", ">TFLOP/s", ">cuBLAS (us)", ">vs cuBLAS",
               ">best Lt (us)", ">vs best Lt", "cuBLAS ran", ">other (us)", ">vs other", "other's match",
               "other's config"});
  const bool any_count = std::ranges::any_of(comparisons, [](const Comparison& one) { return one.calls != 1; });
  bool any_ratio = false;
  for (const Comparison& one : comparisons) {
    const double time = microseconds_of(one.winner.trial.timing).value_or(0);
    const std::string count = any_count ? fixed(one.calls, one.calls == std::floor(one.calls) ? 0 : 2) : "";
    table.add({one.entry.name, to_string(one.entry), count, to_string(one.match), one.winner.trial.config.family,
               fixed(time, 2), fixed(teraflops(one.entry.problem, time), 1), fixed(one.cublas_us, 2),
               fixed(one.winner.cublas_ratio, 3), fixed(one.best_lt_us, 2), fixed(one.ratio_to(one.best_lt_us), 3),
               one.cublas_us ? cublas_note(one.entry.problem) : "", fixed(one.rival_us(), 2),
               fixed(one.ratio_to(one.rival_us()), 3), one.rival ? to_string(one.rival->match) : "",
               rivals_config(one)});
    any_ratio = any_ratio || one.cublas_us || one.rival;
  }
  return table.text() + (any_ratio ? '\n' + means_text(comparisons) : "");
}

std::string total_text(const std::vector<Comparison>& comparisons, std::size_t shapes) {
  std::vector<Yardstick> yardsticks;
  std::ranges::copy_if(kYardsticks, std::back_inserter(yardsticks), [&](const Yardstick& yardstick) {
    return std::ranges::any_of(comparisons, [&](const Comparison& one) { return yardstick.time_us(one).has_value(); });
  });

  // Sums can only be compared if they are over the same shapes.
  std::vector<Comparison> summed;
  std::ranges::copy_if(comparisons, std::back_inserter(summed), [&](const Comparison& one) {
    return std::ranges::all_of(yardsticks,
                               [&](const Yardstick& yardstick) { return yardstick.time_us(one).has_value(); });
  });
  if (summed.empty()) return "No total, since no shape has all the times";
  const auto total_us = [&](auto time_us) {
    double sum = 0;
    for (const Comparison& one : summed) sum += one.calls * time_us(one).value_or(0);
    return sum;
  };

  const double ours = total_us([](const Comparison& one) { return microseconds_of(one.winner.trial.timing); });
  std::string text = fmt::format("Total of count x time: gemmtune {} us", fixed(ours, 1));
  for (const Yardstick& yardstick : yardsticks) {
    const double theirs = total_us(yardstick.time_us);
    text += fmt::format(", {} {} us (ratio {})", yardstick.name, fixed(theirs, 1), fixed(theirs / ours, 3));
  }
  if (summed.size() < shapes)
    text += fmt::format("; it leaves out {} of the {} shapes, for want of a time", shapes - summed.size(), shapes);
  return text;
}

Record comparison_record(const Comparison& comparison) {
  Record record = winner_record(comparison.winner);
  record.add("match", to_string(comparison.match)).add("cublas_us", comparison.cublas_us);
  record.add("cublaslt_us", comparison.best_lt_us).add("vs_cublaslt", comparison.ratio_to(comparison.best_lt_us));
  if (const std::optional<OtherChoice>& rival = comparison.rival) {
    record.add("other_us", rival->microseconds).add("vs_other", comparison.ratio_to(rival->microseconds));
    record.add("other_match", to_string(rival->match))
        .add("other_family", rival->config.family)
        .add("other_config", rival->config);
  }
  record.add("count", count_value(comparison.calls));
  return record.add("name", comparison.entry.name).add("class", comparison.entry.group);
}

}  // namespace gemmtune
