// The cost model and the guided search, on trials recorded from an H200. None of these shapes was used in the fit.
#include <algorithm>
#include <cmath>

#include "tests/matchers.hpp"
#include "tests/model/scores.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune::study {
namespace {

const Recording& recording() {
  static const Recording read = read_recording(RECORDING);
  return read;
}

std::vector<double> scores(Scope scope, const std::function<double(const Field&)>& score) {
  std::vector<double> all;
  std::ranges::transform(fields(recording(), scope, true), std::back_inserter(all), score);
  return all;
}

TEST(Recording, IsSmallAndHoldsOutShapesOfEveryScope) {
  EXPECT_LT(std::filesystem::file_size(RECORDING), 2'000'000);
  EXPECT_GE(fields(recording(), Scope::whole, false).size(), 20);
  EXPECT_GE(fields(recording(), Scope::whole, true).size(), 12);
  EXPECT_GE(fields(recording(), Scope::corner, true).size(), 12);
  EXPECT_GE(fields(recording(), Scope::small_mma, true).size(), 5);
}

TEST(Recording, IsWrittenAsItWasRead) {
  std::ostringstream text;
  write_recording(recording(), text);
  EXPECT_EQ(text.str().size(), std::filesystem::file_size(RECORDING));
}

TEST(Model, ChoosesWellAtFirstSight) {
  const std::vector<double> whole = scores(Scope::whole, first_choice_score);
  EXPECT_GT(geometric_mean(whole), 0.95);
  EXPECT_GT(std::ranges::min(whole), 0.85);
}

TEST(Model, ChoosesWellForALongRunAtThePowerLimit) {
  std::vector<double> found;
  std::ranges::transform(fields(read_recording(SUSTAINED_RECORDING), Scope::sustained, true), std::back_inserter(found),
                         first_choice_score);
  EXPECT_GE(found.size(), 6);
  EXPECT_GT(geometric_mean(found), 0.97);
}

TEST(Model, ChoosesWellAmongTheKernelsThatFitSm86) {
  EXPECT_GT(geometric_mean(scores(Scope::small_mma, first_choice_score)), 0.90);
}

TEST(Model, PredictsTheBestTimeWithinAQuarter) {
  // What it predicts is a long run, which at the power limit short turns don't show.
  std::vector<Field> all = fields(recording(), Scope::whole, true);
  std::erase_if(all, [](const Field& field) { return is_power_hungry(field.task.problem, field.task.gpu); });
  std::ranges::copy(fields(read_recording(SUSTAINED_RECORDING), Scope::sustained, true), std::back_inserter(all));
  EXPECT_GE(all.size(), 12);
  for (const Field& field : all) {
    const double predicted = fastest(field.times, 1).at(0).predicted_us(field.task);
    EXPECT_NEAR(predicted / field.best_us, 1, 0.25) << to_string(field.task.problem);
  }
}

/// How much longer the fastest recorded config would take on a GPU that is changed so.
double slowdown(const char* shape, void (*change)(Gpu&)) {
  const auto recorded = std::ranges::find(recording().shapes, parse_shape(shape), &RecordedShape::problem);
  const Candidate best = fastest(recorded->times, 1).at(0);
  Gpu other = recording().gpu;
  change(other);
  return best.predicted_us(make_task(recorded->problem, other)) /
         best.predicted_us(make_task(recorded->problem, recording().gpu));
}

TEST(Model, FollowsTheGpusProperties) {
  const auto slower_memory = [](Gpu& gpu) { gpu.memory_gb_per_s /= 2; };
  const auto slower_clock = [](Gpu& gpu) { gpu.clock_mhz /= 2; };
  const auto fewer_sms = [](Gpu& gpu) { gpu.sm_count /= 2; };
  EXPECT_NEAR(slowdown("16x28672x4096:nt", slower_memory), 2, 0.2);
  EXPECT_LT(slowdown("16x28672x4096:nt", slower_clock), 1.5);
  EXPECT_LT(slowdown("2048x4096x14336:nt", slower_memory), 1.1);
  EXPECT_NEAR(slowdown("2048x4096x14336:nt", slower_clock), 2, 0.1);
  EXPECT_NEAR(slowdown("2048x4096x14336:nt", fewer_sms), 2, 0.2);
}

TEST(Model, PrefersLargeTilesWhereTheL2IsNarrow) {
  const Task task = make_task(parse_shape("4096x1024x4096"), arch_of(86).typical_gpu());
  const Values first = Explorer(task, {{&mma_family()}}).favourites(1).at(0).values;
  EXPECT_GE(first[BM] * first[BN], 64 * 128);
}

std::vector<double> replayed(Scope scope) {
  std::mt19937 random(1);
  return scores(scope, [&](const Field& field) {
    const Replay search = replay(field, random);
    EXPECT_LT(2 * search.tries, field.times.size()) << to_string(field.task.problem);
    return search.score;
  });
}

TEST(Replays, FindNearlyTheBestInAFractionOfTheTrials) {
  for (const Scope scope : {Scope::whole, Scope::corner}) {
    const std::vector<double> found = replayed(scope);
    EXPECT_GT(geometric_mean(found), 0.99);
    EXPECT_GT(std::ranges::min(found), 0.96);
  }
}

TEST(Replays, ImproveOnTheModelWhereItIsWeakest) {
  EXPECT_GT(geometric_mean(replayed(Scope::small_mma)),
            geometric_mean(scores(Scope::small_mma, first_choice_score)) + 0.01);
}

TEST(Replays, WithOtherNoiseFindWinnersOfMuchTheSameSpeed) {
  std::mt19937 random(2);
  for (const Field& field : fields(recording(), Scope::corner, true))
    EXPECT_NEAR(replay(field, random).score / replay(field, random).score, 1, 0.02) << to_string(field.task.problem);
}

}  // namespace
}  // namespace gemmtune::study
