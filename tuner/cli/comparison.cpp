#include "tuner/cli/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "support/text.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/measure/checks.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kRivalsFault = "the other database's kernel failed: ";

Timing timing_of(const Lap& lap, std::string_view blame = "") {
  if (!lap.timing) throw Error(concat(blame, lap.verdict.reason));
  return *lap.timing;
}

/// The ratios to one yardstick over several shapes.
class Ratios {
 public:
  void add(std::optional<double> ratio) {
    if (ratio) all_.push_back(*ratio);
  }

  [[nodiscard]] bool empty() const { return all_.empty(); }
  [[nodiscard]] std::string worst() const { return empty() ? "" : fixed(std::ranges::min(all_), 3); }
  [[nodiscard]] std::string best() const { return empty() ? "" : fixed(std::ranges::max(all_), 3); }

  [[nodiscard]] std::string geometric_mean() const {
    double logs = 0;
    for (const double ratio : all_) logs += std::log(ratio);
    return empty() ? "" : fixed(std::exp(logs / static_cast<double>(all_.size())), 3);
  }

 private:
  std::vector<double> all_;
};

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
    Ratios cublas;
    Ratios best_lt;
    Ratios rival;
    for (const Comparison& one : comparisons) {
      if (!group.empty() && one.entry.group != group) continue;
      ++shapes;
      cublas.add(one.ratio_to(one.cublas_us));
      best_lt.add(one.ratio_to(one.best_lt_us));
      rival.add(one.ratio_to(one.rival_us()));
    }
    table.add({group.empty() ? "all" : group, to_text(shapes), cublas.geometric_mean(), cublas.worst(),
               best_lt.geometric_mean(), rival.geometric_mean(), rival.worst(), rival.best()});
  }
  return table.text();
}

std::string rivals_config(const Comparison& one) {
  if (!one.rival) return "";
  return one.rival->config == one.winner.trial.config ? "the same" : to_string(one.rival->config);
}

}  // namespace

std::optional<double> Comparison::ratio_to(std::optional<double> other_us) const {
  const std::optional<double> own_us = microseconds_of(winner.trial.timing);
  return other_us && own_us ? std::optional(*other_us / *own_us) : std::nullopt;
}

Comparison compare(Supervisor& supervisor, const Target& target, const WorkloadEntry& entry, const Chosen& ours,
                   const std::optional<Chosen>& theirs, const RaceRules& rules) {
  Race race{.problem = entry.problem, .rules = rules};
  const auto enter = [&](const Kernel& kernel, std::string_view blame) {
    const Verdict verdict = supervisor.check(kernel, entry_checks(entry.problem));
    if (!verdict.ok()) throw Error(concat(blame, verdict.reason));
    race.kernels.push_back(kernel);
  };
  enter(ours.kernel, "");
  if (theirs) enter(theirs->kernel, kRivalsFault);
  const RaceResult raced = supervisor.race(race);

  Comparison result{
      .entry = entry, .winner = ours.winner, .match = ours.match, .cublas_us = microseconds_of(raced.cublas)};
  result.winner.key.target = target;
  result.winner.trial.timing = timing_of(raced.laps.front());
  result.winner.cublas_ratio = result.ratio_to(result.cublas_us);
  if (raced.cublas && raced.cublas_lt)
    result.best_lt_us = std::min(raced.cublas->microseconds, raced.cublas_lt->microseconds);
  if (theirs)
    result.rival = {theirs->winner.trial.config, theirs->match,
                    timing_of(raced.laps.back(), kRivalsFault).microseconds};
  return result;
}

std::string comparisons_text(const std::vector<Comparison>& comparisons) {
  Table table({"name", "shape", "match", "family", ">time (us)", ">TFLOP/s", ">cuBLAS (us)", ">vs cuBLAS",
               ">best Lt (us)", ">vs best Lt", ">other (us)", ">vs other", "other's match", "other's config"});
  bool any_ratio = false;
  for (const Comparison& one : comparisons) {
    const double time = microseconds_of(one.winner.trial.timing).value_or(0);
    table.add({one.entry.name, to_string(one.entry), to_string(one.match), one.winner.trial.config.family,
               fixed(time, 2), fixed(teraflops(one.entry.problem, time), 1), fixed(one.cublas_us, 2),
               fixed(one.winner.cublas_ratio, 3), fixed(one.best_lt_us, 2), fixed(one.ratio_to(one.best_lt_us), 3),
               fixed(one.rival_us(), 2), fixed(one.ratio_to(one.rival_us()), 3),
               one.rival ? to_string(one.rival->match) : "", rivals_config(one)});
    any_ratio = any_ratio || one.cublas_us || one.rival;
  }
  return table.text() + (any_ratio ? '\n' + means_text(comparisons) : "");
}

Record comparison_record(const Comparison& comparison) {
  Record record = winner_record(comparison.winner);
  record.add("match", to_string(comparison.match)).add("cublas_us", comparison.cublas_us);
  record.add("cublaslt_us", comparison.best_lt_us).add("vs_cublaslt", comparison.ratio_to(comparison.best_lt_us));
  if (const std::optional<Rival>& rival = comparison.rival) {
    record.add("other_us", rival->microseconds).add("vs_other", comparison.ratio_to(rival->microseconds));
    record.add("other_match", to_string(rival->match))
        .add("other_family", rival->config.family)
        .add("other_config", rival->config);
  }
  return record.add("name", comparison.entry.name).add("class", comparison.entry.group);
}

}  // namespace gemmtune
