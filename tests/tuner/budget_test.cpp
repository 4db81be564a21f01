// How a budget is shared out, and whether whole searches keep to it.
#include "tuner/search/budget.hpp"

#include "db/sqlite.hpp"
#include "tests/tuner/searching.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using Claims = std::vector<Claim>;

TEST(ShareOut, FollowsTheWeightsInAnyUnit) {
  for (const double unit : {1e-3, 1.0, 1e15})
    EXPECT_THAT(share_out(Claims{{unit, 0, 0, 99}, {3 * unit, 0, 0, 99}}, 40), ElementsAre(10, 30));
}

TEST(ShareOut, PassesOnWhatOneCannotUse) {
  EXPECT_THAT(share_out(Claims{{1000, 0, 0, 5}, {1, 0, 0, 99}}, 40), ElementsAre(5, 35));
  EXPECT_THAT(share_out(Claims{{1000, 0, 0, 5}, {1, 0, 0, 99}}, 1e9), ElementsAre(5, 99));
}

TEST(ShareOut, ChargesForWhatIsOrderedButNotForWhatHasRaced) {
  EXPECT_THAT(share_out(Claims{{1, 30, 0, 99}, {1, 0, 0, 99}}, 40), ElementsAre(30, 10));
  EXPECT_THAT(share_out(Claims{{1, 30, 30, 99}, {1, 0, 0, 99}}, 40), ElementsAre(35, 35));
}

TEST(ShareOut, GivesEachOneEvenInDebt) {
  EXPECT_THAT(share_out(Claims{{1000, 8, 8, 99}, {1, 0, 0, 99}, {0, 0, 0, 99}}, -50), ElementsAre(8, 1, 1));
}

/// Ten searches are over, each with a survey of 0.1 s and a final as given.
Budget after_ten_searches(Seconds final, std::size_t candidates) {
  Budget budget(Seconds(200), 1);
  for (int i = 0; i < 10; ++i) {
    budget.note_survey(Seconds(0.1));
    budget.note_final(final, candidates);
  }
  return budget;
}

TEST(Budget, KeepsTimeForTheSurveysAndFinalsToCome) {
  const Budget budget = after_ten_searches(Seconds(0.4), 1);
  EXPECT_NEAR(budget.affordable(Seconds(105), 1000, 0), 950, 25);
  EXPECT_NEAR(budget.affordable(Seconds(105), 1000, 100), 450, 50);
  EXPECT_LT(budget.affordable(Seconds(105), 1000, 250), 0);
}

TEST(Budget, DoesNotExpectALongSearchsFinalOfEveryOther) {
  EXPECT_GT(after_ten_searches(Seconds(2), 100).affordable(Seconds(105), 1000, 100), 500);
}

TEST(Budget, DoesNotTakeASlowStartForASlowPace) {
  Budget budget(Seconds(30), 16);
  budget.note_start_up(Seconds(10));
  EXPECT_NEAR(budget.affordable(Seconds(20), 200, 0), 200, 10);
}

class OnABudget : public Searching {
 protected:
  /// No two of the shapes can share a kernel.
  OnABudget() {
    widen();
    set_shapes({"512x512x512:nn", "512x512x512:nt", "512x512x512:tn", "512x512x512:tt"});
    options_.budget = Seconds(2);
    options_.now = [time = Clock::time_point()]() mutable { return time += std::chrono::milliseconds(1); };
  }

  /// By a clock on which a compile and a final take 40 ms and a trial 4, so that a whole search would need several
  /// times the budget.
  std::vector<Outcome> run_in_time() {
    Database::open_to_write(folder_ / "results.db");
    sqlite::Connection file(folder_ / "results.db", sqlite::Access::read);
    options_.now = [&file] {
      sqlite::Statement work(
          file,
          "SELECT 40 * (count(DISTINCT source_hash) + (SELECT count(*) FROM winners)) + 4 * count(*) FROM trials");
      return Clock::time_point(std::chrono::milliseconds(work.next_row() ? work.integer() : 0));
    };
    std::vector<Outcome> outcomes = run();
    const Seconds took = options_.now().time_since_epoch();
    EXPECT_LT(took / *options_.budget, 1.5);
    EXPECT_GT(took / *options_.budget, 0.5);
    for (const Outcome& outcome : outcomes) EXPECT_TRUE(outcome.winner) << outcome.remark;
    return outcomes;
  }

  void add_small_shapes(int count) {
    for (int m = 65; m < 65 + count; ++m) workload_.push_back(parse_entry(std::to_string(m) + "x64x512"));
  }
};

