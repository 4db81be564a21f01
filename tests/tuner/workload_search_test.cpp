// Searches of several problems: what they share, and the points that ranges add.
#include <set>

#include "tests/tuner/searching.hpp"
#include "tuner/search/explorer.hpp"
#include "tuner/search/range.hpp"
#include "tuner/search/work_queue.hpp"

namespace gemmtune::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::Field;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Sharing : public Searching {
 protected:
  Sharing() { widen(); }

  /// A good config that a search of the shape, left to itself, comes to only in its second wave.
  [[nodiscard]] Candidate latecomer(const Task& task) const {
    Explorer explorer(task, options_);
    explorer.most_promising(kWave);
    return std::ranges::min(explorer.most_promising(kWave), {},
                            [&](const Candidate& one) { return one.predicted_us(task); });
  }

  [[nodiscard]] std::vector<Trial> first_wave(const char* shape) const {
    std::vector<Trial> trials = trials_of(parse_shape(shape));
    trials.resize(kWave);
    return trials;
  }

  Task task_ = make_task(parse_shape("100x64x512"), gpu_);
};

TEST_F(Sharing, ANearWinnerFromTheDatabaseRacesInTheFirstWave) {
  const Candidate star = latecomer(task_);
  ASSERT_EQ(run({cubin_job(star, task_.problem.kind(), task_.arch()).source, "1"}).at(0).winner->trial.config,
            star.config());
  set_shapes({"101x64x512"});
  run();
  EXPECT_THAT(first_wave("100x64x512"), Not(Contains(Field(&Trial::config, star.config()))));
  EXPECT_THAT(first_wave("101x64x512"), Contains(Field(&Trial::config, star.config())));
}

TEST_F(Sharing, ANearWinnerFromThisRunRacesInTheFirstWave) {
  const Candidate star = latecomer(task_);
  for (int m = 101; m <= 116; ++m) workload_.push_back(parse_entry(std::to_string(m) + "x64x512"));
  run({cubin_job(star, task_.problem.kind(), task_.arch()).source, "1"});
  EXPECT_THAT(first_wave("116x64x512"), Contains(Field(&Trial::config, star.config())));
}

TEST_F(Sharing, AnEstimateIsTheSameInAnyCompany) {
  gpu_.name.clear();
  run();
  const std::vector<Trial> alone = trials_of(task_.problem);
  const Winner winner = stored().winners().at(0);

  start_afresh();
  set_shapes({"200x64x512", "100x64x256"});
  run();
  set_shapes({"64x64x512", "100x128x512", "100x64x512"});
  EXPECT_EQ(run().back().winner, winner);
  EXPECT_EQ(trials_of(task_.problem), alone);
}

std::vector<std::int64_t> rows_of(const std::vector<Outcome>& outcomes) {
  std::vector<std::int64_t> rows(outcomes.size());
  std::ranges::transform(outcomes, rows.begin(), [](const Outcome& one) { return one.entry.problem.m; });
  return rows;
}

/// Three heights of tile, of which the tallest always wins. Between powers of two a quarter of its work is wasted, over
/// so many waves that any model asks for points there.
class SearchingARange : public Searching {
 protected:
  SearchingARange() {
    options_.narrowing["BM"] = {"128", "32", "64"};
    options_.narrowing["STAGES"] = {"3"};
    set_shapes({"128..512x65536x512"});
  }

  std::vector<Outcome> run(Cues gpu_cues = {}) {
    gpu_cues.insert(gpu_cues.end(), {"BM = 128", "10"});
    return Searching::run(gpu_cues);
  }

  const std::vector<std::int64_t> skeleton_{128, 256, 512};
};

TEST_F(SearchingARange, AddsPointsUntilItIsCoveredAndASecondRunDoesNothing) {
  const std::vector<Outcome> outcomes = run();
  const std::vector<std::int64_t> rows = rows_of(outcomes);
  EXPECT_THAT(rows, IsSupersetOf(skeleton_));
  EXPECT_GT(rows.size(), skeleton_.size());
  EXPECT_TRUE(std::ranges::is_sorted(rows));
  EXPECT_EQ(stored().winners().size(), rows.size());
  EXPECT_TRUE(next_points(workload_[0], stored().winners(), gpu_, options_).empty());

  EXPECT_EQ(rows_of(run()), rows);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "journal"));
}

TEST_F(SearchingARange, TunesOnceWhatRangesAndSingleShapesShare) {
  set_shapes({"8..32x64x512", "16x64x512", "16..64x64x512", "20x64x512"});
  const std::vector<Outcome> outcomes = run();
  const std::vector<std::int64_t> rows = rows_of(outcomes);
  EXPECT_THAT(rows, IsSupersetOf({8, 16, 20, 32, 64}));
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), rows.size());
  EXPECT_THAT(outcomes, Each(Field(&Outcome::funnel, Field(&Funnel::recalled, 0))));
  for (const Outcome& outcome : outcomes)
    EXPECT_LE(std::ssize(trials_of(outcome.entry.problem)), 2 * outcome.funnel.compiled)
        << "one screening round, one final";
}

TEST_F(SearchingARange, TriesAPointThatFailsOnlyOnce) {
  const std::vector<Outcome> outcomes = run({"256x65536", "too large"});
  EXPECT_EQ(rows_of(outcomes), skeleton_);
  for (const Outcome& outcome : outcomes) EXPECT_EQ(outcome.winner.has_value(), outcome.entry.problem.m != 256);
  const std::string log = journal();
  EXPECT_EQ(log.find("check 256x"), log.rfind("check 256x"));
}

TEST_F(SearchingARange, EndsEvenIfEveryAddedPointFails) {
  Cues cues;
  for (const std::int64_t m : skeleton_) cues.insert(cues.end(), {std::to_string(m) + "x65536", "fits"});
  cues.insert(cues.end(), {"x65536", "too large"});
  EXPECT_GT(run(cues).size(), skeleton_.size());
  EXPECT_EQ(stored().winners().size(), skeleton_.size());
}

TEST_F(SearchingARange, OutOfTimeGetsItsSkeletonAndALaterRunTheRest) {
  options_.budget = Seconds(1e-3);
  EXPECT_EQ(rows_of(run()), skeleton_);
  EXPECT_EQ(stored().winners().size(), skeleton_.size());
  options_.budget = Seconds(3600);
  const std::vector<Outcome> outcomes = run();
  EXPECT_GT(outcomes.size(), skeleton_.size());
  EXPECT_THAT(outcomes, Each(Field(&Outcome::cut_short, false)));
}

class Planning : public SearchingARange {
 protected:
  WorkQueue queue() {
    options_.budget = Seconds(1);
    return {workload_, options_, gpu_, [](const Problem&) { return std::nullopt; }};
  }
};

TEST_F(Planning, APointHasTheCallsOfEveryEntryThatSharesIt) {
  set_shapes({"32..256x4096x4096", "64x4096x4096"});
  workload_[1].count = 1000;
  EXPECT_EQ(queue().start_next().entry.problem.m, 64);
}

TEST_F(Planning, KeepsAShareForThePointsThatARangeWillAdd) {
  const std::vector<double> weights = queue().to_come();
  EXPECT_EQ(weights.size(), most_points(workload_[0]));
  EXPECT_THAT(weights, Each(::testing::Gt(0)));
}

}  // namespace
}  // namespace gemmtune::test
