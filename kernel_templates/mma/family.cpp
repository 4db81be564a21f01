// The space of the mma kernel (kernel.cuh).
#include "kernel_templates/mma/family.hpp"

#include <algorithm>
#include <cmath>

#include "kernel_templates/common_space.hpp"
#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/fitted.hpp"

namespace gemmtune {
namespace {

using enum mma::OwnParameter;
using mma::kSide;
using mma::warps;

/// The sums, two sets of fragments, and addresses.
int registers(const Values& v, Accumulate accumulate) {
  return v[TM] * v[TN] / kWarpSize / (accumulate == Accumulate::f16 ? 2 : 1) + (v[TM] + v[TN]) / 2 + 32;
}

int shared_bytes(const Values& v, Layout layout) {
  return std::max(pipeline_bytes(v, layout), SumsLayout{v[BM] / v[TM] * kSide * v[SLICES], v[BN]}.bytes());
}

// The profile's coefficients, in cycles where they name no unit.
const Fitted kMathFactor{0.977, {0.95, 1.2}};
const Fitted kSharedFactor{0.845, {0.5, 1.5}};
const Fitted kWriteFactor{1.34};  // of a byte copied into shared memory, against one read from it
const Fitted kUnalignedWriteFactor{8};
const Fitted kRequestFactor{1.44};  // against a request of TMA's
const Fitted kStep{136};
const Fitted kBusiestCoreFactor{0.564};
const Fitted kLoneWarpFactor{1.29, {1, 2}};  // where no second warp on its core fills a warp's pauses
const Fitted kStepPerRound{1.7};
const Fitted kStepPerFragment{0.604};
const Fitted kStepPerCopy{11.8};
const Fitted kStepPerUnalignedCopy{60};
const Fitted kStartup{566};
const Fitted kStartupPerWarp{92.7};
const Fitted kStartupPerCopy{14};
const Fitted kStartupPerPrimedCopy{5.31};
const Fitted kOnePassEpilogue{516};
const Fitted kOnePassEpiloguePerSum{0.0217};
const Fitted kEpiloguePerPass{446};
const Fitted kEpiloguePerSum{0.174};
const Fitted kEpiloguePerSlicedSum{0.0494};
const Fitted kMathEnergy{1};
const Fitted kSharedEnergy{0.005};  // for a byte

double epilogue_cycles(const Values& v, const Problem& problem) {
  const double sums = v[BM] * v[BN];
  if (mma::can_write_halves(v, problem)) return kOnePassEpilogue + kOnePassEpiloguePerSum * sums;
  return kEpiloguePerPass * v[TM] / kSide + (kEpiloguePerSum + kEpiloguePerSlicedSum * v[SLICES]) * sums;
}

class Mma final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "mma"; }
  [[nodiscard]] std::string_view tile_owner() const override { return "a warp"; }

  [[nodiscard]] std::optional<std::string> refusal(const Arch& arch, const Kind& kind) const override {
    if (kind.dtype == Dtype::bf16 && arch.version < 80) return "sm_75 has no bf16 tensor cores";
    return std::nullopt;
  }

  [[nodiscard]] std::span<const Parameter> parameters() const override {
    static const auto& all = *new std::vector<Parameter>{
        {BM, "BM", "rows of a block's tile", {16, 32, 48, 64, 80, 96, 128, 144, 160, 192, 256}, {}, {}},
        {BN, "BN", "columns of a block's tile", {16, 32, 48, 64, 80, 96, 128, 144, 160, 192, 256}, {}, {}},
        {BK, "BK", "depth of a stage", {16, 32, 64, 128, 256}, {32, 64, 128, 256}, {}},
        {TM, "TM", "rows of a warp's tile", {16, 32, 48, 64, 80, 96, 128}, {}, {}},
        {TN, "TN", "columns of a warp's tile", {16, 32, 48, 64, 80, 96, 128}, {}, {}},
        {STAGES, "STAGES", "stages in shared memory", {2, 3, 4, 5, 6, 8}, {2, 3, 4, 6}, {}},
        smem_parameter(),
        unroll_parameter(),
        unroll_k_parameter(kUnrollFull),
        {SLICES, "SLICES", "warps that share a tile, each taking a slice of every stage", {1, 2, 4, 8}, {}, {}},
        split_k_parameter(SPLIT_K),
        band_parameter(BAND),
        unaligned_parameter(UNALIGNED),
        stream_k_parameter(STREAM_K),
    };
    return all;
  }

