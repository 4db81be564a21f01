#include "kernel_templates/common_space.hpp"

#include <algorithm>

#include <cmath>
#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/items.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

std::vector<Parameter::Word> unroll_words() { return {{kUnrollFull, "full"}, {kUnrollAuto, "auto"}}; }

std::int64_t tile_count(const Values& v, const Problem& problem) {
  return std::llround(std::min(
      0x1p50, row_tiles(problem, v[BM]) * static_cast<double>(ceil_div<std::int64_t>(problem.columns(), v[BN]))));
}

Rule oversize_rule(CommonParameter side, std::int64_t size) {
  return {side, "the tile is more than twice as large as the problem",
          [=](const Values& v) { return v[side] <= std::max<std::int64_t>(64, 2 * size); }, Rule::Kind::advice};
}

}  // namespace

Parameter smem_parameter() {
  return {SMEM,
          "SMEM",
          "how tiles avoid bank conflicts in shared memory",
          {kPlain, kPad, kSwizzle},
          {kSwizzle},
          {{kPlain, "plain"}, {kPad, "pad"}, {kSwizzle, "swizzle"}}};
}

Parameter unroll_parameter() {
  return {UNROLL,        "UNROLL",      "the pragma on the register-tile loops", {1, 2, 4, kUnrollAuto, kUnrollFull},
          {kUnrollFull}, unroll_words()};
}

Parameter unroll_k_parameter(int start) {
  return {UNROLL_K, "UNROLL_K",    "the pragma on the inner K loop", {kUnrollAuto, 1, 2, 4, kUnrollFull},
          {start},  unroll_words()};
}

Parameter split_k_parameter(std::size_t id) {
  return {id,
          "SPLIT_K",
          "parts of K, added up through scratch by a second kernel",
          {1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 32, 64, 128},
          {},
          {}};
}

Parameter stream_k_parameter(std::size_t id) {
  return {id,     "STREAM_K", "whether all blocks share the last tiles' steps along K, to fill the last wave",
          {0, 1}, {},         {}};
}

Parameter band_parameter(std::size_t id) {
  return {id,     "BAND", "rows of tiles that are walked together, to share operands in the L2", {1, 2, 4, 8, 16},
          {1, 8}, {}};
}

Parameter unaligned_parameter(std::size_t id) {
  return {id,
          "UNALIGNED",
          "whether an unaligned operand is repacked first, or loaded element by element",
          {kRepack, kLoadDirectly},
          {},
          {{kRepack, "repack"}, {kLoadDirectly, "direct"}}};
}

std::vector<Rule> tiling_rules(const Task& task) {
  return {
      oversize_rule(BM, rows_of_item(task.problem)),
      oversize_rule(BN, task.problem.columns()),
      {TM, "TM doesn't divide BM", [](const Values& v) { return v[BM] % v[TM] == 0; }},
      {TN, "TN doesn't divide BN", [](const Values& v) { return v[BN] % v[TN] == 0; }},
  };
}

Rule shared_memory_rule(std::size_t last, const Task& task, std::function<int(const Values&)> bytes) {
  const int limit = task.shared_limit;
  const std::string amount = limit % 1024 == 0 ? concat(limit / 1024, " KiB") : concat(limit, " bytes");
  return {last, concat("it needs more shared memory than the limit of ", amount),
          [limit, bytes = std::move(bytes)](const Values& v) { return bytes(v) <= limit; }};
}

Rule splitting_rule(std::size_t last, const Task& task, std::function<int(const Values&)> parts) {
  const auto helps = [problem = task.problem, sms = task.gpu.sm_count, parts = std::move(parts)](const Values& v) {
    const std::int64_t count = parts(v);
    return count == 1 || (count * v[BK] <= problem.k && tile_count(v, problem) <= 4 * std::int64_t{sms} / count);
  };
  return {last, "K is too short to split so far, or the GPU is full without it", helps, Rule::Kind::advice};
}

Rule invariance_rule(std::size_t id, const Task& task, int unsplit) {
  return {id, "an invariant kernel adds up K in order, so can't split it",
          [=, invariant = task.problem.invariant](const Values& v) { return !invariant || v[id] == unsplit; }};
}

