// What a search makes of its races: who leads, who wins, and what it expects of configs that it hasn't tried.
#include "tuner/search/ranking.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "kernel_templates/space.hpp"
#include "tuner/search/surrogate.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ElementsAre;

/// A config that is known only by its number.
Candidate runner(int number) { return {&family_named("mma"), {number}}; }

Result ran(int number, double microseconds, int samples = 8) {
  return {runner(number), Timing{microseconds, 0.005, samples, ""}};
}

double ratio(const Ranking& ranking, int a, int b) {
  return std::exp(*ranking.level(runner(a)) - *ranking.level(runner(b)));
}

TEST(Ranking, CompareAcrossRacesByThoseThatRanInBoth) {
  Ranking ranking;
  ranking.add_race({{ran(1, 100), ran(2, 110)}});
  ranking.add_race({{ran(3, 190), ran(1, 200)}});
  ranking.add_race({{ran(4, 52.5), ran(3, 47.5)}});
  EXPECT_THAT(ranking.leaders(9), ElementsAre(runner(3), runner(1), runner(4), runner(2)));
  EXPECT_THAT(ranking.leaders(2), ElementsAre(runner(3), runner(1)));
  EXPECT_NEAR(ratio(ranking, 4, 2), 105.0 / 110, 1e-9);
}

TEST(Ranking, LetALongRaceOutweighALuckyShortOne) {
  Ranking ranking;
  ranking.add_race({{ran(1, 95, 2), ran(2, 100, 2)}});
  ranking.add_race({{ran(1, 102, 30), ran(2, 100, 30)}});
  EXPECT_THAT(ranking.leaders(1), ElementsAre(runner(2)));
  EXPECT_LT(ratio(ranking, 1, 2), 1.019) << "the short race still counts";
}

TEST(Ranking, DropALeaderThatFails) {
  Ranking ranking;
  ranking.add_race({{ran(1, 100), ran(2, 110)}});
  ranking.add_race({{Result{runner(1), std::nullopt}, ran(2, 110)}});
  EXPECT_THAT(ranking.leaders(9), ElementsAre(runner(2)));
  EXPECT_FALSE(ranking.level(runner(1)));
}

Finalist finalist(const char* name, double microseconds, double predicted_us) {
  return {microseconds, false, false, predicted_us, {name, {}}};
}

Finalist holder(double microseconds, bool outpaced = true) {
  return {microseconds, outpaced, true, 1000, {"holder", {}}};
}

/// Their names by place, which must not depend on the order of entry.
std::vector<std::string> places(std::vector<Finalist> field) {
  const auto names = [&field] {
    std::vector<std::string> placed;
    for (const std::size_t i : final_order(field)) placed.push_back(field[i].config.family);
    return placed;
  };
  std::ranges::sort(field, {}, &Finalist::config);
  std::vector<std::string> first = names();
  while (std::ranges::next_permutation(field, {}, &Finalist::config).found) EXPECT_EQ(names(), first);
  return first;
}

TEST(FinalOrder, GivesATieToTheStoredWinnerAndThenFollowsTheModel) {
  EXPECT_THAT(places({finalist("fastest", 100, 20), finalist("favourite", 100.2, 10), holder(100.4)}),
              ElementsAre("holder", "favourite", "fastest"));
}

TEST(FinalOrder, LeavesNothingToChanceWhereTheModelTiesToo) {
  EXPECT_THAT(places({finalist("b", 100, 10), finalist("a", 100.1, 10)}), ElementsAre("a", "b"));
}

TEST(FinalOrder, LetsAClearLeadBeatBothTitleAndModel) {
  EXPECT_THAT(places({finalist("fastest", 100, 20), finalist("favourite", 102, 10), holder(103)}),
              ElementsAre("fastest", "favourite", "holder"));
}

TEST(FinalOrder, LeavesTheStoredWinnerItsTitleUntilItIsToldApart) {
  EXPECT_EQ(places({finalist("fastest", 100, 10), holder(101.5, true)}).front(), "fastest");
  EXPECT_EQ(places({finalist("fastest", 100, 10), holder(101.5, false)}).front(), "holder");
}

/// The general config, one a step from it, one that differs in much, and one of another family.
class Believing : public ::testing::Test {
 protected:
  static Candidate general_but(std::initializer_list<std::pair<std::size_t, int>> changes) {
    Candidate candidate = general_candidate(arch_of(86), {});
    for (const auto& [id, value] : changes) candidate.values[id] = value;
    return candidate;
  }

  [[nodiscard]] double predicted(std::size_t number) const {
    return std::log(surrogate_.candidate(number).predicted_us(task_));
  }
  [[nodiscard]] double moved(std::size_t number) const { return surrogate_.expected(number) - predicted(number); }
  [[nodiscard]] double hope(std::size_t number) const { return predicted(number) - surrogate_.hoped_for(number); }

  Task task_ = make_task(dense_problem(1024, 1024, 1024), arch_of(90).typical_gpu());
  std::mt19937 random_{1};
  Surrogate surrogate_;
  std::size_t tried_ = surrogate_.add(general_candidate(arch_of(86), {}), task_);
  std::size_t alike_ = surrogate_.add(general_but({{STAGES, 3}}), task_);
  std::size_t unlike_ = surrogate_.add(general_but({{STAGES, 3}, {BM, 32}, {BN, 32}, {TM, 16}, {TN, 16}}), task_);
  std::size_t foreign_ = surrogate_.add(Space(family_named("simt"), task_).sample(random_).value(), task_);
};

TEST_F(Believing, ASurpriseMovesAlikeConfigsMoreThanUnlikeOnes) {
  surrogate_.try_out(tried_);
  surrogate_.update({predicted(tried_) - 0.1});
  EXPECT_LT(moved(tried_), moved(alike_));
  EXPECT_LT(moved(alike_), moved(unlike_));
  EXPECT_LT(moved(unlike_), moved(foreign_));
}

TEST_F(Believing, MerelyTryingAConfigLowersTheHopeForThoseNearIt) {
  const double before = hope(unlike_);
  surrogate_.try_out(tried_);
  surrogate_.update({std::nullopt});
  EXPECT_NEAR(moved(alike_), 0, 1e-12);
  EXPECT_LT(hope(alike_), hope(unlike_));
  EXPECT_LT(hope(unlike_), before);
}

TEST_F(Believing, AConfigAddedLateLearnsOfEarlierTrials) {
  surrogate_.try_out(tried_);
  surrogate_.try_out(unlike_);
  surrogate_.update({predicted(tried_) - 0.1, predicted(unlike_) + 0.02});
  EXPECT_NEAR(hope(surrogate_.add(general_but({{STAGES, 3}}), task_)), hope(alike_), 1e-12);
}

TEST_F(Believing, ARevisedTimeReplacesTheOldOne) {
  surrogate_.try_out(tried_);
  surrogate_.update({predicted(tried_) - 0.1});
  surrogate_.update({predicted(tried_)});
  EXPECT_NEAR(moved(alike_), 0, 1e-12);
}

}  // namespace
}  // namespace gemmtune::test
