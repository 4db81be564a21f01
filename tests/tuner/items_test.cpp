// Searches for batches and groups.
#include "kernel_templates/items.hpp"
#include "runtime/lookup/defaults.hpp"
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

TEST(UnevenEnds, ShareOutEveryLineAsTheModelExpects) {
  for (const auto& [lines, groups] : {std::pair(64, 128), {512, 128}, {16384, 128}, {1 << 30, 64}}) {
    const Problem problem = dense_problem(lines, 8, 8).grouped(groups);
    double busy = 0;
    double tiles = 0;
    constexpr int kSeeds = 20;
    for (int seed = 0; seed < kSeeds; ++seed) {
      std::int32_t begin = 0;
      for (const std::int32_t end : uneven_ends(lines, groups, seed)) {
        ASSERT_GE(end, begin);
        busy += end > begin ? 1 : 0;
        tiles += ceil_div(end - begin, 128);
        begin = end;
      }
      EXPECT_EQ(begin, lines);
    }
    EXPECT_NEAR(busy / kSeeds / busy_items(problem).count, 1, 0.05) << lines;
    EXPECT_NEAR(tiles / kSeeds / row_tiles(problem, 128), 1, 0.07) << lines;
  }
}

TEST(ItemModel, PrefersShortTilesForManySmallGroupsAndCountsOnlyBusyWeights) {
  const Gpu gpu = arch_of(90).typical_gpu();
  const Problem single = dense_problem(512, 1536, 2048, {Layout::nt});
  const auto favourite = [&](const Problem& problem) { return model_choices(make_task(problem, gpu)).front(); };
  EXPECT_LE(favourite(single.grouped(128)).values[BM], 32);
  const Problem one_token = dense_problem(8, 1536, 2048, {Layout::nt}).grouped(128);
  const Candidate kernel = favourite(one_token);
  EXPECT_LT(5 * kernel.predicted_us(make_task(one_token, gpu)),
            kernel.predicted_us(make_task(single.grouped(128), gpu)));
}

TEST(ItemModel, LeavesStreamingGroupsToASearchThatTimesThem) {
  Task task = make_task(dense_problem(4096, 4096, 14336, {Layout::nt}).grouped(8), arch_of(90).typical_gpu());
  const Family& family = family_named("wgmma");
  std::vector<Candidate> streaming;
  Space(family, task).enumerate(Space::Breadth::all, [&](const Candidate& one) {
    if (one.values[family.find_parameter("STREAM_K")->id] != 0) streaming.push_back(one);
    return streaming.empty();
  });
  ASSERT_FALSE(streaming.empty());
  task.is_timed = false;
  EXPECT_FALSE(Space(family, task).contains(streaming.front()));
}

TEST_F(Searching, ItemsHaveTheirOwnWinnersAndGeneralKernels) {
  workload_ = {parse_entry("100x64x512", {.batch = 6}), parse_entry("64..128x64x512", {.groups = 4})};
  run();
  std::vector<std::string> tuned;
  for (const Winner& winner : stored().winners()) tuned.push_back(to_string(winner.key.problem));
  EXPECT_THAT(tuned,
              testing::IsSupersetOf({"100x64x512:nn batch=6", "64x64x512:nn groups=4", "128x64x512:nn groups=4"}));
  EXPECT_THAT(stored().general_kernels(), testing::SizeIs(4 + 3)) << "groups have no layout tt";
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

}  // namespace
}  // namespace gemmtune::test
