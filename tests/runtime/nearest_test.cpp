// The choice for an untuned problem, as a pure function.
#include "runtime/lookup/nearest.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "runtime/lookup/defaults.hpp"

namespace gemmtune {
namespace {

double apart(const char* a, const char* b) { return distance(parse_shape(a), parse_shape(b)); }

TEST(Distance, TellsSkinnyFromSquareThoughTheirWorkIsTheSame) {
  EXPECT_EQ(apart("1024x1024x1024", "1024x1024x1024"), 0);
  EXPECT_GT(apart("1024x1024x1024", "16x8192x8192"), 4);
  EXPECT_EQ(apart("1024x1024x1024", "16x8192x8192"), apart("16x8192x8192", "1024x1024x1024"));
}

TEST(Distance, CountsMOverNOverKAndFewRowsHardlyAtAll) {
  EXPECT_DOUBLE_EQ(apart("512x512x512", "1024x512x512"), 1);
  EXPECT_LT(apart("512x512x512", "512x1024x512"), 1);
  EXPECT_LT(apart("512x512x512", "512x512x1024"), apart("512x512x512", "512x1024x512"));
  EXPECT_LT(apart("1x512x512", "16x512x512"), apart("16x512x512", "24x512x512"));
}

TEST(Distance, PutsAnotherAlignmentOrLayoutFarAway) {
  EXPECT_LT(apart("512x512x512", "512x512x520"), 0.1);
  EXPECT_GT(apart("512x512x512", "512x512x513"), 2);
  EXPECT_GE(apart("512x512x512", "512x512x512:nt"), 2);
}

/// The model's favourite for a problem, and a config that it has behind.
class Near : public ::testing::Test {
 protected:
  void won(const char* shape, const Candidate& candidate, const std::optional<Target>& target = {}) {
    winners_.push_back({{target.value_or(target_of(gpu_)), parse_shape(shape), ""}, {}, {}, ""});
    points_.emplace_back(winners_.back(), candidate, gpu_);
  }

  [[nodiscard]] Neighbourhood around(const char* shape) const { return {make_task(parse_shape(shape), gpu_), points_}; }

  [[nodiscard]] Candidate choice(const char* shape) const {
    return *options_.at(around(shape).fastest(options_)->option);
  }

  [[nodiscard]] double correction(const char* shape) const {
    return around(shape).expected_us(favourite_) / favourite_.predicted_us(make_task(parse_shape(shape), gpu_));
  }

  [[nodiscard]] bool is_inside(const char* shape) const { return bracket_of(parse_shape(shape), points_).has_value(); }

  Gpu gpu_{"This GPU", 90, 132, 1980, 3350, 51200};
  Candidate favourite_ = model_choices(make_task(parse_shape("4096x4096x4096"), gpu_)).front();
  Candidate underdog_ = general_candidate(arch_of(86), {});
  std::vector<std::optional<Candidate>> options_{std::nullopt, underdog_, favourite_};
  std::deque<Winner> winners_;
  std::vector<TunedPoint> points_;
};

TEST_F(Near, AWinnerThatTheModelUnderratesIsChosenCloseByAndNotFarAway) {
  EXPECT_EQ(choice("4090x4096x4096"), favourite_);
  won("4096x4096x4096", underdog_);
  EXPECT_EQ(choice("4090x4096x4096"), underdog_);
  EXPECT_EQ(choice("40960x4096x4096"), favourite_);
}

TEST_F(Near, ACorrectionShrinksWithDistanceToNothing) {
  won("4096x4096x4096", underdog_);
  EXPECT_GT(correction("5000x4096x4096"), correction("16384x4096x4096"));
  EXPECT_GT(correction("16384x4096x4096"), 1);
  EXPECT_EQ(correction("131072x4096x4096"), 1);
}

TEST_F(Near, EstimatesCorrectNothingAndOtherGpusLessThanThisOne) {
  won("4096x4096x4096", underdog_, Target{90, "", 0});
  EXPECT_EQ(correction("4090x4096x4096"), 1);
  won("2048x4096x4096", underdog_, Target{90, "Another GPU", 114});
  won("8192x4096x4096", favourite_);
  const auto neighbours = around("4090x4096x4096").neighbours();
  ASSERT_EQ(neighbours.size(), 2);
  EXPECT_EQ(neighbours[0].point->problem().m, 8192);
  EXPECT_LT(neighbours[0].share + neighbours[1].share, 1);
}

TEST_F(Near, UnusableOptionsArePassedOverAndUnknownOnesComeLast) {
  const Neighbourhood near = around("4096x4096x4096");
  EXPECT_EQ(near.fastest(options_, [](std::size_t i) { return i != 2; })->option, 1);
  EXPECT_EQ(near.fastest(options_, [](std::size_t i) { return i == 0; })->option, 0);
  EXPECT_FALSE(near.fastest(options_, [](std::size_t) { return false; }));
}

TEST_F(Near, ARangeLiesBetweenWinnersOfOneNAndKAtMostADoublingApart) {
  for (const char* shape : {"1x64x64", "32x64x64", "64x64x64", "129x64x64", "100x64x128"}) won(shape, favourite_);
  for (const char* shape : {"2x64x64", "31x64x64", "33x64x64", "64x64x64"}) EXPECT_TRUE(is_inside(shape)) << shape;
  for (const char* shape : {"65x64x64", "130x64x64", "33x72x64", "100x64x128"}) EXPECT_FALSE(is_inside(shape)) << shape;
}

}  // namespace
}  // namespace gemmtune
