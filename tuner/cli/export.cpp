// gemmtune export
#include "tuner/export/export.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>
#include "db/succession.hpp"
#include "support/text.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/export/cpp_text.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output_file.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

struct ExportFlags : SelectionFlags {
  std::string output = "-";
  std::optional<std::string> name_space;
  bool require_measured = false;
  bool with_kernels = false;
  bool defines = false;
};

void check_export_usage(const ExportFlags& line, const Selection& selection) {
  if (line.defines && line.with_kernels) throw InputError("choose one of --defines and --with-kernels");
  if (line.defines && line.name_space) throw InputError("--defines writes macros, which have no --namespace");
  if (line.source_template && (line.with_kernels || line.name_space))
    throw InputError(
        "--template writes your own file, or macros with --defines, so it takes no --with-kernels or --namespace");
  if (line.defines && !line.source_template) only_problem(selection.workload(), "--defines");
  if (line.name_space) validate_namespace(*line.name_space);
  check_output(line, line.output, !line.defines);
}

/// Leaves out the winners or general kernels whose recipes this version's launcher can't follow.
template <class Result>
void drop_too_new(const Database& database, std::vector<Result>& results) {
  std::map<std::string, bool> too_new;
  const auto dropped = std::erase_if(results, [&](const Result& result) {
    const auto [known, is_new] = too_new.try_emplace(result.kernel_hash);
    if (is_new) {
      const auto recipe = read_recipe(database.kernel_without_image(result.kernel_hash).recipe);
      known->second = !recipe || recipe->version > kRecipeVersion;
    }
    return known->second;
  });
  if (dropped > 0) log_warning(fmt::format("left out for needing a newer gemmtune: {} of the stored kernels", dropped));
}

/// No lookup reaches an estimate once the problem has been measured on a GPU of the architecture.
void drop_superseded_estimates(std::vector<Winner>& winners) {
  std::set<std::pair<int, Problem>> measured;
  for (const Winner& winner : winners) {
    if (!winner.key.target.is_estimate()) measured.emplace(winner.key.target.arch, winner.key.problem);
  }
  std::erase_if(winners, [&measured](const Winner& winner) {
    return winner.key.target.is_estimate() && measured.contains({winner.key.target.arch, winner.key.problem});
  });
}

/// Warns of what a header will lack, or with --require-measured refuses it.
void report_gaps(const ExportFlags& line, const Selection& selection, const std::vector<Winner>& winners) {
  const auto report = [&line](const std::vector<std::string>& gaps, std::string_view what, std::string_view remedy) {
    if (gaps.empty()) return;
    const std::string text = fmt::format("{} {}{}; {}", what, gaps.front(),
                                         gaps.size() > 1 ? fmt::format(" and {} more", gaps.size() - 1) : "", remedy);
    if (line.require_measured) throw Error("--require-measured: " + text);
    log_warning(text);
  };
  std::set<Problem> covered;
  std::vector<std::string> estimated;
  for (const Winner& winner : winners) {
    covered.insert(winner.key.problem);
    if (winner.key.target.is_estimate())
      estimated.push_back(fmt::format("{} on {}", to_string(winner.key.problem), arch_name(winner.key.target.arch)));
  }
  std::vector<std::string> missing;
  for (const WorkloadEntry& entry : selection.workload()) {
    // A search of a range always tunes its ends.
    if (entry.is_range() && !covered.contains(entry.at(entry.first_m)))
      missing.push_back(to_string(entry.at(entry.first_m)));
    if (!covered.contains(entry.problem)) missing.push_back(to_string(entry.problem));
  }
  report(missing, "there is no winner for", "`gemmtune search` adds one");
  report(estimated, "there is only an estimate for", "a search on such a GPU measures it");
}

/// A card has its estimates, and what was measured on such a card.
bool is_for(const Target& target, const Gpu& named) {
  if (!named.name.empty()) return target.gpu == named.name;
  return target == target_of(named) || find_card(target.gpu) == find_card(named.card);
}

std::vector<Winner> winners_to_export(const ExportFlags& line, const Selection& selection, const Database& database) {
  std::vector<Winner> winners = selection.winners_to_use(database);
  if (const std::optional<Gpu> named = read_gpu(line))
    std::erase_if(winners, [&named](const Winner& winner) { return !is_for(winner.key.target, *named); });
  drop_too_new(database, winners);
  drop_superseded_estimates(winners);
  if (winners.empty()) {
    for (const Winner& other : selection.winners(database)) {
      if (line.source_template || other.key.source_template.empty()) continue;
      throw Error(fmt::format("nothing to export but the winner of {}; for that, name its file with --template",
                              other.key.source_template));
    }
    throw Error(fmt::format(
        "nothing to export: no winner in {} matches; `gemmtune show` lists them, and `gemmtune search` adds more",
        database_path(line).string()));
  }
  report_gaps(line, selection, winners);
  return winners;
}

/// Those of the winners' architectures, whatever their family: they are what makes a header take any shape.
std::vector<GeneralKernel> general_kernels_for(const Selection& selection, const Database& database,
                                               const std::vector<Winner>& winners) {
  std::vector<GeneralKernel> kernels = database.general_kernels();
  std::erase_if(kernels, [&](const GeneralKernel& general) {
    return !selection.admits(general.kind) ||
           std::ranges::none_of(winners, [&](const Winner& winner) { return winner.key.target.arch == general.arch; });
  });
  drop_too_new(database, kernels);
  return kernels;
}

