// Batches and groups, in every family and on every way out.
#include "kernel_templates/items.hpp"
#include "support/error.hpp"
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

struct ItemWay {
  const char* name;
  Target target;
  Narrowing wanted;
};

std::ostream& operator<<(std::ostream& out, const ItemWay& way) { return out << way.name; }

std::vector<ItemWay> item_ways() {
  const auto wgmma = [](const char* name, Narrowing wanted) { return ItemWay{name, {"wgmma", 90}, std::move(wanted)}; };
  return {
      {"Simt", {"simt", 75}, {}},
      {"Mma", {"mma", 80}, {{"SPLIT_K", {"1"}}, {"SLICES", {"1"}}}},
      {"MmaSplit", {"mma", 90}, {{"SPLIT_K", {"2", "3"}}}},
      wgmma("TwoWarpgroups", {{"BM", {"128"}}, {"TM", {"64"}}, {"STORE", {"tma"}}, {"LEAD", {"0"}}, {"SWAP", {"0"}}}),
      wgmma("SwappedBoxes", {{"SWAP", {"1"}}, {"STORE", {"tma"}}}),
      wgmma("Turns", {{"TURNS", {"2"}}}),
      wgmma("Multicast", {{"CLUSTER_M", {"2"}}, {"CLUSTER_N", {"1", "2"}}, {"CLUSTER_K", {"1"}}}),
      {"MmaStreamed", {"mma", 80}, {{"STREAM_K", {"1"}}}},
      wgmma("Streamed", {{"STREAM_K", {"1"}}, {"SWAP", {"0"}}}),
      wgmma("Cluster", {{"CLUSTER_K", {"2", "3"}}}),
  };
}

HostKernel sample_in(Layout layout, const Target& target, const Narrowing& wanted, std::mt19937& random) {
  const auto candidate = sample_config(target, layout, wanted, random);
  if (!candidate) throw Error("there is no such config");
  return {*candidate, target.task(layout)};
}

/// Shared, or with a gap, or side by side in wider lines.
void draw_stride(Storage& storage, std::int64_t lines, std::int64_t count, bool may_be_shared, bool aligned,
                 std::mt19937& random) {
  const auto way = random() % 4;
  storage.stride = lines * storage.ld + (aligned ? kChunk : 3) * (way % 2);
  if (way == 2 && may_be_shared) storage.stride = 0;
  if (way == 3) storage.stride = std::exchange(storage.ld, storage.ld * count);
}

Gemm sample_items(const HostKernel& kernel, bool aligned, std::mt19937& random) {
  Gemm gemm = sample_gemm(kernel, aligned, random);
  Problem problem = dense_problem(gemm.m, gemm.n, gemm.k, kernel.tuned_for().kind());
  if (problem.is_grouped()) {
    const std::int64_t lines = problem.a().lines;
    problem.groups = 1 + static_cast<std::int64_t>(random() % 4);
    gemm.ends = uneven_ends(lines - static_cast<std::int64_t>(random() % 2) * lines / 4, problem.groups, random());
    gemm.c.fill = nullptr;  // rows past the last end must keep their numbers
  } else {
    gemm.batch = problem.batch = 2 + static_cast<std::int64_t>(random() % 2);
  }
  draw_stride(gemm.a, problem.a().lines, problem.count_of_a(), true, aligned, random);
  draw_stride(gemm.b, problem.b().lines, problem.count_of_b(), true, aligned, random);
  draw_stride(gemm.c, gemm.m, problem.count_of_c(), false, aligned, random);
  draw_stride(gemm.bias, 1, problem.items(), true, aligned, random);
  if (gemm.residual) draw_stride(*gemm.residual, gemm.m, problem.count_of_c(), true, aligned, random);
  return gemm;
}

class ItemKernel : public testing::TestWithParam<ItemWay> {
 protected:
  HostKernel sample(bool grouped, Layout layout, Epilogue epilogue) {
    Target target = GetParam().target;
    const bool can_gate = GetParam().name != std::string_view("SwappedBoxes");
    target.epilogue = can_gate ? epilogue : without(epilogue, Epilogue::gated);
    (grouped ? target.grouped : target.batched) = true;
    return sample_in(layout, target, GetParam().wanted, random);
  }

  void expect_right_on_random_calls(const HostKernel& kernel) {
    for (const bool aligned : {true, true, false}) EXPECT_TRUE(computes(kernel, sample_items(kernel, aligned, random)));
  }

  std::mt19937 random = seeded_by_test();
};

INSTANTIATE_TEST_SUITE_P(Kernels, ItemKernel, testing::ValuesIn(item_ways()), testing::PrintToStringParamName());

TEST_P(ItemKernel, RunsBatchesOnRandomCalls) {
  for (int round = 0; round < rounds(); ++round) {
    const HostKernel kernel = sample(false, kLayouts[random() % 4], Epilogue::bias | Epilogue::relu | Epilogue::gated);
    expect_right_on_random_calls(kernel);
    EXPECT_TRUE(computes(kernel, {.m = 8, .n = 8, .k = 8, .batch = 9}));
    EXPECT_TRUE(computes(kernel, {.m = 19, .n = 21, .k = 0, .beta = 1, .batch = 3}));
  }
}

