// Which lines of a file are headers, rows and notes: none that looks like a row is passed over in silence.
#include "tests/workload/outcome.hpp"

namespace gemmtune::test {
namespace {

using testing::HasSubstr;

TEST(CommentedRows, AreCounted) {
  for (const char* row :
       {"#2 up,8,64,32", "# up,8,64,32", "  #up,8,64,32", "##,1..8,64,32", "#up;8;64;32", "\"#up,8,64,32\",,,"}) {
    EXPECT_THAT(told(concat("name,m,n,k\nqkv,1,2,3\n", row, "\n# tried 8, 16, 32, 64 and 128\n")),
                noticed("1x2x3:nn", "skipped 1 of 2 entries: 1 commented out with # (line 3)"))
        << row;
  }
  EXPECT_THAT(outcome("name,m,n,k\n#1 up,8,64,32\n"), HasSubstr("nothing is left to tune: skipped 1 of 1 entry"));
  for (const char* table : {"# up,8,64,32\nm,n,k\n1,2,3\n", "m,n,k\n1,2,3\n# 8x64x32\n"})
    EXPECT_THAT(told(table), noticed("1x2x3:nn", "commented out with #")) << table;
  EXPECT_THAT(told("#1 up,8,64,32\nm,n,k\n1,2,3\n"), noticed("1x2x3:nn", "commented out with # (line 1)"));
}

TEST(CommentedHeaders, HeadTheRowsThatFitThem) {
  for (const char* table : {"# m,n,k\n1,2,3\n", "#m,n,k\n# in the order m n k\n\n1,2,3\n", "# k n m\n3 2 1\n",
                            "#  m  n  k\n7  1  2  3\n", "# m,n,k\n1.000000e+00,2.000000e+00,3.000000e+00\n"}) {
    EXPECT_THAT(told(table), quietly("1x2x3:nn")) << table;
  }
  EXPECT_THAT(told("# m,n,k\n1,2,3\n# k,n,m\n6,5,4\nn,m,k\n8,7,9\n"), quietly("1x2x3:nn | 4x5x6:nn | 7x8x9:nn"));
}

TEST(CommentedHeaders, DoNotOverruleAPlainOneInSilence) {
  EXPECT_THAT(told("m,n,k\n1,2,3\n# k,n,m\n4,5,6\n"), noticed("1x2x3:nn | 4x5x6:nn", "header above it (line 4)"));
  EXPECT_THAT(told("m,n,k\n1,2,3\n# M,N,K\n4,5,6\n# k,n,m,layout\n9,8,7,nt\n"),
              quietly("1x2x3:nn | 4x5x6:nn | 7x8x9:nt"));
}

TEST(CommentedHeaders, CountRowsThatDoNotFit) {
  EXPECT_THAT(told("# m,n,k\n1,2\n4,5,6\n"), noticed("4x5x6:nn", "1 with other cells than the header (line 2)"));
  EXPECT_THAT(outcome("# m,n,k\n1,2,3,4\n"), HasSubstr("1 with other cells than the header (line 2)"));
}

TEST(Exponents, AreReadIfNoDigitCanBeLost) {
  EXPECT_EQ(outcome("m,n,k\n1.600000000000000000e+01,4.096E+03,8E+00\n"), "16x4096x8:nn");
  EXPECT_THAT(outcome("m,n,k\n1.650e+01,2,3\n"), refused(2, "column m"));
}

TEST(RowsAboveTheHeader, AreCounted) {
  for (const char* above : {"8,64,32", "up;8;64;32;nt", "up  8  64  32", "8x64x32:nt", "(8, 64, 32),", "m=8 n=64 k=32",
                            "| 8 | \"4,096\" | 32 |"}) {
    EXPECT_THAT(told(concat("Run 3 of 4 on 8 GPUs, 2031-01-02\n", above, "\nm,n,k\n1,2,3\n")),
                noticed("1x2x3:nn", "skipped 1 of 2 entries: 1 above any header that names m, n and k (line 2)"))
        << above;
  }
  EXPECT_THAT(told("tokens,out,in\n8,64,32\n9,64,32\n\nm,n,k\n1,2,3\n"), noticed("1x2x3:nn", "(first on line 2)"));
}

TEST(Headers, MayHaveUnitsAndNumbering) {
  for (const char* header : {"M (tokens),N [out],K(in)", "[3]:m,n,k", "[rank0]: m,n,k", "1. M,2. N,3. K",
                             "run 2: m,n,k", "**M**,**N**,**K**", "dim_m,dim_n,dim_k"}) {
    EXPECT_THAT(told(concat(header, "\n1,2,3\n\nk,n,m\n6,5,4\n")), quietly("1x2x3:nn | 4x5x6:nn")) << header;
  }
  EXPECT_THAT(told("[0]:transA,transB,m,n,k\n  T,N,96,8,64\n[1]:transA,transB,m,n,k\n  N,T,96,8,64\n", kColumnMajor),
              quietly("8x96x64:nt | 8x96x64:tn"));
}

TEST(Headers, PreferThePlainNameAndDistrustScales) {
  EXPECT_THAT(told("M (padded),M,N (out),K,calls (%)\n8,1,2,3,12.5\n"), quietly("1x2x3:nn"));
  EXPECT_THAT(outcome("M (real),M (padded),N,K\n1,8,2,3\n"), refused(1, "two columns are named m"));
  EXPECT_THAT(outcome("M (thousands),N,K\n1,2,3\n"), HasSubstr("no header names"));
}

TEST(Tables, EachHaveTheirOwnSeparatorAndOrder) {
  EXPECT_THAT(told("m,n,k\n1,2,3\nk;n;m\n6;5;4\n| m | n | k |\n|---|---|--:|\n| 7 | 8 | 9 |\nm n k\n3 3 3\n"),
              quietly("1x2x3:nn | 4x5x6:nn | 7x8x9:nn | 3x3x3:nn"));
  EXPECT_THAT(told("m,n,k,layout,lda,ldb,ldc,alignment,accumulate,count\n1,2,3,nn,3,2,2,16,f32,1\nm,n,k\n4,5,6\n",
                   kColumnMajor),
              quietly("1x2x3:nn | 5x4x6:nn"));
}

TEST(Notes, BetweenRowsAreNamedButRefuseNothing) {
  EXPECT_THAT(told("m,n,k,us\n 1,2,3,9\n --Solution: 77\n --kernel: a, b\nPrefill,,,\n 4,5,6,9\n"),
              noticed("1x2x3:nn | 4x5x6:nn", "text that is no row is passed over (line 3), first '--Solution: 77'"));
  for (const char* damaged : {"4", "4;5;6", "4 5 6", "up,4", "tokens,out,in"})
    EXPECT_THAT(outcome(concat("m,n,k\n1,2,3\n", damaged, '\n')), refused(3, "")) << damaged;
}

TEST(SpacedTables, AreRead) {
  for (const char* table : {
           "Times\n-----\n   m     n    k   a_t  b_t  precision   time (usec)\n  96     8   64    1    0   half   12\n",
           "m n k transa transb time (in us)\n96 8 64 T N 12\n",
           "Layer name  M (out)  N   K   Trans A  Trans B\n==========  ==\nlayer 1     96       8   64  T        N\n",
           "  m  n  k layout dtype\n 96  8 64     tn  fp16\n",
       }) {
    EXPECT_THAT(told(table, kColumnMajor), quietly("8x96x64:nt")) << table;
  }
}

TEST(SpacedTables, RefuseARowWhoseCellsMayHaveMoved) {
  EXPECT_THAT(outcome("name     m  n  k  lda\nup       1  2  3  8\nlayer 1  4  5  6\n"),
              refused(3, "4 of the header's 5 cells"));
  EXPECT_THAT(outcome("m n k\n1 2 3\n4 096 5 6\n"), refused(3, "4 cells, but the header has 3"));
}

TEST(Titles, ThatGiveATypeOrALayoutAreNamed) {
  for (const char* title : {"dtype: bf16", "layout = TN", "Precision,int8,", "transB: T", "gpu=H100, dtype=bf16",
                            "on H100 layout=nt", "transB: true", "sizes are column-major"}) {
    EXPECT_THAT(told(concat("dtype: fp16\n# layout: how A and B are stored\n", title, "\nm,n,k\n1,2,3\n")),
                noticed("1x2x3:nn", concat("'shapes.csv': '", title, "' is ignored (line 3)")));
  }
}

TEST(Cells, ThatAreNotUnderstoodUnderATypeOrAnOrderAreNamed) {
  const std::pair<const char*, const char*> columns[] = {
      {"a_order", "R"},   {"order", "F"},          {"major_b", "mn"}, {"type_a", "Q4_K"}, {"type_b", "14"},
      {"scalar", "bf16"}, {"scaled_dtype", "fp8"}, {"format", "RCR"}, {"op", "TNN"},      {"b_k_major", "True"}};
  for (const auto& [name, cell] : columns)
    EXPECT_THAT(told(concat("m,n,k,", name, "\n1,2,3,", cell, '\n')), noticed("1x2x3:nn", name)) << name;
  EXPECT_THAT(told("m,n,k,tr_b,order,scale_dtype,act_type\n1,2,3,1,7,fp32,gelu\n"), quietly("1x2x3:nt"));
}

TEST(Titles, ThatMentionTheSizesHeadNothing) {
  EXPECT_THAT(told("Sorted by M N K\nm = 8 n = 8 k = 8\n# m n k\nm,n,k,note\n1,2,3,as m n k\n"), quietly("1x2x3:nn"));
}

}  // namespace
}  // namespace gemmtune::test
