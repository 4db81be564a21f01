// The calls that tend to break GEMM kernels, in every family and layout, with and without split-K.
#include <algorithm>
#include <cmath>

#include "support/text.hpp"
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

/// The cost model's favourite among the configs with a 64 x 64 tile that a search starts from.
Candidate ordinary_config(const Task& task, std::string_view family, int split_k) {
  const Narrowing wanted{{"BM", {"64"}}, {"BN", {"64"}}, {"BK", {"64"}}, {"SPLIT_K", {to_text(split_k)}}};
  std::vector<Candidate> found;
  Space(family_named(family), task, wanted).enumerate(Space::Breadth::starts, [&](const Candidate& candidate) {
    found.push_back(candidate);
    return true;
  });
  if (found.empty()) throw std::logic_error(concat(family, " has no ordinary config"));
  return std::ranges::min(found, {}, [&](const Candidate& candidate) { return candidate.predicted_us(task); });
}

class AwkwardCall : public testing::TestWithParam<Target> {
 protected:
  AwkwardCall() {
    for (const Layout layout : kLayouts) {
      const Task task = GetParam().task(layout);
      for (const int split_k : {1, 3}) kernels.emplace_back(ordinary_config(task, GetParam().family, split_k), task);
    }
  }

  void expect_right(const Gemm& gemm) const {
    for (const HostKernel& kernel : kernels) EXPECT_TRUE(computes(kernel, gemm));
  }

  std::vector<HostKernel> kernels;
};

INSTANTIATE_TEST_SUITE_P(Kernels, AwkwardCall,
                         testing::Values(Target{"simt", 80}, Target{"mma", 75}, Target{"mma", 80}, Target{"wgmma", 90}),
                         testing::PrintToStringParamName());

TEST_P(AwkwardCall, NanInThePaddingStaysOutOfC) {
  for (const HostKernel& kernel : kernels) {
    const int ldb = kernel.tuned_for().trans_b() ? 40 : 32;
    EXPECT_TRUE(computes(kernel, {.m = 33, .n = 31, .k = 33, .a = {.ld = 40}, .b = {.ld = ldb}, .c = {.ld = 32}}));
  }
}

TEST_P(AwkwardCall, ProblemsSmallerThanAChunkAreRight) {
  expect_right({.m = 2, .n = 4, .k = 3});
  expect_right({.m = 1, .n = 1, .k = 1});
}

TEST_P(AwkwardCall, OtherLeadingDimensionsThanWereTunedForAreRight) {
  for (const int ld : {1024, 513}) {
    expect_right({.m = 72, .n = 40, .k = 80, .a = {.ld = ld}, .b = {.ld = ld}, .c = {.ld = ld}});
  }
}

TEST_P(AwkwardCall, AnyPointerMayBeMovedByOneElement) {
  expect_right({.m = 40, .n = 72, .k = 64, .a = {.offset = 1}});
  expect_right({.m = 40, .n = 72, .k = 64, .b = {.offset = 1}});
  expect_right({.m = 40, .n = 72, .k = 64, .beta = 1, .c = {.offset = 1}});
}

TEST_P(AwkwardCall, RowsMoreThanTwoToThe32ElementsAwayAreRight) {
  for (const std::int64_t ld : {700'000'000, 700'000'001}) {
    expect_right({.m = 8, .n = 8, .k = 8, .a = {.ld = ld}, .b = {.ld = ld}, .c = {.ld = ld}});
  }
}

TEST_P(AwkwardCall, AnEmptyCLaunchesNothing) {
  for (const HostKernel& kernel : kernels) {
    EXPECT_EQ(run(kernel, {.m = 0, .n = 9, .k = 5}).launches.count, 0);
    EXPECT_EQ(run(kernel, {.m = 9, .n = 0, .k = 5}).launches.count, 0);
    EXPECT_EQ(run(kernel, {.m = 0, .n = 0, .k = 0}).launches.count, 0);
  }
}

TEST_P(AwkwardCall, KOfZeroScalesC) {
  expect_right({.m = 19, .n = 21, .k = 0, .beta = -2});
  expect_right({.m = 19, .n = 24, .k = 0, .beta = 0, .c = {.fill = everywhere(kNan)}});
}

TEST_P(AwkwardCall, AlphaOfZeroIgnoresNanInA) {
  expect_right({.m = 19, .n = 24, .k = 16, .alpha = 0, .beta = 3, .a = {.fill = everywhere(kNan)}});
}

TEST_P(AwkwardCall, BetaOfZeroIgnoresNanInC) {
  for (const int n : {40, 41}) expect_right({.m = 24, .n = n, .k = 200, .beta = 0, .c = {.fill = everywhere(kNan)}});
}

TEST_P(AwkwardCall, SumsTooLargeForFp16CancelExactly) {
  const Fill changing_sign = [](std::int64_t k, std::int64_t) { return k < 2048 ? 8.0F : -8.0F; };
  expect_right({.m = 64, .n = 64, .k = 4096, .a = {.fill = everywhere(8)}, .b = {.fill = changing_sign}});
}

TEST_P(AwkwardCall, TheOrderOfThreadsChangesNoBit) {
  const Fill inexact = [](std::int64_t row, std::int64_t column) {
    return std::sin(static_cast<float>(row * 131 + column * column));
  };
  for (const HostKernel& kernel : kernels) {
    Gemm gemm{.m = 40, .n = 40, .k = 300, .a = {.fill = inexact}, .b = {.fill = inexact}};
    const Outcome first = run(kernel, gemm);
    ++gemm.seed;
    EXPECT_EQ(run(kernel, gemm).c, first.c) << to_string(kernel.candidate().config());
  }
}

}  // namespace
}  // namespace gemmtune::kernel_tests
