// Programs under the drop-in, with a mock cuBLAS that prints what reaches it.
#include "tests/preload/measured.hpp"
#include "tests/program.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

constexpr const char* kByGemmEx = "GemmEx of cuBLAS 13\nLtMatmul of cuBLAS 13\n";

class Exec : public Measured {
 protected:
  Exec() {
    path = folder / "results.db";
    store_ratio(tuned, 1.25);
  }

  [[nodiscard]] Ran shell(const std::string& command) const {
    return run_in(folder, "export TMPDIR=$PWD LD_LIBRARY_PATH='" MOCK_DRIVER_FOLDER "' G='" GEMMTUNE_PROGRAM
                          "' P='" CUBLAS_PROGRAM "' V12='" PLUG_IN_12 "' V13='" PLUG_IN_13 "'; " +
                              command);
  }

  [[nodiscard]] Ran exec(const std::string& words) const { return shell("$G exec -- $P $V13 " + words); }
};

TEST_F(Exec, TakesTheCallsThatWonAndReportsOnAll) {
  const Ran ran = exec("plain plain untuned");
  EXPECT_EQ(ran.out, kByGemmEx);
  EXPECT_THAT(ran.err, ContainsRegex("took 2 calls.* saved 0.050 ms, and passed on 1\n +1  not tuned on this GPU\n$"));
  EXPECT_EQ(shell("$G exec -q -- $P $V13 plain").err, "");
}

TEST_F(Exec, PassesOnWhatMeansSomethingElseOrIsWrong) {
  for (const auto& [way, reason] : {std::pair("beta", "not tuned"),
                                    {"f32", "types"},
                                    {"device-scalars", "on the device"},
                                    {"pedantic", "an option"},
                                    {"short-ld", "refused"}}) {
    const Ran ran = exec(way);
    EXPECT_EQ(ran.out, kByGemmEx) << way;
    EXPECT_THAT(ran.err, HasSubstr(reason)) << way;
  }
}

TEST_F(Exec, HgemmGoesByTheRatioForFp16Sums) {
  EXPECT_EQ(exec("hgemm").out, "Hgemm of cuBLAS 13\n");
  store_ratio(dense_problem(64, 128, 4096, {.accumulate = Accumulate::f16}), 1.25);
  EXPECT_THAT(exec("hgemm").err, HasSubstr("took 1 calls"));
}

TEST_F(Exec, ACallerOfCublasLtIsTakenOnlyFromItsBest) {
  EXPECT_THAT(exec("lt").err, HasSubstr("not measured to beat the best of cuBLASLt"));
  for (const Epilogue steps : {Epilogue::none, Epilogue::bias, Epilogue::bias | Epilogue::relu}) {
    for (const Epilogue residual : {Epilogue::none, Epilogue::residual})
      store_ratio(tuned.with(steps | residual), 1.25, ahead_of_lt);
  }
  EXPECT_THAT(exec("lt lt-bias lt-bias-relu lt-bias-beta").err, HasSubstr("took 4 calls"));
  EXPECT_THAT(exec("lt-bias-relu-beta lt-scaled").err, ContainsRegex("took 0 calls.*2  an option"));
}

TEST_F(Exec, ABatchIsTakenOnlyFromItsOwnWinner) {
  EXPECT_EQ(exec("batch").out, "GemmStridedBatchedEx of cuBLAS 13\n");
  store_ratio(tuned.batched(4), 1.25, ahead_of_lt);
  EXPECT_THAT(exec("batch lt-batch").err, HasSubstr("took 2 calls"));
  EXPECT_THAT(exec("batch-shared batch-empty batch-beta").err, ContainsRegex("took 0 calls.*shares a matrix"));
}

