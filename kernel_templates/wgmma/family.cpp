// The space of the wgmma kernel (kernel.cuh).
#include "kernel_templates/wgmma/family.hpp"

#include <algorithm>

#include "kernel_templates/common_space.hpp"
#include "kernel_templates/cost_model.hpp"
#include "kernel_templates/fitted.hpp"
#include "kernel_templates/items.hpp"

namespace gemmtune {
namespace {

using wgmma::Geometry;
using wgmma::geometry;
using wgmma::kNeither;
using wgmma::kOperandA;
using wgmma::kOperandB;
using wgmma::kSlab;
using wgmma::kStoreByTma;
using wgmma::kStoreDirectly;

using enum wgmma::OwnParameter;

/// Each of the blocks that share a tile loads some of the lines of every panel.
Box box_of_a(const Values& v, const Problem& problem) {
  const TileLayout panel = geometry(v, problem).panels_a().panel;
  return {panel.width, panel.lines / v[CLUSTER_N]};
}

/// A box comes from one matrix, so it ends where a product's turn does.
Box box_of_b(const Values& v, const Problem& problem) {
  const Geometry shape = geometry(v, problem);
  return {shape.panels_b().panel.width, (shape.trans_b ? shape.turn_of_b() : shape.bk) / v[CLUSTER_M]};
}

/// A box starts on 128 bytes of shared memory, which may be part of the way through the swizzle's pattern.
bool fits_tma(Box box) { return box.lines >= 8 && box.lines <= 256 && box.lines * box.width * kHalfBytes % 128 == 0; }

std::vector<Rule> warpgroup_rules(const Problem& problem) {
  const bool gated = problem.has(Epilogue::gated);
  return {
      {TN, "a block has room for three consumer warpgroups", [](const Values& v) { return geometry(v).team() <= 3; }},
      {TN, "a warpgroup's tile needs a side that is a multiple of 64",
       [](const Values& v) { return v[TM] % kSlab == 0 || v[TN] % kSlab == 0; }},
      {TN, "a gate needs a multiple of 8 columns of each product",
       [=](const Values& v) { return !gated || v[TN] % 16 == 0; }},
      {SMEM, "wgmma can't read padded tiles", [](const Values& v) { return v[SMEM] != kPad; }},
      {SWAP, "the instruction's side of 64 (TM, or TN under SWAP) doesn't divide the tile",
       [](const Values& v) { return v[v[SWAP] != 0 ? TN : TM] % kSlab == 0; }},
      {TURNS, "only single warpgroups take turns",
       [](const Values& v) { return v[TURNS] == 1 || geometry(v).team() == 1; }},
      {TURNS, "the sums don't fit in a thread's registers",
       [](const Values& v) { return geometry(v).sums_per_thread() + 32 <= geometry(v).consumer_registers(); }},
      {TURNS, "one instruction needs more registers than a thread starts with",
       [](const Values& v) { return geometry(v).width() / 2 + 26 <= geometry(v).starting_registers(); }},
      {CLUSTER_K, "a cluster that splits K has one tile, so no turns",
       [](const Values& v) { return v[CLUSTER_K] == 1 || v[TURNS] == 1; }},
      {STORE, "TMA stores need strips of 16 columns",
       [=](const Values& v) { return v[STORE] != kStoreByTma || geometry(v, problem).box().width >= 16; }},
      {STORE, "under SWAP a gate's products are in different warps, so TMA can't store them",
       [=](const Values& v) { return v[STORE] != kStoreByTma || !gated || v[SWAP] == 0; }},
      {STORE, "TMA can't store sums that are split across a cluster",
       [](const Values& v) { return v[STORE] != kStoreByTma || v[CLUSTER_K] == 1; }},
      {LEAD, "a lead needs two warpgroups that write their own sums",
       [](const Values& v) { return v[LEAD] == 0 || (geometry(v).team() == 2 && v[CLUSTER_K] == 1); }},
      {SPLIT_K, "TMA can't store sums that are split through scratch",
       [](const Values& v) { return v[STORE] != kStoreByTma || v[SPLIT_K] == 1; }},
      {STREAM_K, "K is split already",
       [](const Values& v) { return v[STREAM_K] == 0 || v[SPLIT_K] * v[CLUSTER_K] == 1; }},
  };
}

std::vector<Rule> cluster_rules(const Problem& problem) {
  const auto parts_are_whole = [](std::int64_t size, int tile, int blocks) {
    return size > std::int64_t{tile} * (blocks - 1);
  };
  return {
      {CLUSTER_M, "a TMA box of B must have 8 to 256 lines, and a multiple of 128 bytes",
       [=](const Values& v) { return fits_tma(box_of_b(v, problem)); }},
      {CLUSTER_N, "a TMA box of A must have 8 to 256 lines, and a multiple of 128 bytes",
       [=](const Values& v) { return fits_tma(box_of_a(v, problem)); }},
      {CLUSTER_N, "a cluster has at most 8 blocks",
       [](const Values& v) { return v[CLUSTER_M] * v[CLUSTER_N] * v[CLUSTER_K] <= 8; }},
      {CLUSTER_M, "the cluster reaches past the problem",
       [=](const Values& v) { return parts_are_whole(rows_of_item(problem), v[BM], v[CLUSTER_M]); },
       Rule::Kind::advice},
      {CLUSTER_N, "the cluster reaches past the problem",
       [=](const Values& v) { return parts_are_whole(problem.columns(), v[BN], v[CLUSTER_N]); }, Rule::Kind::advice},
      {CLUSTER_N, "along one long row of tiles, the L2 merges more reads of A than pairs would share",
       [=](const Values& v) {
         return v[CLUSTER_N] != 2 || problem.items() > 1 || problem.m > v[BM] || problem.columns() < 64L * v[BN];
       },
       Rule::Kind::advice},
  };
}

/// The order decides which reads the L2 can merge, so it matters within one wave too. Bands that are as tall as C are
/// all alike, and 8 or 16 stands for them.
Rule order_rule(const Task& task) {
  const auto matters = [task, by_waves = band_rule(BAND, task)](const Values& v) {
    const Problem& problem = task.problem;
    if (v[BAND] == 1 || problem.is_grouped() || !is_power_hungry(problem, task.gpu)) return by_waves.holds(v);
    const std::int64_t rows = ceil_div(problem.m, std::int64_t{v[BM]} * v[CLUSTER_M]);
    return rows > (v[BAND] == 8 ? 1 : std::min(v[BAND], 8));
  };
  return {BAND, "the order of so few tiles doesn't matter", matters, Rule::Kind::advice};
}

Rule read_once_rule(const Problem& problem) {
  const auto streams = [m = rows_of_item(problem), n = problem.columns()](const Values& v) {
    if (v[READ_ONCE] == kOperandA) return m >= n && n <= 2L * v[BN];
    return v[READ_ONCE] == kNeither || (n >= m && m <= 2L * v[BM]);
  };
  return {READ_ONCE, "that operand is the smaller, or is read many times", streams, Rule::Kind::advice};
}

Rule store_rule(const Problem& problem) {
  return {STORE, "C is unaligned, so TMA couldn't store it",
          [aligned = has_aligned_c(problem)](const Values& v) { return aligned || v[STORE] != kStoreByTma; },
          Rule::Kind::advice};
}

// The profile's coefficients, in cycles where they name no unit.
constexpr double kProductsPerCycle = 2048;  // of a card that isn't held back
const Fitted kMathFactor{1, {1, 1.1}};
const Fitted kSharedFactor{0.732, {0.5, 1.5}};
const Fitted kNarrowFactor{0.00394};  // TMA and wgmma move a panel a line at a time, however short the line
const Fitted kStep{188};
const Fitted kStepPerInstruction{7.28};
const Fitted kStepPerBox{1.83};
const Fitted kLoneBubble{7.4};  // in a step, where no second warpgroup fills the first one's pauses
const Fitted kStartup{724};
const Fitted kStartupPerStage{1.64};
const Fitted kStartupPerBox{3.26};
const Fitted kStartupPerInstruction{3.33};
const Fitted kStartupForTurns{12.6};
const Fitted kStartupPerWarpgroup{176};
const Fitted kClusterEpilogue{1550};
const Fitted kClusterEpiloguePerSum{0.182};  // reading another block's shared memory is slower than reading the L2
const Fitted kClusterEpiloguePerOwnSum{0.0168};
const Fitted kClusterEpiloguePerPart{5.34};
const Fitted kTmaEpilogue{447};
const Fitted kTmaEpiloguePerBatch{110};
const Fitted kTmaEpiloguePerWait{139};
const Fitted kTmaEpiloguePerSum{0.00928};
const Fitted kDirectEpilogue{7.57};
const Fitted kDirectEpiloguePerStrip{317};
const Fitted kDirectEpiloguePerOwnSum{0.127};
const Fitted kDirectEpiloguePerSum{0.0632};
const Fitted kUnalignedEpiloguePerOwnSum{0.28};
const Fitted kSwappedEpilogueFactor{1.04};
const Fitted kPartialEpilogueFactor{0.718, {0.25, 2}};
const Fitted kHiddenByTurns{0.917, Fitted::kShare};
const Fitted kMathEnergy{1.26};
const Fitted kSharedEnergy{0.00242};  // for a byte

double epilogue_cycles(const Geometry& shape, const Problem& problem, bool partial) {
  const double sums = shape.bm * shape.bn;
  const double own_sums = shape.tm * shape.tn;
  if (shape.cluster_k > 1) {
    return kClusterEpilogue + kClusterEpiloguePerPart * shape.cluster_k + kClusterEpiloguePerSum * sums +
           kClusterEpiloguePerOwnSum * own_sums;
  }
  const bool aligned = partial || has_aligned_c(problem);
  const double columns = shape.slabs() * shape.width();
  if (shape.store == kStoreByTma && aligned) {
    const int batches = ceil_div(shape.box_strips(), shape.box_batch());
    const double reuses = 1.0 * shape.box_strips() / shape.boxes() - 1;
    return kTmaEpilogue + kTmaEpiloguePerBatch * batches + kTmaEpiloguePerWait * reuses +
           kTmaEpiloguePerSum * sums / shape.products;
  }
  const double writing = kDirectEpiloguePerSum * sums +
                         (kDirectEpiloguePerOwnSum + (aligned ? 0.0 : kUnalignedEpiloguePerOwnSum)) * own_sums;
  return kDirectEpilogue + kDirectEpiloguePerStrip * columns / shape.sums_strip() +
         writing * (shape.swap != 0 ? kSwappedEpilogueFactor : 1.0) * (partial ? kPartialEpilogueFactor : 1.0);
}

/// Of the multiplies of whole tiles, since a warpgroup passes over a tile in which its group has no rows for it.
double share_multiplied(const Values& v, const Problem& problem) {
  if (!problem.groups_rows() || problem.k > wgmma::kDeepestPassedOver) return 1;
  if (geometry(v).team() == 1 || v[LEAD] != 0 || v[CLUSTER_K] > 1) return 1;
  const int rows = v[BM] * v[CLUSTER_M];
  const double share = row_tiles(problem, v[TM]) * v[TM] / (row_tiles(problem, rows) * rows);
  return v[CLUSTER_M] > 1 ? (1 + share) / 2 : share;  // blocks that share their loads wait for each other
}

KernelProfile profile_of(const Values& v, const Problem& problem, const Gpu& gpu) {
  const Geometry shape = geometry(v, problem);
  const double instructions = shape.slabs() * v[BK] / 16.0;
  const double boxes =
      shape.panels_a().count + shape.panels_b().count * (shape.trans_b ? v[BN] / shape.turn_of_b() : 1);
  const double busy = share_multiplied(v, problem);
  const double read_bytes = busy * shape.team() * instructions * (kSlab + shape.width()) * 16 * kHalfBytes;
  const int narrowest = std::min(shape.panels_a().panel.width, shape.panels_b().panel.width);
  const double narrow_factor = 1 + kNarrowFactor * (64.0 / narrowest - 1);
  const double math = busy * kMathFactor * narrow_factor * v[BM] * v[BN] * v[BK] / gpu.peak_rate();
  const auto lines = [](const wgmma::Panels& panels) { return 1.0 * panels.count * panels.panel.lines; };
  return {
      .tile_m = v[BM],
      .tile_n = v[BN],
      .depth = v[BK],
      .stages = v[STAGES],
      .band = v[BAND],
      .split_k = v[SPLIT_K],
      .cluster_m = v[CLUSTER_M],
      .cluster_n = v[CLUSTER_N],
      .cluster_k = v[CLUSTER_K],
      .reads_once = v[READ_ONCE] != kNeither,
      .needs = OperandNeeds::aligned_lines,
      .persistent = v[CLUSTER_K] == 1,
      .streams = v[STREAM_K] != 0,
      .loads_boxes = true,
      .has_lead = v[LEAD] != 0,
      .threads = shape.threads(),
      .shared_bytes = shape.shared_bytes(),
      .registers = std::min(shape.sums_per_thread() + (v[CLUSTER_K] > 1 ? 30 : 50), shape.starting_registers()),
      .requests = lines(shape.panels_a()) / v[CLUSTER_N] + lines(shape.panels_b()) / v[CLUSTER_M],
      .math_cycles = math + (shape.team() == 1 ? kLoneBubble : 0.0),
      .shared_cycles = kSharedFactor * narrow_factor * read_bytes / 128,
      .serial_cycles = kStep + kStepPerInstruction * instructions + kStepPerBox * boxes,
      .startup_cycles = kStartup + kStartupPerStage * v[STAGES] + kStartupPerBox * boxes +
                        kStartupPerInstruction * instructions + kStartupForTurns * (v[TURNS] - 1) +
                        kStartupPerWarpgroup * shape.team(),
      .epilogue_cycles = epilogue_cycles(shape, problem, v[SPLIT_K] > 1),
      .epilogue_hidden = v[TURNS] > 1 ? kHiddenByTurns : 0.0,
      .step_energy = busy * kMathEnergy * v[BM] * v[BN] * v[BK] / kProductsPerCycle + kSharedEnergy * read_bytes,
      .doubt = rolled_loop_factor(v),
  };
}

class Wgmma final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "wgmma"; }
  [[nodiscard]] std::string_view tile_owner() const override { return "a warpgroup"; }
  [[nodiscard]] std::string target(const Arch& /*arch*/) const override { return "90a"; }

