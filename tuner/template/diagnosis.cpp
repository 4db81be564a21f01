#include "tuner/template/diagnosis.hpp"

#include <fmt/core.h>
#include <map>
#include "support/text.hpp"
#include "tuner/measure/checks.hpp"

namespace gemmtune {
namespace {

/// `M isn't a multiple of BM = 128`, for each size of which that is so.
std::vector<std::string> ragged_sizes(const UserTemplate& source, const Config& config, const Problem& problem) {
  std::vector<std::string> ragged;
  for (const auto& [letter, size] : {std::pair('M', problem.m), {'N', problem.n}, {'K', problem.k}}) {
    const auto tile = source.value_of(fmt::format("B{}", letter), config.settings);
    if (tile && *tile > 0 && size % *tile != 0)
      ragged.push_back(fmt::format("{} isn't a multiple of B{} = {}", letter, letter, *tile));
  }
  return ragged;
}

/// The kernel with A and B exchanged, and M and N, which is how a column-major product is run on row-major matrices.
Recipe exchanged(Recipe recipe) {
  using enum Argument;
  static const std::map<Argument, Argument> twins{{a, b}, {b, a}, {m, n}, {n, m}, {lda, ldb}, {ldb, lda}};
  for (Argument& argument : recipe.steps.at(0).arguments)
    argument = twins.contains(argument) ? twins.at(argument) : argument;
  return recipe;
}

std::string shape_flag(const Problem& problem) {
  return fmt::format("--shape {}x{}x{}:{}", problem.m, problem.n, problem.k, to_string(problem.layout));
}

std::string column_major_advice(const Problem& problem) {
  return fmt::format(". It is right for a column-major C, which is {} with --arguments ", shape_flag(problem));
}

std::string other_layout_advice(const Kernel& kernel, const Problem& problem, Supervisor& supervisor) {
  const Recipe recipe = read_recipe(kernel.recipe).value_or(Recipe{});
  for (const bool exchanges : {false, true}) {
    if (exchanges && problem.m != problem.n) break;  // the grid would be another
    const Recipe tried = exchanges ? exchanged(recipe) : recipe;
    for (const Layout layout : kLayouts) {
      if (!exchanges && layout == problem.layout) continue;
      Kind kind = problem.kind();
      kind.layout = layout;
      const Check check{.problem = dense_problem(problem.m, problem.n, problem.k, kind),
                        .inputs = Inputs::sparse,
                        .guarded = true,
                        .allow_local_memory = true};
      if (!supervisor.check({kernel.image, write_recipe(tried), kernel.oldest_driver}, {check}).ok()) continue;
      return exchanges ? column_major_advice(check.problem) + roles_text(tried.steps[0].arguments)
                       : ". It is right for another layout: " + shape_flag(check.problem);
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> column_major_arguments(std::string_view reason, const Problem& problem) {
  const std::string advice = column_major_advice(problem);
  const std::size_t found = reason.find(advice);
  return found == std::string_view::npos ? std::nullopt
                                         : std::optional(std::string(reason.substr(found + advice.size())));
}

std::string diagnose(const Verdict& verdict, const UserTemplate& source, const Config& config, const Kernel& kernel,
                     const Problem& problem, Supervisor& supervisor, bool tries_layouts) {
  if (verdict.status == Status::timeout) return verdict.reason;
  if (verdict.reason.ends_with(kUnrepeatable))
    return verdict.reason + ", as happens with atomic sums or a missing __syncthreads()";
  Check failed = checks_to_enter(problem, kernel).front();
  if (verdict.status == Status::wrong_result && failed.inputs == Inputs::normal && problem.out_dtype == Dtype::f16) {
    failed.allow_local_memory = true;
    failed.inputs = Inputs::sparse;
    if (supervisor.check(kernel, {failed}).ok()) {
      return fmt::format(
          "{}. It is exact where fp16 loses nothing, so it seems to sum or multiply in fp16; if that is meant, add {}",
          verdict.reason, kHalfSumsAdvice);
    }
  }
  if (const std::string advice = tries_layouts ? other_layout_advice(kernel, problem, supervisor) : ""; !advice.empty())
    return verdict.reason + advice;
  const std::vector<std::string> ragged = ragged_sizes(source, config, problem);
  if (ragged.empty()) return verdict.reason;
  return fmt::format("{}. {}, so the kernel must check its bounds", verdict.reason, join(ragged, " and "));
}

}  // namespace gemmtune
