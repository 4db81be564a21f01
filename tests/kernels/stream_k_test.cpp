// Stream-K: its runs, and the kernels that share tiles by them.
#include <cmath>

#include "kernel_templates/device/schedule.hpp"
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

TEST(Runs, ShareTheStreamedStepsEvenlyAndCutNoTileIntoManyPieces) {
  for (const u32 steps : {1U, 3U, 4U, 7U, 64U, 1U << 16, (1U << 16) + 1}) {
    for (u32 tiles = 1; tiles < 300; ++tiles) {
      const u32 clusters = std::min(66U, tiles * most_runs_per_tile(steps));
      const Streaming streaming = streaming_of(tiles, steps, clusters);
      const u32 streamed = tiles - streaming.whole_tiles;
      ASSERT_EQ(start_of_run(streaming, clusters), streamed * steps);
      if (streamed == 0) continue;
      ASSERT_EQ(streaming.whole_tiles % clusters, 0U);
      for (u32 run = 0; run < clusters; ++run) {
        ASSERT_EQ(run_of_step(streaming, start_of_run(streaming, run)), run);
        ASSERT_EQ(run_of_step(streaming, start_of_run(streaming, run + 1) - 1), run);
      }
      for (u32 tile = 0; tile < streamed; ++tile)
        ASSERT_LE(run_of_step(streaming, (tile + 1) * steps - 1) - run_of_step(streaming, tile * steps), 4U);
    }
  }
}

struct Way {
  std::string name;
  Target target;
  Narrowing wanted;
};

class StreamK : public testing::TestWithParam<Way> {
 protected:
  [[nodiscard]] HostKernel sample(Epilogue epilogue = Epilogue::none) {
    Target target = GetParam().target;
    target.epilogue = epilogue;
    Narrowing wanted = GetParam().wanted;
    wanted.insert({{"STREAM_K", {"1"}}, {"BM", {"32", "64"}}, {"BN", {"64"}}, {"BK", {"32"}}, {"STAGES", {"3"}}});
    return sample_kernel(target, wanted, random);
  }

  std::mt19937 random = seeded_by_test();
};

const Way kWays[] = {
    {"Mma", {"mma", 80}, {}},
    {"Direct", {"wgmma", 90}, {{"STORE", {"direct"}}, {"CLUSTER_M", {"2"}}, {"CLUSTER_N", {"1"}}}},
    {"Turns", {"wgmma", 90}, {{"STORE", {"tma"}}, {"TURNS", {"2"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"1"}}}},
    {"Lead", {"wgmma", 90}, {{"STORE", {"tma"}}, {"LEAD", {"1"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"1"}}}},
};

INSTANTIATE_TEST_SUITE_P(Kernels, StreamK, testing::ValuesIn(kWays), [](const auto& way) { return way.param.name; });

// The seed decides the size of the grid, and the order in which its clusters run.
TEST_P(StreamK, AppliesTheEpilogueOnceWhicheverPieceIsLast) {
  const HostKernel kernel = sample(Epilogue::bias | Epilogue::relu | Epilogue::gated);
  for (unsigned seed = 0; seed < 12; ++seed) {
    const std::int64_t m = kernel.recipe().tile_rows * (1 + std::int64_t{seed} % 4 * 2) - 3;
    EXPECT_TRUE(computes(kernel, {.m = m, .n = seed % 3 == 0 ? 29 : 32, .k = 264, .beta = 1, .seed = seed}));
  }
}

// A thread with more than 64 sums adds a piece in several passes.
TEST(StreamKOnLargeTiles, AddsEverySumOfEveryPiece) {
  std::mt19937 random = seeded_by_test();
  const std::pair<Target, Narrowing> ways[] = {
      {{"mma", 80}, {{"BN", {"64"}}, {"TM", {"64"}}, {"TN", {"64"}}}},
      {{"wgmma", 90}, {{"BN", {"176"}}, {"TM", {"64"}}, {"TN", {"176"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"1"}}}},
  };
  for (auto [target, wanted] : ways) {
    wanted.insert({{"STREAM_K", {"1"}}, {"BM", {"64"}}, {"BK", {"32"}}, {"STAGES", {"3"}}});
    const HostKernel kernel = sample_kernel(target, wanted, random);
    EXPECT_TRUE(computes(kernel, {.m = 64, .n = kernel.recipe().tile_columns, .k = 256, .clusters_at_once = 3}));
  }
}

TEST_P(StreamK, TheOrderOfArrivalChangesNoBit) {
  const Fill inexact = [](std::int64_t row, std::int64_t column) {
    return std::sin(static_cast<float>(row * 131 + column * column));
  };
  const HostKernel kernel = sample();
  Gemm gemm{.m = 32, .n = 64, .k = 256, .a = {.fill = inexact}, .b = {.fill = inexact}, .clusters_at_once = 4};
  const Outcome first = run(kernel, gemm);
  while (++gemm.seed < 12) EXPECT_EQ(run(kernel, gemm).c, first.c) << to_string(kernel.candidate().config());
}

}  // namespace
}  // namespace gemmtune::kernel_tests