  [[nodiscard]] std::optional<std::string> refusal(const Arch& arch, const Kind& kind) const override {
    if (arch.version != 90) return "wgmma exists on sm_90 alone";
    if (kind.accumulate != Accumulate::f32) return "wgmma accumulates in f32 alone";
    if (kind.groups > 0 && transposes_a(kind.layout)) return "wgmma's loads can't stop where a group ends along K";
    return std::nullopt;
  }

  [[nodiscard]] std::span<const Parameter> parameters() const override {
    // A model's N is round. Its M can be anything, and a tile that fits it closely may be a tenth smaller.
    const auto sides = [](int step, int most) {
      std::vector<int> found{8, 16, 24};
      for (int side = 32; side <= most; side += side < 256 ? step : 2 * step) found.push_back(side);
      return found;
    };
    static const auto& all = *new std::vector<Parameter>{
        {BM, "BM", "rows of a block's tile", sides(8, 320), {}, {}},
        {BN, "BN", "columns of a block's tile", sides(16, 320), {}, {}},
        {BK, "BK", "depth of a stage", {32, 64, 128, 256}, {64, 128}, {}},
        {TM, "TM", "rows of a warpgroup's tile", sides(8, 256), {}, {}},
        {TN, "TN", "columns of a warpgroup's tile", sides(16, 256), {}, {}},
        {STAGES, "STAGES", "stages in shared memory", {2, 3, 4, 5, 6, 7, 8, 10, 12, 16}, {3, 4, 5, 6, 8}, {}},
        smem_parameter(),
        unroll_parameter(),
        unroll_k_parameter(kUnrollFull),
        {SWAP, "SWAP", "whether the instruction's side of 64 lies along N rather than M", {0, 1}, {}, {}},
        {TURNS, "TURNS", "warpgroups that take turns, one multiplying while the other writes its tile", {1, 2}, {}, {}},
        {CLUSTER_K, "CLUSTER_K", "parts of K, added up through a cluster's shared memory", {1, 2, 3, 4, 6, 8}, {}, {}},
        {STORE,
         "STORE",
         "how tiles reach C",
         {kStoreDirectly, kStoreByTma},
         {},
         {{kStoreDirectly, "direct"}, {kStoreByTma, "tma"}}},
        {CLUSTER_M, "CLUSTER_M", "blocks along M that share B by multicast", {1, 2, 4}, {1, 2}, {}},
        {CLUSTER_N, "CLUSTER_N", "blocks along N that share A by multicast", {1, 2, 4}, {1, 2}, {}},
        split_k_parameter(SPLIT_K),
        band_parameter(BAND),
        {LEAD,
         "LEAD",
         "whether one of two warpgroups finishes early, so that each writes while the other multiplies",
         {0, 1},
         {},
         {}},
        {READ_ONCE,
         "READ_ONCE",
         "the operand whose lines leave the L2 first, as they won't be needed again",
         {kOperandA, kNeither, kOperandB},
         {},
         {{kOperandA, "a"}, {kNeither, "neither"}, {kOperandB, "b"}}},
        stream_k_parameter(STREAM_K),
    };
    return all;
  }

