// A search never leaves a database worse than it found it.
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Knowledge = Searching;

TEST_F(Knowledge, ABusyGpuGetsOneWarningAndTheSameCommandMeasuresAgain) {
  set_shapes({"100x64x512", "200x64x512"});
  for (const char* trouble : {"shared", "unsteady"}) {
    start_afresh();
    warnings_.clear();
    run({"the GPU", trouble, "STAGES = 3", "10"});
    EXPECT_THAT(warnings_, ElementsAre(HasSubstr("another process is using GPU 0")));
    EXPECT_EQ(winning_depth(), "3");

    EXPECT_TRUE(run({"STAGES = 6", "10"}).at(0).searched) << trouble;
    EXPECT_EQ(winning_depth(), "6");
    EXPECT_FALSE(run().at(0).searched);
    EXPECT_EQ(warnings_.size(), 1);
  }
}

TEST_F(Knowledge, ABusyGpuChangesNothingOfAnIdleOnesWinner) {
  run({"STAGES = 3", "10"});
  const std::vector<Winner> idle = stored().winners();
  options_.retune = true;
  for (const char* trouble : {"shared", "unsteady"}) {
    EXPECT_THAT(run({"the GPU", trouble, "STAGES = 6", "5"}).at(0).remark, HasSubstr("idle GPU"));
    EXPECT_EQ(stored().winners(), idle);
  }
}

TEST_F(Knowledge, LeadersThatWereChosenOnABusyGpuAreChosenAgain) {
  run({"the GPU", "shared at first"});
  const Outcome again = run().at(0);
  EXPECT_TRUE(again.searched);
  EXPECT_FALSE(run().at(0).searched);
}

TEST_F(Knowledge, AFinishedSearchWhoseWinnerSpreadsWidelyIsNotSkipped) {
  run();
  execute("UPDATE winners SET spread = 0.3");
  EXPECT_TRUE(run().at(0).searched);
}

TEST_F(Knowledge, ASearchWithoutAGpuLeavesCheckedGeneralKernelsInPlace) {
  run();
  const std::vector<GeneralKernel> checked = stored().general_kernels();
  std::filesystem::remove_all(folder_ / "cache");
  gpu_.name.clear();
  run({}, {"", "build differently"});
  EXPECT_EQ(stored().general_kernels(), checked);
}

TEST_F(Knowledge, AGpuChecksTheGeneralKernelsThatASearchWithoutOneStored) {
  const std::string name = std::exchange(gpu_.name, "");
  run();
  gpu_.name = name;
  run({"STAGES = 2", "fail on 1x1x1:tn"});
  EXPECT_EQ(stored().general_kernels().size(), 3);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("general kernel for tn f16 with f32 sums is unfit")));
}

TEST_F(Knowledge, AWinnerThatIsFoundWrongGoesEvenWithNobodyToFollowIt) {
  options_.narrowing["STAGES"] = {"3"};
  run();
  options_.retune = true;
  EXPECT_FALSE(run({"STAGES = 3", "fail awkward problems"}).at(0).winner);
  EXPECT_THAT(stored().winners(), IsEmpty());
  EXPECT_FALSE(run().at(0).winner) << "passing once more doesn't clear it";
}

TEST_F(Knowledge, AWinnerThatIsWrongOnABusyGpuGivesWayAllTheSame) {
  options_.narrowing["STAGES"] = {"3"};
  run();
  options_.narrowing["STAGES"] = {"4"};
  run({"the GPU", "shared", "STAGES = 3", "fail on 100x64x512:nn"});
  EXPECT_EQ(winning_depth(), "4");
}

TEST_F(Knowledge, AKernelThatIsWrongOnAnotherProblemLosesItsOwnAndIsNoEstimate) {
  run({"STAGES = 3", "10"});
  set_shapes({"200x64x512"});
  run({"STAGES = 3", "fail on 200x64x512:nn"});
  EXPECT_EQ(stored().winners().size(), 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("winner for 100x64x512:nn on Scripted GPU is withdrawn")));

  set_shapes({"100x64x512"});
  EXPECT_NE(depth_of(run({"STAGES = 3", "10"}).at(0).winner.value().trial), "3");
  gpu_.name.clear();
  options_.narrowing["STAGES"] = {"3"};
  EXPECT_FALSE(run().at(0).winner);
}

TEST_F(Knowledge, AnEstimateFromOlderTemplatesGivesWayOnlyToABetterOne) {
  gpu_.name.clear();
  set_shapes({"2048x2048x2048"});
  const Config fast = run().at(0).winner.value().trial.config;
  execute("UPDATE winners SET source_hash = 'old'");
  options_.families = {&family_named("simt")};
  options_.narrowing = parse_narrowing({"BM=32", "BN=32", "TM=2", "TN=2"}, options_.families);
  EXPECT_EQ(run().at(0).winner.value().trial.config, fast);

  execute("UPDATE winners SET settings = replace(settings, 'SPLIT_K=1', 'SPLIT_K=2')");
  options_.retune = true;
  EXPECT_EQ(run().at(0).winner.value().trial.config.family, "simt") << "its config isn't its kernel's";
}

}  // namespace
}  // namespace gemmtune::test
