#include "tuner/bench/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

constexpr double kTurnMs = 4;

RaceRules rules_for(const Bench::Options& options) {
  return {.rounds = options.rounds,
          .turn_ms = kTurnMs,
          .separated = !options.back_to_back,
          .with_cublas = true,
          .with_cublas_lt = !options.against};
}

const Chosen& winner_for(const Problem& problem, const std::vector<Chosen>& winners) {
  const auto found = std::ranges::find(winners, problem, [](const Chosen& one) { return one.winner.key.problem; });
  if (found == winners.end()) throw Error("the template has no winner for it on this GPU");
  return *found;
}

}  // namespace

Bench::Bench(Selection selection, Options options)
    : selection_(std::move(selection)),
      options_(std::move(options)),
      ours_(
          {.database = options_.database, .nvrtc = options_.nvrtc, .may_be_missing = !selection_.workload().empty()}) {
  if (options_.against) theirs_.emplace(Sources::Options{.database = options_.against, .nvrtc = options_.nvrtc});
}

void Bench::fail(const std::string& message) {
  log_error(message);
  complete_ = false;
}

std::vector<Chosen> Bench::template_winners(const Target& target) const {
  if (!selection_.template_file()) return {};
  const Database database = Database::open_to_read(options_.database);
  std::vector<Chosen> winners;
  for (const Winner& winner : selection_.winners_to_use(database)) {
    if (winner.key.target != target) continue;
    if (!winners.empty() && winners.front().winner.key.source_template != winner.key.source_template)
      throw InputError("several of the template's kernels have winners; choose one with --kernel");
    winners.push_back({winner, Match::exact, database.kernel(winner.kernel_hash)});
  }
  return winners;
}

Workload Bench::problems(const Target& target) {
  std::vector<Problem> stored;
  for (const Winner& winner : ours_.winners()) {
    const bool is_asked_for = winner.key.source_template.empty() || selection_.template_file();
    if (winner.key.target == target && is_asked_for && selection_.includes(winner.key, winner.trial.config))
      stored.push_back(winner.key.problem);
  }

  Workload problems;
  const auto add = [&](const WorkloadEntry& entry, double calls) {
    problems.push_back(entry);
    calls_[entry.problem] += calls;
  };
  if (selection_.workload().empty()) {
    for (const Problem& problem : stored) add({problem, "", ""}, 1);
    return problems;
  }
  std::ranges::sort(stored);
  for (const WorkloadEntry& entry : selection_.workload()) {
    const auto calls = static_cast<double>(entry.count);
    if (!entry.is_range()) {
      add(entry, calls);
      continue;
    }
    std::vector<Problem> points;
    std::ranges::copy_if(stored, std::back_inserter(points), [&](const Problem& one) { return entry.includes(one); });
    for (const Problem& point : points)
      add({point, entry.name, entry.group}, calls / static_cast<double>(points.size()));
    if (points.empty()) {
      ++empty_ranges_;
      fail(fmt::format("{} has no winner on this GPU; run `gemmtune search` on it, or name values of M",
                       to_string(entry)));
    }
  }
  return merge_repeats(problems);
}

std::vector<Comparison> Bench::run(const Device& device, Builder& builder) {
  const Target target = target_of(device.gpu);
  const bool of_template = selection_.template_file().has_value();
  const std::vector<Chosen> own = template_winners(target);
  const Workload workload = problems(target);
  if (workload.empty() && complete_)
    throw Error(fmt::format("no matching winner is stored for {}; run `gemmtune search` first, or name a --shape",
                            to_string(target)));
  if (!ours_.has_database())
    log_warning(
        fmt::format("there is no database at {}, so these are the library's defaults", ours_.database_path().string()));

  Chooser ours(ours_, device);
  std::optional<Chooser> theirs;
  if (!of_template) ours.compile_ahead(workload, builder);
  if (theirs_) theirs.emplace(*theirs_, device).compile_ahead(workload, builder);
  Supervisor supervisor = supervise(device, builder);

  std::vector<Comparison> comparisons;
  ProgressBar bar;
  for (double done = 0; const WorkloadEntry& entry : workload) {
    bar.update(done++ / static_cast<double>(workload.size()), to_string(entry));
    try {
      const Chosen chosen = of_template ? winner_for(entry.problem, own) : ours.choose(entry.problem);
      if (!selection_.admits(chosen.winner.trial.config)) continue;
      const auto rival = theirs ? std::optional(theirs->choose(entry.problem)) : std::nullopt;
      comparisons.push_back(compare(supervisor, target, entry, chosen, rival, rules_for(options_)));
      comparisons.back().calls = calls_.at(entry.problem);
    } catch (const Error& error) {
      fail(fmt::format("{} was not timed: {}", to_string(entry), error.what()));
    }
  }
  if (comparisons.empty() && complete_)
    throw Error("the library runs none of these shapes with a kernel of that --family");
  return comparisons;
}

}  // namespace gemmtune
