// Whole searches: what they store, and what they make of bad kernels, sick GPUs and interruptions.
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

TEST_F(Searching, StoresEveryTrialAndTheFastestWithItsRatioToCublas) {
  const Outcome outcome = run({"STAGES = 5", "25"}).at(0);
  EXPECT_EQ(outcome.winner, stored().winners().at(0));
  EXPECT_EQ(winning_depth(), "5");
  EXPECT_NEAR(outcome.winner->cublas_ratio.value_or(0), 2, 1e-9);
  EXPECT_EQ(outcome.winner->key.target.gpu, "Scripted GPU");
  EXPECT_EQ(outcome.funnel.timed, 5);
  EXPECT_EQ(trials().size(), 5);
  EXPECT_EQ(stored().general_kernels().size(), 4);
}

TEST_F(Searching, ACandidateThatTrapsHangsCrashesOrScribblesCostsOnlyItself) {
  run({"STAGES = 3", "trap", "STAGES = 4", "hang", "STAGES = 5", "scribble", "STAGES = 6", "crash"});
  EXPECT_EQ(trials()["3"].status, Status::fault);
  EXPECT_EQ(trials()["3"].reason, "illegal instruction");
  EXPECT_EQ(trials()["4"].status, Status::timeout);
  EXPECT_EQ(trials()["5"].status, Status::wrong_result);
  EXPECT_THAT(trials()["6"].reason, HasSubstr("signal"));
  EXPECT_EQ(winning_depth(), "8");
}

TEST_F(Searching, FindsWhoFaultedInARace) {
  run({"STAGES = 4", "trap in a race", "STAGES = 6", "7"});
  for (const auto& [depth, trial] : trials()) EXPECT_EQ(trial.status, depth == "4" ? Status::fault : Status::ok);
  EXPECT_EQ(winning_depth(), "6");
}

TEST_F(Searching, PassesOverTheFastestIfItFailsAwkwardProblems) {
  run({"STAGES = 4", "fail awkward problems", "STAGES = 6", "7"});
  EXPECT_EQ(trials()["4"].status, Status::wrong_result);
  EXPECT_EQ(winning_depth(), "6");
}

TEST_F(Searching, StopsOnASickGpuAndCondemnsNothing) {
  EXPECT_THAT([&] { run({"STAGES = 4", "break the GPU"}); }, Fails("known to be good"));
  for (const auto& [depth, trial] : trials()) EXPECT_EQ(trial.status, Status::ok);
  EXPECT_TRUE(stored().winners().empty());
}

TEST_F(Searching, NeverStoresAReadingThatIsNoTime) {
  run({"STAGES = 3", "0", "STAGES = 4", "nan", "STAGES = 5", "inf", "STAGES = 6", "-1"});
  for (const auto& [depth, trial] : trials()) EXPECT_EQ(trial.timing.has_value(), depth == "8");
  EXPECT_EQ(winning_depth(), "8");
}

TEST_F(Searching, NeverRunsWhatTheScreenRejects) {
  const Outcome outcome =
      run({"STAGES = 3", "1"}, {"STAGES = 3", "spill", "STAGES = 4", "refuse", "STAGES = 5", "crash"}).at(0);
  EXPECT_EQ(trials()["3"].status, Status::local_memory);
  EXPECT_EQ(trials()["3"].stack_bytes, 64);
  EXPECT_EQ(trials()["4"].status, Status::compile_error);
  EXPECT_EQ(trials()["5"].status, Status::compile_error);
  EXPECT_EQ(outcome.funnel.timed, 2);
  EXPECT_THAT(journal(), HasSubstr("race 100x64x512:nn of 2"));
}

TEST_F(Searching, ReportsAShapeThatIsTooLargeAndGoesOn) {
  workload_.insert(workload_.begin(), {parse_shape("999x64x512"), "", ""});
  const std::vector<Outcome> outcomes = run({"999x", "too large"});
  EXPECT_FALSE(outcomes[0].winner);
  EXPECT_THAT(outcomes[0].remark, HasSubstr("too large"));
  EXPECT_TRUE(outcomes[1].winner);
}

TEST_F(Searching, KilledInTheThirdOfFiveShapesResumesThere) {
  for (const char* shape : {"200x64x512", "300x64x512", "400x64x512", "500x64x512"})
    workload_.push_back({parse_shape(shape), "", ""});
  ASSERT_TRUE(run_until_killed({"300x", "kill the parent in a final"}));
  EXPECT_EQ(stored().winners().size(), 2);
  EXPECT_EQ(stored().general_kernels().size(), 4);

  run();
  EXPECT_EQ(stored().winners().size(), 5);
  EXPECT_THAT(journal(), Not(HasSubstr("200x64")));
  EXPECT_THAT(journal(), HasSubstr("race 300x64"));
}

TEST_F(Searching, RepeatedDoesNothingUnlessToldToRetune) {
  run();
  EXPECT_FALSE(run().at(0).searched);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "journal"));
  options_.retune = true;
  EXPECT_EQ(run().at(0).funnel.timed, 5);
}

TEST_F(Searching, DoesNotRunAgainWhatFailedBeforeAnInterruption) {
  run({"STAGES = 3", "trap"});
  execute("DELETE FROM finished_searches");
  EXPECT_EQ(run({"STAGES = 3", "1"}).at(0).funnel.recalled, 5);
  EXPECT_NE(winning_depth(), "3");
}

