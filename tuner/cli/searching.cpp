#include "tuner/cli/searching.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "support/text.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {

SearchOptions read_search_limits(const SearchFlags& line) {
  SearchOptions options;
  options.shared_limit = read_shared_limit(line);
  options.strategy = parse_strategy(line.strategy);
  if (line.budget) options.budget = parse_budget(*line.budget);
  options.retune = line.retune;
  options.against_lt = line.against_lt;
  return options;
}

std::vector<Device> find_devices(const SearchFlags& line, Machine& machine, std::optional<int> arch) {
  if (const std::optional<Gpu> named = read_gpu(line, false)) {
    if (line.device) throw InputError("choose one of --gpu and --device");
    const Device device = machine.find_or_imagine(*named);
    if (line.require_gpu && device.worker == nullptr)
      throw Error(fmt::format("this needs the {}, but {}", named->card, machine.what_is_here()));
    return {device};
  }
  std::optional<int> index;
  if (line.device && line.device != "all") {
    const auto number = parse_integer(*line.device);
    if (!number || !std::in_range<int>(*number)) throw InputError("--device: give a number, or all");
    index = static_cast<int>(*number);
  }
  std::vector<Device> devices = line.device == "all" ? machine.find_all(arch) : std::vector<Device>{};
  if (devices.empty())
    devices = {line.require_gpu ? machine.require(index, arch) : machine.find_or_imagine(index, arch)};
  return devices;
}

std::string absence_text(const SearchFlags& line, const Gpu& assumed, const Machine& machine) {
  return fmt::format("there is no {} here: {}", line.gpu ? assumed.card : arch_name(assumed.arch) + " GPU",
                     machine.what_is_here());
}

std::string shapes_text(const Workload& workload) {
  return fmt::format("{} shape{}", workload.size(), workload.size() == 1 ? "" : "s");
}

void exit_resumably_on_interrupt() {
  exit_on_interrupt("\nInterrupted. What was finished is stored, and the same command resumes.\n");
}

void log_outcome(const Outcome& outcome, bool name_device) {
  const std::string shape =
      to_string(outcome.entry.problem) + (name_device ? fmt::format(" on GPU {}", outcome.device) : "");
  if (!outcome.winner) return log_error(fmt::format("{} has no winner: {}", shape, outcome.remark));
  const Trial& best = outcome.winner->trial;
  log_info(fmt::format("{}: {}, {}, of {} {}", shape, best.config.family,
                       best.timing ? fmt::format("{:.2f} us", best.timing->microseconds) : "estimated",
                       outcome.funnel.compiled, outcome.retimed ? "earlier leaders" : "tried"));
  if (!outcome.remark.empty()) log_info("  " + outcome.remark);
}

void log_shortcuts(const std::vector<Outcome>& outcomes) {
  const auto skipped = std::ranges::count(outcomes, false, &Outcome::searched);
  if (skipped > 0)
    log_info(fmt::format("{} of {} shapes were tuned already; --retune tunes them anew", skipped, outcomes.size()));
  if (const auto retimed = std::ranges::count(outcomes, true, &Outcome::retimed); retimed > 0) {
    log_info(
        fmt::format("{} of {} shapes were tuned with another driver, compiler or template, so only their leaders were "
                    "timed again; --retune tunes them anew",
                    retimed, outcomes.size()));
  }
  if (const auto disturbed = std::ranges::count(outcomes, true, &Outcome::disturbed); disturbed > 0) {
    log_info(fmt::format("{} of {} shapes were timed on a busy GPU; the same command times them again", disturbed,
                         outcomes.size()));
  }
  if (const auto hurried = std::ranges::count(outcomes, true, &Outcome::cut_short); hurried > 0) {
    log_info(fmt::format("the budget cut {} of {} shapes short; a longer one, or none, goes on from here", hurried,
                         outcomes.size()));
  }
}

void print_winners(const std::vector<Outcome>& outcomes, const std::string& account, bool json) {
  std::vector<NamedWinner> winners;
  for (const Outcome& outcome : outcomes) {
    if (outcome.winner) winners.push_back({outcome.entry.name, *outcome.winner});
  }
  if (!json) return print(account + (account.empty() || winners.empty() ? "" : "\n") + winners_text(winners));
  if (!account.empty()) log_info(account.substr(0, account.size() - 1));
  JsonArray array;
  for (const auto& [name, winner] : winners) array.print(winner_record(winner).add("name", name));
  array.close();
}

}  // namespace gemmtune
