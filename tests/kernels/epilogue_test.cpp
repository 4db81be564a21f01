// Fused epilogues, in every family and on every way out.
#include <cmath>

#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

using enum Epilogue;

/// A family, narrowed to one of its ways from sums to C.
struct WayOut {
  const char* name;
  Target target;
  Narrowing wanted;
  bool can_gate = true;
  bool can_write_f32 = true;
};

std::ostream& operator<<(std::ostream& out, const WayOut& way) { return out << way.name; }

std::vector<WayOut> ways_out() {
  const auto wgmma = [](const char* name, const char* swap, Narrowing wanted) {
    wanted.insert({{"SWAP", {swap}}, {"STORE", {"direct"}}, {"CLUSTER_K", {"1"}}, {"SPLIT_K", {"1"}}});
    const bool by_tma = wanted["STORE"][0] == "tma";
    return WayOut{name, {"wgmma", 90}, wanted, !by_tma || wanted["SWAP"][0] == "0", !by_tma};
  };
  return {
      {"Simt", {"simt", 75}, {{"SPLIT_K", {"1"}}}},
      {"SimtSplit", {"simt", 80}, {{"SPLIT_K", {"2", "16"}}}},
      {"MmaHalves", {"mma", 80}, {{"SPLIT_K", {"1"}}, {"SLICES", {"1"}}, {"BK", {"64"}}}},
      {"MmaSlices", {"mma", 80}, {{"SPLIT_K", {"1", "3"}}, {"SLICES", {"2", "4"}}}},
      wgmma("Boxes", "0", {{"STORE", {"tma"}}}),
      wgmma("SwappedBoxes", "1", {{"STORE", {"tma"}}}),
      wgmma("Direct", "0", {{"SPLIT_K", {"1", "2"}}}),
      wgmma("SwappedDirect", "1", {{"SPLIT_K", {"1", "2"}}}),
      wgmma("Cluster", "0", {{"CLUSTER_K", {"2", "3"}}}),
      wgmma("SwappedCluster", "1", {{"CLUSTER_K", {"2", "3"}}}),
  };
}

class FusedKernel : public testing::TestWithParam<WayOut> {
 protected:
  HostKernel sample(Epilogue epilogue, Dtype dtype = Dtype::f16, bool writes_f32 = false) {
    Target target = GetParam().target;
    target.epilogue = GetParam().can_gate ? epilogue : without(epilogue, gated);
    target.dtype = dtype;
    target.out_dtype = writes_f32 && GetParam().can_write_f32 ? Dtype::f32 : dtype;
    return sample_kernel(target, GetParam().wanted, random);
  }

  std::mt19937 random = seeded_by_test();
};

INSTANTIATE_TEST_SUITE_P(Kernels, FusedKernel, testing::ValuesIn(ways_out()), testing::PrintToStringParamName());

TEST_P(FusedKernel, IsRightOnRandomCalls) {
  for (int round = 0; round < rounds(); ++round) {
    expect_right_results(sample(bias | gelu, Dtype::bf16), random);
    expect_right_results(sample(silu | gated), random);
    expect_right_results(sample(bias | gelu_tanh | gated, Dtype::bf16, true), random);
  }
}

TEST_P(FusedKernel, IsRightOnAwkwardCalls) {
  const HostKernel kernel = sample(bias | relu | gated);
  const Storage by_column{.fill = [](std::int64_t, std::int64_t column) { return static_cast<float>(column); }};
  const Storage nan{.fill = everywhere(kNan)};
  for (const Gemm& gemm : std::initializer_list<Gemm>{
           {.m = 64, .n = 64, .k = 16, .a = {.fill = everywhere(0)}, .bias = by_column},
           {.m = 24, .n = 40, .k = 16, .a = {.fill = everywhere(0)}, .bias = by_column},
           {.m = 24, .n = 40, .k = 16, .bias = {.offset = 1}},
           {.m = 24, .n = 40, .k = 16, .up = {.offset = 1}},
           {.m = 24, .n = 40, .k = 16, .beta = 1, .c = nan, .residual = Storage{.offset = 1}},
           {.m = 24, .n = 40, .k = 16, .beta = 1, .c = nan, .residual = Storage{.ld = 72}},
           {.m = 19, .n = 21, .k = 0, .beta = 1},
           {.m = 19, .n = 24, .k = 16, .alpha = 0, .beta = -2, .a = nan, .residual = Storage{}},
       })
    EXPECT_TRUE(computes(kernel, gemm));
}

TEST(FusedSplitK, AppliesTheEpilogueOnceAfterTheWholeSum) {
  std::mt19937 random = seeded_by_test();
  const Gemm gemm{.m = 8,
                  .n = 8,
                  .k = 8192,
                  .a = {.fill = everywhere(1)},
                  .b = {.fill = everywhere(1.0F / 64)},
                  .bias = {.fill = everywhere(-100)}};
  for (const auto& [family, way] : {std::pair("mma", "SPLIT_K"), {"mma", "SLICES"}, {"wgmma", "CLUSTER_K"}}) {
    const Target target{.family = family, .arch = 90, .epilogue = bias | relu};
    const HostKernel kernel = sample_kernel(target, {{way, {"4"}}, {"BM", {"16"}}, {"BN", {"64"}}}, random);
    EXPECT_EQ(run(kernel, gemm).c, std::vector<float>(64, 28)) << way;
  }
}

TEST(Activations, AreRightInTheirTailsAndKeepNan) {
  std::mt19937 random = seeded_by_test();
  const std::vector<float> sums{-3, -90, 100, -60000, 60000, kNan};
  const Fill each_sum = [&](std::int64_t, std::int64_t column) { return sums[column]; };
  for (const auto& [activation, of_minus_3] :
       {std::pair(relu, 0.0), {gelu, -0.00405}, {gelu_tanh, -0.00364}, {silu, -0.14228}}) {
    const Target target{.family = "simt", .arch = 80, .out_dtype = Dtype::f32, .epilogue = activation};
    const HostKernel kernel = sample_kernel(target, {{"BM", {"16"}}, {"BN", {"16"}}, {"SPLIT_K", {"1"}}}, random);
    const std::vector<float> c =
        run(kernel, {.m = 1, .n = 6, .k = 1, .a = {.fill = everywhere(1)}, .b = {.fill = each_sum}}).c;
    EXPECT_NEAR(c[0], of_minus_3, 5e-6);
    for (int i = 1; i < 5; ++i) EXPECT_NEAR(c[i], std::max(sums[i], 0.0F), 1e-20) << to_string(activation);
    EXPECT_TRUE(std::isnan(c[5]));

    const Fill ramp = [](std::int64_t, std::int64_t column) { return static_cast<float>(column - 1024); };
    EXPECT_TRUE(computes(
        kernel, {.m = 1, .n = 2048, .k = 1, .alpha = 1.0F / 64, .a = {.fill = everywhere(1)}, .b = {.fill = ramp}}));
  }
}

}  // namespace
}  // namespace gemmtune::kernel_tests
