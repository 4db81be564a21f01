// Calls with a batch or groups: what reaches the kernel, which kernel that is, and what is refused.
#include <nlohmann/json.hpp>

#include "runtime/launch/overlap.hpp"
#include "tests/library/mocked.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {
namespace {

class ItemCalls : public Mocked {
 protected:
  Handle filled() {
    store(tuned, {"single"});
    store(tuned.batched(4), {"batched"});
    store(tuned.grouped(8), {"grouped"});
    return open();
  }

  [[nodiscard]] Operands with_strides(std::int64_t of_a, std::int64_t of_b, std::int64_t of_c) const {
    Operands all = operands(tuned);
    std::tie(all.stride_a, all.stride_b, all.stride_c) = std::tuple(of_a, of_b, of_c);
    return all;
  }

  void expect_refusal(const gemmtune_problem& problem, const Operands& arguments, const std::string& cause) {
    EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {cause}));
    EXPECT_TRUE(driver.launches.empty());
  }

  Handle handle = filled();
  const Shape shape{64, 128, 4096};
  const std::int32_t* ends = reinterpret_cast<std::int32_t*>(mock::nowhere(8));
};

TEST_F(ItemCalls, ABatchOfAnySizeRunsABatchedKernelInEitherOrder) {
  handle.gemm(shape.batched(65'537), with_strides(0, 1 << 20, 1 << 13));
  Shape by_columns = Shape(128, 64, 4096).batched(65'537);
  by_columns.order = GEMMTUNE_COL_MAJOR;
  handle.gemm(by_columns, with_strides(1 << 20, 0, 1 << 13));
  ASSERT_EQ(driver.launches.size(), 2);
  for (const mock::Launch& launch : driver.launches) {
    const Items& items = launch.arguments.items;
    EXPECT_EQ(std::pair(launch.kernel->image, launch.blocks), std::pair(std::string("batched"), 65'537U));
    EXPECT_TRUE(items.stride_a == 0 && items.stride_b == 1 << 20 && items.stride_c == 1 << 13);
  }
  EXPECT_EQ(handle.lookup(shape.batched(4)).match, GEMMTUNE_MATCH_EXACT);
  EXPECT_EQ(handle.lookup(shape.batched(5)).match, GEMMTUNE_MATCH_NEAREST);
}

TEST_F(ItemCalls, ABatchOfOneIsAProductAndAnEmptyOneIsNothing) {
  gemmtune_problem empty = shape;
  empty.batch = 0;
  handle.gemm(empty, with_strides(8, 8, 1 << 13));
  EXPECT_TRUE(driver.launches.empty());
  Operands of_groups = with_strides(0, 1 << 20, 0);
  of_groups.group_ends = ends;
  expect_refusal(empty, of_groups, "groups is 0");
  handle.gemm(shape, with_strides(1, 1, 0));
  EXPECT_EQ(driver.launches.at(0).kernel->image, "single");
}

TEST_F(ItemCalls, GroupsAreListedOnTheDeviceAndHaveRoomForAnyRouting) {
  Operands arguments = with_strides(0, 1 << 20, 0);
  arguments.group_ends = ends;  // the host would crash on reading it
  handle.prepare(nullptr, shape.grouped(8), 1);
  const mock::Stalls before = driver.stalls;
  handle.gemm(shape.grouped(8), arguments);
  ASSERT_EQ(driver.launches.size(), 2);
  EXPECT_EQ(driver.launches[0].kernel->entry, "gemmtune_list");
  EXPECT_EQ(driver.launches[1].arguments.items.ends, ends);
  EXPECT_EQ(driver.launches[1].blocks, 8);
  EXPECT_EQ(driver.stalls, before);
}

TEST_F(ItemCalls, BadInputIsNamedAndNothingIsQueued) {
  expect_refusal(shape.batched(4), with_strides(8, 8, 0), "stride_c is 0");
  expect_refusal(shape.batched(4), with_strides(8, 8, 64 * 128 - 1), "no two matrices of c overlap");
  expect_refusal(shape.batched(4), with_strides(-8, 8, 1 << 13), "stride_a is -8");
  expect_refusal(shape.batched(1 << 25), with_strides(8, 8, 1 << 13), "batch is 33554432");
  expect_refusal(shape.batched(4).grouped(4), with_strides(8, 8, 1 << 13), "not both");
  expect_refusal(shape.grouped(8), with_strides(0, 1 << 20, 0), "group_ends is a null pointer");
  Operands arguments = with_strides(0, 0, 0);
  arguments.group_ends = ends;
  expect_refusal(shape.grouped(8), arguments, "stride_b is 0");
  expect_refusal(shape, arguments, "groups is 0");
  arguments = with_strides(1 << 20, 0, 1 << 13);
  arguments.c = a + (3 << 20);
  expect_refusal(shape.batched(4), arguments, "c overlaps a");
}

TEST_F(ItemCalls, PartsReachTheKernelInEitherOrder) {
  Shape by_columns = Shape(128, 64, 4096).batched(4);
  by_columns.order = GEMMTUNE_COL_MAJOR;
  for (const Shape& problem : {shape.batched(4), by_columns}) {
    const bool by_rows = problem.order == GEMMTUNE_ROW_MAJOR;
    Operands arguments = with_strides(by_rows ? 0 : 1 << 20, by_rows ? 1 << 20 : 0, 1 << 13);
    arguments.parts[0] = {3, static_cast<const Half*>(by_rows ? arguments.b : arguments.a) + (5 << 20)};
    handle.gemm(problem, arguments);
    const PartOffsets& parts = driver.launches.back().arguments.parts;
    EXPECT_EQ(std::tuple(parts.second, parts.third, parts.b[0], parts.b[1]), std::tuple(3, 3, 2 << 20, 2 << 20));
  }
  EXPECT_EQ(driver.launches.size(), 2);
}

TEST_F(ItemCalls, ABadPartIsNamed) {
  const auto with_parts = [&](gemmtune_part second, gemmtune_part third = {}) {
    Operands arguments = with_strides(0, 1 << 20, 1 << 13);
    std::tie(arguments.parts[0], arguments.parts[1]) = std::tuple(second, third);
    return arguments;
  };
  expect_refusal(shape.batched(4), with_parts({4, a}), "first_item is 4");
  expect_refusal(shape.batched(4), with_parts({0, a}), "first_item is 0");
  expect_refusal(shape.batched(4), with_parts({2, a}, {2, a}), "first_item is 2");
  expect_refusal(shape.batched(4), with_parts({}, {2, a}), "first_item is 2");
  expect_refusal(shape.grouped(8), with_parts({2, a}), "within the batch");
  expect_refusal(shape.batched(4), with_parts({2}), "a part's weights is a null pointer");
  expect_refusal(shape.batched(4), with_parts({2, operands(tuned).c}), "c overlaps a part's weights");
  expect_refusal(shape.batched(4), with_parts({2, a, a}), "a part's bias is given");
  expect_refusal(shape.batched(4).with(GEMMTUNE_SILU | GEMMTUNE_GATED), with_parts({2, a}), "gated");
}

TEST_F(ItemCalls, LookupTellsWhatAWorkloadLacks) {
  store(dense_problem(128, 128, 4096).grouped(8), {"more rows"});
  const Ran ran = run_in(folder, GEMMTUNE_PROGRAM " lookup --db " + path.string() +
                                     " --gpu 'Mock GPU' --never-compile --json --groups 8 --shape 64..128x128x4096 "
                                     "--shape 64..512x128x4096 --shape 64x128x4096:nt");
  std::vector<std::string> found;
  for (const auto& row : nlohmann::json::parse(ran.out))
    found.push_back(row["match"].get<std::string>() + ' ' + row["tuned"].dump());
  EXPECT_THAT(found, testing::ElementsAre("nearest true", "nearest false", "none false"));
}

TEST(Overlap, IsExactForSmallStacksOfMatrices) {
  const Half* memory = mock::nowhere(1);
  const auto bits = [](const MatrixShape& shape, int start) {
    return std::uint64_t{3} << start | std::uint64_t{3} << (start + shape.ld);
  };
  for (int i = 0; i < 6 * 9 * 9 * 32; ++i) {
    const MatrixShape shape{2, 2, 2 + i % 6};
    const int step = 1 + i / 6 % 9;
    const int other_step = i / 54 % 9;
    const int start = i / 486;
    const Regions some(memory + 16, shape, Dtype::f16, 3, step);
    const std::uint64_t later = bits(shape, 16 + step) | bits(shape, 16 + 2 * step);
    ASSERT_EQ(overlap(some, Regions(memory + start, shape, Dtype::f16, 2, other_step)),
              ((bits(shape, 16) | later) & (bits(shape, start) | bits(shape, start + other_step))) != 0);
    ASSERT_EQ(overlap_each_other(some), (bits(shape, 16) & later) != 0);
  }
}

}  // namespace
}  // namespace gemmtune::test
