// Calls with an epilogue: what reaches the kernel, which kernel that is, and what is refused.
#include "runtime/launch/overlap.hpp"
#include "tests/library/mocked.hpp"

namespace gemmtune::test {
namespace {

class FusedCalls : public Mocked {
 protected:
  Handle filled() {
    store(tuned, {"plain"});
    store(gated, {"gated", 2});
    return open();
  }

  /// Shows that it is refused, with the field changed for that one call.
  void expect_refusal(const std::string& cause, auto& field, auto value) {
    const auto before = std::exchange(field, value);
    EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {cause}));
    field = before;
  }

  const Problem gated = tuned.with(Epilogue::bias | Epilogue::silu | Epilogue::gated);
  Handle handle = filled();
  gemmtune_problem problem = described(gated);
  gemmtune_arguments arguments = operands(gated);
};

TEST_F(FusedCalls, TheKernelGetsEveryInputInEitherOrder) {
  arguments.beta = 2;
  arguments.residual = mock::nowhere(9);
  arguments.residual_ld = 136;
  handle.gemm(problem, arguments);
  std::swap(problem.m, problem.n);
  std::swap(problem.lda, problem.ldb);
  std::swap(arguments.a, arguments.b);
  problem.order = GEMMTUNE_COL_MAJOR;
  handle.gemm(problem, arguments);

  ASSERT_EQ(driver.launches.size(), 4);
  for (const mock::Launch& launch : driver.launches) {
    const Arguments& got = launch.arguments;
    EXPECT_EQ(launch.kernel->image, "gated");
    EXPECT_TRUE(got.b == b && got.up == arguments.up && got.bias == arguments.bias && got.bias_up == arguments.bias_up);
    EXPECT_TRUE(got.residual == arguments.residual && got.residual_ld == 136 && got.n == 128 && got.c_aligned == 1);
  }
}

TEST_F(FusedCalls, BadInputIsNamedAndNothingIsQueued) {
  expect_refusal("epilogue is 128", problem.epilogue, 128);
  expect_refusal("at most one activation", problem.epilogue, GEMMTUNE_RELU | GEMMTUNE_GELU);
  expect_refusal("needs an activation", problem.epilogue, GEMMTUNE_BIAS | GEMMTUNE_GATED);
  expect_refusal("bias is given, but the epilogue is silu+gated", problem.epilogue, GEMMTUNE_SILU | GEMMTUNE_GATED);
  expect_refusal("bias is a null pointer", arguments.bias, nullptr);
  expect_refusal("up is a null pointer", arguments.up, nullptr);
  expect_refusal("bias_up is a null pointer", arguments.bias_up, nullptr);
  expect_refusal("c overlaps a", arguments.c, a + 64L * 4096 - 1);
  expect_refusal("c overlaps b", arguments.c, b - 8);
  expect_refusal("c overlaps up", arguments.up, c);
  expect_refusal("c overlaps bias", arguments.bias, c + 128);
  arguments.beta = 1;
  expect_refusal("c overlaps residual", arguments.residual, c + 8);
  arguments.residual = c;
  expect_refusal("residual_ld is 127", arguments.residual_ld, 127);
  expect_refusal("c overlaps residual", arguments.residual_ld, 136);
  EXPECT_TRUE(driver.launches.empty());
  EXPECT_NO_THROW(handle.gemm(problem, arguments));
}

TEST_F(FusedCalls, WithNothingToMultiplyTheEpilogueStillRuns) {
  arguments.alpha = 0;
  arguments.beta = 1;
  arguments.a = arguments.b = arguments.up = nullptr;
  handle.gemm(problem, arguments);
  ASSERT_EQ(driver.launches.size(), 1);
  EXPECT_EQ(driver.launches[0].kernel->entry, "gemmtune_reduce");
}

