// Kernels that have a problem's sizes compiled in.
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

constexpr int kSms = 7;

struct SizedCase {
  std::string name;
  Target target;
  Narrowing wanted;
  std::int64_t m;
  std::int64_t n;
};

const Narrowing kByTma{{"STORE", {"tma"}}, {"STREAM_K", {"0"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"1"}}};
const Target kFusedWgmma{.family = "wgmma", .arch = 90, .epilogue = Epilogue::bias | Epilogue::residual};

const SizedCase kSizedCases[] = {
    {"Simt", {"simt", 80}, {}, 128, 72},
    {"MmaOnWholeTiles", {"mma", 80}, {{"STREAM_K", {"0"}}}, 128, 128},
    {"MmaStreamed", {"mma", 80}, {{"STREAM_K", {"1"}}}, 100, 136},
    {"MmaBatched", {.family = "mma", .arch = 75, .batched = true}, {}, 64, 40},
    {"WgmmaWithResidual", kFusedWgmma, kByTma, 72, 136},
    {"WgmmaGated", {.family = "wgmma", .arch = 90, .epilogue = Epilogue::relu | Epilogue::gated}, kByTma, 72, 48},
    {"WgmmaSplit", {"wgmma", 90}, {{"SPLIT_K", {"3"}}}, 40, 72},
    {"WgmmaStreamed", {"wgmma", 90}, {{"STREAM_K", {"1"}}}, 136, 72},
    {"WgmmaInWaves", {"wgmma", 90}, kByTma, 200, 200},
    {"WgmmaUnaligned", {"wgmma", 90}, {{"CLUSTER_K", {"2"}}}, 67, 71},
};

class SizedKernel : public testing::TestWithParam<SizedCase> {};

INSTANTIATE_TEST_SUITE_P(Kernels, SizedKernel, testing::ValuesIn(kSizedCases),
                         [](const auto& one) { return one.param.name; });

HostKernel sized_kernel(const SizedCase& one, std::mt19937& random) {
  Narrowing wanted = one.wanted;
  wanted.insert({{"BM", {"64"}}, {"BN", {"64"}}, {"BK", {"32"}}, {"STAGES", {"3"}}});
  const Layout layout = kLayouts[random() % std::size(kLayouts)];
  Task task = one.target.task(layout);
  task.gpu.sm_count = kSms;
  const Problem& typical = task.problem;
  task.problem = dense_problem(one.m, one.n, 200, typical.kind()).with(typical.epilogue).batched(typical.batch);
  return {sample_config(one.target, layout, wanted, random).value(), task, true};
}

Gemm usual_call(const Problem& problem) {
  return {.m = problem.m,
          .n = problem.n,
          .k = problem.k,
          .beta = problem.has(Epilogue::residual) ? 1.0F : 0.0F,
          .clusters_at_once = kSms,
          .batch = problem.batch};
}

TEST_P(SizedKernel, RunsItsOwnCallAndLeavesAnyOtherToTheGeneralCubin) {
  std::mt19937 random = seeded_by_test();
  const HostKernel kernel = sized_kernel(GetParam(), random);
  const Gemm usual = usual_call(kernel.tuned_for());
  EXPECT_TRUE(run(kernel, usual).launches.sized);
  EXPECT_TRUE(computes(kernel, usual));

  std::vector<Gemm> others(6, usual);
  others[0].m -= 8;
  others[1].k += 8;
  others[2].alpha = 2;
  others[3].beta += 1;
  others[4].c.ld = usual.n + 8;
  others[5].b.ld = 1024;
  for (const Gemm& other : others) {
    EXPECT_FALSE(run(kernel, other).launches.sized);
    EXPECT_TRUE(computes(kernel, other));
  }
}

TEST(SizedForOneWave, LeavesASmallerGpuOrAnUnalignedCToTheGeneralCubin) {
  std::mt19937 random = seeded_by_test();
  const HostKernel kernel = sized_kernel({"", kFusedWgmma, kByTma, 72, 136}, random);
  std::vector<Gemm> others(2, usual_call(kernel.tuned_for()));
  others[0].clusters_at_once = 2;
  others[1].c.offset = 1;
  for (const Gemm& other : others) {
    EXPECT_FALSE(run(kernel, other).launches.sized);
    EXPECT_TRUE(computes(kernel, other));
  }
}

}  // namespace
}  // namespace gemmtune::kernel_tests
