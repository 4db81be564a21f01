// When gemmtune may take over a call.
#include "tests/preload/measured.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune::test {
namespace {

using Rule = Measured;

TEST_F(Rule, OnlyALeadBeyondTheNoiseCounts) {
  for (const auto& [ratio, wins] : {std::pair(0.9, false), {1.012, false}, {1.02, true}}) {
    store_ratio(tuned, ratio);
    EXPECT_EQ(open().beats(described(tuned)), wins) << ratio;
  }
}

TEST_F(Rule, AFewSustainedTurnsNeedAWideLead) {
  for (const auto& [ratio, wins] : {std::pair(1.03, false), {1.05, true}}) {
    store_ratio(tuned, ratio,
                [](Winner& winner) { winner.trial.timing = Timing{100, 0.01, 2, std::string(kSustainedTurns)}; });
    EXPECT_EQ(open().beats(described(tuned)), wins) << ratio;
  }
}

TEST_F(Rule, ARatioFromAnotherVersionOrABusyGpuTakesNothing) {
  store_ratio(tuned, 2, [](Winner& winner) { winner.trial.source_hash = "of old"; });
  EXPECT_FALSE(open().beats(described(tuned)));
  store_ratio(tuned, 2, [](Winner& winner) { winner.trial.timing.value().method += kOnSharedGpu; });
  EXPECT_FALSE(open().beats(described(tuned)));
}

TEST_F(Rule, ARatioHoldsForItsOwnGpuBetaAndRivalAlone) {
  store_ratio(tuned, 2, [](Winner& winner) { winner.key.target.gpu = "Another GPU"; });
  EXPECT_FALSE(open().beats(described(tuned)));
  store_ratio(tuned, 2);
  EXPECT_FALSE(open().beats(described(tuned.with(Epilogue::residual))));
  EXPECT_FALSE(open().beats(described(tuned), GEMMTUNE_BEST_OF_CUBLASLT));
  store_ratio(tuned, 2, ahead_of_lt);
  EXPECT_TRUE(open().beats(described(tuned), GEMMTUNE_BEST_OF_CUBLASLT));
}

TEST_F(Rule, InARangeBothNeighboursMustLeadByMore) {
  for (const auto& [m, ratio] : {std::pair(32, 1.2), {64, 1.2}, {128, 1.03}, {1024, 1.2}})
    store_ratio(dense_problem(m, 128, 4096), ratio);
  const Handle handle = open();
  for (const auto& [m, wins] : {std::pair(16, false), {50, true}, {100, false}, {128, true}, {500, false}})
    EXPECT_EQ(handle.beats(described(dense_problem(m, 128, 4096))), wins) << m;
  EXPECT_THAT(kernel_for(handle, dense_problem(50, 128, 4096)), HasSubstr("x128x4096")) << "it is a stored one";
}

TEST_F(Rule, InARangeAShortKernelMustAlsoLeadByWhatItsSizesSave) {
  for (const auto& [ratio, wins] : {std::pair(1.12, false), {1.2, true}}) {
    for (const int m : {32, 64})
      store_ratio(dense_problem(m, 128, 4096), ratio,
                  [](Winner& winner) { winner.trial.timing.value().microseconds = 3; });
    EXPECT_EQ(open().beats(described(dense_problem(50, 128, 4096))), wins) << ratio;
  }
}

TEST_F(Rule, InARangeWithResidualsACallRunsAKernelThatWasTimedWithOne) {
  const auto with_rows = [](int m) { return dense_problem(m, 128, 4096).with(Epilogue::residual); };
  for (const int m : {32, 64}) store_ratio(with_rows(m), 1.2);
  store_ratio(dense_problem(50, 128, 4096), 1.2, [](Winner& winner) { winner.trial.config.family = "of old"; });
  EXPECT_THAT(kernel_for(open(), with_rows(50)), HasSubstr("residual"));
}

TEST_F(Rule, AnotherGpusRangeWithResidualsYieldsToThisOnesPlainWinner) {
  const auto with_rows = [](int m) { return dense_problem(m, 128, 4096).with(Epilogue::residual); };
  for (const int m : {32, 64})
    store_ratio(with_rows(m), 1.2, [](Winner& winner) { winner.key.target.gpu = "Another GPU"; });
  store(dense_problem(50, 128, 4096), {"plain"});
  EXPECT_EQ(kernel_for(open(), with_rows(50)), "plain");
}

TEST_F(Rule, NoRowsMatchATransposedAWhoseLinesAreItsRows) {
  const Kind transposed = parse_shape("1x1x1:tt").kind();
  for (const int m : {24, 27}) {
    const int n = m == 24 ? 128 : 256;
    store_ratio(dense_problem(m, n, 4096, transposed), 1.2);
    Problem any = dense_problem(0, n, 4096, transposed);
    any.lda = m % 8;
    EXPECT_TRUE(open().beats(described(any))) << m;
  }
}

TEST_F(Rule, NoRowsAskWhetherAnyNumberWinsAndAreNotRecorded) {
  store_ratio(dense_problem(24, 128, 4096), 1.2);
  store_ratio(dense_problem(24, 256, 4096), 0.9);
  const Variable recording("GEMMTUNE_RECORD", folder / "seen.csv");
  EXPECT_TRUE(open().beats(described(dense_problem(0, 128, 4096))));
  EXPECT_FALSE(open().beats(described(dense_problem(0, 256, 4096))));
  EXPECT_EQ(std::filesystem::file_size(folder / "seen.csv"), 0);
}

TEST(ServedSizes, BecomeOneRangeForEachLayerThatHasMany) {
  Workload workload{parse_entry("5x64x64"), parse_entry("6x64x64")};
  for (int m = 30; m > 20; --m) workload.push_back({dense_problem(m, 128, 64), "", "", 3});
  const Workload ranged = with_ranges(workload);
  ASSERT_EQ(ranged.size(), 3);
  EXPECT_EQ(to_string(ranged[2]), "21..30x128x64:nn");
  EXPECT_EQ(ranged[2].count, 30);
}

}  // namespace
}  // namespace gemmtune::test
