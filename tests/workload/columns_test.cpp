// A table's transposition flags, types and batches, and tables of BLAS arguments.
#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using test::kColumnMajor;
using test::outcome;
using test::quietly;
using test::read;
using test::refused;
using test::told;
using testing::HasSubstr;

TEST(Transposition, IsReadInEverySpelling) {
  for (const char* names : {"transa,transb", "Trans A,Trans B", "a_t,b_t", "TA,TB", "transpose_a,transpose_b"}) {
    for (const char* flags : {"N,T", "0,1", "0.0,1.0", "False,TRUE", "no,yes", "CUBLAS_OP_N,CUBLAS_OP_C", "111,112"}) {
      EXPECT_EQ(outcome(concat("m,n,k,", names, "\n2,3,4,", flags)), "2x3x4:nt") << names << ' ' << flags;
    }
  }
}

TEST(Transposition, MayBeOneColumnForBothMatrices) {
  EXPECT_EQ(outcome("m,n,k,trans\n2,3,4,NT"), "2x3x4:nt");
  EXPECT_EQ(outcome("m,n,k,A_transposed,transposed_b\n2,3,4,true,true"), "2x3x4:tt");
}

TEST(Cells, ThatWouldSilentlyMakeAnotherShapeAreRefused) {
  EXPECT_THAT(outcome("m,n,k,count\n16,4,096,512"), HasSubstr("such as 4,096"));
  EXPECT_THAT(outcome("name,m,n,k\na,1,2,3\nSum:,1,2,3"), HasSubstr("row of totals"));
}

TEST(Cells, MayBePaddedWithNoBreakSpaces) { EXPECT_EQ(outcome("m\u00a0,n,k\n\u00a0 2\u00a0,3,4"), "2x3x4:nn"); }

TEST(Transposition, FallsBackOnTheDefaultForEachMatrix) {
  EXPECT_EQ(outcome("m,n,k,transa,transb\n2,3,4,T,\n2,3,4,,N\n", {{parse_layout("nt")}}), "2x3x4:tt | 2x3x4:nn");
}

TEST(Transposition, MustMakeSenseAndAgreeWithTheLayout) {
  EXPECT_EQ(outcome("m,n,k,layout,transb\n2,3,4,nt,T\n"), "2x3x4:nt");
  EXPECT_THAT(outcome("m,n,k,layout,transb\n2,3,4,nt,N\n"), refused(2, "the layout is 'nt', but transb is 'N'"));
  EXPECT_THAT(outcome("m,n,k,transa\n2,3,4,maybe\n"), refused(2, "column transa, 'maybe'"));
  EXPECT_THAT(outcome("m,n,k,transa,a_t\n"), refused(1, "as 'transa' and 'a_t'"));
}

TEST(Strides, ThatOfDIsTheResults) {
  EXPECT_EQ(outcome("m,n,k,ldc,ldd\n2,3,4,5,7\n2,3,4,6,\n"), "2x3x4:nn ldc=7 | 2x3x4:nn ldc=6");
  EXPECT_EQ(outcome("m,n,k,ldc,ldd\n2,3,4,5,0\n2,3,4,6,-\n"), "2x3x4:nn ldc=5 | 2x3x4:nn ldc=6");
  EXPECT_THAT(outcome("m,n,k,ldc,ldd\n2,3,4,5,2\n"), refused(2, "ldd is 2"));
}

TEST(ColumnMajor, ExchangesTheRolesOfAAndB) {
  EXPECT_EQ(outcome("m,n,k,transa,transb,lda,ldb,ldc\n2,3,4,T,N,5,6,7\n", kColumnMajor), "3x2x4:nt lda=6 ldb=5 ldc=7");
  EXPECT_EQ(outcome("m,n,k\n2,3,4\n", {{parse_layout("tn")}, true}), "3x2x4:nt");
}

TEST(ColumnMajor, TakesTheRangeInN) {
  EXPECT_EQ(outcome("m,n,k\n2,1..64,4\n", kColumnMajor), "1..64x2x4:nn");
  EXPECT_THAT(outcome("m,n,k\n1..64,2,4\n", kColumnMajor), refused(2, "only BLAS's n"));
}

