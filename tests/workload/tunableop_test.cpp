// PyTorch's TunableOp files.
#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using test::noticed;
using test::outcome;
using test::quietly;
using test::read;
using test::refused;
using test::told;
using testing::HasSubstr;

TEST(TunableOp, EveryFormOfALineGivesTheRowMajorProblem) {
  for (const char* file : {
           "GemmTunableOp_Half_TN,tn_640_12_80_ld_80_80_640\n",
           "GemmTunableOp_Half_TN,tn_640_12_80_ld_80_80_640\r\n\r\n",
           "GemmTunableOp_Half_TN\ttn_640_12_80_ld_80_80_640\n",
           "GemmTunableOp_Half_TN,tn_640_12_80\n",
           "GemmTunableOp_Half_TN,tn_640_12_80,Default\n",
           "GemmStridedBatchedTunableOp_Half_TN,tn_640_12_80_B_1_ld_80_80_640\n",
           "Validator,PT_VERSION,2.6.0\nValidator,CUDA,12\nGemmTunableOp_Half_TN,tn_640_12_80,Gemm_Rocblas_-9,inf\n",
           "GemmTunableOp_Half_TN,tn_640_12_80,Default,0.01,BLAS_PARAMS: - { function: \"matmul, M: 640, N: 12 }\n",
           "\uFEFF\"GemmTunableOp_Half_TN\";\"tn_640_12_80\";Default;0,01\n;;;\n# the end\n",
       }) {
    EXPECT_EQ(outcome(file), "12x640x80:nt") << file;
  }
}

TEST(TunableOp, KeepsPaddingAndCountsRepeats) {
  EXPECT_EQ(outcome("GemmTunableOp_Half_NT,nt_6_4_2_ld_7_8_9\nGemmTunableOp_Half_NT,nt_6_4_2_ld_7_8_9\n"),
            "4x6x2:tn lda=8 ldb=7 ldc=9 *2");
}

TEST(TunableOp, AStrideMayBeShortOnlyWhereItIsNeverUsed) {
  EXPECT_EQ(outcome("GemmTunableOp_Half_TN,tn_48_1_16_ld_16_1_1\n"), "1x48x16:nt");
  EXPECT_THAT(outcome("GemmTunableOp_Half_TN,tn_48_2_16_ld_16_16_1\n"), refused(1, "ldc is 1"));
}

TEST(TunableOp, KnowsItsOwnOrderAndLayout) {
  EXPECT_EQ(outcome("GemmTunableOp_Half_NN,nn_6_4_2\n", {{parse_layout("tt"), Accumulate::f16}, true}),
            "4x6x2:nn accumulate=f16");
}

TEST(TunableOp, CountsWhatItSkips) {
  const char* file =
      "GemmTunableOp_Half_NN,nn_1_1_1_ld_1_1_1\n"
      "GemmTunableOp_float_NN,nn_2_2_2_ld_2_2_2\n"
      "ScaledGemmTunableOp_Float8_e5m2_Float8_e5m2_Half_TN,tn_3_3_3_ld_3_3_3_rw_0_bias_None\n"
      "GemmStridedBatchedTunableOp_Half_NN,nn_4_4_4_B_9_ld_4_4_4\n"
      "GemmTunableOp_Half_NN,nn_5_0_5_ld_5_5_5\n"
      "SoftmaxTunableOp_Half,6_6\n";
  EXPECT_EQ(outcome(file), "1x1x1:nn | 4x4x4:nn batch=9");
  EXPECT_THAT(read(file).notice,
              HasSubstr("4 of 6 entries: 1 of type 'float' (line 2), 1 of type 'Float8_e5m2_Float8_e5m2_Half' (line "
                        "3), 1 with a size of 0 (line 5), 1 of another operation (line 6)"));
  EXPECT_EQ(outcome(file, {.any_type = true}), "1x1x1:nn | 2x2x2:nn | 3x3x3:nt | 4x4x4:nn batch=9");
}

TEST(TunableOp, RefusesDamageByItsLine) {
  for (const char* signature : {"", "nn_1_2", "nx_1_2_3", "nn_1_2_-3", "nn_1_2_3_B", "nn_1_2_3_ld_1_3", "nn_1_2_3_4"}) {
    EXPECT_THAT(outcome(concat("Validator,PT_VERSION,2.6.0\nGemmTunableOp_Half_NN,", signature)),
                refused(2, concat(quote(signature), " is no signature")));
  }
  EXPECT_THAT(outcome("GemmTunableOp_Half_NN,nn_1_1_1\nGemmTuna"), refused(2, "'GemmTuna' is no TunableOp entry"));
}