TEST_F(OnABudget, MostGoesToTheGreatestCountTimesTime) {
  set_shapes({"8192x8192x8192:nn", "512x512x512:nt", "4096x4096x4096:tn", "512x512x512:tt"});
  workload_[1].count = 50;
  workload_[2].count = 40;
  const std::vector<Outcome> outcomes = run_in_time();
  for (const std::size_t other : {0, 1, 3}) EXPECT_GT(outcomes[2].funnel.compiled, outcomes[other].funnel.compiled);
}

TEST_F(OnABudget, TheFirstOfEqualShapesLeavesTheLastItsShareEvenIfExhaustive) {
  options_.strategy = Strategy::exhaustive;
  const std::vector<Outcome> outcomes = run_in_time();
  const auto [least, most] = std::ranges::minmax(outcomes, {}, [](const Outcome& one) { return one.funnel.compiled; });
  EXPECT_LE(most.funnel.compiled, 3 * least.funnel.compiled);
  EXPECT_THAT(outcomes, Each(Field(&Outcome::cut_short, true)));
}

TEST_F(OnABudget, BoundsAnExhaustiveSearchWithoutAGpu) {
  gpu_.name.clear();
  options_.strategy = Strategy::exhaustive;
  workload_[3].count = 10;
  const std::vector<Outcome> outcomes = run_in_time();
  EXPECT_GT(outcomes[3].funnel.compiled, outcomes[0].funnel.compiled);
}

TEST_F(OnABudget, ManyLightShapesNeitherOverrunItNorStarveTheHeavyOne) {
  workload_.resize(1);
  workload_[0].count = 1'000'000;
  add_small_shapes(30);
  options_.budget = Seconds(5);
  const std::vector<Outcome> outcomes = run_in_time();
  EXPECT_GE(outcomes.front().funnel.compiled, kUsualTries);
  EXPECT_GT(std::ranges::count(outcomes, true, &Outcome::cut_short), 0);
}

TEST_F(OnABudget, ATinyOneBuysEachOfManyShapesAWinnerAndNoMore) {
  add_small_shapes(28);
  options_.budget = Seconds(1e-3);
  for (const char* name : {"Scripted GPU", ""}) {
    gpu_.name = name;
    for (const Outcome& outcome : run()) {
      EXPECT_TRUE(outcome.winner);
      EXPECT_LE(outcome.funnel.compiled, 2) << "its favourite, and one that was compiled already";
    }
  }
}

TEST_F(OnABudget, ATinyOneGoesOnPastAFavouriteThatFails) {
  workload_.resize(1);
  options_.budget = Seconds(1e-3);
  const Task task = make_task(workload_[0].problem, gpu_);
  const Candidate favourite = Explorer(task, options_).most_promising(1).at(0);
  const Outcome outcome = run({}, {cubin_job(favourite, task.problem.kind(), task.arch()).source, "spill"}).at(0);
  EXPECT_TRUE(outcome.winner);
  EXPECT_EQ(outcome.funnel.rejected.at(Status::local_memory), 1);
}

TEST_F(OnABudget, ALaterRunWithoutOneGoesOn) {
  workload_.resize(1);
  options_.budget = Seconds(1e-3);
  const Outcome hurried = run().at(0);
  EXPECT_TRUE(hurried.cut_short);

  options_.budget.reset();
  const Outcome later = run().at(0);
  EXPECT_GT(later.funnel.compiled, hurried.funnel.compiled);
  EXPECT_EQ(later.funnel.recalled, hurried.funnel.compiled);
  EXPECT_FALSE(later.cut_short || later.retimed);
  EXPECT_FALSE(run().at(0).searched);
}

TEST_F(OnABudget, AnAmpleOneCutsNothingShortAndFinishesEveryShape) {
  workload_.resize(2);
  options_.narrowing["BK"] = {"32"};
  options_.narrowing["BAND"] = {"1"};
  options_.narrowing["TN"] = {"16"};
  for (const char* name : {"Scripted GPU", ""}) {
    for (const Strategy strategy : {Strategy::guided, Strategy::exhaustive}) {
      gpu_.name = name;
      options_.strategy = strategy;
      options_.budget = Seconds(3600);
      EXPECT_THAT(run(), Each(AllOf(Field(&Outcome::searched, true), Field(&Outcome::cut_short, false))));
      options_.budget.reset();
      EXPECT_THAT(run(), Each(Field(&Outcome::searched, false)));
    }
  }
}

}  // namespace
}  // namespace gemmtune::test
