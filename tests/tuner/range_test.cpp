// Where a range's points go, judged on a stand-in GPU that the cost model describes only roughly.
#include "tuner/search/range.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "runtime/lookup/nearest.hpp"

namespace gemmtune {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Ranges : public ::testing::Test {
 protected:
  Ranges() {
    gpu_.name = "Stand-in GPU";
    options_.families = parse_families({}, arch_of(gpu_.arch), {});
  }

  /// The model's time, off by up to 5% for the tile and 3% for the rest of the config.
  [[nodiscard]] double true_us(const Candidate& candidate, const Task& task) const {
    const auto noise = [&](std::size_t parameters) {
      const auto mix = [](std::uint64_t hash, int value) {
        hash = (hash + static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15;
        return hash ^ (hash >> 29);
      };
      const std::uint64_t hash =
          std::accumulate(candidate.values.data(), candidate.values.data() + parameters, seed_, mix);
      return static_cast<double>(hash % 2001) / 1000 - 1;
    };
    return candidate.predicted_us(task) * (1 + 0.05 * noise(BK)) * (1 + 0.03 * noise(candidate.values.size()));
  }

  [[nodiscard]] Candidate true_best(const Task& task) const {
    std::pair best(std::numeric_limits<double>::infinity(), general_candidate(arch_of(86), {}));
    for (const Family* family : options_.families) {
      Space(*family, task, options_.narrowing).enumerate(Space::Breadth::starts, [&](const Candidate& candidate) {
        best = std::min(best, {true_us(candidate, task), candidate});
        return true;
      });
    }
    return best.second;
  }

  void tune(const Problem& problem) {
    tuned_.push_back(
        {{target_of(gpu_), problem, ""}, {.config = true_best(make_task(problem, gpu_)).config()}, {}, ""});
  }

  std::vector<std::int64_t> next(const WorkloadEntry& range) { return next_points(range, tuned_, gpu_, options_); }

  void cover(const WorkloadEntry& range) {
    for (auto points = next(range); !points.empty(); points = next(range)) {
      for (const std::int64_t m : points) tune(range.at(m));
      ASSERT_LE(tuned_.size(), most_points(range));
    }
  }

  [[nodiscard]] std::vector<TunedPoint> points() const {
    std::vector<TunedPoint> all;
    for (const Winner& winner : tuned_) all.emplace_back(winner, find_candidate(winner.trial.config), gpu_);
    return all;
  }

  /// The speed of the library's choice, as a share of that of tuning the problem itself.
  [[nodiscard]] double share_of_best(const Problem& problem) const {
    const Task task = make_task(problem, gpu_);
    const std::vector<TunedPoint> near = points();
    std::vector<std::optional<Candidate>> stored;
    std::ranges::transform(near, std::back_inserter(stored), &TunedPoint::candidate);
    const Candidate chosen = *stored.at(Neighbourhood(task, near).fastest(stored)->option);
    return true_us(true_best(task), task) / true_us(chosen, task);
  }

  Gpu gpu_ = arch_of(90).typical_gpu();
  SearchOptions options_;
  std::vector<Winner> tuned_;
  std::uint64_t seed_ = 1;
};

TEST_F(Ranges, StartWithTheEndsAndThePowersOfTwoThatAreMissing) {
  EXPECT_THAT(next(parse_entry("1..100x512x512")), ElementsAre(1, 8, 16, 32, 64, 100));
  EXPECT_THAT(next(parse_entry("300..400x512x512")), ElementsAre(300, 400));
  tune(parse_shape("32x512x512"));
  tune(parse_shape("64x512x512:nt"));
  EXPECT_THAT(next(parse_entry("20..128x512x512")), ElementsAre(20, 64, 128));
}

TEST_F(Ranges, OfFewRowsNeedNothingMore) {
  cover(parse_entry("1..16x4096x4096:nt"));
  EXPECT_EQ(tuned_.size(), 3);
}

TEST_F(Ranges, OnceCoveredServeRandomRowsNearlyAsFastAsTuningEach) {
  const WorkloadEntry range = parse_entry("1..4096x6144x4096:nt");
  cover(range);
  EXPECT_LE(tuned_.size(), 28);

  constexpr int kDraws = 30;
  std::mt19937 random(1);
  double logs = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const Problem problem = range.at(1 + static_cast<std::int64_t>(random() % 4096));
    const double share = share_of_best(problem);
    EXPECT_GT(share, 0.85) << problem.m;
    logs += std::log(share);
  }
  EXPECT_GT(std::exp(logs / kDraws), 0.97);

  const std::vector<TunedPoint> near = points();
  for (std::int64_t m = 1; m <= 4096; ++m) ASSERT_TRUE(bracket_of(range.at(m), near)) << m;
}

TEST_F(Ranges, AreRefinedAtTheTopsOfStepsWhateverTheOrderOfTheWinners) {
  options_.families = {&family_named("mma")};
  options_.narrowing = parse_narrowing({"BM=64,128,256"}, options_.families);
  const WorkloadEntry range = parse_entry("256..2048x6144x4096:nt");
  for (const std::int64_t m : next(range)) tune(range.at(m));
  const std::vector<std::int64_t> points = next(range);
  ASSERT_THAT(points, ::testing::Not(IsEmpty()));
  for (const std::int64_t m : points) EXPECT_EQ(m % 64, 0) << m;
  std::ranges::reverse(tuned_);
  EXPECT_EQ(next(range), points);
}

TEST_F(Ranges, AskNoMoreWhereTheModelKnowsNoWinnerOrNoConfig) {
  const WorkloadEntry range = parse_entry("512..1024x6144x4096:nt");
  for (const std::int64_t m : next(range)) tune(range.at(m));
  for (Winner& winner : tuned_) winner.trial.config.family = "retired";
  EXPECT_THAT(next(range), IsEmpty());
  options_.shared_limit = 1;
  EXPECT_THAT(next(range), IsEmpty());
}

TEST_F(Ranges, OfAnyLengthTakeABoundedNumberOfPoints) {
  options_.families = {&family_named("simt")};
  cover(parse_entry("1..2000000000x64x64"));
  EXPECT_LE(tuned_.size(), 70);
}

}  // namespace
}  // namespace gemmtune
