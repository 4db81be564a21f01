// The types that entries are tuned in: their own, or those of --dtype and --out-dtype.
#include "tests/workload/outcome.hpp"

namespace gemmtune::test {
namespace {

constexpr std::string_view kTypedTable =
    "m,n,k,dtype,out_dtype\n1,8,8,half,\n2,8,8,torch.bfloat16,\n3,8,8,bf16,float32\n4,8,8,,fp32\n5,8,8,,bf16\n";

TEST(Types, OfATableAreKept) {
  EXPECT_THAT(told(kTypedTable),
              quietly("1x8x8:nn | 2x8x8:nn bf16 | 3x8x8:nn bf16 out=f32 | 4x8x8:nn out=f32 | 5x8x8:nn bf16"));
}

TEST(Types, OfALogAndOfTunableOpAreKept) {
  const std::string_view square = "rows=8 cols=8 ld=8";
  EXPECT_THAT(told(trace(square, square, square, "", "R_16BF")), quietly("8x8x8:nn bf16"));
  EXPECT_THAT(told("GemmTunableOp_BFloat16_TN,tn_16_8_32_ld_32_32_16\n"), quietly("8x16x32:nt bf16"));
}

TEST(Types, GiveWayToTheFlags) {
  EXPECT_THAT(told(kTypedTable, {.types = {Dtype::f16}}),
              quietly("1x8x8:nn | 2x8x8:nn | 3x8x8:nn out=f32 | 4x8x8:nn out=f32 | 5x8x8:nn"));
  EXPECT_THAT(told(kTypedTable, {.types = {Dtype::bf16, Dtype::bf16}}),
              quietly("1x8x8:nn bf16 | 2x8x8:nn bf16 | 3x8x8:nn bf16 | 4x8x8:nn bf16 | 5x8x8:nn bf16"));
  EXPECT_THAT(told("m,n,k,accumulate\n1,8,8,f16\n", {.types = {Dtype::bf16}}), quietly("1x8x8:nn bf16"));
}

TEST(Types, ThatHaveNoKernelsAreSkippedByNameUnlessAnyWillDo) {
  const std::string_view table =
      "m,n,k,a_type,b_type,c_type\n1,8,8,f16,f16,f16\n2,8,8,f16,bf16,f16\n3,8,8,f16,f16,bf16\n4,8,8,f32,f32,f32\n";
  for (const char* cause : {"f16 with bf16", "f16 to bf16", "f32"})
    EXPECT_THAT(told(table), noticed("1x8x8:nn", cause));
  EXPECT_THAT(told(table, {.types = {Dtype::bf16}}), noticed("1x8x8:nn bf16", "skipped 3 of 4"));
  EXPECT_THAT(told(table, {.any_type = true}), quietly("1x8x8:nn | 2x8x8:nn | 3x8x8:nn | 4x8x8:nn"));
}

}  // namespace
}  // namespace gemmtune::test
