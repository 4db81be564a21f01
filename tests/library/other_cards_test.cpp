// The library on other cards than an estimate assumed, and on a part of one.
#include "runtime/lookup/defaults.hpp"
#include "runtime/lookup/nearest.hpp"
#include "tests/library/mocked.hpp"

namespace gemmtune::test {
namespace {

using OtherCards = Mocked;

TEST_F(OtherCards, EachGetsTheEstimateForItself) {
  store(tuned, {"typical"}, {86});
  store(tuned, {"for the A10"}, {.arch = 86, .card = "A10"});
  EXPECT_EQ(kernel_for(open(), tuned), "typical");
  const Gpu a10 = card_named("A10").gpu();
  EXPECT_LT(preference(target_of(a10), a10), preference({86}, a10));
}

TEST_F(OtherCards, AnEstimateForAnotherIsJustOneMoreKernel) {
  const Problem large = dense_problem(4096, 4096, 4096);
  const Candidate poor = general_candidate(arch_of(86), {});
  const Candidate good = model_choices(make_task(large, arch_of(86).typical_gpu())).front();
  store(dense_problem(8, 8, 8), {.name = "good", .candidate = good}, {86});
  store(large, {.name = "poor", .candidate = poor}, {.arch = 86, .card = "A10"});
  EXPECT_EQ(kernel_for(open(), large), "good");
  store(large, {.name = "poor", .candidate = poor}, {86});
  EXPECT_EQ(kernel_for(open(), large), "poor");
}

TEST_F(OtherCards, StoredRatesChooseTheDefaultKernel) {
  const auto family = [this] {
    return std::string(open(Handle::Compile::when_needed).lookup(described("1024x1024x1024")).family);
  };
  store_general();
  EXPECT_EQ(family(), "mma");
  Database::open_to_write(path).store_rates(kThisGpu, {1665, 7, 120, 20});
  EXPECT_EQ(family(), "simt");
}

TEST_F(OtherCards, AGreenContextsStreamRunsAGridThatFitsItsShare) {
  const Problem large = dense_problem(4096, 4096, 4096);
  Candidate streaming = general_candidate(arch_of(86), {});
  streaming.values[streaming.family->find_parameter("STREAM_K")->id] = 1;
  store(large, {.name = "persistent", .candidate = streaming});
  const Handle handle = open();
  EXPECT_EQ(run(handle, large, stream).blocks, 82);
  mock::Context* green = driver.new_context();
  green->green_sms = 32;
  const mock::Launch launch = run(handle, large, driver.new_stream(green));
  EXPECT_EQ(launch.context, green);
  EXPECT_EQ(launch.blocks, 32);
  driver.destroy_and_remake(green);
  green->green_sms = 16;
  EXPECT_EQ(run(handle, large, driver.new_stream(green)).blocks, 16);
}

}  // namespace
}  // namespace gemmtune::test