Rule streaming_rule(std::size_t id, const Task& task) {
  if (task.problem.is_grouped() && !task.is_timed) {
    return {id, "the routing decides the last wave, so only timing can show that streaming groups pays",
            [id](const Values& v) { return v[id] == 0; }, Rule::Kind::advice};
  }
  constexpr int kFewestSteps = 16;
  const auto helps = [id, problem = task.problem, sms = task.gpu.sm_count](const Values& v) {
    const std::int64_t tiles = tile_count(v, problem);
    return v[id] == 0 || (problem.k >= std::int64_t{kFewestSteps} * v[BK] && 4 * tiles >= sms && tiles <= 24L * sms);
  };
  return {id, "K is too short to stream, or the tiles are too few or too many", helps, Rule::Kind::advice};
}

Rule band_rule(std::size_t id, const Task& task) {
  const auto matters = [id, problem = task.problem, sms = task.gpu.sm_count](const Values& v) {
    return v[id] == 1 || (rows_of_item(problem) > v[BM] && problem.columns() > v[BN] && tile_count(v, problem) > sms);
  };
  return {id, "the order of so few tiles doesn't matter", matters, Rule::Kind::advice};
}

Rule unaligned_rule(std::size_t id, const Task& task) {
  const auto is_unaligned = [&](const MatrixShape& shape) {
    return needs_repacking(OperandNeeds::whole_chunks, shape, task.problem.aligned);
  };
  const bool any_unaligned = is_unaligned(task.problem.a()) || is_unaligned(task.problem.b());
  return {id, "the operands are aligned, so loading them by element gains nothing",
          [=](const Values& v) { return any_unaligned || v[id] == kRepack; }, Rule::Kind::advice};
}

bool has_aligned_c(const Problem& problem) {
  return !needs_repacking(OperandNeeds::whole_chunks, problem.c(), problem.aligned);
}

int pipeline_bytes(const Values& v, Layout layout) {
  return v[STAGES] * (operand_layout(v[BM], v[BK], !transposes_a(layout), v[SMEM]).bytes() +
                      operand_layout(v[BN], v[BK], transposes_b(layout), v[SMEM]).bytes());
}

double bank_conflict_factor(const Values& v) {
  if (v[SMEM] == kPlain) return 4;
  return v[SMEM] == kPad ? 1.05 : 1;
}

double rolled_loop_factor(const Values& v, double rolled_k) {
  return (v[UNROLL] == kUnrollFull ? 1 : 4) * (v[UNROLL_K] == kUnrollFull ? 1 : rolled_k);
}

Recipe recipe_for(const KernelProfile& profile, const Task& task) {
  Recipe recipe;
  recipe.kind = task.problem.kind();
  recipe.tile_rows = profile.tile_m * profile.cluster_m;
  recipe.tile_columns = profile.tile_n * profile.cluster_n / task.problem.products();
  recipe.splits = profile.split_k;
  if (profile.streams) {
    constexpr int kMostSms = 192;
    recipe.stream_depth = profile.depth;
    recipe.most_runs = kMostSms * blocks_per_sm(profile, task.arch()) / profile.cluster_size();
  }
  recipe.needs = profile.needs;
  recipe.dependent_launch = task.arch().has_dependent_launch() ? 1 : 0;
  recipe.reads_residual = 1;
  recipe.steps = {
      {.kind = StepKind::repack,
       .entry = "gemmtune_repack",
       .threads = kHelperThreads,
       .units_per_cluster = kHelperThreads},
      {.kind = StepKind::multiply,
       .entry = "gemmtune_multiply",
       .threads = profile.threads,
       .cluster = profile.cluster_size(),
       .shared_bytes = profile.shared_bytes,
       .persistent = profile.persistent ? 1 : 0},
      {.kind = StepKind::reduce,
       .entry = "gemmtune_reduce",
       .threads = kHelperThreads,
       .units_per_cluster = kHelperThreads / reduce_team(profile.split_k)},
  };
  if (task.problem.groups_rows())
    recipe.steps.insert(recipe.steps.begin(), {.kind = StepKind::list, .entry = "gemmtune_list", .threads = kWarpSize});
  return recipe;
}

}  // namespace gemmtune
