// What an exported header's dispatcher asks of the driver.
#include "tuner/export/embedded/blas_calls.hpp"

#include <thread>

#include "tests/db/samples.hpp"
#include "tests/library/mock/driver.hpp"

namespace gemmtune::exported {
namespace {

using ::testing::HasSubstr;

std::string recipe_with(int splits) {
  Recipe recipe = test::sample_recipe();
  recipe.splits = splits;
  return write_recipe(recipe);
}

/// A general kernel, and a winner that splits K. To the mock driver, their cubins are "G" and "W".
class Dispatching : public ::testing::Test {
 protected:
  Dispatching() {
    driver = {{mock::Device{}, mock::Device{"Other GPU", 75, 40}}};
    mock::contexts_of_thread() = {driver.new_context()};
  }

  Status multiply(std::int64_t m, std::int64_t lda = 4096, void* stream = nullptr) {
    return dispatcher.hgemm(stream, 101, 111, 111, m, 128, 4096, 1, a, lda, b, 128, 0, c, 128);
  }

  [[nodiscard]] const std::string& last_cubin() const { return driver.launches.back().kernel->image; }

  mock::State& driver = mock::state();
  const std::uint64_t images[2] = {'G', 'W'};
  const std::string recipes[2] = {recipe_with(1), recipe_with(4)};
  const Cubin cubins[2] = {{&images[0], recipes[0].c_str(), 12040}, {&images[1], recipes[1].c_str(), 12040}};
  const Route routes[2] = {{{86}, {}, 0}, {{86, "Mock GPU", 82}, dense_problem(64, 128, 4096), 1}};
  BlasCalls dispatcher{{routes, 2, cubins, 2}};
  Half* a = mock::nowhere(1);
  Half* b = mock::nowhere(2);
  Half* c = mock::nowhere(3);
};

TEST_F(Dispatching, RunsTheWinnerInEitherOrderAndTheGeneralKernelOtherwise) {
  EXPECT_EQ(multiply(64).message, "");
  EXPECT_EQ(last_cubin(), "W");
  EXPECT_EQ(multiply(9999).message, "");
  EXPECT_EQ(last_cubin(), "G");
  EXPECT_TRUE(dispatcher.hgemm(nullptr, 102, 111, 111, 128, 64, 4096, 1, b, 128, a, 4096, 0, c, 128).ok());
  EXPECT_EQ(last_cubin(), "W");
  EXPECT_EQ(driver.launches.back().arguments.a, a);
}

TEST_F(Dispatching, GivesABatchNoKernelButOneForBatches) {
  const auto batch = [this](BlasCalls& calls) {
    return calls.gemm(nullptr, 101, 111, 111, 64, 128, 4096, 1, a, 4096, b, 128, 0, c, 128, {}, Epilogue::none, {},
                      Accumulate::f32, {7, {1 << 20, 0, 1 << 13}});
  };
  EXPECT_THAT(batch(dispatcher).message, HasSubstr("no kernel for nn f16 in batches"));
  Recipe recipe = test::sample_recipe();
  recipe.kind.batch = 2;
  const std::string text = write_recipe(recipe);
  const Cubin cubin{&images[0], text.c_str(), 12040};
  const Route general{{86}, Problem{}.batched(2), 0};
  BlasCalls batched{{&general, 1, &cubin, 1}};
  EXPECT_EQ(batch(batched).message, "");
  EXPECT_EQ(driver.launches.back().arguments.items.count, 7);
}

TEST_F(Dispatching, GivesAResidualThePlainWinnerAndAnEpilogueNoneButItsOwn) {
  const auto fused = [this](Epilogue epilogue, const EpilogueInputs& inputs) {
    return dispatcher.gemm(nullptr, 101, 111, 111, 64, 128, 4096, 1, a, 4096, b, 128, 1, c, 128, {}, epilogue, inputs);
  };
  EXPECT_EQ(fused(Epilogue::none, {.residual = mock::nowhere(4)}).message, "");
  EXPECT_EQ(last_cubin(), "W");
  EXPECT_EQ(driver.launches.back().arguments.residual, mock::nowhere(4));
  EXPECT_EQ(fused(Epilogue::relu, {}).code, Status::kNoKernel);
  EXPECT_EQ(fused(Epilogue::bias, {}).message, "bias is a null pointer");
}

TEST_F(Dispatching, LaunchesNothingForAnEmptyOrInvalidCall) {
  EXPECT_TRUE(multiply(0).ok());
  EXPECT_EQ(multiply(8, 7).code, Status::kInvalidArgument);
  EXPECT_THAT(multiply(8, 7).message, HasSubstr("lda is 7"));
  EXPECT_THAT(dispatcher.prepare(nullptr, 111, 111, 9, 8, 8, 8).message, HasSubstr("first_m is 9"));
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(Dispatching, ReportsAGpuThatItHasNoCodeFor) {
  const Status status = multiply(64, 4096, driver.new_stream(driver.new_context(1)));
  EXPECT_EQ(status.code, Status::kNoKernel);
  EXPECT_THAT(status.message, HasSubstr("Other GPU, which is sm_75"));
  EXPECT_TRUE(multiply(64).ok());
}

TEST_F(Dispatching, ReportsTypesThatItHasNoCodeFor) {
  const Status status =
      dispatcher.gemm(nullptr, 101, 111, 111, 64, 128, 4096, 1, a, 4096, b, 128, 0, c, 128, {Dtype::bf16});
  EXPECT_EQ(status.code, Status::kNoKernel);
  EXPECT_THAT(status.message, HasSubstr("no kernel for nn bf16"));
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(Dispatching, ReportsScratchThatDoesNotFit) {
  driver.largest_allocation = 1;
  EXPECT_EQ(multiply(64).code, Status::kOutOfMemory);
}

TEST_F(Dispatching, NeitherLoadsNorAllocatesOncePrepared) {
  EXPECT_EQ(dispatcher.prepare(nullptr, 111, 111, 0, 300, 128, 4096).message, "");
  const mock::Stalls prepared = driver.stalls;
  for (int m = 1; m <= 300; ++m) EXPECT_TRUE(multiply(m).ok());
  EXPECT_EQ(driver.stalls, prepared);
}

TEST_F(Dispatching, LoadsAKernelOnceHoweverManyThreadsAsk) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([this] { EXPECT_EQ(multiply(64).message, ""); });
  threads.clear();
  EXPECT_EQ(driver.stalls.libraries, 1);
}

}  // namespace
}  // namespace gemmtune::exported
