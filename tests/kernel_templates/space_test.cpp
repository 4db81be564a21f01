// The families' spaces, their pruning, and the cost model's sense of proportion.
#include "kernel_templates/space.hpp"

#include "tests/matchers.hpp"

namespace gemmtune::test {
namespace {

using ::testing::Contains;
using ::testing::Key;

Task task_for(const char* shape, int arch) { return make_task(parse_shape(shape), arch_of(arch).typical_gpu()); }

struct Listing {
  std::vector<Candidate> candidates;
  Census census;

  explicit Listing(const Space& space, Space::Breadth breadth = Space::Breadth::starts)
      : census(space.enumerate(breadth, [this](const Candidate& candidate) {
          candidates.push_back(candidate);
          return true;
        })) {}

  [[nodiscard]] Candidate predicted_best(const Task& task) const {
    return std::ranges::min(candidates, {}, [&](const Candidate& candidate) { return candidate.predicted_us(task); });
  }
};

TEST(Families, DeclareTheCommonParametersFirstAndAllInOrder) {
  const std::vector<std::string_view> common{"BM", "BN", "BK", "TM", "TN", "STAGES", "SMEM", "UNROLL", "UNROLL_K"};
  for (const Family* family : families()) {
    for (std::size_t id = 0; const Parameter& parameter : family->parameters()) {
      EXPECT_EQ(parameter.id, id);
      EXPECT_EQ(parameter.name, id < common.size() ? common[id] : parameter.name);
      EXPECT_THAT(parameter.starts, ::testing::IsSubsetOf(parameter.values));
      ++id;
    }
  }
}

TEST(Families, NameTheirConfigsReversibly) {
  std::mt19937 random(1);
  for (const Family* family : families()) {
    const Candidate candidate = *Space(*family, task_for("512x512x512", 90)).sample(random);
    Config config = parse_config(family->name(), settings_text(candidate.config()));
    EXPECT_EQ(find_candidate(config), candidate);
    config.settings[BM].value = "0";
    EXPECT_FALSE(find_candidate(config));
  }
}

TEST(Space, PrunesWhatExceedsSharedMemoryNamingTheLimit) {
  const Narrowing large{{"BM", {"128"}}, {"BN", {"256"}}, {"BK", {"64"}}, {"STAGES", {"3"}}};
  const Listing on_sm86(Space(family_named("mma"), task_for("4096x4096x4096", 86), large));
  EXPECT_TRUE(on_sm86.candidates.empty());
  EXPECT_THAT(on_sm86.census.pruned, Contains(Key(HasSubstr("99 KiB"))));
  EXPECT_FALSE(Listing(Space(family_named("mma"), task_for("4096x4096x4096", 80), large)).candidates.empty());
}

TEST(Space, SaysThatWgmmaCannotPad) {
  const Listing padded(Space(family_named("wgmma"), task_for("512x512x512", 90), {{"SMEM", {"pad"}}}));
  EXPECT_TRUE(padded.candidates.empty());
  EXPECT_THAT(padded.census.pruned, Contains(Key("wgmma can't read padded tiles")));
}

TEST(Space, AccountsForEveryCombination) {
  const Family& simt = family_named("simt");
  const Listing listing(Space(simt, task_for("300x300x300", 86), {{"BM", {"64"}}, {"BK", {"32"}}}),
                        Space::Breadth::all);
  std::int64_t combinations = 1;
  for (const Parameter& parameter : simt.parameters()) {
    if (parameter.id != BM && parameter.id != BK) combinations *= std::ssize(parameter.values);
  }
  EXPECT_EQ(listing.census.enumerated, combinations);
  EXPECT_EQ(listing.census.pruned_total() + std::ssize(listing.candidates), combinations);
}

TEST(Space, FollowsTheUserAgainstItsOwnAdvice) {
  const Task task = task_for("1x4096x4096", 86);
  const auto is_tall = [](const Candidate& candidate) { return candidate.values[BM] == 256; };
  EXPECT_TRUE(std::ranges::none_of(Listing(Space(family_named("mma"), task)).candidates, is_tall));
  EXPECT_TRUE(
      std::ranges::any_of(Listing(Space(family_named("mma"), task, {{"BM", {"16", "256"}}})).candidates, is_tall));
}

TEST(Space, HasATensorCoreKernelForTheOddestProblems) {
  for (const Arch& arch : architectures()) {
    for (Problem problem : {parse_shape("1x1x1"), parse_shape("33x31x33:tt"), parse_shape("16777217x7x3:tn")}) {
      problem.aligned = false;
      const Space space(family_named("mma"), make_task(problem, arch.typical_gpu()));
      bool found = false;
      space.enumerate(Space::Breadth::starts, [&](const Candidate&) { return !(found = true); });
      EXPECT_TRUE(found) << arch.version;
      EXPECT_TRUE(space.without_advice().contains(general_candidate(arch_of(86), {})));
    }
  }
}

TEST(Space, NeighboursAreLegalAndMoveEveryParameterThatCan) {
  const Task task = task_for("4096x4096x4096", 90);
  const Space space(family_named("wgmma"), task);
  const Candidate centre = Listing(space).predicted_best(task);
  const std::vector<Candidate> neighbours = space.neighbours(centre);
  for (const Candidate& neighbour : neighbours) EXPECT_TRUE(space.contains(neighbour) && neighbour != centre);
  for (const std::size_t id : {BM, BN, BK, STAGES, SMEM, UNROLL, UNROLL_K}) {
    EXPECT_TRUE(std::ranges::any_of(neighbours, [&](const Candidate& other) {
      return other.values[id] != centre.values[id];
    })) << id;
  }
}

TEST(CostModel, FitsTheTileToTheProblem) {
  const auto best_for = [](const char* shape) {
    return Listing(Space(family_named("mma"), task_for(shape, 86))).predicted_best(task_for(shape, 86));
  };
  const Candidate large = best_for("8192x8192x8192");
  EXPECT_GE(large.values[BM] * large.values[BN], 128 * 64);
  EXPECT_EQ(best_for("1x4096x4096:nt").values[BM], 16);
  EXPECT_GT(best_for("64x64x65536").recipe(task_for("64x64x65536", 86)).splits, 1);
}

TEST(CostModel, NeverBeatsTheRoofline) {
  for (const char* shape : {"4096x4096x4096", "1x128256x4096:nt"}) {
    const Task task = task_for(shape, 80);
    const double arithmetic_us =
        task.problem.flops() / (2.0 * task.arch().rates.mma_f32 * task.gpu.sm_count * task.gpu.clock_mhz);
    const double memory_us = 2e-3 * static_cast<double>(task.problem.n * task.problem.k) / task.gpu.memory_gb_per_s;
    const double predicted = Listing(Space(family_named("mma"), task)).predicted_best(task).predicted_us(task);
    EXPECT_GT(predicted, std::max(arithmetic_us, memory_us));
    EXPECT_LT(predicted, 2 * std::max(arithmetic_us, memory_us));
  }
}

}  // namespace
}  // namespace gemmtune::test
