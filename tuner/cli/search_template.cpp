// gemmtune search --template

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/cli/flags.hpp"
#include "tuner/cli/searching.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"
#include "tuner/search/shard.hpp"
#include "tuner/template/diagnosis.hpp"
#include "tuner/template/template_search.hpp"

namespace gemmtune {
namespace {

/// The funnel, then the first config to fail in each way.
std::string account_of(const std::vector<Outcome>& results) {
  Funnel funnel;
  std::map<Status, Trial> examples;
  for (const Outcome& outcome : results) {
    funnel += outcome.funnel;
    for (const Trial& trial : outcome.trials) examples.try_emplace(trial.status, trial);
  }
  examples.erase(Status::ok);
  if (funnel.census.enumerated == 0) return "";
  std::string text = funnel_text(funnel, true);
  if (!examples.empty()) text += "\nThe first of each kind of failure; `show --trials` has them all\n";
  for (const auto& [status, trial] : examples)
    text += printable(fmt::format("  {}: {}", to_string(status), to_string(trial.config))) + "\n    " +
            printable(trial.reason) + '\n';
  return text;
}

void advise(const SearchFlags& line, const std::vector<Outcome>& results) {
  std::ptrdiff_t half_sums = 0;
  std::optional<Config> with_local_memory;
  for (const Outcome& outcome : results) {
    for (const Trial& trial : outcome.trials) {
      half_sums += trial.reason.ends_with(kHalfSumsAdvice) ? 1 : 0;
      if (trial.status == Status::local_memory && !with_local_memory) with_local_memory = trial.config;
    }
  }
  const auto none_compiled = [](const Outcome& result) {
    return !result.trials.empty() &&
           std::ranges::count(result.trials, Status::compile_error, &Trial::status) == std::ssize(result.trials);
  };
  if (std::ranges::all_of(results, none_compiled)) log_info(kHostCodeAdvice);
  if (half_sums > 0) {
    log_warning(fmt::format("{} wrong {} explained by sums in fp16; if the kernel is meant to keep them so, add {}",
                            half_sums, half_sums == 1 ? "result is" : "results are", kHalfSumsAdvice));
  }
  if (!with_local_memory) return;
  log_info(fmt::format(
      "To see where the local memory comes from, put `inspect` for `search`, with one value for each --set{}",
      line.sets.empty() ? "" : ", such as " + settings_text(*with_local_memory)));
}

/// For a kernel that has lost only by writing C column by column.
std::optional<std::string> arguments_to_retry_with(const std::vector<Outcome>& results) {
  if (std::ranges::any_of(results, [](const Outcome& outcome) { return outcome.winner.has_value(); }))
    return std::nullopt;
  for (const Outcome& outcome : results) {
    for (const Trial& trial : outcome.trials) {
      if (auto arguments = column_major_arguments(trial.reason, outcome.entry.problem)) return arguments;
    }
  }
  return std::nullopt;
}

/// Returns whether every shape has one.
bool print_survivors(const std::vector<Outcome>& results, const UserTemplate& source, const Target& target, bool json) {
  const std::string account = account_of(results);
  Table table({"shape", ">registers", "config"});
  JsonArray array;
  std::set<Problem> served;
  for (const Outcome& outcome : results) {
    std::vector<Trial> survivors = outcome.trials;
    std::erase_if(survivors, [](const Trial& trial) { return trial.status != Status::ok; });
    std::ranges::stable_sort(survivors, {}, &Trial::registers);
    const Problem& problem = outcome.entry.problem;
    if (survivors.empty()) log_error(fmt::format("{} has no survivor: {}", to_string(problem), outcome.remark));
    for (const Trial& trial : survivors) {
      served.insert(problem);
      table.add({to_string(problem), fmt::to_string(trial.registers), to_string(trial.config)});
      if (json) array.print(trial_record({target, problem, source.name()}, trial).add("name", outcome.entry.name));
    }
  }
  if (json) {
    if (!account.empty()) log_info(account.substr(0, account.size() - 1));
    array.close();
  } else {
    print(account);
    if (!served.empty())
      print(fmt::format("\nUnchecked, for {}: free of local memory, but never run, so none is a winner\n{}",
                        to_string(target), table.text()));
  }
  return served.size() == results.size();
}

/// Returns whether every shape has one.
bool print_measured(const std::vector<Outcome>& outcomes, bool json) {
  log_shortcuts(outcomes);
  print_winners(outcomes, account_of(outcomes), json);
  return std::ranges::all_of(outcomes, [](const Outcome& outcome) { return outcome.winner.has_value(); });
}

}  // namespace

int run_template_search(const SearchFlags& line) {
  if (line.device == "all")
    throw InputError("a template is tuned on one GPU at a time; give --device a number, and each its --shard");
  if (line.compile_only)
    throw InputError("--compile-only doesn't go with --template; a search without a GPU fills the cache too");
  const SearchOptions options = read_search_limits(line);
  const auto arch = read_arch(line.arch);
  Builder builder = make_builder(line);

  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = find_devices(line, machine, arch).front();
  const Target target = target_of(device.gpu);
  builder.nvrtc().require(arch_of(target.arch));
  const UserTemplate source = read_template(line, builder, target.arch);
  Workload workload = read_template_workload(line, source.signature());
  if (line.shard) workload = share_of(workload, parse_shard(*line.shard));
  Database database = database_to_write(line);
  if (target.is_estimate()) {
    log_warning(fmt::format("{}. Configs will be compiled and screened, but neither checked nor timed, so none can win",
                            absence_text(line, device.gpu, machine)));
  }
  log_info(fmt::format("Tuning {} on {} for {} with {}, into {}", printable(source.name()), shapes_text(workload),
                       to_string(target), builder.nvrtc().name(), database_path(line).string()));

  exit_resumably_on_interrupt();
  const auto run = [&](const UserTemplate& kernel) {
    ProgressBar bar;
    const auto on_progress = [&bar](const WorkloadEntry& entry, double share) { bar.update(share, to_string(entry)); };
    const auto on_outcome = [&target](const Outcome& outcome) {
      if (!target.is_estimate()) log_outcome(outcome, false);
    };
    return search_template(kernel, workload, options, device, builder, database,
                           {on_progress, on_outcome, log_warning});
  };
  std::vector<Outcome> results = run(source);
  if (const auto arguments = line.own.arguments ? std::nullopt : arguments_to_retry_with(results)) {
    log_info(fmt::format("The kernel writes a column-major C, so it is tuned again with --arguments {}", *arguments));
    SearchFlags exchanged = line;
    exchanged.own.arguments = arguments;
    results = run(read_template(exchanged, builder, target.arch));
  }
  if (target.is_estimate() && std::ranges::any_of(results, &Outcome::cut_short))
    log_info("the budget ran out before every config was compiled; a longer one, or none, goes on from here");
  const bool complete =
      target.is_estimate() ? print_survivors(results, source, target, line.json) : print_measured(results, line.json);
  advise(line, results);
  return complete ? 0 : 1;
}

}  // namespace gemmtune
