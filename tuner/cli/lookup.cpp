// gemmtune lookup
#include <fmt/core.h>

#include "runtime/lookup/catalog.hpp"
#include "support/environment.hpp"
#include "tuner/bench/chooser.hpp"
#include "tuner/cli/coverage.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

struct LookupFlags : SelectionFlags {
  std::optional<int> device;
  bool never_compile = false;
};

std::string explanation(const Pick& pick) {
  switch (pick.match) {
    case Match::exact:
      return "measured on this GPU for this problem";
    case Match::same_arch:
      return "measured for this problem on " + to_string(pick.winner->key.target);
    case Match::estimated:
      return "chosen for this problem by a search without a GPU, for the " +
             printable(assumed_card(pick.winner->key.target)) + ", and never timed";
    case Match::nearest:
      return "this problem wasn't measured; of the stored kernels, this one is expected to be fastest";
    case Match::model_default:
      break;
  }
  return "this problem isn't tuned; this is the cost model's own choice, compiled on first use";
}

std::string tuned_range(const Bracket& bracket) {
  return fmt::format("{}{}{}", bracket.below->problem().m, kRangeMark, bracket.above->problem().m);
}

void add_evidence(Table& table, const Evidence& evidence, Match match) {
  if (evidence.bracket && match == Match::nearest)
    table.add({"range", fmt::format("M is inside {}, so nothing is compiled", tuned_range(*evidence.bracket))});
  for (const Neighbourhood::Neighbour& near : evidence.neighbourhood.neighbours()) {
    const Winner& winner = *near.point->winner;
    table.add({"going by", fmt::format("{:.0f}% {} on {}, won by {}", 100 * near.share, to_string(winner.key.problem),
                                       winner.key.target.gpu, to_string(winner.trial.config))});
  }
  if (evidence.neighbourhood.neighbours().empty())
    table.add({"going by", "the cost model alone; no measured winner is near"});
}

void add_evidence(Record& record, const std::optional<Evidence>& evidence) {
  std::vector<std::string> shapes;
  if (evidence) {
    for (const auto& near : evidence->neighbourhood.neighbours()) shapes.push_back(to_string(near.point->problem()));
  }
  record.add("near", shapes);
  record.add("range", evidence && evidence->bracket ? std::optional(tuned_range(*evidence->bracket)) : std::nullopt);
}

int run_lookup(const LookupFlags& line) {
  const Workload workload = read_workload(line);
  if (workload.empty()) throw InputError("name a --shape, as in 16x4096x4096:nt, a file of --shapes or a --model");
  const std::optional<int> arch = read_arch(line.arch);
  Sources sources({line.db ? std::optional(database_path(line)) : std::nullopt, line.never_compile, line.nvrtc});
  const std::optional<Gpu> named = read_gpu(line);
  Machine machine;
  const Device device = named ? machine.find_or_imagine(*named) : machine.find_or_imagine(line.device, arch);

  if (!sources.has_database())
    log_warning("there is no database" + (default_database_path() ? " at " + sources.database_path().string() : ""));
  Catalog catalog(sources, device.gpu, device.driver);
  if (workload.size() > 1 || workload.front().is_range()) {
    print_coverage(catalog, workload, line.json);
    return 0;
  }

  const Problem& problem = workload.front().problem;
  // Only its cubin tells whether a kernel is intact or passes the screen, and how many registers it has.
  Pick pick = catalog.choose(problem);
  while (!pick.slot->fetch()) pick = catalog.choose(problem);
  const Winner winner = as_winner(pick, problem, device.gpu.arch);
  const Recipe& recipe = pick.slot->recipe();
  const Step& multiply = recipe.multiply_step();
  const Plan plan(recipe, example_call(problem));
  const std::int64_t blocks = plan.clusters(multiply) * multiply.cluster;
  const auto evidence = pick.winner == nullptr ? std::optional(catalog.evidence_for(problem)) : std::nullopt;

  if (line.json) {
    Record record = winner_record(winner);
    record.add("for_card", device.gpu.name.empty() ? std::optional(device.gpu.card) : std::nullopt);
    record.add("match", to_string(pick.match))
        .add("blocks", blocks)
        .add("threads", multiply.threads)
        .add("cluster", multiply.cluster);
    add_evidence(record, evidence);
    record.add("shared_bytes", multiply.shared_bytes).add("persistent", multiply.persistent != 0);
    print(record.add("scratch_bytes", static_cast<std::int64_t>(plan.scratch_bytes())).json() + '\n');
    return 0;
  }

  Table table({"problem", fmt::format("{} on {}", to_string(problem), to_string(target_of(device.gpu)))});
  table.add({"match", fmt::format("{}: {}", to_string(pick.match), explanation(pick))});
  table.add({"config", to_string(winner.trial.config)});
  table.add(
      {"launch", fmt::format("{}{} blocks of {} threads in clusters of {}, {} bytes of shared memory, {} of scratch",
                             multiply.persistent != 0 ? "persistent, at most " : "", blocks, multiply.threads,
                             multiply.cluster, multiply.shared_bytes, plan.scratch_bytes())});
  if (const auto time = microseconds_of(winner.trial.timing)) {
    table.add({"time", fmt::format("{:.2f} us, {:.1f} TFLOP/s{}", *time, teraflops(problem, *time),
                                   winner.cublas_ratio
                                       ? fmt::format(", {} times as fast as cuBLAS", fixed(winner.cublas_ratio, 3))
                                       : "")});
  }
  if (evidence) add_evidence(table, *evidence, pick.match);
  print(table.text());
  return 0;
}

}  // namespace

Subcommand lookup_command() {
  Subcommand command{
      "lookup", "Say which kernel the library would run for a shape and why, or how much of a workload is tuned",
      "  gemmtune lookup --shape 16x4096x4096:nt\n  gemmtune lookup --shape 4096x4096x4096 --arch sm_86 --json\n"
      "  gemmtune lookup --model config.json --tokens 1..4096"};
  LookupFlags& line = command.runs(run_lookup);
  command.takes_shapes(line);
  command.option("--arch", &line.arch, "sm_XX", "For this architecture, even without such a GPU");
  command.takes_gpu(line, "For this card, as in A10, or for a GPU as `show` names it");
  command.takes_device(line.device);
  command.flag("--never-compile", line.never_compile, "As for a handle that uses stored kernels alone");
  return command;
}

}  // namespace gemmtune
