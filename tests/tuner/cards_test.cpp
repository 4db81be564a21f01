// Cards other than the one that gemmtune was written on.
#include "kernel_templates/cards.hpp"

#include "runtime/lookup/defaults.hpp"
#include "tests/tuner/searching.hpp"
#include "tuner/measure/limits.hpp"

namespace gemmtune::test {
namespace {

using testing::HasSubstr;

TEST(Cards, AgreeWithTheirDataSheetsOnTheTensorRate) {
  for (const auto& [name, teraflops] : {std::pair("T4", 65.0),
                                        {"A100", 312},
                                        {"RTX 3090", 71},
                                        {"A10", 125},
                                        {"A10G", 70},
                                        {"A40", 149.7},
                                        {"RTX A6000", 154.8},
                                        {"RTX 4090", 165.2},
                                        {"L4", 121},
                                        {"L40", 181},
                                        {"L40S", 362},
                                        {"RTX 5090", 209.5}}) {
    const Card& card = card_named(name);
    EXPECT_NEAR(2e-6 * card.tensor_rate * card.sm_count * card.clock_mhz / teraflops, 1, 0.02) << name;
  }
  EXPECT_TRUE(std::ranges::is_sorted(cards(), {}, &Card::arch));
}

TEST(Cards, AreNamedAsPeopleAndDriversDo) {
  for (const auto& [typed, name] : {std::pair("a10", "A10"),
                                    {"NVIDIA A10G", "A10G"},
                                    {"rtx3090", "RTX 3090"},
                                    {"4090", "RTX 4090"},
                                    {"NVIDIA GeForce GTX 1660 Ti", "GTX 1660 Ti"},
                                    {"Tesla T4", "T4"},
                                    {"NVIDIA A100-SXM4-80GB", "A100"},
                                    {"h100", "H100 SXM"}})
    EXPECT_EQ(card_named(typed).name, name);
  EXPECT_THAT([] { card_named("A11"); }, testing::ThrowsMessage<InputError>(HasSubstr("choose from T4, ")));
  EXPECT_EQ(find_card("RTX"), nullptr);
  EXPECT_EQ(kin_of("NVIDIA A10-24Q", 86), find_card("A10"));
  EXPECT_EQ(kin_of("NVIDIA GeForce GTX 1660 SUPER", 75), find_card("1660 Ti"));
  EXPECT_EQ(kin_of("NVIDIA RTX 6000 Ada Generation", 89), nullptr);
}

std::string_view first_family(const Gpu& gpu) {
  return model_choices(make_task(dense_problem(1024, 1024, 1024), gpu)).front().family->name();
}

TEST(Cards, WithoutTensorCoresGetSimtKernels) {
  EXPECT_EQ(first_family(card_named("GTX 1650").gpu()), "simt");
  EXPECT_EQ(first_family(card_named("T4").gpu()), "mma");
}

TEST(Cards, OfAnUnforeseenArchitectureGetMmaKernels) {
  EXPECT_EQ(first_family(parse_arch("sm_107").typical_gpu()), "mma");
  EXPECT_EQ(parse_arch("10.7").shared_kib_per_block, 99);
}

TEST(Cards, NoLaunchOfTheReferenceComesNearAWatchdog) {
  const Card& slowest = card_named("GTX 1650");
  for (const std::int64_t k : {1L, 4096L, 1L << 22}) {
    const auto [tiles, depth] = reference_slice(k, slowest.sm_count);
    const auto multiply_adds = static_cast<double>(tiles * depth * ReferenceSlice::kSide * ReferenceSlice::kSide);
    EXPECT_LT(multiply_adds / (2e6 * slowest.sm_count * slowest.clock_mhz), 0.2) << k;
  }
}

TEST(Cards, DeadlinesAllowForNoTensorCoresUnlessTheyAreKnownToBeThere) {
  Gpu turing = card_named("T4").gpu();
  const double listed = slowest_flops(turing);
  turing.tensor_rate = 0;
  EXPECT_LT(slowest_flops(turing), listed / 5);
  EXPECT_EQ(slowest_flops(turing), slowest_flops(with_rates(turing, {1590, 7, 320, 20})));
}

TEST(Cards, AReferenceOfOneTileTakesAsLongAsAFullWave) {
  EXPECT_GE(reference_flops(dense_problem(1, 1, 1 << 20), 14), dense_problem(64, 64L * 14, 1 << 20).flops());
  const Problem large = dense_problem(4096, 4096, 4096);
  EXPECT_LT(reference_flops(large, 14), 1.01 * large.flops());
}

TEST_F(Searching, EstimatesForTwoCardsLiveSideBySide) {
  for (const char* name : {"A10", "RTX 3090", "A40"}) {
    gpu_ = card_named(name).gpu();
    EXPECT_TRUE(run().at(0).searched) << name;
  }
  std::set<std::string> assumed;
  for (const Winner& winner : stored().winners()) assumed.insert(assumed_card(winner.key.target));
  EXPECT_THAT(assumed, testing::ElementsAre("A10", "A40", "RTX 3090"));
}

TEST_F(Searching, MeasuredRatesAreStoredAndChooseTheFamily) {
  gpu_.tensor_rate = 0;
  options_.families = {&simt_family(), &mma_family()};
  options_.narrowing = parse_narrowing({"BK=32", "STAGES=2"}, options_.families);
  set_shapes({"1024x1024x512"});
  run({"the GPU", "without tensor cores"});
  EXPECT_EQ(stored().rates().at(target_of(gpu_)).tensor_rate, 7);
  EXPECT_EQ(trials_of(workload_[0].problem).at(0).config.family, "simt");
}

TEST_F(Searching, AReferenceThatFailsCostsItsProblemButNoKernel) {
  set_shapes({"2048x2048x2048", "96x64x512", "100x64x512"});
  const std::vector<Outcome> outcomes =
      run({"2048x2048x2048", "fail its reference", "96x64x512", "fail its reference"});
  for (const std::size_t failing : {0, 1}) {
    EXPECT_THAT(outcomes.at(failing).remark, HasSubstr("the reference"));
    EXPECT_THAT(trials_of(workload_[failing].problem), testing::IsEmpty());
  }
  EXPECT_TRUE(outcomes.at(2).winner);
}

TEST_F(Searching, ALaunchOfCublasThatFailsCostsOnlyTheRatio) {
  const std::vector<Outcome> outcomes = run({"100x64x512", "fail in cuBLAS"});
  ASSERT_TRUE(outcomes.at(0).winner);
  EXPECT_FALSE(stored().winners().at(0).cublas_ratio);
  for (const auto& [depth, trial] : trials()) EXPECT_EQ(trial.status, Status::ok) << depth;
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("cuBLAS failed on 100x64x512")));
}

