// What `bench` races and reports, with worker processes that play the compiler and the GPU.
#include "tuner/bench/bench.hpp"

#include <nlohmann/json.hpp>

#include "tests/db/samples.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Json = nlohmann::json;

/// The scripted cuBLAS takes 50 us, a kernel called "quick" 20 and one called "slow" 40. A sample kernel's name follows
/// the byte 0xFF, which keeps these cues from matching a word in a template.
class Benching : public ::testing::Test {
 protected:
  Benching() {
    setenv("GEMMTUNE_CACHE", (folder_ / "cache").c_str(), 1);
    gpu_.name = "Scripted GPU";
    options_.database = folder_ / "ours.db";
  }

  void store(const char* file, const char* shape, const char* name) const {
    const Problem problem = parse_shape(shape);
    const Kernel kernel = sample_kernel(name, general_candidate(arch_of(86), {}).recipe(make_task(problem, gpu_)));
    Winner winner = winner_with(kernel, {target_of(gpu_), problem, ""});
    winner.trial.config = general_candidate(arch_of(86), {}).config();
    EXPECT_TRUE(Database::open_to_write(folder_ / file).store_winner(winner, kernel, ""));
  }

  std::vector<Comparison> run() {
    Builder builder(Nvrtc(), {SCRIPTED_WORKER, "compile", folder_.path()});
    RemoteGpu remote(
        {SCRIPTED_WORKER, "gpu", folder_.path(), "\xffquick", "20", "\xffslow", "40", "\xffwrong", "scribble"},
        Seconds(5));
    Workload workload;
    for (const std::string& shape : shapes_) workload.push_back(parse_entry(shape));
    Bench bench(Selection({.workload = merge_repeats(workload), .families = families_}), options_);
    std::vector<Comparison> comparisons = bench.run({.gpu = gpu_, .worker = &remote, .driver = 99000}, builder);
    complete_ = bench.is_complete();
    total_ = total_text(comparisons, bench.shapes());
    return comparisons;
  }

  std::vector<std::string> matches() {
    std::vector<std::string> all;
    for (const Comparison& one : run()) all.push_back(concat(one.entry.problem.m, ' ', to_string(one.match)));
    return all;
  }

  ScratchFolder folder_;
  Gpu gpu_ = arch_of(86).typical_gpu();
  std::vector<std::string> shapes_;
  std::vector<std::string> families_;
  Bench::Options options_;
  bool complete_ = false;
  std::string total_;
};

TEST_F(Benching, TimesEveryStoredWinnerUnlessShapesAreNamed) {
  store("ours.db", "64x64x64", "quick");
  store("ours.db", "128x64x64", "slow");
  const std::vector<Comparison> comparisons = run();
  ASSERT_EQ(comparisons.size(), 2);
  EXPECT_EQ(comparisons[0].winner.cublas_ratio, 2.5);
  EXPECT_EQ(comparisons[1].winner.cublas_ratio, 1.25);
  shapes_ = {"100x64x64", "64x64x64"};
  EXPECT_THAT(matches(), ElementsAre("100 nearest", "64 exact"));
  EXPECT_TRUE(complete_);
}

TEST_F(Benching, WithoutADatabaseTimesDefaultsThatThePoolCompiled) {
  shapes_ = {"512x512x512", "16x4096x4096:nt"};
  const std::vector<Comparison> comparisons = run();
  ASSERT_EQ(comparisons.size(), 2);
  const Json record = Json::parse(comparison_record(comparisons[1]).json());
  EXPECT_EQ(record.at("match"), "default");
  EXPECT_EQ(record.at("gpu"), "Scripted GPU");
  EXPECT_EQ(record.at("registers"), 32);  // which is what the scripted compiler says of everything
  EXPECT_FALSE(record.contains("vs_other"));
  EXPECT_FALSE(std::filesystem::exists(options_.database));
}

TEST_F(Benching, ARangeStandsForItsStoredPoints) {
  for (const char* shape : {"128x64x64", "8x64x64", "64x64x64", "32x64x128"}) store("ours.db", shape, "quick");
  shapes_ = {"16..200x64x64", "64x64x64"};
  EXPECT_THAT(matches(), ElementsAre("64 exact", "128 exact"));
  shapes_ = {"16..200x72x64", "8x64x64"};
  EXPECT_THAT(matches(), ElementsAre("8 exact"));
  EXPECT_THAT(total_, HasSubstr("leaves out 1 of the 2 shapes"));
  EXPECT_FALSE(complete_);
}