TEST(ColumnMajor, IsSuggestedByAStrideThatIsTooShort) {
  EXPECT_THAT(outcome("m,n,k,lda\n2,3,4,2\n"), refused(2, "at least 4; for BLAS arguments, add --column-major"));
  EXPECT_THAT(outcome("m,n,k,lda\n8,3,4,4\n", kColumnMajor), refused(2, "lda is 4, but must be at least 8"));
}

TEST(ColumnMajor, LeavesARecordingRowMajor) {
  EXPECT_EQ(outcome("m,n,k,layout,lda,ldb,ldc,alignment,accumulate,count\n"
                    "2,3,4,nt,4,4,8,2,f32,1\n2,3,4,nt,4,4,8,2,f32,4\n",
                    kColumnMajor),
            "2x3x4:nt ldc=8 unaligned *5");
}

TEST(Types, Fp16HasManyNames) {
  for (const char* type : {"", "fp16", "F16", "half", "torch.float16", "c10::Half", "CUDA_R_16F", "f16_r"})
    EXPECT_EQ(outcome(concat("m,n,k,dtype\n2,3,4,", type)), "2x3x4:nn") << type;
}

TEST(Types, OthersAreCountedByCause) {
  const char* table =
      "m,n,k,dtype,out_dtype,batch\n1,1,1,fp16,fp16,1\n2,2,2,int8,int8,\n3,3,3,fp32,fp32,\n"
      "4,4,4,int8,int8,\n5,5,5,bf16,bf16,8\n";
  EXPECT_EQ(outcome(table), "1x1x1:nn | 5x5x5:nn bf16 batch=8");
  EXPECT_THAT(read(table).notice, HasSubstr("'shapes.csv': skipped 3 of 5 entries: 2 of type 'int8' (first on line 3), "
                                            "1 of type 'fp32' (line 4); --any-type"));
  EXPECT_THAT(told(table, {.any_type = true}),
              quietly("1x1x1:nn | 2x2x2:nn | 3x3x3:nn | 4x4x4:nn | 5x5x5:nn bf16 batch=8"));
}

TEST(Items, AreReadFromTheirColumnsUnlessAFlagSaysOtherwise) {
  const char* table = "m,n,k,batch,groups\n8,8,8,1,1\n8,8,8,,0.0\n8,8,8,4,\n1..64,8,8,,16\n";
  EXPECT_THAT(told(table), quietly("8x8x8:nn *2 | 8x8x8:nn batch=4 | 1..64x8x8:nn groups=16"));
  EXPECT_EQ(outcome(table, {.types = {.batch = 1, .groups = 0}}), "8x8x8:nn *3 | 1..64x8x8:nn");
  EXPECT_EQ(outcome(table, {.types = {.groups = 3}}), "8x8x8:nn groups=3 *3 | 1..64x8x8:nn groups=3");
  EXPECT_THAT(outcome("m,n,k,batch,groups\n8,8,8,2,2\n"), HasSubstr("a batch or groups, not both"));
  EXPECT_THAT(outcome("m,n,k,groups\n8,8,8,70000\n"), HasSubstr("in column groups"));
  EXPECT_EQ(outcome(concat(kRecordingColumns, "groups\n8,8,8,nn,8,8,8,16,f32,1\n")), "8x8x8:nn groups=1");
}

TEST(Types, AColumnCalledTypeMayHoldLabels) {
  EXPECT_EQ(outcome("m,n,k,type\n1,1,1,prefill\n2,2,2,conv1\n3,3,3,fp8\n4,4,4,float\n"), "1x1x1:nn | 2x2x2:nn");
}

TEST(Types, NothingLeftIsAnErrorThatOffersTheFlag) {
  EXPECT_THAT(outcome("m,n,k,dtype\n2,3,4,int8\n"),
              testing::AllOf(HasSubstr("nothing is left to tune"), HasSubstr("'int8'"), HasSubstr("--any-type")));
}

TEST(Types, CannotMakeTheNoticeEndless) {
  std::string table = "m,n,k,dtype\n1,1,1,fp16\n";
  for (int bits = 1; bits <= 1000; ++bits) table += concat("1,1,1,int", bits, '\n');
  EXPECT_THAT(read(table).notice, HasSubstr("988 of further types"));
}

}  // namespace
}  // namespace gemmtune
