// Columns on types, orders and transpositions, however they are spelled: each is understood or named.
#include "tests/workload/outcome.hpp"

namespace gemmtune::test {
namespace {

std::string one_row(std::string_view names, std::string_view cells) {
  return concat("m,n,k,", names, "\n2,3,4,", cells, '\n');
}

TEST(TypeColumns, AreKnownByTheirWords) {
  for (const char* name : {"Data type (in)", "weight_type", "A precision", "dtype?", "element_a", "act_dtype", "A"}) {
    EXPECT_THAT(told(concat("m,n,k,", name, "\n1,2,3,fp16\n4,5,6,bf16\n7,8,9,int8\n")),
                noticed("1x2x3:nn | 4x5x6:nn bf16", "1 of type 'int8' (line 4)"))
        << name;
  }
}

TEST(TypeColumns, ThatMayBeOfOtherDataAreNamed) {
  for (const auto& [name, cell] :
       {std::pair("q_dtype_x", "torch.float8_e5m2"), std::pair("quant", "int4"), std::pair("use_fp8", "True"),
        std::pair("w_bits", "4"), std::pair("kv_dtype", "q4_0"), std::pair("compute_type", "tf32")}) {
    EXPECT_THAT(told(one_row(name, cell)), noticed("2x3x4:nn", concat("column '", name, "' is ignored (line 2), but '",
                                                                      cell, "' looks like a type")));
    EXPECT_THAT(told(one_row(name, cell), {.any_type = true}), quietly("2x3x4:nn"));
  }
}

TEST(TypeColumns, OfSumsChooseTheAccumulator) {
  EXPECT_THAT(told(one_row("compute_type,scale_type,bias_type", "f16_r,f32_r,f32_r\n5,6,7,f32_r,f32_r,f32_r")),
              quietly("2x3x4:nn accumulate=f16 | 5x6x7:nn"));
}

TEST(LayoutColumns, AreKnownByTheirWords) {
  const std::pair<const char*, const char*> cases[] = {{"Layout (A/B)", "NT"},
                                                       {"layout [op]", "N/T"},
                                                       {"layout_ab", "row/col"},
                                                       {"transB?", "yes"},
                                                       {"Trans (B)", "T"},
                                                       {"B^T", "1"},
                                                       {"is_transposed_b", "True"},
                                                       {"rhs_transposed", "1"},
                                                       {"b_layout", "col"},
                                                       {"Layout (B)", "column"},
                                                       {"a_order,b_order", "RowMajor,ColumnMajor"}};
  for (const auto& [names, cells] : cases) EXPECT_THAT(told(one_row(names, cells)), quietly("2x3x4:nt")) << names;
}

TEST(LayoutColumns, ThatAreNotUnderstoodAreNamed) {
  for (const auto& [name, cell] :
       {std::pair("mode", "TN"), std::pair("weight_transposed", "1"), std::pair("op2", "T"), std::pair("a_layout", "N"),
        std::pair("w_trans", "0"), std::pair("w", "col-major")}) {
    EXPECT_THAT(told(one_row(name, cell)), noticed("2x3x4:nn", concat("column '", name, "' is ignored (line 2), but '",
                                                                      cell, "' looks like a layout")));
  }
}

TEST(UnknownColumns, AreNamedOnlyWhereTheyAreSuspect) {
  EXPECT_THAT(told(one_row("stage,bias,split,transformer_layer,raster_order,kind,accuracy,fmt",
                           "s2,N,column,1,along_m,d,0.5,half\n5,6,7,s2,N,column,1,along_m,d,0.5,fp8")),
              noticed("2x3x4:nn | 5x6x7:nn", "'shapes.csv': column 'fmt' is ignored (line 3)"));
}

TEST(UnknownColumns, CannotMakeTheNoticeEndless) {
  std::string names = "x";
  std::string cells = "nt";
  for (int column = 0; column < 1000; ++column) {
    names += concat(",x", column);
    cells += ",nt";
  }
  EXPECT_THAT(told(one_row(names, cells)).second, testing::EndsWith("; and more (line 2)"));
}

TEST(Orders, OfEachMatrixOverruleTheFlags) {
  const std::pair<const char*, const char*> cases[] = {{"f16:row,f16:column,f16:row,f16:row", "2x3x4:nt"},
                                                       {"f16:column,f16:row,f16:row,f16:row", "2x3x4:tn"},
                                                       {"f16:row,f16:column,f16:column,f16:column", "3x2x4:nt"},
                                                       {"f16:column,f16:column,void:row,f16:column", "3x2x4:nn"}};
  for (const auto& [cells, shape] : cases) {
    for (const ReadOptions& options : {ReadOptions{}, ReadOptions{{parse_layout("tt")}, true}})
      EXPECT_THAT(told(one_row("A,B,C,D,batch_count", concat(cells, ",1")), options), quietly(shape)) << cells;
  }
  EXPECT_THAT(told(one_row("order,transa,lda", "column,T,8")), quietly("3x2x4:nt ldb=8"));
}

TEST(Orders, ComeWithTypesThatMayBeSkipped) {
  const std::string table = one_row("A,B,C,accum",
                                    "f16:row,f16:row,f16:row,f16\n5,5,5,f16:row,f16:row,f64:row,f32\n"
                                    "6,6,6,f16:nk32,f16:tk32,f16:row,f32");
  EXPECT_THAT(told(table), noticed("2x3x4:nn accumulate=f16", "1 of type 'f64' (line 3), 1 in a tiled order (line 4)"));
}

TEST(Orders, ThatMayRepeatATranspositionAreRefused) {
  EXPECT_THAT(outcome(one_row("transb,layout_b", "T,col")), refused(2, "may be one fact or two"));
}

TEST(Strides, ThatAreDenseOnlyInTheOtherOrderAreNamed) {
  const char* blas = "m,n,k,transa,lda,ldb,ldc\n512,32,512,T,512,512,512\n";
  EXPECT_THAT(told(blas), noticed("512x32x512:tn ldb=512 ldc=512",
                                  "(line 2), but would be dense in the other order; "
                                  "for BLAS arguments, add --column-major"));
  EXPECT_THAT(told(blas, kColumnMajor), quietly("32x512x512:nt"));
  EXPECT_THAT(told("m,n,k,ldc\n64,8,16,64\n"), noticed("64x8x16:nn ldc=64", "add --column-major"));
  EXPECT_THAT(told("m,n,k,ldc\n8,64,16,64\n", kColumnMajor), noticed("64x8x16:nn ldc=64", "leave out --column-major"));
  EXPECT_THAT(told("m,n,k,lda,ldc\n64,8,16,16,64\n1,8,16,16,1\n"), quietly("64x8x16:nn ldc=64 | 1x8x16:nn"));
}

}  // namespace
}  // namespace gemmtune::test