  [[nodiscard]] std::vector<Rule> rules(const Task& task) const override {
    const Problem problem = task.problem;
    std::vector<Rule> all = tiling_rules(task);
    for (const auto& more : {warpgroup_rules(problem), cluster_rules(problem)})
      all.insert(all.end(), more.begin(), more.end());
    all.insert(
        all.end(),
        {
            shared_memory_rule(STORE, task, [=](const Values& v) { return geometry(v, problem).shared_bytes(); }),
            splitting_rule(CLUSTER_K, task, [](const Values& v) { return v[CLUSTER_K]; }),
            splitting_rule(SPLIT_K, task,
                           [](const Values& v) { return v[SPLIT_K] == 1 ? 1 : v[SPLIT_K] * v[CLUSTER_K]; }),
            invariance_rule(CLUSTER_K, task),
            invariance_rule(SPLIT_K, task),
            invariance_rule(STREAM_K, task, 0),
            order_rule(task),
            streaming_rule(STREAM_K, task),
            read_once_rule(task.problem),
            store_rule(task.problem),
            {STORE, "TMA stores hold 16-bit elements, and C is f32",
             [f32 = task.problem.writes_f32()](const Values& v) { return !f32 || v[STORE] != kStoreByTma; }},
        });
    return all;
  }

  [[nodiscard]] Recipe recipe(const Values& v, const Task& task) const override {
    const Geometry shape = geometry(v, task.problem);
    Recipe recipe = recipe_for(profile(v, task), task);
    recipe.box_a = box_of_a(v, task.problem);
    recipe.box_b = box_of_b(v, task.problem);
    if (v[STORE] == kStoreByTma) recipe.box_c = {shape.box().width, shape.box().lines};
    return recipe;
  }

  [[nodiscard]] std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) const override {
    return wgmma::shared_accesses(v, task);
  }

  [[nodiscard]] KernelProfile profile(const Values& v, const Task& task) const override {
    return profile_of(v, task.problem, task.gpu);
  }
};

}  // namespace

const Family& wgmma_family() {
  static const Wgmma& family = *new Wgmma;
  return family;
}

}  // namespace gemmtune
