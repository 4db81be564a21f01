#include "tuner/export/rows.hpp"

#include <fmt/core.h>

#include <utility>

#include "kernel_templates/family.hpp"
#include "runtime/launch/plan.hpp"
#include "support/text.hpp"
#include "tuner/export/cpp_text.hpp"

namespace gemmtune {
namespace {

exported::Problem as_exported(const Problem& problem) {
  return exported::canonical(
      {problem.m, problem.n, problem.k, exported::layout_of(problem.layout.trans_a, problem.layout.trans_b),
       problem.accumulate == Accumulate::f16 ? exported::Accumulate::f16 : exported::Accumulate::f32, problem.lda,
       problem.ldb, problem.ldc, problem.alignment == kChunkBytes});
}

}  // namespace

exported::Place place_of(const Key& key) { return {{key.target.arch}, as_exported(key.problem)}; }

std::string key_initialisers(const Key& key) {
  const exported::Problem problem = as_exported(key.problem);
  return fmt::format("{{{}, {}, {}}}, {{{}, {}, {}, Layout::{}, Accumulate::{}, {}, {}, {}, {}}}", key.target.arch,
                     string_literal(key.target.gpu), key.target.sm_count, problem.m, problem.n, problem.k,
                     to_string(key.problem.layout), to_string(key.problem.accumulate), problem.lda, problem.ldb,
                     problem.ldc, problem.aligned);
}

std::string origin_note(const Winner& winner) {
  const Target& target = winner.key.target;
  const std::optional<Timing>& timing = winner.trial.timing;
  if (!timing) return concat("ESTIMATED for ", arch_name(target.arch), ": ranked by the cost model, never run");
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

exported::Geometry geometry_of(const std::string& recipe, const Problem& problem) {
  const Recipe steps = read_recipe(recipe).value();  // NOLINT(bugprone-unchecked-optional-access)
  const Step& multiply = steps.multiply_step();
  void* pointer = example_pointer(problem.alignment == kChunkBytes);
  const Plan plan(
      steps, {problem.m, problem.n, problem.k, 1, pointer, problem.lda, pointer, problem.ldb, 0, pointer, problem.ldc});
  return {.blocks = plan.clusters(multiply) * multiply.cluster,
          .threads = multiply.threads,
          .cluster = multiply.cluster,
          .shared_bytes = multiply.shared_bytes,
          .persistent = multiply.persistent != 0,
          .scratch_bytes = plan.scratch_bytes()};
}

}  // namespace gemmtune
