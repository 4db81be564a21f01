// Which kernel an exported header picks for a call.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "tuner/export/embedded/routes.hpp"

namespace gemmtune::exported {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr GpuId kHopper{90};
constexpr GpuId kH100{90, "H100", 132};
constexpr GpuId kH200{90, "H200", 132};
constexpr GpuId kPcie{90, "H100 PCIe", 114};

/// Each route has a cubin of its own, numbered in the order of `add`.
class Routing : public ::testing::Test {
 protected:
  std::size_t add(const GpuId& gpu, const Problem& problem, int oldest_driver = 12040) {
    routes_.push_back({gpu, canonical(problem), cubins_.size()});
    cubins_.push_back({nullptr, "", oldest_driver});
    std::ranges::sort(routes_, [](const Route& a, const Route& b) { return place_of(a) < place_of(b); });
    return cubins_.size() - 1;
  }

  std::size_t choose(const Problem& problem, const GpuId& gpu = kH100, int driver = 13000) {
    return Router({routes_.data(), routes_.size(), cubins_.data(), cubins_.size()}, gpu, driver).choose(problem).cubin;
  }

 private:
  std::vector<Route> routes_;
  std::vector<Cubin> cubins_;
};

TEST_F(Routing, PrefersThisGpuThenTheClosestInSizeThenAnEstimate) {
  const Problem problem{512, 256, 128};
  const auto estimate = add(kHopper, problem);
  EXPECT_EQ(choose(problem), estimate);
  const auto smaller_gpu = add(kPcie, problem);
  EXPECT_EQ(choose(problem), smaller_gpu);
  const auto same_size = add(kH200, problem);
  EXPECT_EQ(choose(problem), same_size);
  const auto own = add(kH100, problem);
  EXPECT_EQ(choose(problem), own);
  EXPECT_EQ(choose(problem, kH200), same_size);
}

TEST_F(Routing, AnEstimateForAnotherCardGivesWayToANearOneForThis) {
  const GpuId t4{75, "Tesla T4", 40};
  const auto foreign = add({75, "", 14}, {1024, 256, 128});
  EXPECT_EQ(choose({1024, 256, 128}, t4), foreign);
  const auto near = add({75, "", 40}, {1000, 256, 128});
  EXPECT_EQ(choose({1024, 256, 128}, t4), near);
  EXPECT_EQ(choose({1024, 256, 128}, {75, "GTX 1650", 14}), foreign);
}

TEST_F(Routing, TellsPaddingAndAlignmentApart) {
  const auto padded = add(kH100, {.m = 512, .n = 256, .k = 128, .lda = 136});
  const auto unaligned = add(kH100, {.m = 512, .n = 256, .k = 128, .aligned = false});
  const auto dense = add(kH100, {512, 256, 128});
  EXPECT_EQ(choose({.m = 512, .n = 256, .k = 128, .lda = 128, .ldb = 256, .ldc = 256}), dense);
  EXPECT_EQ(choose({.m = 512, .n = 256, .k = 128, .lda = 136, .ldb = 256}), padded);
  EXPECT_EQ(choose({.m = 512, .n = 256, .k = 128, .aligned = false}), unaligned);
  EXPECT_EQ(choose({.m = 500, .n = 256, .k = 128, .aligned = false}), unaligned);
}

TEST(Canonical, DropsTheLeadingDimensionOfASingleLine) {
  const Problem problem = canonical({1, 256, 128, Layout::nt, Accumulate::f32, 999, 999, 999});
  EXPECT_EQ(std::tuple(problem.lda, problem.ldb, problem.ldc), std::tuple(128, 999, 256));
}

TEST_F(Routing, BorrowsAWinnerOnlyFromANearM) {
  const auto general = add(kHopper, {});
  const auto one = add(kH100, {1, 4096, 4096});
  const auto large = add(kH100, {1024, 4096, 4096});
  const auto larger = add(kH100, {2048, 4096, 4096});
  EXPECT_EQ(choose({64, 4096, 4096}), one);
  EXPECT_EQ(choose({65, 4096, 4096}), general);
  EXPECT_EQ(choose({256, 4096, 4096}), large);
  EXPECT_EQ(choose({1500, 4096, 4096}), larger);
  EXPECT_EQ(choose({8193, 4096, 4096}), general);
  EXPECT_EQ(choose({1024, 4096, 4095}), general);
  EXPECT_EQ(choose({1024, 4096, 0}), general);
}

TEST_F(Routing, TakesTheWinnerAboveBetweenTwoThatAreAtMostADoublingApart) {
  std::map<std::int64_t, std::size_t> tuned;
  for (const std::int64_t m : {1, 8, 16, 32, 1024, 2048, 4097}) tuned[m] = add(kH100, {m, 4096, 4096});
  EXPECT_EQ(choose({2, 4096, 4096}), tuned[8]);
  EXPECT_EQ(choose({9, 4096, 4096}), tuned[16]);
  EXPECT_EQ(choose({17, 4096, 4096}), tuned[32]);
  EXPECT_EQ(choose({1025, 4096, 4096}), tuned[2048]);
  EXPECT_EQ(choose({.m = 1024, .n = 4096, .k = 4096, .lda = 5000}), tuned[1024]);
  EXPECT_EQ(choose({2049, 4096, 4096}), tuned[2048]);
  EXPECT_EQ(choose({4000, 4096, 4096}), tuned[4097]);
}

TEST_F(Routing, NeverCrossesArchitecturesLayoutsOrTypes) {
  add(kH100, {512, 256, 128, Layout::nt});
  add(kH100, {512, 256, 128, Layout::nn, Accumulate::f16});
  add({86}, {512, 256, 128});
  EXPECT_THAT([&] { choose({512, 256, 128}); },
              ThrowsMessage<NoKernel>(HasSubstr("no kernel for nn f16 with f32 sums on H100, which is sm_90")));
}

TEST_F(Routing, SkipsCubinsThatAreNewerThanTheDriver) {
  add(kHopper, {}, 13000);
  add(kH100, {512, 256, 128}, 13000);
  EXPECT_THAT([&] { choose({512, 256, 128}, kH100, 12080); },
              ThrowsMessage<NoKernel>(AllOf(HasSubstr("13.0"), HasSubstr("12.8"))));
  const auto unrelated = add(kH100, {1, 8, 8});
  EXPECT_EQ(choose({512, 256, 128}, kH100, 12080), unrelated);
  const auto estimate = add(kHopper, {512, 256, 128});
  EXPECT_EQ(choose({512, 256, 128}, kH100, 12080), estimate);
}

}  // namespace
}  // namespace gemmtune::exported
