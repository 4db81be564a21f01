// The report's figures, on results small enough to work out by hand.
#include "tests/report/results.hpp"
#include "tuner/report/comparisons.hpp"
#include "tuner/report/html.hpp"

namespace gemmtune::test {
namespace {

using namespace report;
using testing::ElementsAre;
using Basis = ValueEffect::Basis;

class ReportFigures : public WithResults {
 protected:
  ValueEffect effect_of(const Setting& setting) {
    const Entry* winner = shape().has_winner ? &*shape().leader : nullptr;  // NOLINT(*-optional-access)
    for (const FamilyEffects& family : parameter_effects(entries(), winner)) {
      for (const Effect& effect : family.effects) {
        const auto found = std::ranges::find(effect.values, setting, &ValueEffect::setting);
        if (found != effect.values.end()) return *found;
      }
    }
    throw std::logic_error("no effect of " + setting.name);
  }
};

TEST_F(ReportFigures, AConfigCountsOnceByItsLastTrial) {
  add({timed("A=1", 5), timed("A=2", 9), timed("A=3", 8), timed("A=2", 7), rejected("A=1", Status::wrong_result)});
  EXPECT_EQ(section().trials, 5);
  EXPECT_EQ(entries().size(), 3);
  EXPECT_EQ(shape().microseconds(), 7);
  EXPECT_FALSE(shape().has_winner);
}

TEST_F(ReportFigures, GpusEstimatesAndTemplatesAreKeptApartWithMeasurementsFirst) {
  Key cut_down = measured_key();
  cut_down.target.sm_count = 114;
  add({timed("A=1", 1, "my.cu")}, with_template(measured_key()));
  add({screened(parse_config("mma", "A=1"))}, estimated_key());
  add({timed("A=1", 2)});
  add({timed("A=1", 3)}, cut_down);
  ASSERT_EQ(sections().size(), 4);
  EXPECT_EQ(sections()[0].shapes[0].microseconds(), 3);
  EXPECT_EQ(sections()[1].shapes[0].microseconds(), 2);
  EXPECT_TRUE(sections()[2].is_estimate());
  EXPECT_FALSE(sections()[3].is_built_in());
}

TEST_F(ReportFigures, AnEffectIsTheMedianOverTwinsAndNotOverWhateverWasTried) {
  // A=2 is slower than each of its twins, though on average faster, since it was seldom tried with a bad B.
  add({timed("A=1 B=1", 10), timed("A=2 B=1", 11), timed("A=1 B=2", 12), timed("B=2 A=2", 15), timed("A=1 B=3", 20),
       timed("A=2 B=3", 40), timed("A=1 B=4", 500), timed("A=1 B=5", 900)});
  const ValueEffect two = effect_of({"A", "2"});
  EXPECT_EQ(two.basis, Basis::twins);
  EXPECT_EQ(two.speed.count, 3);
  EXPECT_DOUBLE_EQ(two.speed.median, 0.8);
  EXPECT_DOUBLE_EQ(two.speed.least, 0.5);
  EXPECT_EQ(effect_of({"A", "1"}).basis, Basis::reference);
}

TEST_F(ReportFigures, AValueWithoutTwinsIsMarkedAsSuch) {
  add({timed("A=1 B=1", 10), timed("A=2 B=2", 20), rejected("A=3 B=1", Status::fault)});
  EXPECT_EQ(effect_of({"A", "2"}).basis, Basis::best);
  EXPECT_DOUBLE_EQ(effect_of({"A", "2"}).speed.median, 0.5);
  EXPECT_EQ(effect_of({"A", "3"}).basis, Basis::untimed);
  EXPECT_EQ(effect_of({"A", "3"}).rejected, 1);
}

TEST_F(ReportFigures, TheWinnerIsTheReferenceThoughScreeningHadALowerTime) {
  add({timed("A=1", 9)});
  store_winner(timed("A=2", 10), 1.0);
  EXPECT_EQ(effect_of({"A", "2"}).basis, Basis::reference);
  EXPECT_GT(effect_of({"A", "1"}).speed.median, 1);
}

TEST_F(ReportFigures, PaddingIsComparedOnlyWithinPairsThatDifferInNothingElse) {
  add({timed("A=1 SMEM=pad", 12), timed("A=1 SMEM=swizzle", 10), timed("A=1 SMEM=plain", 30), timed("A=2 SMEM=pad", 1),
       timed("A=3 SMEM=swizzle", 99), timed("A=2 SMEM=swizzle", 5, "simt"), timed("A=4 SMEM=swizzle", 10),
       rejected("A=4 SMEM=pad", Status::local_memory)});
  const PaddingPairs pairs = padding_pairs(entries());
  ASSERT_EQ(pairs.timed.size(), 1);
  EXPECT_DOUBLE_EQ(pairs.timed[0].ratio, 1.2);
  EXPECT_EQ(pairs.only_swizzled_passed, 1);
  EXPECT_EQ(pairs.only_padded_passed, 0);
}

TEST_F(ReportFigures, NoPairSpansTwoShapesCompilersOrDrivers) {
  Trial other_compiler = timed("SMEM=swizzle", 10);
  other_compiler.compiler = "NVRTC 12.4";
  Trial other_driver = timed("SMEM=swizzle", 10);
  other_driver.driver = 13010;
  add({timed("SMEM=pad", 12), other_compiler, other_driver});
  add({timed("SMEM=swizzle", 10)}, measured_key(64));
  EXPECT_EQ(padding_by_shape(section()).all.count, 0);
}

TEST_F(ReportFigures, AGapWithinTheDriftThatAShapeShowsIsNoWin) {
  const std::vector pair = {timed("SMEM=pad", 108), timed("SMEM=swizzle", 100)};
  add({timed("SMEM=swizzle", 110)});
  add(pair);
  add(pair, measured_key(64));
  EXPECT_NEAR(shape().noise(), 0.1, 1e-9);
  EXPECT_EQ(section().shapes[1].noise(), kLeastNoise);
  const Ratios all = padding_by_shape(section()).all;
  EXPECT_EQ(all.faster, 1);
  EXPECT_EQ(all.level(), 1);
}

TEST_F(ReportFigures, AKernelThatWasRewrittenShowsNoDrift) {
  Trial older = timed("A=1", 20);
  older.source_hash = "older";
  add({older, timed("A=1", 10)});
  EXPECT_EQ(shape().retimed, 0);
}

TEST_F(ReportFigures, EachRejectionFallsAtItsOwnHurdle) {
  Trial hung = rejected("A=5", Status::timeout);
  hung.driver = 13000;
  add({rejected("A=1", Status::compile_error), rejected("A=2", Status::timeout), rejected("A=3", Status::local_memory),
       rejected("A=4", Status::fault), hung, rejected("A=6", Status::wrong_result, "C[1][2] is 3"),
       rejected("A=7", Status::wrong_result, "C[40][5] is 6"), timed("A=8", 1)});
  const auto funnels = rejections(section().shapes);
  ASSERT_EQ(funnels.size(), 1);
  const Rejections& funnel = funnels.begin()->second;
  EXPECT_THAT((std::array{funnel.tried, funnel.cleared(Hurdle::compile), funnel.cleared(Hurdle::screen),
                          funnel.cleared(Hurdle::run), funnel.cleared(Hurdle::check), funnel.timed}),
              ElementsAre(8, 6, 5, 3, 1, 1));
  EXPECT_EQ(funnel.causes.back().size(), 1);
}

TEST_F(ReportFigures, TheMeanBesideCublasIsGeometricAndLeavesOutShapesThatNeverRacedIt) {
  store_winner(timed("A=1", 1), 2.0, measured_key(1));
  store_winner(timed("A=1", 1), 0.5, measured_key(2));
  store_winner(timed("A=1", 1), 1.005, measured_key(3));
  store_winner(timed("A=1", 1), std::nullopt, measured_key(4));
  const Ratios ratios = against_cublas(section().shapes);
  EXPECT_THAT((std::array{ratios.count, ratios.faster, ratios.level(), ratios.slower}), ElementsAre(3, 1, 1, 1));
  EXPECT_NEAR(ratios.geometric_mean, 1.00166, 1e-5);
}

TEST_F(ReportFigures, MeasuredRoofsCountCublasAndHoppersNominalOneCountsWgmma) {
  store_winner(timed("A=1", 4), 0.5, {measured_key().target, dense_problem(1000, 1000, 1000)});
  EXPECT_DOUBLE_EQ(best_rates(section().shapes, false).teraflops, 500);
  EXPECT_DOUBLE_EQ(best_rates(section().shapes, false).terabytes, 1.5);
  EXPECT_DOUBLE_EQ(best_rates(section().shapes, true).teraflops, 1000);
  EXPECT_NEAR(nominal_rates(section()).value_or(Rates{}).teraflops, 1070, 1);
}

TEST(ReportSampling, KeepsBothEndsAndRepeatsNothing) {
  EXPECT_THAT(spread_order(101, 5), ElementsAre(0, 100, 50, 25, 75));
  EXPECT_THAT(spread_order(4, 9), testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_THAT(spread_order(1, 9), ElementsAre(0));
  EXPECT_THAT(spread_order(0, 9), ElementsAre());
}

TEST(ReportText, HasThreeDigitsAndWholeCharacters) {
  EXPECT_THAT(
      (std::array{figure(0.012345), figure(9.999), figure(45.64), figure(7890.2), percent(0.03), percent(0.0451)}),
      ElementsAre("0.0123", "10.0", "45.6", "7,890", "3%", "4.6%"));
  EXPECT_EQ(clip("aé", 2), "a…");
}

}  // namespace
}  // namespace gemmtune::test
