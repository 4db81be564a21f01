// Searches on a card that lowers its clock to stay within its power.
#include "tuner/measure/power_limit.hpp"
#include "kernel_templates/cost_model.hpp"
#include "tests/tuner/searching.hpp"
#include "tuner/measure/statistics.hpp"

namespace gemmtune::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class AtThePowerLimit : public Searching {
 protected:
  AtThePowerLimit() { set_shapes({"2048x2048x2048"}); }

  /// The kernel of three stages is fastest in short turns, and that of four in long ones.
  static Cues card(const std::string& state) {
    return {"the GPU", state, "STAGES = 3;", "40 48", "STAGES = 4;", "41 45", "STAGES = 5;", "42 47"};
  }
};

TEST_F(AtThePowerLimit, SustainedSpeedDecidesTheWinnerAndItsRatio) {
  const Winner winner = run(card("at its limit")).at(0).winner.value();
  EXPECT_EQ(depth_of(winner.trial), "4");
  EXPECT_NEAR(winner.cublas_ratio.value(), 50.0 / 45, 1e-9);
  EXPECT_THAT(winner.trial.timing.value().method, HasSubstr("4 sustained turns of 20 ms at 1400 MHz"));
  EXPECT_THAT(journal(), HasSubstr("sustain 2048x2048x2048:nn of 4"));
}

TEST_F(AtThePowerLimit, ACardThatKeepsItsClockNeedsNoLongFinal) {
  const Winner winner = run(card("cool")).at(0).winner.value();
  EXPECT_EQ(depth_of(winner.trial), "3");
  EXPECT_FALSE(winner.trial.was_sustained());
}

TEST_F(AtThePowerLimit, AProblemThatIsAllLatencyIsNotEvenTested) {
  set_shapes({"64x64x64"});
  run(card("at its limit"));
  EXPECT_THAT(journal(), Not(HasSubstr("sustain")));
}

TEST_F(AtThePowerLimit, TheNextLeadersRaceIfNoFinalistIsFitToWin) {
  Cues cues{"the GPU", "at its limit", "STAGES = 8;", "90"};
  for (const char* stages : {"STAGES = 3;", "STAGES = 4;", "STAGES = 5;", "STAGES = 6;"})
    cues.insert(cues.end(), {stages, "fail awkward problems"});
  run(cues);
  EXPECT_EQ(winning_depth(), "8");
}

TEST_F(AtThePowerLimit, AWinnerOfShortTurnsIsSearchedForAnewAfterAnUpgrade) {
  run(card("cool"));
  ++driver_;
  EXPECT_FALSE(run(card("at its limit")).at(0).retimed);
  EXPECT_EQ(winning_depth(), "4");
  ++driver_;
  EXPECT_TRUE(run(card("at its limit")).at(0).retimed);
}

constexpr RaceRules kLong = sustained({.rounds_per_stage = 8}, 4);

TEST(LongTurns, DropWhoeverIsClearlyBehindButNotForADipOfTheClock) {
  EXPECT_THAT(still_racing(std::vector<Samples>{{100, 101}, {104, 103}, {122, 100.8}}, kLong), ElementsAre(0, 2));
  EXPECT_GT(summarise({100, 100}, kLong).value().spread, 2 * kResolution);
}

TEST(LongTurns, ADipChangesNobodysTime) {
  const auto timings = summarise_race({{100, 125, 100, 100}, {102, 102, 102, 108}, {110, 110}}, kLong);
  EXPECT_DOUBLE_EQ(timings[0].value().microseconds, 100);
  EXPECT_DOUBLE_EQ(timings[1].value().microseconds, 102);
  EXPECT_DOUBLE_EQ(timings[2].value().microseconds, 110);
  EXPECT_LT(timings[0].value().spread, 0.01);
}

TEST(LongTurns, ADropoutStaysBehindIfTheClockThenFalls) {
  const auto timings = summarise_race({{100, 100, 107, 107}, {100.5, 100.5, 107.5, 107.5}, {101.5, 101.5}}, kLong);
  EXPECT_NEAR(timings[2].value().microseconds / timings[0].value().microseconds, 1.015, 1e-9);
}

TEST(SustainedCost, FavoursTheTileThatMovesFewerBytes) {
  const Task task = make_task(parse_shape("4096x4096x4096:nt"), arch_of(90).typical_gpu());
  const auto cost = [&](const std::string& side) {
    const std::vector<const Family*> wgmma{&wgmma_family()};
    const auto spaces =
        spaces_of(wgmma, task, {{"BM", {"128"}}, {"BN", {side}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"1"}}});
    const Candidate best = best_by_tiling(spaces, [](const Candidate&) { return Tiling{}; }, 1).at(0);
    return sustained_cost(200, best.family->profile(best.values, task), task.problem, task.gpu);
  };
  EXPECT_LT(1.02 * cost("256"), cost("64"));
}

}  // namespace
}  // namespace gemmtune::test
