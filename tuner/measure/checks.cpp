#include "tuner/measure/checks.hpp"

#include <algorithm>

namespace gemmtune {
namespace {

/// fp16 sums are too coarse for a tolerance to tell right from wrong, so they get inputs on which they are exact.
Inputs or_sparse(Inputs inputs, Accumulate accumulate) {
  return accumulate == Accumulate::f16 ? Inputs::sparse : inputs;
}

/// Lengthens each line to a multiple of `multiple`, and then by `extra`.
Problem padded(Problem problem, std::int64_t multiple, std::int64_t extra) {
  for (std::int64_t* ld : {&problem.lda, &problem.ldb, &problem.ldc}) {
    *ld = round_up(std::max<std::int64_t>(*ld, 1), multiple) + extra;
  }
  return problem;
}

Problem moved_by_one(Problem problem) {
  problem.aligned = false;
  return problem;
}

Problem with_residual(const Problem& problem) { return problem.with(problem.epilogue | Epilogue::residual); }

/// With an alpha of 1, it makes the call that is timed, and that a sized cubin is for.
float usual_beta(const Problem& problem) { return problem.has(Epilogue::residual) ? 1 : 0; }

/// A kind says only whether there is a batch, or groups.
Problem with_items(const Problem& problem, std::int64_t count) {
  return problem.is_grouped() ? problem.grouped(count) : problem.batched(problem.is_batched() ? count : 1);
}

/// Groups along K cut a sum short of where it cancels. And past this K, the sums outgrow fp32's exact integers too.
bool can_cancel(const Problem& problem) {
  return problem.accumulate == Accumulate::f32 && !problem.groups_depth() && problem.k <= 1 << 22;
}

/// A missing barrier may show in only one run of several.
std::vector<Check> template_checks(const Problem& problem, int runs) {
  return {{.problem = problem, .inputs = or_sparse(Inputs::normal, problem.accumulate), .runs = runs, .guarded = true}};
}

}  // namespace

std::vector<Check> entry_checks(const Problem& problem) {
  const Inputs inputs = or_sparse(Inputs::normal, problem.accumulate);
  return {{problem, inputs, 1, usual_beta(problem)}, {problem, inputs, -0.5, 2}};
}

std::vector<Check> winner_checks(const Problem& problem) {
  const Inputs inputs = or_sparse(Inputs::normal, problem.accumulate);
  std::vector<Check> checks{{problem, inputs, 1, usual_beta(problem), 3}, {problem, inputs, 0.5, 0}};
  if (can_cancel(problem)) checks.push_back({problem, Inputs::cancelling});
  std::ranges::copy(awkward_checks(problem.kind()), std::back_inserter(checks));
  return checks;
}

std::vector<Check> checks_to_enter(const Problem& problem, const Kernel& kernel) {
  return kernel.is_direct() ? template_checks(problem, 2) : entry_checks(problem);
}

std::vector<Check> checks_to_win(const Problem& problem, const Kernel& kernel) {
  if (kernel.is_direct()) return template_checks(problem, 10);
  std::vector<Check> checks = problem.m > 0 ? winner_checks(problem) : awkward_checks(problem.kind());
  const std::optional<Recipe> recipe = read_recipe(kernel.recipe);
  if (problem.is_batched() && recipe) {
    // More products than a grid's second side can count, unless each takes so many blocks that it would last seconds.
    const int blocks = recipe->splits * recipe->multiply_step().cluster;
    checks.push_back({dense_problem(8, 8, 8, problem.kind()).batched(65'537 / ceil_div(blocks, 4)),
                      or_sparse(Inputs::integers, problem.accumulate)});
  }
  return checks;
}

std::vector<Check> awkward_checks(const Kind& kind) {
  const auto shape = [&](std::int64_t m, std::int64_t n, std::int64_t k) {
    return padded(with_items(dense_problem(m, n, k, kind), 3), 1, 0);
  };
  const Inputs exact = or_sparse(Inputs::integers, kind.accumulate);
  std::vector<Check> checks{
      {shape(1, 1, 1), exact},
      {shape(2, 4, 3), exact, 2, -1},
      {padded(shape(33, 31, 33), kChunk, 0), exact},
      {padded(shape(512, 512, 512), 1024, 0), exact, 2, 0},
      {padded(shape(512, 512, 512), 1, 1), exact},
      {moved_by_one(shape(512, 512, 512)), exact, 1, 0.5},
      {with_residual(shape(520, 392, 136)), exact, 1, -2, 2},
      {with_residual(shape(70, 73, 0)), exact, 1, 2},
      {shape(64, 72, 512), exact, 37, 0},  // results that must be rounded, many of them from a tie
      {shape(0, 64, 64), exact},
      {shape(64, 0, 64), exact},
      {shape(70, 72, 0), exact, 1, 2},
      {shape(70, 72, 0), exact, 1, 0},
      {shape(70, 73, 64), Inputs::not_a_number, 0, -1},
      {shape(328, 264, 1096), or_sparse(Inputs::normal, kind.accumulate), 1, 0, 5},
  };
  if (const Problem deep = shape(64, 64, 4096); can_cancel(deep)) checks.push_back({deep, Inputs::cancelling});
  if (const Problem batch = shape(200, 136, 72); batch.is_batched()) {
    checks.push_back({.problem = batch, .inputs = exact, .shares_b = true});
    for (const Problem& one : {batch, moved_by_one(batch)})
      checks.push_back({.problem = one, .inputs = exact, .in_parts = true});
  }
  if (kind.groups > 0) {
    checks.push_back({shape(40, 72, 64).grouped(300), exact});  // most are empty
    checks.push_back({with_residual(shape(2000, 264, 136)).grouped(17), exact, 1, 2});
  }
  return checks;
}

std::vector<Check> random_checks(const Kind& kind, int count, std::mt19937& random) {
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };
  std::vector<Check> checks;
  for (int i = 0; i < count; ++i) {
    // Every other one is aligned, so takes the fast paths; the first has more tiles than a GPU has room for at once.
    const std::int64_t grain = i % 2 == 0 ? kChunk : 1;
    const auto size = [&](std::int64_t most) { return round_up(1 + below(most), grain); };
    const std::int64_t base = i == 0 ? 2400 : 0;
    Problem problem = dense_problem(base + size(700), base + size(700), size(i == 0 ? 600 : 3000), kind);
    problem = padded(with_items(problem, 2 + below(problem.groups_rows() ? 40 : 3)), 1, below(3) * grain);
    if (grain == 1 && below(2) == 0) problem = moved_by_one(problem);
    if (below(2) == 0) problem = with_residual(problem);
    checks.push_back({problem, or_sparse(Inputs::integers, kind.accumulate), below(2) == 0 ? 1.0F : -0.5F,
                      below(2) == 0 ? 0.0F : 2.0F});
  }
  return checks;
}

}  // namespace gemmtune
