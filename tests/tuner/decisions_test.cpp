// The search's pure parts: options, and the choice of candidates.
#include <set>

#include "tests/matchers.hpp"
#include "tuner/results/console.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune::test {
namespace {

TEST(Options, ReadSizesAndTimes) {
  EXPECT_EQ(parse_shared_limit("99KiB"), 101376);
  EXPECT_EQ(parse_shared_limit("49152"), 49152);
  EXPECT_EQ(parse_budget("1.5m"), Seconds(90));
  EXPECT_EQ(parse_budget("30"), Seconds(30));
  for (const char* bad : {"", "99", "-1KiB", "1GiB", "nan"})
    EXPECT_THAT([&] { parse_shared_limit(bad); }, Refuses("as in 99KiB"));
  for (const char* bad : {"", "0s", "soon", "inf"}) EXPECT_THAT([&] { parse_budget(bad); }, Refuses("such as 30s"));
}

TEST(Options, LeaveOutFamiliesThatCannotRunUnlessTheyWereNamed) {
  EXPECT_EQ(parse_families({}, arch_of(86), {}).size(), 2);
  EXPECT_EQ(parse_families({}, arch_of(90), {}).size(), 3);
  EXPECT_THAT([] { parse_families({"wgmma"}, arch_of(90), {.accumulate = Accumulate::f16}); },
              Refuses("choose from simt, mma"));
}

TEST(Options, JoinRepeatedSetsWhateverTheirCase) {
  EXPECT_EQ(parse_narrowing({"bm=64, 128", "SMEM=Pad", "BM=64,32"}, {&family_named("mma")}),
            (Narrowing{{"BM", {"128", "32", "64"}}, {"SMEM", {"pad"}}}));
}

Explorer explorer_for(const char* shape, const std::vector<std::string>& sets = {}) {
  SearchOptions options{parse_families({}, arch_of(90), {})};
  options.narrowing = parse_narrowing(sets, options.families);
  return {make_task(parse_shape(shape), arch_of(90).typical_gpu()), options};
}

std::vector<Result> as_predicted(const std::vector<Candidate>& field, const char* shape) {
  const Task task = make_task(parse_shape(shape), arch_of(90).typical_gpu());
  std::vector<Result> results(field.size());
  std::ranges::transform(field, results.begin(), [&](const Candidate& candidate) {
    return Result{candidate, Timing{candidate.predicted_us(task), 0, 1, ""}};
  });
  return results;
}

TEST(Explorer, ChoosesMoreVariedFavouritesThanTheModelAlone) {
  const auto count_tiles = [](const std::vector<Candidate>& wave) {
    std::set<std::tuple<const Family*, int, int>> tiles;
    for (const Candidate& one : wave) tiles.emplace(one.family, one.values[BM], one.values[BN]);
    return tiles.size();
  };
  EXPECT_GE(count_tiles(explorer_for("16x4096x4096:nt").most_promising(16)),
            count_tiles(explorer_for("16x4096x4096:nt").favourites(16)) + 2);
}

TEST(Explorer, ChoosesNothingTwice) {
  Explorer explorer = explorer_for("16x4096x4096:nt");
  const std::vector<Candidate> first = explorer.most_promising(32);
  std::set<Candidate> all(first.begin(), first.end());
  explorer.learn(as_predicted(first, "16x4096x4096:nt"));
  for (const Candidate& candidate : explorer.most_promising(100)) all.insert(candidate);
  EXPECT_EQ(all.size(), 132);
  EXPECT_FALSE(explorer.insist(first.front()));
}

TEST(Explorer, ComparesTheValuesThatTheUserSetHoweverSlowTheyLook) {
  Explorer explorer = explorer_for("4096x4096x4096", {"SMEM=plain,swizzle"});
  const std::vector<Candidate> leader = explorer.most_promising(1);
  EXPECT_EQ(leader.at(0).values[SMEM], kSwizzle);
  explorer.learn(as_predicted(leader, "4096x4096x4096"));
  EXPECT_EQ(explorer.most_promising(1).at(0).values[SMEM], kPlain);
}

TEST(Explorer, DropsItsAdviceRatherThanFindNothing) {
  EXPECT_FALSE(explorer_for("1x1x1", {"TM=256"}).favourites(1).empty());
}

TEST(ProgressLine, ShowsTheTimeLeftAndFitsTheTerminal) {
  EXPECT_EQ(progress_line(0.25, 30, "64x64x64:nn", 80), "[#####---------------]  25%  1:30 left  64x64x64:nn");
  EXPECT_THAT(progress_line(0, 5, "", 80), HasSubstr("-:-- left"));
  EXPECT_EQ(progress_line(0.5, 1, "a long label", 30).size(), 30);
}

}  // namespace
}  // namespace gemmtune::test