  [[nodiscard]] std::vector<Rule> rules(const Task& task) const override {
    const Problem problem = task.problem;
    std::vector<Rule> all = tiling_rules(task);
    all.insert(all.end(),
               {
                   {SLICES, "a slice is thinner than the 16 that one multiply takes",
                    [](const Values& v) { return v[BK] >= kSide * v[SLICES]; }},
                   {SLICES, "a block has more than 16 warps", [](const Values& v) { return warps(v) <= 16; }},
                   {SLICES, "the sums and fragments don't fit in a thread's registers",
                    [=](const Values& v) {
                      return registers(v, problem.accumulate) <= std::min(255, 512 / ceil_div(warps(v), 4));
                    }},
                   shared_memory_rule(SLICES, task, [=](const Values& v) { return shared_bytes(v, problem.layout); }),
                   splitting_rule(SPLIT_K, task, [](const Values& v) { return v[SPLIT_K]; }),
                   invariance_rule(SLICES, task),
                   invariance_rule(SPLIT_K, task),
                   invariance_rule(STREAM_K, task, 0),
                   band_rule(BAND, task),
                   unaligned_rule(UNALIGNED, task),
                   {STREAM_K, "K is split already",
                    [](const Values& v) { return v[STREAM_K] == 0 || v[SPLIT_K] * v[SLICES] == 1; }},
                   {STREAM_K, "pieces of a tile meet as fp32 sums",
                    [f16 = problem.sums_in_f16()](const Values& v) { return v[STREAM_K] == 0 || !f16; }},
                   {STREAM_K, "groups along K have tiles of unequal depth",
                    [uneven = problem.groups_depth()](const Values& v) { return v[STREAM_K] == 0 || !uneven; }},
                   streaming_rule(STREAM_K, task),
               });
    return all;
  }

  [[nodiscard]] Recipe recipe(const Values& v, const Task& task) const override {
    return recipe_for(profile(v, task), task);
  }

  [[nodiscard]] std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) const override {
    return mma::shared_accesses(v, task);
  }

  [[nodiscard]] KernelProfile profile(const Values& v, const Task& task) const override {
    const Arch& arch = task.arch();
    const bool direct = v[UNALIGNED] == kLoadDirectly;
    const bool through_registers = direct || arch.version < 80;
    const double rate = task.gpu.mma_rate(task.problem.sums_in_f16());
    const double math = kMathFactor * v[BM] * v[BN] * v[BK] / rate;
    const double rounds = 1.0 * v[BK] / v[SLICES] / kSide;
    const int copies = ceil_div((v[BM] + v[BN]) * v[BK] / kChunk, warps(v) * kWarpSize);
    const double stage_bytes = 1.0 * (v[BM] + v[BN]) * v[BK] * kHalfBytes;
    const double read_bytes = warps(v) * rounds * (v[TM] + v[TN]) * kSide * kHalfBytes;
    // An SM has four tensor cores, and a warp uses only one.
    const double busiest_core = math * 4 * ceil_div(warps(v), 4) / warps(v) * (warps(v) <= 4 ? kLoneWarpFactor : 1.0);
    const double waiting = rounds * (kStepPerRound + kStepPerFragment * (v[TM] + v[TN]) / kSide);
    return {
        .tile_m = v[BM],
        .tile_n = v[BN],
        .depth = v[BK],
        .stages = through_registers ? 2 : v[STAGES],
        .band = v[BAND],
        .split_k = v[SPLIT_K],
        .needs = direct ? OperandNeeds::nothing : OperandNeeds::whole_chunks,
        .persistent = v[STREAM_K] != 0,
        .streams = v[STREAM_K] != 0,
        .threads = warps(v) * kWarpSize,
        .shared_bytes = shared_bytes(v, task.problem.layout),
        .registers = registers(v, task.problem.accumulate) + 8 + copies * (through_registers ? 5 : 1),
        .requests = kRequestFactor * (v[BM] + v[BN]) * ceil_div(v[BK], 64),
        .math_cycles = math,
        .shared_cycles =
            kSharedFactor *
            (bank_conflict_factor(v) * read_bytes + stage_bytes * (direct ? kUnalignedWriteFactor : kWriteFactor)) /
            128,
        .serial_cycles = kStep + std::hypot(kBusiestCoreFactor * busiest_core, waiting) +
                         copies * (direct ? kStepPerUnalignedCopy : kStepPerCopy),
        .startup_cycles =
            kStartup + kStartupPerWarp * warps(v) + copies * (kStartupPerCopy + kStartupPerPrimedCopy * v[STAGES]),
        .epilogue_cycles = epilogue_cycles(v, task.problem),
        .step_energy = kMathEnergy * v[BM] * v[BN] * v[BK] / rate + kSharedEnergy * read_bytes,
        .doubt = rolled_loop_factor(v),
    };
  }
};

}  // namespace

const Family& mma_family() {
  static const Mma& family = *new Mma;
  return family;
}

}  // namespace gemmtune
