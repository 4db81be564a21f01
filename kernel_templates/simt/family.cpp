// The space of the simt kernel (kernel.cuh).
#include "kernel_templates/simt/family.hpp"

#include <algorithm>

#include "kernel_templates/common_space.hpp"
#include "kernel_templates/device/layout.hpp"

namespace gemmtune {
namespace {

using enum simt::OwnParameter;
using simt::threads;

int sum_registers(const Values& v, Accumulate accumulate) {
  return v[TM] * v[TN] / (accumulate == Accumulate::f16 ? 2 : 1);
}

int shared_bytes(const Values& v, Layout layout) {
  return std::max(pipeline_bytes(v, layout), SumsLayout{v[BM] / v[TM], v[BN]}.bytes());
}

class Simt final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "simt"; }
  [[nodiscard]] std::string_view tile_owner() const override { return "a thread"; }

  [[nodiscard]] std::optional<std::string> refusal(const Arch& arch, const Kind& kind) const override {
    if (kind.invariant && !mma_family().refusal(arch, kind))
      return "its bits aren't the tensor cores', so it isn't invariant with them";
    return std::nullopt;
  }

  [[nodiscard]] std::span<const Parameter> parameters() const override {
    static const auto& all = *new std::vector<Parameter>{
        {BM, "BM", "rows of a block's tile", {16, 32, 64, 128, 256}, {}, {}},
        {BN, "BN", "columns of a block's tile", {16, 32, 64, 128, 256}, {}, {}},
        {BK, "BK", "depth of a stage", {8, 16, 32, 64}, {16, 32, 64}, {}},
        {TM, "TM", "rows of a thread's tile", {2, 4, 8, 16}, {}, {}},
        {TN, "TN", "columns of a thread's tile", {2, 4, 8, 16}, {}, {}},
        {STAGES, "STAGES", "stages in shared memory", {2, 3, 4}, {2, 3}, {}},
        smem_parameter(),
        unroll_parameter(),
        unroll_k_parameter(1),
        split_k_parameter(SPLIT_K),
        band_parameter(BAND),
        unaligned_parameter(UNALIGNED),
    };
    return all;
  }

  [[nodiscard]] std::vector<Rule> rules(const Task& task) const override {
    const Problem problem = task.problem;
    std::vector<Rule> all = tiling_rules(task);
    all.insert(all.end(),
               {
                   {TN, "a block needs from 32 to 1024 threads",
                    [](const Values& v) { return threads(v) >= kWarpSize && threads(v) <= 1024; }},
                   {TN, "the sums alone would take over half of the registers that a thread can have",
                    [=](const Values& v) {
                      return sum_registers(v, problem.accumulate) <= std::min(128, 32768 / threads(v));
                    }},
                   shared_memory_rule(SMEM, task, [=](const Values& v) { return shared_bytes(v, problem.layout); }),
                   splitting_rule(SPLIT_K, task, [](const Values& v) { return v[SPLIT_K]; }),
                   invariance_rule(SPLIT_K, task),
                   band_rule(BAND, task),
                   unaligned_rule(UNALIGNED, task),
               });
    return all;
  }

  [[nodiscard]] Recipe recipe(const Values& v, const Task& task) const override {
    return recipe_for(profile(v, task), task);
  }

  [[nodiscard]] std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) const override {
    return simt::shared_accesses(v, task);
  }

  [[nodiscard]] KernelProfile profile(const Values& v, const Task& task) const override {
    const bool trans_a = task.problem.trans_a();
    const bool trans_b = task.problem.trans_b();
    const Accumulate accumulate = task.problem.accumulate;
    const Arch::Rates& rates = task.arch().rates;
    const bool direct = v[UNALIGNED] == kLoadDirectly;
    const double warps = threads(v) / double{kWarpSize};
    const double products = 1.0 * v[BM] * v[BN] * v[BK];
    // Each operand value is converted or paired once, and loaded with seven others.
    const double instructions = v[BK] * (sum_registers(v, accumulate) + 1.125 * (v[TM] + v[TN]));
    const double math = std::max(products / (accumulate == Accumulate::f16 ? rates.simt_f16 : rates.simt_f32),
                                 warps * instructions / 4);
    return {
        .tile_m = v[BM],
        .tile_n = v[BN],
        .depth = v[BK],
        .stages = direct ? 2 : v[STAGES],
        .band = v[BAND],
        .split_k = v[SPLIT_K],
        .needs = direct ? OperandNeeds::nothing : OperandNeeds::whole_chunks,
        .threads = threads(v),
        .shared_bytes = shared_bytes(v, task.problem.layout),
        .registers = sum_registers(v, accumulate) + v[TM] * (trans_a ? 1 : 4) + v[TN] * (trans_b ? 4 : 1) + 32,
        .math_cycles = math,
        .shared_cycles = bank_conflict_factor(v) * warps * v[BK] * (v[TM] + v[TN]) / 4,
        .serial_cycles = 1.5 * instructions + 100,
        .startup_cycles = 200,
        .epilogue_cycles = v[TM] * 150.0 + v[BM] * v[BN] / 8.0,
        .step_energy = 0.6 * math,
        .doubt = rolled_loop_factor(v, 0.99),
    };
  }
};

}  // namespace

const Family& simt_family() {
  static const Simt& family = *new Simt;
  return family;
}

}  // namespace gemmtune