TEST_F(Searching, CublasIsNotRacedWhereALaunchWouldTakeSeconds) {
  gpu_.tensor_rate = 7;
  widen();
  set_shapes({"16384x8192x8192", "512x512x512"});
  const std::vector<Outcome> outcomes = run();
  EXPECT_FALSE(outcomes.at(0).winner.value().cublas_ratio);
  EXPECT_TRUE(outcomes.at(1).winner.value().cublas_ratio);
}

TEST_F(Searching, AWinnerThatStaysKeepsItsRatioIfCublasFails) {
  run();
  const std::optional<double> measured = stored().winners().at(0).cublas_ratio;
  ASSERT_TRUE(measured);
  options_.retune = true;
  run({"100x64x512", "fail in cuBLAS"});
  EXPECT_EQ(stored().winners().at(0).cublas_ratio, measured);
}

TEST_F(Searching, AGeneralKernelWhoseReferenceFailsCostsNoWinner) {
  EXPECT_TRUE(run({"1x1x1:tt", "fail its reference"}).at(0).winner);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("the reference")));
}

TEST_F(Searching, ARaceThatFailsThroughNoOneKernelCostsOnlyItsProblem) {
  set_shapes({"96x64x512", "100x64x512"});
  const std::vector<Outcome> outcomes = run({"96x64x512", "fail together"});
  EXPECT_THAT(outcomes.at(0).remark, HasSubstr("no one kernel's fault"));
  EXPECT_TRUE(outcomes.at(1).winner);
}

TEST_F(Searching, ProblemsThatDontFitTogetherTakeNoTurns) {
  gpu_.memory_mib = 8 << 10;
  widen();
  set_shapes({"4096x128256x4096:nt", "3072x128256x4096:nt"});
  run();
  const std::string lines = journal();
  ASSERT_THAT(lines, testing::HasSubstr("3072x128256"));
  EXPECT_LT(lines.rfind("4096x128256"), lines.find("3072x128256"));
}

}  // namespace
}  // namespace gemmtune::test
