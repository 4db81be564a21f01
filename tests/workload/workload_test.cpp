// Ranges, merging repeats, and the built-in workload.
#include "tuner/workload/workload.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <limits>

#include "support/error.hpp"

namespace gemmtune {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Range, IsTheProblemAtItsLargestMAndWhereItStarts) {
  const WorkloadEntry range = parse_entry("1..4096X6144x4096", {Layout::nt, Accumulate::f16});
  EXPECT_TRUE(range.is_range());
  EXPECT_EQ(range.first_m, 1);
  EXPECT_EQ(to_string(range.problem), "4096x6144x4096:nt accumulate=f16");
  EXPECT_EQ(to_string(range), "1..4096x6144x4096:nt accumulate=f16");
}

TEST(Range, OfOneValueIsASingleShape) {
  EXPECT_FALSE(parse_entry("5..5x8x8").is_range());
  EXPECT_EQ(to_string(parse_entry("5..5x8x8")), "5x8x8:nn");
}

TEST(Range, MovesTheStrideOfATransposedAUnlessItIsPadded) {
  EXPECT_EQ(parse_entry("1..64x8x16:nt").at(7), parse_shape("7x8x16:nt"));
  WorkloadEntry range = parse_entry("1..64x8x16:tn");
  EXPECT_EQ(range.at(7), parse_shape("7x8x16:tn"));
  range.problem.lda = 72;
  EXPECT_EQ(range.at(7).lda, 72);
}

TEST(Range, IncludesItsEndsAndNothingThatDiffersInMoreThanM) {
  const WorkloadEntry range = parse_entry("4..64x8x16:tn");
  for (const char* shape : {"4x8x16:tn", "33x8x16:tn", "64x8x16:tn"})
    EXPECT_TRUE(range.includes(parse_shape(shape))) << shape;
  for (const char* shape : {"3x8x16:tn", "65x8x16:tn", "33x9x16:tn", "33x8x16:nn"})
    EXPECT_FALSE(range.includes(parse_shape(shape))) << shape;
  EXPECT_FALSE(parse_entry("64x8x16").includes(parse_shape("63x8x16")));
}

TEST(Range, IsRefusedWithItsCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"64..1x8x8", "write 1..64"},
      {"0..64x8x8", "at least 1"},
      {"8x1..64x8", "only M"},
      {"1..8x8x1..64", "only M"},
      {"..64x8x8", "not a whole number"},
      {"1..x8x8", "not a whole number"},
      {"1...64x8x8", "not a whole number"},
      {"1..2..3x8x8", "not a whole number"},
      {"1..64x8", "write MxNxK"},
      {"1..64", "write MxNxK"},
      {"1..64x0x8", "N is 0"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT([shape = text] { parse_entry(shape); }, testing::ThrowsMessage<InputError>(testing::AllOf(
                                                            testing::HasSubstr(text), testing::HasSubstr(cause))));
  }
}

TEST(MergeRepeats, JoinsOnlyRangesWithTheSameEnds) {
  const WorkloadEntry range = parse_entry("1..64x8x8");
  EXPECT_THAT(merge_repeats({range, parse_entry("64x8x8"), parse_entry("2..64x8x8"), range}),
              ElementsAre(FieldsAre(_, _, _, 2, 1), FieldsAre(_, _, _, 1, 0), FieldsAre(_, _, _, 1, 2)));
}

TEST(MergeRepeats, KeepsThePlaceAndNameOfTheFirstAndAddsCounts) {
  const Problem large = parse_shape("64x64x64");
  const Problem small = parse_shape("8x8x8");
  EXPECT_THAT(merge_repeats({{large, "a", "x", 2}, {small, "b", "y", 1}, {large, "c", "z", 5}}),
              ElementsAre(FieldsAre(large, "a", "x", 7, 0), FieldsAre(small, "b", "y", 1, 0)));
}

TEST(MergeRepeats, KeepsApartProblemsThatDifferOnlyInStride) {
  const Problem dense = parse_shape("8x8x8");
  Problem padded = dense;
  padded.ldc = 16;
  EXPECT_EQ(merge_repeats({{dense, "", ""}, {padded, "", ""}}).size(), 2U);
}

TEST(MergeRepeats, CountsDoNotOverflow) {
  constexpr auto kLargest = std::numeric_limits<std::int64_t>::max();
  const WorkloadEntry entry = {parse_shape("8x8x8"), "", "", kLargest - 1};
  EXPECT_THAT(merge_repeats({entry, entry}), ElementsAre(FieldsAre(_, _, _, kLargest, 0)));
}

TEST(BuiltinWorkload, IsASquareAPrefillAndADecode) {
  EXPECT_THAT(builtin_workload({.accumulate = Accumulate::f32}),
              ElementsAre(FieldsAre(parse_shape("4096x4096x4096:nn"), "square", "", 1, 0),
                          FieldsAre(parse_shape("2048x6144x4096:nt"), "prefill", "", 1, 0),
                          FieldsAre(parse_shape("16x4096x4096:nt"), "decode", "", 1, 0)));
}

TEST(BuiltinWorkload, AccumulatesAsAsked) {
  for (const WorkloadEntry& entry : builtin_workload({.accumulate = Accumulate::f16})) {
    EXPECT_EQ(entry.problem.accumulate, Accumulate::f16);
  }
}

}  // namespace
}  // namespace gemmtune