TEST_F(Benching, TotalsEachShapeAsOftenAsItIsCalled) {
  store("ours.db", "64x64x64", "quick");
  store("ours.db", "128x64x64", "slow");
  shapes_ = {"64x64x64", "128x64x64", "64x64x64", "64x64x64"};
  const std::vector<Comparison> comparisons = run();
  EXPECT_THAT(total_, HasSubstr("gemmtune 100.0 us, cuBLAS 200.0 us (ratio 2.000)"));
  EXPECT_THAT(total_, ::testing::Not(HasSubstr("leaves out")));
  EXPECT_EQ(Json::parse(comparison_record(comparisons.at(0)).json()).at("count").dump(), "3");
}

TEST_F(Benching, SpreadsARangesCallsOverItsPoints) {
  store("ours.db", "64x64x64", "quick");
  store("ours.db", "128x64x64", "slow");
  shapes_ = {"16..200x64x64", "64x64x64"};
  const std::vector<Comparison> comparisons = run();
  EXPECT_EQ(Json::parse(comparison_record(comparisons.at(0)).json()).at("count"), 1.5);
  EXPECT_THAT(total_, HasSubstr("gemmtune 50.0 us, cuBLAS 100.0 us"));
}

TEST_F(Benching, AShapeThatLacksAYardstickIsInNoSum) {
  store("ours.db", "64x64x64", "quick");
  store("ours.db", "128x64x64", "slow");
  std::vector<Comparison> comparisons = run();
  comparisons.at(0).best_lt_us = 30;
  comparisons.at(1).best_lt_us.reset();
  EXPECT_EQ(total_text(comparisons, 2),
            "Total of count x time: gemmtune 20.0 us, cuBLAS 50.0 us (ratio 2.500), the best of cuBLASLt 30.0 us "
            "(ratio 1.500); it leaves out 1 of the 2 shapes, for want of a time");
}

TEST_F(Benching, RacesAnotherDatabasesChoiceEvenIfItIsTheSameKernel) {
  for (const char* shape : {"64x64x64", "128x64x64"}) store("ours.db", shape, "quick");
  store("theirs.db", "64x64x64", "slow");
  store("theirs.db", "128x64x64", "quick");
  options_.against = folder_ / "theirs.db";
  const std::vector<Comparison> comparisons = run();
  EXPECT_THAT(read_file(folder_ / "journal"), HasSubstr("race 128x64x64:nn of 2"));
  EXPECT_THAT(comparisons_text(comparisons), ContainsRegex("all +2 +2.500 +2.500 +1.414 +1.000 +2.000\n"));
  const Json record = Json::parse(comparison_record(comparisons.at(0)).json());
  EXPECT_NEAR(record.at("other_us"), 40, 1e-9);
  EXPECT_EQ(record.at("vs_other"), 2);
  EXPECT_EQ(record.at("other_match"), "exact");
  EXPECT_EQ(record.at("other_config"), record.at("config"));
}

TEST_F(Benching, AWrongKernelInEitherDatabaseCostsOnlyItsShape) {
  for (const char* file : {"ours.db", "theirs.db"}) store(file, "256x64x64", "quick");
  store("ours.db", "64x64x64", "wrong");
  store("theirs.db", "64x64x64", "quick");
  store("ours.db", "128x64x64", "quick");
  store("theirs.db", "128x64x64", "wrong");
  options_.against = folder_ / "theirs.db";
  EXPECT_THAT(matches(), ElementsAre("256 exact"));
  EXPECT_THAT(total_, HasSubstr("the other database 20.0 us (ratio 1.000); it leaves out 2 of the 3 shapes"));
  EXPECT_FALSE(complete_);
}

TEST_F(Benching, RefusesAMissingDatabaseWhereThatMustBeAMistake) {
  EXPECT_THROW(run(), InputError);
  shapes_ = {"64x64x64"};
  options_.against = folder_ / "typo.db";
  EXPECT_THROW(run(), InputError);
}

TEST_F(Benching, SaysSoWhenAFamilyLeavesNothing) {
  store("ours.db", "64x64x64", "quick");
  families_ = {"simt"};
  EXPECT_THAT([&] { run(); }, ::testing::ThrowsMessage<Error>(HasSubstr("no matching winner")));
  shapes_ = {"64x64x64"};
  EXPECT_THAT([&] { run(); }, ::testing::ThrowsMessage<Error>(HasSubstr("--family")));
}

}  // namespace
}  // namespace gemmtune::test
