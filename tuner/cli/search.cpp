// gemmtune search
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/text.hpp"
#include "tuner/cli/searching.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"
#include "tuner/search/fleet.hpp"
#include "tuner/search/general_kernels.hpp"
#include "tuner/search/precompile.hpp"
#include "tuner/search/shard.hpp"

namespace gemmtune {
namespace {

std::string parameters_help() {
  std::string text = "Parameters for --set:";
  for (const Family* family : families()) {
    text += fmt::format("\n\n  {}, where {} computes TM x TN", family->name(), family->tile_owner());
    for (const Parameter& parameter : family->parameters()) {
      text += fmt::format("\n    {}{}{}: {}", parameter.name, std::string(11 - parameter.name.size(), ' '),
                          parameter.meaning,
                          join(parameter.values, " ", [&](int value) { return parameter.spell(value); }));
    }
  }
  return text;
}

SearchOptions read_options(const SearchFlags& line, const Arch& arch, const std::set<Kind>& kinds) {
  // A family needs kernels for only one of the kinds.
  const auto refusals = [&arch](const Kind& kind) {
    return std::ranges::count_if(families(),
                                 [&](const Family* family) { return family->refusal(arch, kind).has_value(); });
  };
  SearchOptions options = read_search_limits(line);
  options.families = parse_families(line.families, arch, std::ranges::min(kinds, {}, refusals));
  options.narrowing = parse_narrowing(line.sets, options.families);
  return options;
}

/// The database keeps one winner for a problem, whatever search found it.
void warn_of_outsiders(const std::vector<Outcome>& outcomes, std::span<const Post> posts) {
  for (const Outcome& outcome : outcomes) {
    const auto winner = outcome.winner ? find_candidate(outcome.winner->trial.config) : std::nullopt;
    if (!winner) continue;
    const auto& [device, options] = *std::ranges::find(posts, outcome.winner->key.target,
                                                       [](const Post& post) { return target_of(post.device.gpu); });
    const Space asked(*winner->family, make_task(outcome.entry.problem, device.gpu, options.shared_limit),
                      options.narrowing);
    if (std::ranges::count(options.families, winner->family) > 0 && asked.without_advice().contains(*winner)) continue;
    log_warning(
        fmt::format("the winner for {} is from another search, and outside what this one asked for; `show --trials` "
                    "has this one's candidates",
                    to_string(outcome.entry.problem)));
  }
}

void explain_overrun(Seconds budget, Seconds took) {
  if (took < 1.25 * budget) return;
  log_info(
      fmt::format("this took {:.1f} s, over the budget of {:g} s, which can't cover the least that each shape needs",
                  took.count(), budget.count()));
}

void print_summary(const std::vector<Outcome>& outcomes, bool json) {
  Funnel funnel;
  for (const Outcome& outcome : outcomes) funnel += outcome.funnel;
  log_shortcuts(outcomes);
  print_winners(outcomes, std::ranges::any_of(outcomes, &Outcome::searched) ? funnel_text(funnel) : "", json);
}

std::string targets_text(std::span<const Post> posts) {
  std::map<Target, int> kinds;
  for (const Post& post : posts) ++kinds[target_of(post.device.gpu)];
  return join(kinds, " and ", [](const auto& kind) {
    return (kind.second > 1 ? fmt::format("{} x ", kind.second) : "") + to_string(kind.first);
  });
}

void compile_only(const Workload& workload, std::span<const Post> posts, Builder& builder) {
  log_info(fmt::format("Compiling ahead for {} on {} with {}", shapes_text(workload), targets_text(posts),
                       builder.nvrtc().name()));
  ProgressBar bar;
  const auto on_progress = [&bar](const WorkloadEntry& entry, double share) { bar.update(share, to_string(entry)); };
  std::set<Target> done;
  std::int64_t total = 0;
  for (const auto& [device, options] : posts) {
    if (done.insert(target_of(device.gpu)).second)
      total += compile_ahead(workload, options, device.gpu, builder, {on_progress});
  }
  log_info(fmt::format("{} kernels are in the cache, of which {} are new", total, builder.cache_misses()));
}

}  // namespace

int run_search(const SearchFlags& line) {
  if (line.source_template) return run_template_search(line);
  const Clock::time_point started = Clock::now();
  const auto shard = line.shard ? std::optional(parse_shard(*line.shard)) : std::nullopt;
  Workload workload = read_workload(line);
  if (workload.empty()) workload = builtin_workload(read_kind(line));
  if (line.ranges) workload = with_ranges(workload);
  const std::set<Kind> kinds = general_kinds(workload);
  if (shard) workload = share_of(workload, *shard);
  const std::optional<Gpu> named = read_gpu(line, false);
  const auto arch = named ? named->arch : read_arch(line.arch);
  if (arch) read_options(line, arch_of(*arch), kinds);  // a typing error shouldn't wait for the driver

  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  std::vector<Post> posts;
  for (const Device& device : find_devices(line, machine, arch)) {
    builder.nvrtc().require(arch_of(device.gpu.arch));
    posts.push_back({device, read_options(line, arch_of(device.gpu.arch), kinds)});
    vet_search(workload, posts.back().options, device.gpu);
  }
  if (line.compile_only) {
    compile_only(workload, posts, builder);
    if (line.json) JsonArray().close();
    return 0;
  }

  database_to_write(line);  // one that can't be used is refused before any work
  if (posts.front().device.worker == nullptr) {
    log_warning(fmt::format(
        "{}. Kernels will be compiled and screened, then ranked by the cost model: the results are estimates, neither "
        "checked nor timed{}",
        absence_text(line, posts.front().device.gpu, machine), named ? "" : ". --gpu names the card to assume"));
  }
  log_info(fmt::format("Tuning {} for {} with {}, into {}", shapes_text(workload), targets_text(posts),
                       builder.nvrtc().name(), database_path(line).string()));

  exit_resumably_on_interrupt();
  const std::optional<Seconds> budget = posts.front().options.budget;
  for (Post& post : posts) {
    if (budget) post.options.budget = *budget - (Clock::now() - started);  // starting the driver can take seconds
  }
  std::vector<Outcome> outcomes;
  {
    ProgressBar bar;
    const auto on_progress = [&bar](const WorkloadEntry& entry, double share) { bar.update(share, to_string(entry)); };
    const auto on_outcome = [&posts](const Outcome& outcome) { log_outcome(outcome, posts.size() > 1); };
    outcomes = search_fleet(workload, posts, builder, database_path(line), {on_progress, on_outcome, log_warning});
  }
  if (budget) explain_overrun(*budget, Clock::now() - started);
  if (std::ranges::any_of(outcomes, &Outcome::searched))
    log_info(fmt::format("{} kernels weren't in the cache yet", builder.cache_misses()));
  warn_of_outsiders(outcomes, posts);
  print_summary(outcomes, line.json);
  return std::ranges::all_of(outcomes, [](const Outcome& outcome) { return outcome.winner.has_value(); }) ? 0 : 1;
}

Subcommand search_command() {
  Subcommand command{"search", "Find and store the fastest kernel for each shape",
                     "  gemmtune search --shape 4096x4096x4096 --shape 16x4096x4096:nt\n"
                     "  gemmtune search --shape 1..4096x6144x4096:nt\n"
                     "  gemmtune search --arch sm_86 --shapes shapes.csv\n"
                     "  gemmtune search --family mma --set BM=64,128 --set SMEM=pad,swizzle\n"
                     "  gemmtune search --template my.cu --set BM=64,128 --set TM=4,8\n\n" +
                         parameters_help()};
  SearchFlags& line = command.runs(run_search);
  command.takes_selection(line, "Tune for this architecture; without such a GPU, store estimates");
  command.takes_gpu(line, "Tune for this card, as in A10; without one, store estimates");
  command.option("--device", &line.device, "N|all", "The GPU to use, or all of them [the first]");
  command.takes_narrowing(line);
  command.takes_template(line, "Tune the kernel in this CUDA file, over every combination of --set");
  command
      .option("--block", &line.own.block, "X,Y,Z",
              "The template's block, in C++ [as the file launches it, or BN/TN, BM/TM]")
      .needs = "--template";
  command
      .option("--grid", &line.own.grid, "X,Y,Z", "Its grid, in C++ that may use M, N and K [likewise, or N/BN, M/BM]")
      .needs = "--template";
  command.option("--smem", &line.own.smem, "BYTES", "Its dynamic shared memory, in C++ [likewise, or 0]").needs =
      "--template";
  command
      .option("--arguments", &line.own.arguments, "LIST",
              "What the template's parameters are, as in M,N,K,alpha,A,B,beta,C [by their names]")
      .needs = "--template";
  Flag& flags = command.option("--flags", &line.own.compiler, "'FLAGS'",
                               "Those of its own build, as in '-maxrregcount=64 --use_fast_math'");
  flags.form = Flag::Form::one_value_each;
  flags.needs = "--template";
  command.flag("--ranges", line.ranges, "Tune a range in place of more than eight values of M for one layer");
  command.flag("--against-lt", line.against_lt,
               "Race the best of cuBLASLt too, so that `exec` can take its callers' calls");
  command.option("--strategy", &line.strategy, "guided|exhaustive",
                 "The model's favourites and their neighbours, or all [guided]");
  command.option("--budget", &line.budget, "TIME",
                 "Finish within this time, as in 30s; every shape still gets a winner");
  command.option("--shard", &line.shard, "I/N",
                 "Only the Ith of N shares of the shapes, counted from 1; `merge` joins them");
  command.flag("--compile-only", line.compile_only,
               "Fill the cache with what a search is likely to try, and store nothing");
  command.flag("--require-gpu", line.require_gpu, "Fail rather than store estimates");
  command.flag("--retune", line.retune, "Search anew, even where the same search has finished");
  return command;
}

}  // namespace gemmtune
