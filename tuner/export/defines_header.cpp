// export --defines: one config as macros, for C and for kernels of the user's own.
#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/export/cpp_text.hpp"
#include "tuner/export/export.hpp"
#include "tuner/export/header.hpp"
#include "tuner/export/rows.hpp"

namespace gemmtune {
namespace {

std::string define(std::string_view name, const auto& value, std::string_view note = "") {
  return fmt::format("#define {} {}{}{}\n", name, value, note.empty() ? "" : "  // ", note);
}

std::string flag(std::string_view name, bool value) { return define(name, value ? 1 : 0); }

/// `family` is null if today's templates don't have it.
std::string parameter_define(const Family* family, const Config& config, const Setting& setting) {
  if (!is_free_identifier(setting.name))
    throw InputError(
        fmt::format("the stored config has a parameter {}, which can't name a macro", quote(setting.name)));
  const Parameter* parameter = family == nullptr ? nullptr : family->find_parameter(setting.name);
  const std::string meaning = parameter == nullptr ? "" : std::string(parameter->meaning);
  const std::optional<int> number = number_of(config, setting);
  if (!number) return define(setting.name, string_literal(setting.value), meaning);
  return define(setting.name, *number,
                parse_integer(setting.value) ? meaning : fmt::format("{}: {}", meaning, setting.value));
}

/// The same names as constants, which must come before the macros.
std::string pragma_constants(const Config& config) {
  std::string text =
      "// nvcc expands no macros in `#pragma unroll`, so there it finds these.\n"
      "#if defined(__CUDACC__) && !defined(GEMMTUNE_FAMILY)\n";
  for (const Setting& setting : config.settings) {
    if (const auto number = number_of(config, setting))
      text += fmt::format("[[maybe_unused]] constexpr int {} = {};\n", setting.name, *number);
  }
  return text + "#endif\n\n";
}

}  // namespace

std::string defines_header(const Database& database, const Winner& winner) {
  const Config& config = winner.trial.config;
  const Problem& problem = winner.key.problem;
  const auto found = std::ranges::find(families(), config.family, &Family::name);
  const Family* family = found == families().end() ? nullptr : *found;

  std::string text = fmt::format("{}// {}, {}.\n", generated_notice(), to_string(problem), origin_note(winner));
  text += family == nullptr ? fmt::format("// For the family {}, which this gemmtune doesn't have.\n\n",
                                          string_literal(config.family))
                            : fmt::format("// For the {} family, where TM x TN is the tile that {} computes.\n\n",
                                          family->name(), family->tile_owner());
  text += pragma_constants(config);
  for (const Setting& setting : config.settings) text += parameter_define(family, config, setting);
  text += fmt::format("\n{}\n", join(kind_constants(problem.kind()), "",
                                     [](const KindConstant& one) { return flag(one.name, one.value); }));

  const exported::Geometry launch = geometry_of(recipe_to_export(database, winner), problem);
  return text + define("GEMMTUNE_FAMILY", string_literal(config.family)) +
         define("GEMMTUNE_ARCH", winner.key.target.arch) + flag("GEMMTUNE_ESTIMATED", winner.key.target.is_estimate()) +
         define("GEMMTUNE_BLOCKS", launch.blocks, launch.persistent ? "at most: the kernel is persistent" : "") +
         define("GEMMTUNE_THREADS", launch.threads) + define("GEMMTUNE_CLUSTER", launch.cluster) +
         define("GEMMTUNE_SHARED_BYTES", launch.shared_bytes) + define("GEMMTUNE_SCRATCH_BYTES", launch.scratch_bytes);
}

std::string template_defines_header(const Winner& winner, const Step& launch) {
  const Config& config = winner.trial.config;
  std::string text =
      fmt::format("{}// {}, {}.\n// If these names are a template's parameters, include this after the template.\n\n{}",
                  generated_notice(), to_string(winner.key.problem), origin_note(winner), pragma_constants(config));
  for (const auto& [name, value] : config.settings) text += define(name, value);
  text += fmt::format("\n{}{}{}", define("GEMMTUNE_FAMILY", string_literal(config.family)),
                      define("GEMMTUNE_TEMPLATE", string_literal(winner.key.source_template)),
                      define("GEMMTUNE_ARCH", winner.key.target.arch));
  for (const auto& [name, extent] : {std::pair("GEMMTUNE_BLOCK_", launch.block), {"GEMMTUNE_GRID_", launch.grid}})
    text += define(fmt::format("{}X", name), extent.x) + define(fmt::format("{}Y", name), extent.y) +
            define(fmt::format("{}Z", name), extent.z);
  return text + define("GEMMTUNE_SHARED_BYTES", launch.shared_bytes, "dynamic");
}

}  // namespace gemmtune
