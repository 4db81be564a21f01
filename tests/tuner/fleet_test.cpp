// Searches on several GPUs, each played by a worker with a folder of its own; and compiling ahead for them.
#include "tuner/search/fleet.hpp"

#include <sched.h>

#include <list>

#include "tests/tuner/searching.hpp"
#include "tuner/search/precompile.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ElementsAre;

class OnAFleet : public Searching {
 protected:
  OnAFleet() { set_shapes({"600x64x512", "100x64x512", "500x64x512", "200x64x512", "400x64x512", "300x64x512"}); }

  void add_gpu(const std::string& name, const Cues& cues = {}) {
    const int device = static_cast<int>(posts_.size());
    std::filesystem::create_directories(folder_of(device));
    Command command{SCRIPTED_WORKER, "gpu", folder_of(device)};
    command.insert(command.end(), cues.begin(), cues.end());
    Gpu gpu = gpu_;
    gpu.name = name;
    posts_.push_back({{gpu, &workers_.emplace_back(command, Seconds(2)), device, driver_}, options_});
  }

  std::vector<Outcome> run_fleet() {
    Builder builder(Nvrtc(), worker("compile", {}));
    return search_fleet(workload_, posts_, builder, folder_ / "results.db",
                        {.on_warning = [this](std::string_view warning) { warnings_.emplace_back(warning); }});
  }

  [[nodiscard]] std::filesystem::path folder_of(int device) const { return folder_ / std::to_string(device); }

  [[nodiscard]] bool raced(int device, const WorkloadEntry& entry) const {
    return read_file(folder_of(device) / "journal").find("race " + to_string(entry)) != std::string::npos;
  }

  std::list<RemoteGpu> workers_;
  std::vector<Post> posts_;
};

std::vector<std::int64_t> rows_with_winners(const std::vector<Outcome>& outcomes) {
  std::vector<std::int64_t> rows(outcomes.size());
  std::ranges::transform(outcomes, rows.begin(),
                         [](const Outcome& one) { return one.winner ? one.entry.problem.m : 0; });
  return rows;
}

TEST_F(OnAFleet, LikeGpusShareTheShapesAndEachShapeRacesOnOne) {
  for (int i = 0; i < 3; ++i) add_gpu("Twin");
  const std::vector<Outcome> outcomes = run_fleet();
  EXPECT_THAT(rows_with_winners(outcomes), ElementsAre(600, 100, 500, 200, 400, 300));
  for (const int device : {0, 1, 2}) {
    EXPECT_EQ(read_file(folder_of(device) / "devices"), std::to_string(device) + '\n');
    EXPECT_EQ(std::ranges::count(outcomes, device, &Outcome::device), 2);
    for (const Outcome& outcome : outcomes) EXPECT_EQ(raced(device, outcome.entry), outcome.device == device);
  }
  EXPECT_EQ(stored().winners().size(), 6);
}

TEST_F(OnAFleet, UnlikeGpusAreEachTunedInFullAndKeepTheirOwnWinners) {
  add_gpu("Large", {"STAGES = 8", "5"});
  add_gpu("Small", {"STAGES = 3", "5"});
  add_gpu("Large", {"STAGES = 8", "5"});
  EXPECT_EQ(run_fleet().size(), 12);
  for (const WorkloadEntry& entry : workload_) {
    EXPECT_TRUE(raced(1, entry));
    EXPECT_NE(raced(0, entry), raced(2, entry));
  }
  ASSERT_EQ(stored().winners().size(), 12);
  for (const Winner& winner : stored().winners())
    EXPECT_EQ(depth_of(winner.trial), winner.key.target.gpu == "Large" ? "8" : "3");
}

TEST_F(OnAFleet, TheGpusWorkAtTheSameTime) {
  for (int i = 0; i < 6; ++i) add_gpu("Twin", {"a final", "meet 6"});
  EXPECT_THAT(rows_with_winners(run_fleet()), ElementsAre(600, 100, 500, 200, 400, 300));
  EXPECT_THAT(warnings_, ::testing::IsEmpty());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_ / "meeting"), {}), 6);
}

TEST_F(OnAFleet, TheOthersTakeOverFromASickGpu) {
  add_gpu("Twin", {"STAGES = 4", "break the GPU"});
  add_gpu("Twin");
  EXPECT_THAT(rows_with_winners(run_fleet()), ElementsAre(600, 100, 500, 200, 400, 300));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("GPU 0 drops out")));
}

TEST_F(OnAFleet, AKindWithNoHealthyGpuFailsButTheOthersFinish) {
  add_gpu("A sick one", {"STAGES = 4", "break the GPU"});
  add_gpu("Well");
  EXPECT_THAT([&] { run_fleet(); }, Fails("known to be good"));
  EXPECT_EQ(stored().winners().size(), 6);
}

TEST_F(OnAFleet, MoreGpusThanShapesLeaveSomeIdleAndASecondRunDoesNothing) {
  workload_.resize(1);
  for (int i = 0; i < 3; ++i) add_gpu("Twin");
  EXPECT_THAT(rows_with_winners(run_fleet()), ElementsAre(600));
  EXPECT_FALSE(run_fleet().at(0).searched);
}

TEST_F(OnAFleet, ACacheThatWasFilledAheadSparesTheSearchItsCompiling) {
  Builder ahead(Nvrtc(), worker("compile", {}));
  EXPECT_EQ(compile_ahead(workload_, options_, arch_of(gpu_.arch).typical_gpu(), ahead), 5 + 4 + 1);
  EXPECT_EQ(ahead.cache_misses(), 10);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
  EXPECT_THAT(rows_with_winners(run({}, {"constexpr", "crash"})), ElementsAre(600, 100, 500, 200, 400, 300));
}

TEST_F(OnAFleet, CompilingAheadFailsIfTheCacheKeepsNothing) {
  setenv("GEMMTUNE_CACHE", "/dev/null/cache", 1);
  Builder ahead(Nvrtc(), worker("compile", {}));
  EXPECT_THAT([&] { compile_ahead(workload_, options_, gpu_, ahead); }, Fails("didn't keep 9 of 9"));
}

TEST(CompileThreads, AreAsManyAsTheCoresThatTheProcessMayUse) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  EXPECT_EQ(usable_cores(), 1);
  sched_setaffinity(0, sizeof before, &before);
  EXPECT_EQ(usable_cores(), CPU_COUNT(&before));
}

}  // namespace
}  // namespace gemmtune::test