TEST_F(Searching, ScreensAndChecksAgainWhatPassedBeforeAnInterruption) {
  run({"STAGES = 3", "10", "STAGES = 4", "20", "STAGES = 5", "30"});
  execute("DELETE FROM finished_searches; DELETE FROM winners");
  std::filesystem::remove_all(folder_ / "cache");

  const Outcome outcome = run({"// anew", "round badly", "STAGES = 3", "10", "STAGES = 5", "30"},
                              {"STAGES = 3", "spill", "STAGES = 4", "build differently"})
                              .at(0);
  EXPECT_EQ(trials()["3"].status, Status::local_memory);
  EXPECT_EQ(trials()["4"].status, Status::wrong_result);
  EXPECT_EQ(outcome.funnel.recalled, 3);
  EXPECT_THAT(journal(), Not(HasSubstr("of 5")));
  EXPECT_EQ(winning_depth(), "5");
}

TEST_F(Searching, ReplacesAWinnerOnlyByOneThatBeatsItInTheSameRace) {
  options_.narrowing["STAGES"] = {"3"};
  run({"STAGES = 3", "10"});

  // The GPU is faster today: the challenger beats the stored time, but not the stored kernel.
  options_.narrowing["STAGES"] = {"4"};
  EXPECT_THAT(run({"STAGES = 3", "5", "STAGES = 4", "8"}).at(0).remark, HasSubstr("the stored winner stays"));
  EXPECT_EQ(winning_depth(), "3");

  options_.narrowing["STAGES"] = {"5"};
  run({"STAGES = 3", "5", "STAGES = 5", "4.99"});
  EXPECT_EQ(winning_depth(), "3") << "a tie goes to the holder";

  options_.narrowing["STAGES"] = {"6"};
  run({"STAGES = 3", "30", "STAGES = 6", "20"});
  EXPECT_EQ(winning_depth(), "6");
}

TEST_F(Searching, KeepsAStoredWinnerThatMerelyFaultsUnlessToldToRetune) {
  options_.narrowing["STAGES"] = {"3"};
  run();
  options_.narrowing["STAGES"] = {"4"};
  EXPECT_THAT(run({"STAGES = 3", "trap"}).at(0).remark, HasSubstr("so it stays"));
  EXPECT_EQ(winning_depth(), "3");
  options_.retune = true;
  run({"STAGES = 3", "trap"});
  EXPECT_EQ(winning_depth(), "4");
}

TEST_F(Searching, RefusesADamagedWinnerWhichRetuningMends) {
  run();
  execute("UPDATE kernels SET image = x'00'");
  EXPECT_THAT([&] { run(); }, Refuses("checksum"));
  options_.retune = true;
  EXPECT_NO_THROW(std::ignore = stored().kernel(run().at(0).winner->kernel_hash));
}

TEST_F(Searching, TriesAgainWhereTheCompilerWasKilled) {
  options_.narrowing["STAGES"] = {"3"};
  EXPECT_FALSE(run({}, {"STAGES = 3", "crash"}).at(0).winner);
  EXPECT_TRUE(run().at(0).winner);
}

TEST_F(Searching, StoresTheGeneralKernelsEvenIfEveryShapeFails) {
  EXPECT_FALSE(run({"100x", "too large"}).at(0).winner);
  EXPECT_EQ(stored().general_kernels().size(), 4);

  start_afresh();
  options_.narrowing["TM"] = {"64"};
  EXPECT_EQ(run().at(0).remark, "every config was pruned");
  EXPECT_EQ(stored().general_kernels().size(), 4);
}

TEST_F(Searching, KilledAmongTheGeneralKernelsStoresTheRestOnResuming) {
  ASSERT_TRUE(run_until_killed({"1x1x1:tn", "kill the parent"}));
  ASSERT_LT(stored().general_kernels().size(), 4);
  run();
  EXPECT_EQ(stored().general_kernels().size(), 4);
}

TEST_F(Searching, WalksFromTheModelsFavouritesToABetterNeighbour) {
  options_.narrowing.erase("SMEM");
  run({"SMEM = 1;", "10"});
  EXPECT_EQ(stored().winners().at(0).trial.config.settings.at(SMEM).value, "pad");
}

TEST_F(Searching, ExhaustiveTriesAllAndRefusesTooMany) {
  options_.strategy = Strategy::exhaustive;
  options_.narrowing.erase("SMEM");
  options_.narrowing.erase("UNROLL_K");
  EXPECT_EQ(run().at(0).funnel.timed, 5 * 3 * 5);
  options_.narrowing.clear();
  EXPECT_THAT([&] { vet_search(workload_, options_, gpu_); }, Refuses("narrow them"));
}

TEST_F(Searching, WithoutAGpuStoresAnEstimateWithNoTime) {
  gpu_.name.clear();
  run();
  const Winner winner = stored().winners().at(0);
  EXPECT_EQ(winner.key.target, (Target{86, "", 0}));
  EXPECT_FALSE(winner.trial.timing);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "journal"));
}

TEST_F(Searching, ACompileThatHangsIsStoppedAndTheNextGoesOn) {
  CubinCache cache("scripted");
  CompilePool pool(worker("compile", {"endless", "hang"}), cache, Seconds(1));
  EXPECT_TRUE(pool.submit({"endless", "sm_86"}).get().timed_out);
  EXPECT_EQ(pool.submit({"brief", "sm_86"}).get().compiled.image, "brief");
  EXPECT_FALSE(cache.find({"endless", "sm_86"}));
  EXPECT_TRUE(cache.find({"brief", "sm_86"}));
}

}  // namespace
}  // namespace gemmtune::test