TEST_F(Exec, InvarianceTakesAllThatItCanAndTellsOfTheRestEvenIfQuiet) {
  EXPECT_EQ(shell("$G exec -q --invariant -- $P $V13 untuned hgemm lt").err, "");
  const Ran ran = shell("GEMMTUNE_RECORD=seen.csv $G exec -q --invariant -- $P $V13 untuned f32 f32");
  EXPECT_EQ(ran.out, std::string(kByGemmEx) + kByGemmEx);
  EXPECT_THAT(ran.err, ContainsRegex("^[^\n]*is not invariant: types[^\n]*\n$"));
  EXPECT_EQ(to_string(read_shapes(folder / "seen.csv", {}).workload.at(0)), "1000x128x4096:nn invariant");
}

TEST_F(Exec, InvarianceTellsOfFunctionsThatAreNeverTakenAndOfWhyACallWasRefused) {
  const Ran ran = shell("$G exec -q --invariant -- $P $V13 sgemm pointers batch-empty short-ld");
  EXPECT_THAT(ran.out, testing::StartsWith("Sgemm of cuBLAS 13\nHgemmBatched of cuBLAS 13\n"));
  EXPECT_THAT(ran.err, ContainsRegex("^[^\n]*invariant: types[^\n]*\n[^\n]*by pointers\n[^\n]*lda is 1[^\n]*\n$"));
}

TEST_F(Exec, TheVariablesMeanWhatTheFlagsDo) {
  const std::string preloaded = " LD_PRELOAD='" DROP_IN "' ";
  EXPECT_EQ(shell("GEMMTUNE_INVARIANT=1" + preloaded + "printenv TORCH_LINEAR_FLATTEN_3D").out, "1\n");
  EXPECT_EQ(shell("GEMMTUNE_INVARIANT=0" + preloaded + "printenv TORCH_LINEAR_FLATTEN_3D").out, "");
  EXPECT_THAT(shell("GEMMTUNE_QUIET=0" + preloaded + "$P $V13 plain").err, HasSubstr("took 1 calls"));
}

TEST_F(Exec, AProgramMayAskForInvarianceItselfBeforeItsFirstProduct) {
  EXPECT_THAT(exec("set-invariant untuned").err, HasSubstr("took 1 calls"));
}

TEST_F(Exec, EachPlugInReachesItsOwnCublas) {
  EXPECT_EQ(exec("hgemm $V12 hgemm $V13 hgemm").out, "Hgemm of cuBLAS 13\nHgemm of cuBLAS 12\nHgemm of cuBLAS 13\n");
}

TEST_F(Exec, TheLibraryWorksUnderPlainLdPreloadAndInChildren) {
  const Ran ran = shell("LD_PRELOAD='" DROP_IN "' sh -c '$P $V13 plain; /bin/true'");
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, ContainsRegex("^gemmtune: took 1 calls[^\n]*\n$"));
}

TEST_F(Exec, ADamagedDatabaseIsToldOnceAndAllRunsOnCublas) {
  write_file(folder / "damaged.db", std::string(8192, 'x'));
  const Ran ran = shell("$G exec -q --db damaged.db -- $P $V13 plain plain");
  EXPECT_EQ(ran.out, std::string(kByGemmEx) + kByGemmEx);
  EXPECT_THAT(ran.err, ContainsRegex("^gemmtune: [^\n]*damaged.db[^\n]*; all calls go to cuBLAS\n$"));
}

TEST_F(Exec, PassesOnExitStatusAndSignals) {
  for (const std::string flags : {"", " --tune"}) {
    const auto status_of = [&](const std::string& script) {
      return shell("$G exec" + flags + " -- sh -c '" + script + "'; echo $?").out;
    };
    EXPECT_EQ(status_of("exit 7"), "7\n");
    EXPECT_EQ(status_of("kill -TERM $$"), "143\n");
    EXPECT_EQ(shell("$G exec" + flags + " -- ./absent").exit_code, 127);
  }
  EXPECT_EQ(
      shell(R"($G exec --tune -- sh -c 'trap "exit 5" TERM; kill $PPID; while :; do sleep 0.05; done')").exit_code, 5);
  EXPECT_EQ(
      shell(R"($G exec --tune -- sh -c 'trap "exit 6" ALRM; kill -ALRM $PPID; sleep 9 >&- 2>&- & wait')").exit_code, 6);
}