TEST_F(FusedCalls, AResidualRunsItsTwinsWinnerUntilItHasItsOwn) {
  const Problem adding = tuned.with(Epilogue::residual);
  EXPECT_EQ(kernel_for(handle, adding), "plain");
  const Choice borrowed = handle.lookup(described(adding));
  EXPECT_EQ(std::pair(borrowed.match, borrowed.time_us), std::pair(int{GEMMTUNE_MATCH_NEAREST}, 0.0));

  store(adding, {"adding", 4});
  handle = open();
  handle.prepare(nullptr, described(tuned));
  const mock::Stalls before = driver.stalls;
  EXPECT_EQ(kernel_for(handle, adding), "adding");
  EXPECT_EQ(kernel_for(handle, tuned), "plain");
  EXPECT_EQ(driver.stalls, before);
  EXPECT_EQ(handle.lookup(described(tuned)).scratch_bytes, sizeof(float) * 4 * 64 * 128);
}

TEST_F(FusedCalls, AreRecordedWhileThatIsAskedFor) {
  run(handle, tuned);
  ASSERT_EQ(gemmtune_record(handle.get(), (folder / "calls.csv").c_str()), GEMMTUNE_SUCCESS);
  run(handle, gated);
  ASSERT_EQ(gemmtune_record(handle.get(), nullptr), GEMMTUNE_SUCCESS);
  run(handle, tuned);
  EXPECT_THAT(read_file(folder / "calls.csv"),
              testing::EndsWith("count\n64,128,4096,nn,4096,128,128,16,f32,f16,f16,bias+silu+gated,0,1,0,1\n"));
}

TEST_F(FusedCalls, NoKernelOfAnotherEpilogueStandsIn) {
  EXPECT_THAT([&] { run(handle, tuned.with(Epilogue::relu)); }, gives_status(GEMMTUNE_NO_KERNEL, {"relu"}));
}

TEST_F(FusedCalls, ScratchComesFromTheCallersAllocatorIfItHasOne) {
  std::size_t asked = 0;
  arguments.allocator_context = &asked;
  arguments.allocate_scratch = [](std::size_t bytes, void* count) -> void* {
    return std::exchange(*static_cast<std::size_t*>(count), bytes) == 0 ? mock::nowhere(9) : nullptr;
  };
  handle.gemm(problem, arguments);
  EXPECT_EQ(asked, handle.lookup(problem).scratch_bytes);
  EXPECT_EQ(static_cast<void*>(driver.launches.back().arguments.partials), mock::nowhere(9));
  EXPECT_EQ(driver.stalls.allocations, 0);
  EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_OUT_OF_MEMORY, {"allocate_scratch"}));
}

TEST_F(FusedCalls, AKernelOfTheFirstReleaseHasItsResidualCopiedIntoC) {
  driver.devices[0].arch = 90;
  const Problem adding = dense_problem(512, 512, 512).with(Epilogue::residual);
  run(Handle(FORMAT_1_FIXTURE, Handle::Compile::never), adding);
  EXPECT_THAT(driver.copies, testing::ElementsAre(std::pair(operands(adding).residual, c)));
}

TEST(Overlap, IsExactForEverySmallPairOfMatrices) {
  std::vector<MatrixShape> shapes;
  for (int i = 0; i < 3 * 3 * 4; ++i) shapes.push_back({1 + i % 3, 1 + i / 3 % 3, 1 + i / 3 % 3 + i / 9});
  const auto bits = [](const MatrixShape& shape, int start) {
    std::uint64_t all = 0;
    for (int line = 0; line < shape.lines; ++line)
      all |= ((std::uint64_t{1} << shape.width) - 1) << (start + line * shape.ld);
    return all;
  };
  const Half* memory = mock::nowhere(1);
  for (const MatrixShape& one : shapes) {
    for (const MatrixShape& other : shapes) {
      for (int start = 0; start < 32; ++start) {
        ASSERT_EQ(overlap(Region(memory + 16, one, Dtype::f16), Region(memory + start, other, Dtype::f16)),
                  (bits(one, 16) & bits(other, start)) != 0);
      }
    }
  }
}

}  // namespace
}  // namespace gemmtune::test
