#include "tuner/export/rows.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "db/succession.hpp"
#include "kernel_templates/family.hpp"
#include "runtime/launch/plan.hpp"
#include "runtime/lookup/nearest.hpp"
#include "support/text.hpp"
#include "tuner/export/cpp_text.hpp"

namespace gemmtune {
namespace {

std::string_view type_name(Layout /*any*/) { return "Layout"; }
std::string_view type_name(Accumulate /*any*/) { return "Accumulate"; }
std::string_view type_name(Dtype /*any*/) { return "Dtype"; }

std::string epilogue_expression(Epilogue epilogue) {
  const std::string name = name_of(epilogue);
  return "Epilogue::" + join(split(name, '+'), " | Epilogue::");
}

}  // namespace

std::tuple<exported::Place, std::int64_t, const Key&> order_of(const Key& key) {
  const Target& target = key.target;
  const bool is_known = find_arch(target.arch) != nullptr;
  return {{target.arch, canonical(key.problem)},
          is_known ? preference(target, arch_of(target.arch).typical_gpu()).first : 0,
          key};
}

/// The members' order isn't the list's, and C++17 can't name them in an initialiser. Their addresses tell.
std::string key_initialisers(const Key& key) {
  const Problem problem = canonical(key.problem);
  std::map<const void*, std::string> members;
  Problem::fields(
      [&members]<class Value>(const char* /*name*/, const Value& value) {
        if constexpr (std::is_same_v<Value, Epilogue>) {
          members[&value] = epilogue_expression(value);
        } else if constexpr (std::is_enum_v<Value>) {
          members[&value] = fmt::format("{}::{}", type_name(value), name_of(value));
        } else {
          members[&value] = fmt::format("{}", value);
        }
      },
      problem);
  return fmt::format("{{{}, {}, {}}}, {{{}}}", key.target.arch, string_literal(key.target.gpu),
                     gpu_of(key.target).value_or(Gpu{.sm_count = key.target.sm_count}).sm_count,
                     join(members, ", ", [](const auto& member) { return member.second; }));
}

std::string origin_note(const Winner& winner) {
  const Target& target = winner.key.target;
  const std::optional<Timing>& timing = winner.trial.timing;
  if (!timing)
    return fmt::format("ESTIMATED for {}: ranked by the cost model for the {}, never run", arch_name(target.arch),
                       string_literal(assumed_card(target)));
  return fmt::format("measured on {} ({}): {:.2f} us", string_literal(target.gpu), arch_name(target.arch),
                     timing->microseconds);
}

std::optional<int> number_of(const Config& config, const Setting& setting) {
  if (const auto number = parse_integer(setting.value); number && std::in_range<int>(*number))
    return static_cast<int>(*number);
  const auto family = std::ranges::find(families(), config.family, &Family::name);
  const Parameter* parameter = family == families().end() ? nullptr : (*family)->find_parameter(setting.name);
  return parameter == nullptr ? std::nullopt : parameter->read(setting.value);
}

std::string recipe_to_export(const Database& database, const Winner& winner) {
  const std::string stored = database.kernel_without_image(winner.kernel_hash).recipe;
  return recipe_when_rebuilt(winner, stored).value_or(stored);
}

exported::Geometry geometry_of(const std::string& recipe, const Problem& problem) {
  const Recipe steps = read_recipe(recipe).value();  // NOLINT(bugprone-unchecked-optional-access)
  const Step& multiply = steps.multiply_step();
  const Plan plan(steps, example_call(problem));
  return {.blocks = plan.clusters(multiply) * multiply.cluster,
          .threads = multiply.threads,
          .cluster = multiply.cluster,
          .shared_bytes = multiply.shared_bytes,
          .persistent = multiply.persistent != 0,
          .scratch_bytes = plan.scratch_bytes()};
}

}  // namespace gemmtune
