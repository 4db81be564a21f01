// From a race's samples to times, and to the decision of who races on.
#include "tuner/measure/statistics.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace gemmtune::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Contenders = std::vector<Samples>;

TEST(Statistics, IgnoreTheExtremesButNotASecondClockLevel) {
  EXPECT_DOUBLE_EQ(summarise({10, 10, 500, 10, 10, 10, 1, 10}, {})->microseconds, 10);
  EXPECT_DOUBLE_EQ(summarise({10, 12, 10, 12, 10, 12, 10, 12}, {})->microseconds, 11);
}

TEST(Statistics, GiveASpreadThatUsuallyCoversTheTruth) {
  std::mt19937 random(1);
  std::normal_distribution<double> noisy(100, 5);
  int covered = 0;
  for (int race = 0; race < 1000; ++race) {
    Samples samples(16);
    std::ranges::generate(samples, [&] { return noisy(random); });
    const Timing timing = *summarise(samples, {});
    covered += std::abs(timing.microseconds - 100) <= timing.spread * timing.microseconds ? 1 : 0;
  }
  EXPECT_NEAR(covered, 950, 25);
  EXPECT_EQ(summarise({5, 5, 5}, {})->spread, kResolution);
}

class Racing : public ::testing::Test {
 protected:
  /// A race in stages among kernels with these true times, each reading off by a share of about `noise`.
  Contenders race(const std::vector<double>& truths, double noise, const RaceRules& rules) {
    std::normal_distribution<double> error(1, noise);
    Contenders field(truths.size());
    std::vector<std::size_t> racing(truths.size());
    std::iota(racing.begin(), racing.end(), 0);
    for (int round = 1; round <= rules.rounds && !racing.empty(); ++round) {
      for (const std::size_t i : racing) field[i].push_back(truths[i] * error(random_));
      if (round % rules.rounds_per_stage == 0) racing = still_racing(field, rules);
    }
    return field;
  }

  static int in_a_thousand(const std::function<bool()>& happens) {
    int count = 0;
    for (int i = 0; i < 1000; ++i) count += happens() ? 1 : 0;
    return count;
  }

  std::mt19937 random_{1};
};

TEST_F(Racing, ClearLosersGoAfterTheFirstStage) {
  const Contenders field = race({150, 100, 120, 100, 900}, 0.01, {.rounds = 2, .rounds_per_stage = 2});
  EXPECT_THAT(still_racing(field, {}), ElementsAre(1, 3));
}

TEST_F(Racing, TwinsUnderNoiseAreHardlyEverToldApart) {
  for (const RaceRules rules : {RaceRules{.rounds = 8, .rounds_per_stage = 2}, {.rounds = 30, .rounds_per_stage = 6}}) {
    const auto ends_early = [&] { return std::ssize(race({100, 100}, 0.02, rules)[0]) < rules.rounds; };
    EXPECT_LT(in_a_thousand(ends_early), 50) << "in stages of " << rules.rounds_per_stage;
  }
}

TEST_F(Racing, AGapOfOnePercentIsToldUnderAThirdOfThatInNoise) {
  const auto is_told = [&] {
    const Contenders field = race({101, 100}, 0.003, {.rounds = 30, .rounds_per_stage = 6});
    return field[0].size() <= 12 && summarise(field[0], {})->microseconds > summarise(field[1], {})->microseconds;
  };
  EXPECT_GT(in_a_thousand(is_told), 990);
}

TEST_F(Racing, EndsOnATieButNotWhileNoiseCouldHideAGap) {
  const RaceRules rules{.rounds = 30, .rounds_per_stage = 6, .tie = 0.005};
  EXPECT_EQ(race({100, 100, 100}, 0.001, rules)[0].size(), 6);
  EXPECT_EQ(race({100, 100, 100}, 0.03, rules)[0].size(), 30);
}

TEST_F(Racing, IgnoresDriftThatIsCommonToARound) {
  const Contenders field{{100, 130.1, 80, 110}, {100.1, 130, 80.1, 110}, {102, 132.6, 81.6, 112.2}};
  EXPECT_THAT(still_racing(field, {}), ElementsAre(0, 1));
}

TEST_F(Racing, OneRoundDecidesNothingAndADropoutStaysOut) {
  EXPECT_THAT(still_racing(Contenders{{100}, {500}}, {.tie = 0.01}), ElementsAre(0, 1));
  EXPECT_THAT(still_racing(Contenders{{90, 90}, {100, 101, 100, 101}, {101, 100, 101, 100}}, {}), ElementsAre(1, 2));
  EXPECT_THAT(still_racing(Contenders{{100, 101}}, {}), IsEmpty());
}

TEST_F(Racing, ScalesAnEarlyDropoutByTheDriftThatItMissed) {
  // The clock falls by a fifth once the last has left, which was a tenth slower while it ran.
  const Samples stayer{100, 100, 120, 120, 120, 120, 120, 120};
  const auto timings = summarise_race({stayer, stayer, {110, 110}}, {});
  EXPECT_EQ(timings[0], summarise(stayer, {}));
  EXPECT_NEAR(timings[2]->microseconds / timings[0]->microseconds, 1.1, 0.025);
  EXPECT_EQ(timings[2]->samples, 2);
}

TEST_F(Racing, AReadingThatIsNoTimeCostsOnlyItsOwnKernel) {
  for (const double reading : {0.0, -1.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    const Contenders field{{1, 1, reading}, {100, 101}, {101, 100}, {}};
    EXPECT_THAT(still_racing(field, {}), ElementsAre(1, 2)) << reading;
    EXPECT_THAT(summarise_race(field, {}),
                ElementsAre(std::nullopt, summarise(field[1], {}), summarise(field[2], {}), std::nullopt));
    EXPECT_THAT(summarise_race({{reading}}, {}), ElementsAre(std::nullopt));
  }
}

TEST(RaceSummary, DoesNotFlatterADropoutForASlowRoundThatAllHad) {
  Samples leader(30, 100);
  Samples dropout(6, 101.5);
  leader[0] *= 1.3;
  dropout[0] *= 1.3;
  const auto timings = summarise_race({leader, dropout}, {});
  EXPECT_NEAR(timings[1]->microseconds / timings[0]->microseconds, 1.015, 1e-6);
}

}  // namespace
}  // namespace gemmtune::test
