// Searches for kernels that give a row the same bits in any batch.
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

constexpr Kind kInvariant{.invariant = true};

TEST(InvariantSpace, NeverSplitsKAndKeepsToOneKindOfArithmetic) {
  const Task task = make_task(dense_problem(16, 256, 16384, kInvariant), arch_of(90).typical_gpu());
  std::set<std::string_view> found;
  for (const Space& space : spaces_of(families(), task)) {
    space.enumerate(Space::Breadth::starts, [&](const Candidate& one) {
      found.insert(one.family->name());
      const KernelProfile kernel = one.family->profile(one.values, task);
      const Parameter* slices = one.family->find_parameter("SLICES");
      EXPECT_EQ(kernel.split_k * kernel.cluster_k * (slices != nullptr ? one.values[slices->id] : 1), 1);
      EXPECT_FALSE(kernel.streams);
      return !testing::Test::HasFailure();
    });
  }
  EXPECT_THAT(found, testing::ElementsAre("mma", "wgmma"));
  EXPECT_FALSE(simt_family().refusal(arch_of(75), {.dtype = Dtype::bf16, .out_dtype = Dtype::bf16, .invariant = true}));
}

TEST_F(Searching, AKernelWithOtherBitsNeverWinsAnInvariantProblemButStillServesOthers) {
  const Cues cues{"STAGES = 4;", "sum in another order"};
  workload_ = {{dense_problem(100, 64, 512, kInvariant), "", ""}};
  run(cues);
  EXPECT_NE(winning_depth(), "4");
  EXPECT_THAT(trials().at("4").reason, testing::HasSubstr("other bits"));

  set_shapes({"100x64x512"});
  EXPECT_EQ(depth_of(run(cues).at(0).winner.value().trial), "4");
  EXPECT_EQ(stored().winners().size(), 2);
}

}  // namespace
}  // namespace gemmtune::test
