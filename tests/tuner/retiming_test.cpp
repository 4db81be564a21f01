// What becomes of a finished search when the driver, the compiler or the templates change.
#include <set>

#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

enum class Change : std::uint8_t { driver, compiler, templates };

class AfterAChange : public Searching {
 protected:
  /// The compiler and the templates are built in, so it is the database's memory of them that changes.
  void change_tools(Change change = Change::driver) {
    if (change == Change::driver) {
      driver_ += 10;
      return;
    }
    execute(change == Change::compiler
                ? "UPDATE trials SET compiler = 'NVRTC 1.0'; UPDATE winners SET compiler = 'NVRTC 1.0'"
                : "UPDATE trials SET source_hash = 'old'; UPDATE winners SET source_hash = 'old'");
    execute("DELETE FROM finished_searches WHERE fingerprint NOT IN (SELECT fingerprint FROM lasting)");
  }

  /// Runs the first search. Of its marks, those that another driver would leave too are kept in the table `lasting`.
  Outcome finish(const Cues& gpu_cues = {}) {
    driver_ -= 10;
    run(gpu_cues);
    std::filesystem::rename(folder_ / "results.db", folder_ / "other.db");
    driver_ += 10;
    Outcome outcome = run(gpu_cues).at(0);
    execute(("ATTACH '" + (folder_ / "other.db").string() +
             "' AS other; CREATE TABLE lasting AS SELECT fingerprint FROM other.finished_searches")
                .c_str());
    return outcome;
  }

  [[nodiscard]] std::vector<Trial> all_trials() const { return trials_of(workload_[0].problem); }
};

class AfterAnyChange : public AfterAChange, public ::testing::WithParamInterface<Change> {};

std::string name_of(const ::testing::TestParamInfo<Change>& change) {
  constexpr const char* kNames[] = {"Driver", "Compiler", "Templates"};
  return kNames[change.index];
}

INSTANTIATE_TEST_SUITE_P(Tools, AfterAnyChange, ::testing::Values(Change::driver, Change::compiler, Change::templates),
                         name_of);

TEST_P(AfterAnyChange, OnlyTheOldLeadersRunAndThatFinishesTheSearch) {
  widen();
  const Outcome first = finish();
  const std::vector<Trial> old = all_trials();
  change_tools(GetParam());

  const Outcome again = run().at(0);
  EXPECT_TRUE(again.retimed);
  EXPECT_EQ(again.funnel.recalled, 0);
  EXPECT_GT(again.funnel.timed, 1);
  EXPECT_LT(again.funnel.compiled, first.funnel.compiled);
  EXPECT_EQ(again.winner->trial.config, first.winner->trial.config);

  const std::vector<Trial> all = all_trials();
  std::set<Config> retimed;
  for (const Trial& trial : std::span(all).subspan(old.size())) retimed.insert(trial.config);
  std::map<Config, double> times;
  for (const Trial& trial : old) times[trial.config] = trial.timing->microseconds;
  double slowest = 0;
  for (const Config& config : retimed) slowest = std::max(slowest, times.at(config));
  const auto is_passed_over = [&](const auto& one) { return one.second < slowest && !retimed.contains(one.first); };
  EXPECT_EQ(std::ranges::count_if(times, is_passed_over), 0) << "a slower config was timed again in their place";

  EXPECT_FALSE(run().at(0).searched);
}

TEST_F(AfterAChange, ALeaderThatIsFasterNowTakesOver) {
  run({"STAGES = 3", "10"});
  change_tools();
  const Outcome outcome = run({"STAGES = 3", "10", "STAGES = 6", "5"}).at(0);
  EXPECT_EQ(outcome.funnel.timed, 5);
  EXPECT_EQ(winning_depth(), "6");
}

TEST_F(AfterAChange, TheWinnerRebuiltTakesATieFromItsOldBuild) {
  const Cues all_tie{"STAGES", "10"};
  const Winner old = *finish({"STAGES = 5", "10"}).winner;
  change_tools(Change::templates);
  std::filesystem::remove_all(folder_ / "cache");
  const Outcome outcome = run(all_tie, {"", "build differently"}).at(0);
  EXPECT_EQ(winning_depth(), "5");
  EXPECT_NE(outcome.winner->kernel_hash, old.kernel_hash);
  EXPECT_EQ(outcome.winner->trial.compiler, old.trial.compiler);
  EXPECT_EQ(outcome.winner->trial.source_hash, old.trial.source_hash);
  EXPECT_EQ(outcome.remark, "");
}

TEST_F(AfterAChange, RetuningStartsOver) {
  run({"STAGES = 3", "trap"});
  change_tools();
  options_.retune = true;
  EXPECT_FALSE(run({"STAGES = 3", "1"}).at(0).retimed);
  EXPECT_EQ(winning_depth(), "3");
}

TEST_P(AfterAnyChange, OtherSetsOrFamiliesAreANewSearchThatTrustsNoOldFailure) {
  finish({"STAGES = 3", "trap"});
  change_tools(GetParam());
  options_.narrowing["STAGES"] = {"3", "4"};
  const Outcome outcome = run({"STAGES = 3", "1"}).at(0);
  EXPECT_FALSE(outcome.retimed);
  EXPECT_EQ(outcome.funnel.recalled, 0);
  EXPECT_EQ(winning_depth(), "3");

  options_.families.push_back(&family_named("simt"));
  const Outcome wider = run().at(0);
  EXPECT_TRUE(wider.searched && !wider.retimed);
}

TEST_F(AfterAChange, AFullSearchFollowsIfNoOldLeaderWorks) {
  run({"STAGES = 3", "trap"});
  change_tools();
  const Outcome outcome = run({"STAGES = 3", "1", "STAGES = 2", "1", "STAGES", "scribble"}).at(0);
  EXPECT_FALSE(outcome.retimed);
  EXPECT_EQ(winning_depth(), "3");
  EXPECT_EQ(outcome.funnel.compiled, 5) << "the leaders that failed aren't run a second time";
}

TEST_F(AfterAChange, RetimingThatABudgetCutShortIsTakenUpAgain) {
  run();
  change_tools();
  options_.budget = Seconds(1e-3);
  EXPECT_TRUE(run().at(0).cut_short);
  options_.budget.reset();
  const Outcome outcome = run().at(0);
  EXPECT_TRUE(outcome.retimed);
  EXPECT_EQ(outcome.funnel.timed, 5);
}

}  // namespace
}  // namespace gemmtune::test