TEST_P(ItemKernel, FindsTheWeightsAndBiasesOfEachPart) {
  const HostKernel kernel = sample(false, kLayouts[random() % 4], Epilogue::bias);
  for (const bool aligned : {true, true, false}) {
    Gemm gemm = sample_items(kernel, aligned, random);
    gemm.parts = {1, 2};
    gemm.parts.resize(gemm.batch - 1);
    EXPECT_TRUE(computes(kernel, gemm));
  }
  for (const int offset : {0, 1}) {
    EXPECT_TRUE(computes(kernel, {.m = 8, .n = 24, .k = 16, .b = {.offset = offset}, .batch = 7, .parts = {4, 5}}));
    EXPECT_TRUE(computes(kernel, {.m = 8, .n = 24, .k = 16, .b = {.offset = offset}, .batch = 5, .parts = {2}}));
  }
}

TEST_P(ItemKernel, RunsGroupsOnRandomCalls) {
  for (int round = 0; round < rounds(); ++round) {
    const HostKernel kernel = sample(true, kLayouts[random() % 2], Epilogue::bias | Epilogue::silu | Epilogue::gated);
    expect_right_on_random_calls(kernel);
    const std::int32_t tile = kernel.candidate().values[BM];
    using Ends = std::vector<std::int32_t>;
    for (const Ends& ends :
         {Ends{0, 17, 17, 20, 20}, Ends{0, 0, 0}, Ends{9, 4, -5, 15, 1'000'000, 3}, uneven_ends(24, 70, 1)})
      EXPECT_TRUE(computes(kernel, {.m = 24, .n = 16, .k = 16, .alpha = 0.125, .beta = 1, .ends = ends}));
    EXPECT_TRUE(computes(kernel, {.m = 6L * tile, .n = 16, .k = 8, .alpha = 0.125, .ends = {3 * tile, 6 * tile}}));
    EXPECT_TRUE(computes(kernel, {.m = 24, .n = 21, .k = 0, .beta = 2, .ends = {0, 17, 17, 20}}));
  }
}

TEST(Parts, FollowEachOtherOnceTheyAreRepacked) {
  std::mt19937 random = seeded_by_test();
  for (const char* family : {"simt", "mma"}) {
    const HostKernel kernel =
        sample_in(Layout::nt, {.family = family, .arch = 90, .batched = true}, {{"UNALIGNED", {"repack"}}}, random);
    EXPECT_TRUE(computes(kernel, {.m = 8, .n = 24, .k = 16, .b = {.offset = 1}, .batch = 7, .parts = {4, 5}}));
  }
}

TEST(GroupsAlongK, GiveEachItsOwnSumOnRandomCalls) {
  std::mt19937 random = seeded_by_test();
  for (const auto& [family, splits] : {std::pair("simt", "1"), {"mma", "1"}, {"mma", "3"}}) {
    const HostKernel kernel =
        sample_in(Layout::tn, {.family = family, .arch = 90, .grouped = true}, {{"SPLIT_K", {splits}}}, random);
    for (const bool aligned : {true, false}) EXPECT_TRUE(computes(kernel, sample_items(kernel, aligned, random)));
    EXPECT_TRUE(computes(kernel, {.m = 16, .n = 24, .k = 40, .ends = {0, 17, 17, 20, 20}}));
    EXPECT_NO_THROW(run(kernel, {.m = 16, .n = 24, .k = 40, .ends = {30, -7, 1'000'000, 5}}));
  }
}

TEST(StreamK, RunsOnAcrossItems) {
  std::mt19937 random = seeded_by_test();
  for (const char* family : {"mma", "wgmma"}) {
    const Narrowing wanted{{"STREAM_K", {"1"}}, {"BM", {"64"}}, {"BN", {"64"}}, {"BK", {"32"}}};
    const HostKernel kernel = sample_in(Layout::nt, {.family = family, .arch = 90, .batched = true}, wanted, random);
    EXPECT_TRUE(computes(kernel, {.m = 40, .n = 56, .k = 320, .clusters_at_once = 3, .batch = 5}));
    const HostKernel grouped = sample_in(Layout::nt, {.family = family, .arch = 90, .grouped = true}, wanted, random);
    for (const int clusters : {2, 3, 11}) {  // the last are more than one tile can use
      EXPECT_TRUE(
          computes(grouped, {.m = 200, .n = 56, .k = 320, .clusters_at_once = clusters, .ends = {9, 9, 150, 199}}));
      EXPECT_TRUE(computes(grouped, {.m = 200, .n = 56, .k = 320, .clusters_at_once = clusters, .ends = {0, 9, 9, 9}}));
    }
  }
}

}  // namespace
}  // namespace gemmtune::kernel_tests
