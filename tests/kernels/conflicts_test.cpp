// The bank conflicts that a family computes, against those that its kernel runs into.
#include "kernel_templates/shared_access.hpp"
#include "support/text.hpp"
#include "tests/kernels/emulator/banks.hpp"
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

/// Instructions, wavefronts and ideal wavefronts, by the instruction's name.
using Counts = std::map<std::string, std::array<std::int64_t, 3>>;

Counts computed(const Candidate& candidate, const Task& task) {
  std::map<std::string, SharedTraffic> totals;
  for (const SharedAccess& access : candidate.family->shared_accesses(candidate.values, task)) {
    if (access.is_counted() && (!access.is_for_residual || task.problem.has(Epilogue::residual)))
      totals[to_string(access.instruction)] += access.traffic;
  }
  Counts counts;
  for (const auto& [name, total] : totals) counts[name] = {total.instructions, total.wavefronts, total.ideal};
  return counts;
}

Counts observed(const HostKernel& kernel, const Gemm& gemm) {
  const emulator::BankWatch watch;
  run(kernel, gemm);
  Counts counts;
  for (const auto& [name, passes] : watch.passes())
    counts[to_text(name)] = {passes.instructions, passes.wavefronts, passes.ideal};
  return counts;
}

/// On two tiles and three steps, the last of each ragged: with beta = 0, with another, and with an unaligned C.
void expect_agreement(const Target& target, Layout layout, const Narrowing& wanted, std::mt19937& random) {
  const auto candidate = sample_config(target, layout, wanted, random);
  if (!candidate) FAIL() << target.name() << " has no such config";
  const HostKernel kernel(*candidate, target.task(layout));
  const int columns = kernel.recipe().tile_columns;
  for (const auto& [n, beta] : {std::pair{columns + 8, 0.0F}, {columns, 1.0F}, {columns - 1, 0.0F}}) {
    const Gemm gemm{.m = 8, .n = n, .k = 2 * candidate->values[BK] + 8, .beta = beta};
    Task task = target.task(layout);
    task.problem = dense_problem(gemm.m, gemm.n, gemm.k, {layout})
                       .with(target.epilogue | (beta == 0 ? Epilogue::none : Epilogue::residual));
    EXPECT_EQ(computed(*candidate, task), observed(kernel, gemm))
        << to_string(candidate->config()) << " on " << to_string(task.problem) << ", beta " << beta;
  }
}

/// Few splits, for speed. With a depth of 8, some lanes of a warp skip a copy and make the next, which the watch can't
/// follow. It joins stores as in unrolled code.
Narrowing with(Narrowing wanted) {
  wanted.insert({{"SPLIT_K", {"1", "2"}}, {"BK", {"16", "32", "64"}}, {"UNROLL", {"full"}}});
  return wanted;
}

class PipelineConflicts : public testing::TestWithParam<Target> {};

INSTANTIATE_TEST_SUITE_P(Kernels, PipelineConflicts, testing::Values(Target{"simt", 80}, Target{"mma", 80}),
                         testing::PrintToStringParamName());

TEST_P(PipelineConflicts, AreThoseOfTheRunningKernelInEveryLayoutPlainPaddedAndSwizzled) {
  std::mt19937 random(1);
  for (const Layout layout : kLayouts) {
    for (const char* mode : {"plain", "pad", "swizzle"})
      expect_agreement(GetParam(), layout, with({{"SMEM", {mode}}}), random);
  }
}

TEST(MmaConflicts, AreThoseOfTheRunningKernelOnEachWayInAndOut) {
  std::mt19937 random(2);
  expect_agreement({"mma", 75}, {}, with({{"UNALIGNED", {"repack"}}}), random);
  expect_agreement({"mma", 80}, {}, with({{"SLICES", {"4"}}}), random);
  for (const char* columns : {"48", "128"})
    expect_agreement({"mma", 80}, {}, with({{"BM", {"32"}}, {"BN", {columns}}, {"SLICES", {"1"}}, {"SPLIT_K", {"1"}}}),
                     random);
}

TEST(WgmmaConflicts, AreThoseOfTheRunningKernelOnEachWayOut) {
  std::mt19937 random(3);
  const Narrowing ways[] = {
      {{"STORE", {"tma"}}}, {{"STORE", {"direct"}}, {"CLUSTER_K", {"1"}}}, {{"CLUSTER_K", {"2", "3"}}}};
  for (std::size_t count = 0; Narrowing wanted : ways) {
    for (const char* swap : {"0", "1"}) {
      wanted["SWAP"] = {swap};
      wanted["CLUSTER_M"] = {"1", "2"};
      wanted["CLUSTER_N"] = {"1"};
      expect_agreement({"wgmma", 90}, kLayouts[count++ % std::size(kLayouts)], with(wanted), random);
    }
  }
}

TEST(GatedConflicts, AreThoseOfTheRunningKernel) {
  std::mt19937 random(4);
  const auto gated = [](std::string_view family, int arch) {
    return Target{.family = family, .arch = arch, .epilogue = Epilogue::relu | Epilogue::gated};
  };
  for (const Layout layout : {Layout::nn, Layout::nt}) {
    expect_agreement(gated("simt", 80), layout, with({}), random);
    expect_agreement(gated("mma", 80), layout,
                     with({{"SPLIT_K", {layout == Layout::nn ? "1" : "2"}}, {"SLICES", {"1"}}}), random);
  }
  expect_agreement(gated("wgmma", 90), Layout::nt, with({{"STORE", {"tma"}}, {"CLUSTER_N", {"1"}}}), random);
  expect_agreement(gated("wgmma", 90), Layout::nn, with({{"CLUSTER_K", {"2"}}, {"CLUSTER_N", {"1"}}}), random);
}

}  // namespace
}  // namespace gemmtune::kernel_tests
