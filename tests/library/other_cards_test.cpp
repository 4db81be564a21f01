// The library on other cards than an estimate assumed, and on a part of one.
#include "kernel_templates/space.hpp"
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

TEST_F(OtherCards, AHoppersClustersAreRenumberedWhereTheyHaveRowsOfTilesToShare) {
  driver.devices.front() = {.arch = 90, .sm_count = 128};
  const auto renumbered = [this](const Problem& problem) {
    const Task task = make_task(problem, arch_of(90).typical_gpu());
    const Narrowing pairs{
        {"BM", {"128"}}, {"BN", {"256"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"2"}}, {"CLUSTER_K", {"1"}}};
    const auto tile = [](const Candidate& one) { return Tiling{one.values[BM], one.values[BN]}; };
    const Candidate clustered = best_by_tiling(spaces_of(families(), task, pairs), tile, 1).at(0);
    store(problem, {.name = "clustered", .candidate = clustered}, {90, "Mock GPU", 128});
    return int{run(open(), problem).arguments.renumbering[1]};
  };
  EXPECT_EQ(1 + renumbered(dense_problem(4096, 4096, 4096)), 8);  // the first of the second GPC
  EXPECT_EQ(1 + renumbered(dense_problem(4096, 4096, 4096).grouped(8)), 8);
  EXPECT_EQ(renumbered(dense_problem(128, 32'768, 4096)), 0);
  EXPECT_EQ(renumbered(dense_problem(4096, 4096, 4096).grouped(64)), 0);
}

}  // namespace
}  // namespace gemmtune::test
