// What only a GPU can show of `gemmtune inspect`: its races, and that the CUDA which it writes runs.
#include "tests/inspect_config/inspecting.hpp"

namespace gemmtune::test {
namespace {

class InspectOnGpu : public Inspecting {
 protected:
  InspectOnGpu() : Inspecting(true) {}

  void SetUp() override {
    const Ran ran = inspect("--json" + kSimt);
    if (ran.err.find("to go on without a GPU") != std::string::npos) GTEST_SKIP() << ran.err;
    arch_ = Json::parse(ran.out)["arch"];
  }

  /// The times, by the kernels' labels.
  static std::map<std::string, double> times_of(const Json& found) {
    std::map<std::string, double> times;
    for (const Json& measurement : found.at("race")) times[measurement.at("kernel")] = measurement.at("time_us");
    return times;
  }

  std::string arch_;
};

TEST_F(InspectOnGpu, TimesARejectedConfigBesideItsTwinAndCreatesNoDatabase) {
  const Json found = inspect_json("--shape 512x512x512 --time --set UNROLL=1" + kSimt, 1);
  EXPECT_EQ(found["status"], "local_memory");
  EXPECT_EQ(found["origin"], "measured");
  EXPECT_GT(found["time_us"], 2 * times_of(found).at("with UNROLL=full"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
}

TEST_F(InspectOnGpu, StoresNothingEvenIfTheConfigBeatsTheWinner) {
  ASSERT_EQ(gemmtune("search --shape 1024x1024x1024 --set SMEM=swizzle" + kSimt).exit_code, 0);
  const std::string before = read_file(folder_ / "results.db");
  const auto times = times_of(inspect_json("--shape 1024x1024x1024 --time --set SMEM=swizzle" + kMma));
  EXPECT_LT(times.at("this config"), times.at("the stored winner"));
  EXPECT_LT(times.at("this config"), times.at("with SMEM=plain"));
  EXPECT_TRUE(read_file(folder_ / "results.db") == before);
}

/// An odd K has the operands repacked, so with a split K all three kernels are launched.
TEST_F(InspectOnGpu, TheEmittedCudaMultipliesWhenLaunchedAsItsHeadSays) {
  if (!has_nvcc()) GTEST_SKIP() << "there is no nvcc";
  std::vector configs{kSimt, flags_for("mma SPLIT_K=2 UNALIGNED=repack")};
  if (arch_ == "sm_90") configs.push_back(kWgmma + " --set CLUSTER_M=2");
  for (const std::string& config : configs) {
    ASSERT_EQ(build_as_told(inspect("--shape 200x200x1001:nt --emit cuda" + config).out).err, "");
    const Ran ran = run_in(folder_, "./kernel");
    EXPECT_EQ(ran.exit_code, 0) << config << '\n' << ran.err;
  }
}

}  // namespace
}  // namespace gemmtune::test
