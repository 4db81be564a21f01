// A search's last step before the final: its leaders get the problem's sizes compiled in.
#include "db/succession.hpp"
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

class SizedLeaders : public Searching {
 protected:
  [[nodiscard]] Recipe recipe_of(const Outcome& outcome) const {
    return read_recipe(stored().kernel(outcome.winner.value().kernel_hash).recipe).value();
  }
};

TEST_F(SizedLeaders, TheWinnerHasItsSizesAndIsStillWhatItsConfigSays) {
  const Outcome outcome = run({"STAGES = 4;", "40"}).at(0);
  const Winner winner = outcome.winner.value();
  const Kernel kernel = stored().kernel(winner.kernel_hash);
  EXPECT_THAT(kernel.image, testing::HasSubstr("/*m=*/100, /*n=*/64, /*k=*/512"));
  EXPECT_EQ(recipe_of(outcome).sizes.k, 512);
  EXPECT_TRUE(has_current_source(winner.key, winner.trial));
  EXPECT_TRUE(recipe_when_rebuilt(winner, kernel.recipe).has_value());
}

TEST_F(SizedLeaders, OneThatItsSizesMakeSpillRacesWithoutThem) {
  const Outcome outcome = run({"STAGES = 4;", "40"}, {"GEMMTUNE_SIZES", "spill"}).at(0);
  EXPECT_EQ(winning_depth(), "4");
  EXPECT_FALSE(recipe_of(outcome).is_sized());
}

TEST_F(SizedLeaders, AWrongResultWithSizesBarsTheConfig) {
  run({"GEMMTUNE_SIZES", "fail on 100x64x512:nn", "STAGES = 8;", "900"});
  EXPECT_EQ(winning_depth(), "8");  // the fifth, which got none
}

TEST_F(SizedLeaders, AnInvariantProblemOrOneTooLongForARecipeHasNone) {
  workload_.front().problem.invariant = true;
  workload_.push_back(parse_entry("32x32x2097152"));
  for (const Outcome& outcome : run()) EXPECT_FALSE(recipe_of(outcome).is_sized());
}

TEST(SizedBuild, NvrtcCompilesEveryFamilyWithSizesAndNoLocalMemory) {
  const Nvrtc nvrtc;
  Builder builder(nvrtc, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc.path()});
  const Problem problem = parse_shape("200x256x512:nt").with(Epilogue::bias | Epilogue::residual);
  const Task task = make_task(problem, arch_of(90).typical_gpu());
  for (const Family* family : families()) {
    const auto spaces = spaces_of(std::vector{family}, task, {{"BM", {"64"}}, {"BN", {"64"}}});
    const Candidate candidate = best_by_tiling(spaces, [](const Candidate&) { return Tiling{}; }, 1).at(0);
    const Kernel kernel = builder.build_sized(candidate, task).get().kernel;
    const Recipe recipe = read_recipe(kernel.recipe).value();
    ASSERT_TRUE(recipe.is_sized()) << family->name();
    EXPECT_EQ(kernel.image.substr(static_cast<std::size_t>(recipe.sized_start), 4), "\177ELF");
  }
}

}  // namespace
}  // namespace gemmtune::test