/// Of the slices of one model of GPU, which share its name, the largest stands for it.
const Winner& only_winner(const std::vector<Winner>& winners) {
  const Target& last = winners.back().key.target;
  if (const Target& first = winners.front().key.target;
      std::tie(first.arch, first.gpu, first.card) == std::tie(last.arch, last.gpu, last.card))
    return winners.back();
  throw InputError(fmt::format("one config is for one GPU; choose with {} from {}",
                               winners.front().key.target.arch == last.arch ? "--gpu" : "--arch or --gpu",
                               join(winners, ", ", [](const Winner& winner) { return to_string(winner.key.target); })));
}

std::string template_text(const ExportFlags& line, const TemplateFile& file, const Database& database,
                          const std::vector<Winner>& winners) {
  std::set<Problem> problems;
  std::set<std::string> kernels;
  for (const Winner& winner : winners) {
    problems.insert(winner.key.problem);
    kernels.insert(TemplateName::read(winner.key.source_template).kernel);
  }
  if (kernels.size() > 1)
    throw InputError(fmt::format("several kernels have winners; choose with --kernel from {}", join(kernels, ", ")));
  if (problems.size() > 1) {
    throw InputError(fmt::format("several shapes have winners; choose with --shape and its types from {}",
                                 join(problems, ", ", [](const Problem& problem) { return to_string(problem); })));
  }
  const Winner& winner = only_winner(winners);
  const Recipe recipe = read_recipe(database.kernel_without_image(winner.kernel_hash).recipe).value_or(Recipe{});
  const auto is_typable = [](const Setting& setting) {
    return is_knob_name(setting.name) && is_knob_value(setting.value);
  };
  if (!recipe.is_direct() || !std::ranges::all_of(winner.trial.config.settings, is_typable))
    throw InputError(fmt::format("the winner of {} in {} is damaged", file.name(), database_path(line).string()));
  log_info(fmt::format("{} on {} was fastest with {}: {}", to_string(winner.key.problem), to_string(winner.key.target),
                       to_string(winner.trial.config), launch_text(recipe.steps[0])));
  return line.defines
             ? template_defines_header(winner, recipe.steps[0])
             : tuned_source(file, TemplateName::read(winner.key.source_template).kernel, winner.trial.config.settings);
}

/// A config header's kernel is built from today's templates, and must be the one that won.
void require_fitting_recipes(const ExportFlags& line, const Database& database, const std::vector<Winner>& winners) {
  for (const Winner& winner : winners) {
    if (recipe_when_rebuilt(winner, database.kernel_without_image(winner.kernel_hash).recipe)) continue;
    throw InputError(
        fmt::format("the winner for {} in {} is damaged, or from other templates: its config doesn't describe its "
                    "kernel; `search --retune` replaces it",
                    to_string(winner.key.problem), database_path(line).string()));
  }
}

/// Those that stand behind any of the winners.
std::vector<Winner> winners_for_older_drivers(const Database& database, const Selection& selection,
                                              const std::vector<Winner>& winners) {
  std::vector<Winner> older = database.winners_for_older_drivers();
  std::erase_if(older, [&](const Winner& one) {
    return !selection.admits(one.trial.config) || std::ranges::count(winners, one.key, &Winner::key) == 0;
  });
  drop_too_new(database, older);
  return older;
}

std::string header_text(const ExportFlags& line, const Selection& selection, const Database& database,
                        std::vector<Winner> winners) {
  const std::string name_space = line.name_space.value_or("gemmtune_export");
  if (!line.with_kernels) {
    require_fitting_recipes(line, database, winners);
    return line.defines ? defines_header(database, only_winner(winners)) : config_header(database, winners, name_space);
  }
  std::ranges::move(winners_for_older_drivers(database, selection, winners), std::back_inserter(winners));
  std::vector<Winner> neighbours = database.winners();
  std::erase_if(neighbours, [&](const Winner& one) {
    return !one.key.source_template.empty() || !selection.admits(one.trial.config);
  });
  drop_too_new(database, neighbours);
  return kernel_header(database, winners, neighbours, general_kernels_for(selection, database, winners), name_space);
}

int run_export(const ExportFlags& line) {
  const Selection selection = read_selection(line);
  check_export_usage(line, selection);
  const Database database = Database::open_to_read(database_path(line));
  const std::vector<Winner> winners = winners_to_export(line, selection, database);
  const std::optional<TemplateFile>& file = selection.template_file();
  const std::string text =
      file ? template_text(line, *file, database, winners) : header_text(line, selection, database, winners);
  write_output(line.output, text);
  if (line.output != "-") log_info(fmt::format("Wrote {} ({} bytes)", line.output, grouped(std::ssize(text))));
  return 0;
}

}  // namespace

Subcommand export_command() {
  Subcommand command{"export", "Write the winners as a header: constexpr configs, or the kernels themselves",
                     "  gemmtune export -o configs.hpp\n"
                     "  gemmtune export --with-kernels --require-measured -o kernels.hpp\n"
                     "  gemmtune export --defines --shape 4096x4096x4096 --arch sm_86\n"
                     "  gemmtune export --template my.cu -o tuned.cu"};
  ExportFlags& line = command.runs(run_export, false);
  command.takes_output(line.output);
  command.takes_selection(line);
  command.takes_template(line, "Write this template back with its winner's values");
  command.takes_gpu(line, "Only results for this card, as in A10, or for a GPU as `show` names it");
  command.flag("--require-measured", line.require_measured, "Fail rather than export an estimate or leave out a shape");
  command.option("--namespace", &line.name_space, "NAME", "The header's namespace [gemmtune_export]");
  command.flag("--with-kernels", line.with_kernels, "Embed the cubins, and code that runs them with the driver alone");
  command.flag("--defines", line.defines, "Write one shape's config as macros");
  return command;
}

}  // namespace gemmtune
