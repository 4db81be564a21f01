// Shares of a workload: each entry in one, the same for every job, and about equally costly.
#include "tuner/search/shard.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

std::vector<std::string> shapes_of(const Workload& workload) {
  std::vector<std::string> shapes;
  for (const WorkloadEntry& entry : workload) shapes.push_back(to_string(entry));
  return shapes;
}

/// Shapes that differ only slightly, in M.
void add_alike(Workload& workload, int count, int m, std::string_view rest) {
  for (int i = 0; i < count; ++i) workload.push_back(parse_entry(concat(m + i, rest)));
}

Workload mixed_workload() {
  Workload workload{parse_entry("1..4096x4096x4096:nt"), parse_entry("2..4096x4096x4096:nt")};
  add_alike(workload, 17, 1, "x256x256");
  add_alike(workload, 6, 4096, "x4096x4096:nt");
  return workload;
}

TEST(Shard, IsReadAsIOfN) {
  EXPECT_THAT(parse_shard("2/8"), testing::FieldsAre(2, 8));
  EXPECT_THAT(parse_shard("1/1"), testing::FieldsAre(1, 1));
}

TEST(Shard, ABadOneIsRefusedWithItsCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"0/4", "from 1 to 4"}, {"5/4", "from 1 to 4"}, {"1/0", "at least one"}, {"1/9999999999", "too many"},
      {"3", "write I/N"},     {"/4", "write I/N"},    {"1/2/3", "write I/N"},  {"1.5/4", "write I/N"}};
  for (const auto& bad : cases)
    EXPECT_THAT([&] { parse_shard(bad.first); }, testing::ThrowsMessage<InputError>(HasSubstr(bad.second)));
}

TEST(Shard, EveryEntryIsInExactlyOneShare) {
  const Workload workload = mixed_workload();
  for (const int count : {1, 2, 7, 25, 40}) {
    Workload all;
    for (int index = 1; index <= count; ++index)
      std::ranges::copy(share_of(workload, {index, count}), std::back_inserter(all));
    EXPECT_THAT(shapes_of(all), UnorderedElementsAreArray(shapes_of(workload))) << count;
  }
}

TEST(Shard, OrderNamesAndCountsChangeNoShare) {
  Workload other = mixed_workload();
  std::mt19937 random(1);
  std::ranges::shuffle(other, random);
  for (WorkloadEntry& entry : other) entry.name = to_text(entry.count = static_cast<std::int64_t>(random()));
  for (int index = 1; index <= 5; ++index) {
    EXPECT_THAT(shapes_of(share_of(other, {index, 5})),
                UnorderedElementsAreArray(shapes_of(share_of(mixed_workload(), {index, 5}))));
  }
}

TEST(Shard, AShareKeepsTheWorkloadsOrder) {
  EXPECT_EQ(shapes_of(share_of(mixed_workload(), {1, 1})), shapes_of(mixed_workload()));
}

TEST(Shard, LargeShapesAreSpreadAndSmallOnesFillUp) {
  Workload workload;
  add_alike(workload, 3, 4096, "x4096x4096");
  add_alike(workload, 9, 1, "x256x256");
  std::vector<std::size_t> sizes;
  for (int index = 1; index <= 4; ++index) sizes.push_back(share_of(workload, {index, 4}).size());
  EXPECT_THAT(sizes, ElementsAre(3, 3, 2, 4));  // 4.5, 4.5, 3.5 and 4 seconds
}

TEST(Shard, ARangeOrAHugeShapeOutweighsManySmallOnes) {
  for (const char* heavy : {"1..4096x4096x4096:nt", "32768x32768x32768:nn"}) {
    Workload workload{parse_entry(heavy)};
    add_alike(workload, 10, 1, "x256x256");
    EXPECT_THAT(shapes_of(share_of(workload, {1, 2})), ElementsAre(heavy));
  }
}

TEST(Shard, SharesBeyondTheEntriesAreEmpty) {
  EXPECT_TRUE(share_of(mixed_workload(), {2'000'000'000, 2'000'000'000}).empty());
  EXPECT_TRUE(share_of({}, {1, 4}).empty());
}

}  // namespace
}  // namespace gemmtune::test