TEST(TunableOp, ADamagedFirstLineIsNoTitle) {
  EXPECT_THAT(outcome("Op_Half_NN,nn_2_2_2\nGemmTunableOp_Half_NN,nn_1_1_1\n"), refused(1, "is no TunableOp entry"));
}

TEST(TunableOp, ASuffixRefusesNoFile) {
  for (const char* suffix : {"_act_RELU", "_compute_f32_r", "_bias_Float_fast_0_1", "_v3", "_c_Half,Default,0.1"}) {
    EXPECT_THAT(told(concat("GemmTunableOp_Half_TN,tn_640_12_80_ld_80_80_640", suffix, '\n')), quietly("12x640x80:nt"))
        << suffix;
  }
  EXPECT_THAT(told("GemmTunableOp_Half_NN,nn_1_2_3_ld_1_3_1\nGemmTunableOp_Half_NN,nn_4_4_4_ld_4_4_4_c_Float\n"),
              quietly("2x1x3:nn | 4x4x4:nn out=f32"));
  EXPECT_THAT(told("GemmTunableOp_Half_NN,nn_1_2_3_ld_1_3_1_q_int8\n"), noticed("2x1x3:nn", "'q_int8' in a signature"));
}

TEST(TunableOp, CountsDynamicSizes) {
  for (const char* signature : {"nn_*_8_8_ld_*_8_*", "nn_8_8_*", "nn_8_8_8_B_*_ld_8_8_8_act_GELU"}) {
    EXPECT_THAT(told(concat("GemmTunableOp_Half_NN,", signature, ",Default\nGemmTunableOp_Half_NN,nn_1_2_3,Default\n")),
                noticed("2x1x3:nn", "1 with a dynamic size (line 1)"));
  }
}

TEST(TunableOp, ALineCutAnywhereIsReadRightOrNamed) {
  const std::string first = "GemmTunableOp_Half_NN,nn_1_2_3_ld_1_3_1\n";
  const std::string whole = "GemmTunableOp_Half_TN,tn_640_12_800_ld_816_832_640";
  for (std::size_t length = 1; length < whole.size(); ++length) {
    for (const std::string& rest : {std::string(), std::string("\n"), first}) {
      const std::string file = concat(first, whole.substr(0, length), rest);
      EXPECT_THAT(told(file), testing::AnyOf(noticed("2x1x3:nn", "(line 2)"), testing::Pair(refused(2, ""), "")))
          << file;
    }
  }
  EXPECT_THAT(told(whole), quietly("12x640x800:nt lda=832 ldb=816"));
  EXPECT_THAT(outcome("GemmTunableOp_Half_TN,tn_640_12_8"), HasSubstr("1 cut short before _ld_ (line 1)"));
  EXPECT_THAT(outcome("0_ld_80_80_640\n" + first), refused(1, "is no TunableOp entry"));
}

TEST(TunableOp, NamesALineThatMayBeWholeOrCut) {
  EXPECT_THAT(told("GemmTunableOp_Half_NN,nn_6_4_2_ld_6_2_64"), noticed("4x6x2:nn ldc=64", "may have been cut short"));
  EXPECT_THAT(told("GemmTunableOp_Half_NN,nn_6_4_2\nGemmTunableOp_Half_NN,nn_1_2_3_ld_1_3_1\n"),
              noticed("4x6x2:nn | 2x1x3:nn", "line 1 may have been cut short"));
}

TEST(TunableOp, CountsRowsAndEntriesThatItDoesNotRead) {
  EXPECT_THAT(told("8,8,8\nGemmTunableOp_Half_NN,nn_1_2_3\n# GemmTunableOp_Half_NN,nn_4_4_4\n"),
              noticed("2x1x3:nn", "(line 1), 1 commented out with # (line 3)"));
}

TEST(TunableOp, ValidatorsAloneAreNoWorkload) {
  EXPECT_THAT(outcome("Validator,PT_VERSION,2.6.0\n"), HasSubstr("there are no rows"));
}

}  // namespace
}  // namespace gemmtune