TEST_F(Exec, TuningSeesTheCallsThatWereTakenAndThoseThatMightBe) {
  const Ran ran = shell(
      "$G exec --tune -- sh -c '$P $V13 plain untuned f32 lt-bias; cat $GEMMTUNE_RECORD > seen.csv; : > "
      "$GEMMTUNE_RECORD'");
  std::vector<std::string> seen;
  for (const WorkloadEntry& entry : read_shapes(folder / "seen.csv", {}).workload) seen.push_back(to_string(entry));
  EXPECT_THAT(seen, testing::ElementsAre("64x128x4096:nn", "1000x128x4096:nn", "64x128x4096:nn bias"));
  EXPECT_THAT(ran.err, HasSubstr("nothing to tune"));
  EXPECT_EQ(shell("ls gemmtune-*.csv").out, "");
}

TEST_F(Exec, ASearchThatFailsLeavesTheProgramsOutputAndStatusAndItsRecording) {
  const Ran ran = shell("$G exec --tune -- sh -c '$P $V13 untuned; yes | head -c 8192 > results.db'");
  EXPECT_EQ(ran.exit_code, 0);
  EXPECT_EQ(ran.out, kByGemmEx);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("weren't tuned"), HasSubstr("--shapes")));
  EXPECT_THAT(shell("$G shapes gemmtune-*.csv").out, HasSubstr("1000x128x4096"));
}

TEST_F(Exec, TheStatusAndTheRecordingOutliveTheReaderOfTheOutput) {
  const Ran ran = shell(
      "{ $G exec --tune -- sh -c '$P $V13 untuned >/dev/null 2>&1; trap \"\" PIPE; while echo; do :; done; "
      "yes | head -c 8192 > results.db; exit 3'; echo $? > status; } 2>&1 | head -c 1; cat status");
  EXPECT_EQ(ran.out, "\n3\n");
  EXPECT_THAT(shell("$G shapes gemmtune-*.csv").out, HasSubstr("1000x128x4096"));
}

TEST_F(Exec, AProcessThatOutlivesTheProgramIsStillServedAndRecorded) {
  const Ran ran = shell("mkfifo go; $G exec --tune -- sh -c '(read line < go; $P $V13 plain) &'; echo > go");
  EXPECT_THAT(ran.err, HasSubstr("still running"));
  EXPECT_THAT(shell("until [ -s gemmtune-*.csv ]; do sleep 0.05; done; $G shapes gemmtune-*.csv").out,
              HasSubstr("64x128x4096"));
}

TEST_F(Exec, TuningWithoutItsGpuIsRefusedBeforeTheProgramRuns) {
  for (const char* command : {"MOCK_CUDA_GPUS=0 $G exec --tune echo ran", "$G exec --tune --device 7 echo ran"}) {
    const Ran ran = shell(command);
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr("GPU"));
  }
}

TEST_F(Exec, TheProgramGetsItsArgumentsAsTheyWereTyped) {
  for (const std::string start : {"$G exec --", "$G exec --db results.db -q"})
    EXPECT_EQ(shell(start + " printf '<%s>' '[1,2]' '[]' '' -q -- --help").out, "<[1,2]><[]><><-q><--><--help>");
  EXPECT_THAT(shell("$G exec --").err, HasSubstr("name a program"));
}

TEST_F(Exec, AnExitHandlerMayMultiply) {
  const Ran ran = exec("plain untuned again-at-exit");
  EXPECT_EQ(ran.exit_code, 0);
  EXPECT_THAT(ran.err, HasSubstr("took 2 calls"));
}

}  // namespace
}  // namespace gemmtune::test
