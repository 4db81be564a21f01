// The launcher's arithmetic, and its own declarations of the driver against the toolkit's.
#include <cuda.h>
#include <gtest/gtest.h>

#include <bit>

#include "kernel_templates/family.hpp"
#include "runtime/launch/launcher.hpp"

namespace gemmtune {
namespace {

TEST(DriverDeclarations, MatchTheToolkit) {
  const std::pair<long, long> pairs[] = {
      {cuda::kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY},
      {cuda::kDeviceSmCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {cuda::kDeviceMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {cuda::kDeviceMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {cuda::kDeviceClockKhz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
      {cuda::kDeviceMemoryClockKhz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
      {cuda::kDeviceMemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
      {cuda::kDeviceL2Bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {cuda::kDeviceMapsMemory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED},
      {cuda::kResourceSms, CU_DEV_RESOURCE_TYPE_SM},
      {sizeof(cuda::SmResource), sizeof(CUdevResource)},
      {offsetof(cuda::SmResource, sm_count), offsetof(CUdevResource, sm)},
      {cuda::kFunctionLocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
      {cuda::kFunctionMaxSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {cuda::kFunctionLargeClusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED},
      {cuda::kLaunchClusterSize, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
      {cuda::kLaunchDependent, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
      {cuda::kPointerBufferId, CU_POINTER_ATTRIBUTE_BUFFER_ID},
      {cuda::kCaptureActive, CU_STREAM_CAPTURE_STATUS_ACTIVE},
      {cuda::kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
      {cuda::kUserObjectNoSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC},
      {cuda::kUserObjectMove, CU_GRAPH_USER_OBJECT_MOVE},
      {cuda::kTensorMapFloat16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16},
      {cuda::kTensorMapPromote128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B},
      {cuda::kUnifiedMemory, CU_MEMORYTYPE_UNIFIED},
      {sizeof(cuda::RectangleCopy), sizeof(CUDA_MEMCPY2D)},
      {offsetof(cuda::RectangleCopy, from.data), offsetof(CUDA_MEMCPY2D, srcDevice)},
      {offsetof(cuda::RectangleCopy, to.pitch), offsetof(CUDA_MEMCPY2D, dstPitch)},
      {sizeof(cuda::EdgeData), sizeof(CUgraphEdgeData)},
      {sizeof(TensorMap), sizeof(CUtensorMap)},
      {sizeof(cuda::LaunchAttribute), sizeof(CUlaunchAttribute)},
      {offsetof(cuda::LaunchAttribute, value), offsetof(CUlaunchAttribute, value)},
      {sizeof(cuda::LaunchConfig), sizeof(CUlaunchConfig)},
      {offsetof(cuda::LaunchConfig, stream), offsetof(CUlaunchConfig, hStream)},
      {offsetof(cuda::LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs)},
  };
  for (int row = 0; const auto& [ours, theirs] : pairs) EXPECT_EQ(ours, theirs) << "row " << row++;
}

class Planning : public ::testing::Test {
 protected:
  Planning() {
    recipe_.needs = OperandNeeds::aligned_lines;
    recipe_.splits = 4;
  }

  BlasArguments call(std::int64_t m, std::int64_t n, std::int64_t k) {
    return {m, n, k, 1, memory_, k, memory_, n, 0, memory_, n};
  }

  /// Clusters of the repack, multiply and reduce steps.
  [[nodiscard]] std::vector<std::int64_t> grids(const BlasArguments& call) const {
    std::vector<std::int64_t> counts;
    counts.reserve(recipe_.steps.size());
    for (const Step& step : recipe_.steps) counts.push_back(Plan(recipe_, call).clusters(step));
    return counts;
  }

  Recipe recipe_ = general_candidate(arch_of(86), {}).recipe(make_task({}, arch_of(86).typical_gpu()));
  alignas(16) Half memory_[8] = {};
};

TEST_F(Planning, RepacksOnlyTheOperandThatNeedsIt) {
  EXPECT_EQ(grids(call(256, 128, 64)), (std::vector<std::int64_t>{0, 8, 32}));
  EXPECT_EQ(grids(call(256, 128, 63)), (std::vector<std::int64_t>{8, 8, 32}));
  EXPECT_EQ(Plan(recipe_, call(256, 128, 63)).scratch_bytes(), 256 * 64 * 2 + 4 * 256 * 128 * 4);
}

TEST_F(Planning, LaunchesNothingForAnEmptyCAndOnlyScalesWithoutAProduct) {
  EXPECT_EQ(grids(call(0, 127, 63)), (std::vector<std::int64_t>{0, 0, 0}));
  EXPECT_EQ(grids(call(256, 128, 0)), (std::vector<std::int64_t>{0, 0, 32}));
  EXPECT_EQ(Plan(recipe_, call(256, 127, 0)).scratch_bytes(), 0);
}

TEST(Maps, OfGroupsClipOnlyForKernelsThatExpectIt) {
  const Problem problem = dense_problem(300, 64, 64, {Layout::nt}).grouped(4);
  Recipe recipe = general_candidate(arch_of(90), problem.kind()).recipe(make_task(problem, arch_of(90).typical_gpu()));
  recipe.box_a = recipe.box_b = {64, 64};
  const auto matrices_of_a = [&] {
    Arguments args{};
    std::vector<std::int64_t> counts;
    Plan(recipe, example_call(problem)).for_each_map(args, [&](auto&, auto*, auto, Stack stack, auto) {
      counts.push_back(stack.count);
    });
    return counts.at(0);
  };
  EXPECT_EQ(matrices_of_a(), 300 - 64 + 1);
  recipe.version = 1;
  EXPECT_EQ(matrices_of_a(), 0);
}

TEST(Plan, RepacksPartsThatATensorMapCannotSpanAndRefusesThemToAnOlderKernel) {
  const Problem problem = dense_problem(8, 64, 64).batched(2);
  Recipe recipe{.kind = problem.kind(), .tile_rows = 8, .tile_columns = 64, .needs = OperandNeeds::aligned_lines};
  recipe.box_a = recipe.box_b = {64, 64};
  const auto scratch_at = [&](std::intptr_t distance) {
    Call call = example_call(problem);
    call.parts[0] = {1, std::bit_cast<const void*>(std::bit_cast<std::intptr_t>(call.b) + distance)};
    return Plan(recipe, call).scratch_bytes();
  };
  EXPECT_EQ(scratch_at(1L << 34), 0);
  EXPECT_EQ(scratch_at(1L << 35), 2 * 64 * 64 * kHalfBytes);
  recipe.version = 2;
  EXPECT_THROW(scratch_at(1 << 20), NoKernel);
}

std::vector<int> h200_gpcs() { return {2, 2, 2, 2, 8, 16, 16, 16, 16, 16, 18, 18}; }

std::vector<int> numbers(const Placement& placement, int clusters) {
  Arguments args{};
  placement.renumber(args, clusters);
  std::vector<int> all(static_cast<std::size_t>(clusters));
  for (int i = 0; i < clusters; ++i) all[i] = i + (i < kMostRenumbered ? args.renumbering[i] : 0);
  return all;
}

TEST(Placement, FindsTheGpcsFromTheClustersThatFit) {
  for (const std::vector<int>& gpcs : {h200_gpcs(), {10, 12, 14, 16, 18}, {4, 6}}) {
    const auto clusters_of = [&](int size) {
      return std::accumulate(gpcs.begin(), gpcs.end(), 0, [=](int sum, int sms) { return sum + sms / size; });
    };
    EXPECT_EQ(gpc_sizes(clusters_of), gpcs);
  }
}

TEST(Placement, GivesTheClustersOfAGpcConsecutiveNumbers) {
  // As an H200 dealt them; a small letter is a lone pair of SMs.
  const std::string dealt = "aaaaABCDEFGHABCDEFGHABCDEFGHABCDEFGHBCDEFGHBCDEFGHBCDEFGHBCDEFGHGH";
  const std::vector<int> found = numbers({h200_gpcs(), 2}, 66);
  for (int i = 0; i < 64; ++i) EXPECT_EQ(found[i] / 8, std::toupper(dealt[i]) - 'A') << i;
}

TEST(Placement, NumbersEveryClusterOnceWhateverTheGpuAnswers) {
  for (const std::vector<int>& gpcs :
       {h200_gpcs(), {}, {2, 2}, std::vector(20, 18), gpc_sizes([](int size) { return size; })}) {
    for (int clusters = 1; clusters < 200; ++clusters) {
      std::vector<int> found = numbers({gpcs, 2 << clusters % 3}, clusters);
      std::ranges::sort(found);
      ASSERT_EQ(found, numbers({}, clusters));
    }
  }
}

TEST_F(Planning, KnowsAGridThatIsTooLarge) {
  EXPECT_TRUE(Plan(recipe_, call(16768, 128256, 16)).fits_grid());
  EXPECT_FALSE(Plan(recipe_, call(kLargestSize, kLargestSize, 16)).fits_grid());
}

}  // namespace
}  // namespace gemmtune
