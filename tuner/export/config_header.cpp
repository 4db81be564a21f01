// The default export: constexpr configs, for those who compile the kernels themselves.
#include <fmt/core.h>

#include <cctype>
#include <map>

#include "support/text.hpp"
#include "tuner/export/cpp_text.hpp"
#include "tuner/export/export.hpp"
#include "tuner/export/header.hpp"
#include "tuner/export/rows.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kConfigsComment =
    R"(// Tuned GEMM configs as C++17 constants, for each GPU and problem in `kConfigs`, near the end.
//
//   constexpr const Config& kConfig = lookup({m, n, k, Layout::nt}, {86});  // for sm_86
//   MyKernel<kConfig["NAME"], kConfig.launch.threads> kernel;
)";

constexpr std::string_view kConfigsInterface = R"(using detail::Accumulate;
using detail::exported::Config;
using detail::Dtype;
using detail::Epilogue;
using detail::exported::Geometry;
using Gpu = detail::GpuId;
using detail::exported::kConfigs;
using detail::Layout;
using detail::Problem;
using detail::exported::Setting;

constexpr bool contains(const Problem& problem, const Gpu& gpu) {
  return detail::exported::is_in(kConfigs, problem, gpu);
}

/// The problem's winner on this GPU; else on another of its architecture; else the architecture's estimate.
/// If the header `contains` none, a constant expression doesn't compile, and a program aborts.
constexpr const Config& lookup(const Problem& problem, const Gpu& gpu) {
  return detail::exported::lookup_in(kConfigs, problem, gpu);
}
)";

std::string settings_array(std::size_t number, const Config& config) {
  const auto initialiser = [&config](const Setting& setting) {
    const std::optional<int> value = number_of(config, setting);
    return fmt::format("\n    {{{}, {}, {}, {}}},", string_literal(setting.name), string_literal(setting.value),
                       value.value_or(0), value.has_value());
  };
  // An array can't be empty.
  const std::string rows = config.settings.empty() ? "{}" : join(config.settings, "", initialiser);
  return fmt::format("inline constexpr Setting kSettings{}[] = {{{}\n}};\n", number, rows);
}

std::string config_row(const Winner& winner, const std::string& recipe, std::size_t number) {
  const Trial& trial = winner.trial;
  const exported::Geometry launch = geometry_of(recipe, winner.key.problem);
  return fmt::format(
      "    // {}, {}\n    {{{}, {}, {:.6g}, {:.6g}, {},\n     {{{}, {}, {}, {}, {}, {}}}, {}, kSettings{}, {}, "
      "kRecipe{}}},\n",
      to_string(winner.key.problem), origin_note(winner), key_initialisers(winner.key), winner.key.target.is_estimate(),
      trial.timing ? trial.timing->microseconds : 0, winner.cublas_ratio.value_or(0), trial.registers, launch.blocks,
      launch.threads, launch.cluster, launch.shared_bytes, launch.persistent, launch.scratch_bytes,
      string_literal(trial.config.family), number, trial.config.settings.size(), number);
}

/// Declares what `render` does, so that a program needn't list a family's parameters. Only a macro can declare names.
std::string constants_macro(const Family& family) {
  std::string name = fmt::format("GEMMTUNE_{}_CONSTANTS", family.name());
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  std::string text = fmt::format(
      "// The constants that kernel_templates/{0}/kernel.cuh expects before it. There {1} computes TM x TN.\n"
      "#undef {2}\n#define {2}(config) \\\n",
      family.name(), family.tile_owner(), name);
  const auto declare = [&text](std::string_view type, std::string_view constant, std::string_view value) {
    text += fmt::format("  [[maybe_unused]] constexpr {} {} = (config){}; \\\n", type, constant, value);
  };
  for (const Parameter& parameter : family.parameters())
    declare("int", parameter.name, fmt::format("[\"{}\"]", parameter.name));
  for (const KindConstant& constant : kind_constants({}))
    declare("bool", constant.name, fmt::format(".problem.{}", constant.from_problem));
  return text +
         fmt::format("  static_assert((config).is(\"{0}\"), \"the config is not one of {0}\")\n\n", family.name());
}

}  // namespace

std::string config_header(const Database& database, std::vector<Winner> winners, std::string_view name_space) {
  struct Shared {
    std::size_t number;
    std::string recipe;
  };
  sort_for_lookup(winners);
  std::map<std::pair<Config, std::string>, Shared> kernels;
  std::string tables;
  std::string rows;
  for (const Winner& winner : winners) {
    const auto [entry, is_new] = kernels.try_emplace({winner.trial.config, winner.kernel_hash});
    Shared& kernel = entry->second;
    if (is_new) {
      kernel = {kernels.size() - 1, recipe_to_export(database, winner)};
      tables += settings_array(kernel.number, winner.trial.config);
      tables +=
          fmt::format("inline constexpr char kRecipe{}[] = {};\n\n", kernel.number, string_literal(kernel.recipe));
    }
    rows += config_row(winner, kernel.recipe, kernel.number);
  }
  tables += fmt::format("inline constexpr Config kConfigs[] = {{\n{}}};\n", rows);
  const std::string macros = join(families(), "", [](const Family* family) { return constants_macro(*family); });
  return assemble_header(
      {kConfigsComment, "tuner/export/embedded/config.hpp", std::move(tables), kConfigsInterface, macros}, name_space);
}

}  // namespace gemmtune
