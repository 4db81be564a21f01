// PyTorch's TunableOp files.
#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using test::outcome;
using test::read;
using test::refused;
using testing::HasSubstr;

TEST(TunableOp, EveryFormOfALineGivesTheRowMajorProblem) {
  for (const char* file : {
           "GemmTunableOp_Half_TN,tn_640_12_80_ld_80_80_640\n",
           "GemmAndBiasTunableOp_Half_TN,tn_640_12_80_ld_80_80_640\r\n\r\n",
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
  EXPECT_EQ(outcome("GemmTunableOp_Half_NT,nt_6_4_2_ld_7_8_9\nGemmAndBiasTunableOp_Half_NT,nt_6_4_2_ld_7_8_9\n"),
            "4x6x2:tn lda=8 ldb=7 ldc=9 *2");
}

TEST(TunableOp, AStrideMayBeShortOnlyWhereItIsNeverUsed) {
  EXPECT_EQ(outcome("GemmTunableOp_Half_TN,tn_48_1_16_ld_16_1_1\n"), "1x48x16:nt");
  EXPECT_THAT(outcome("GemmTunableOp_Half_TN,tn_48_2_16_ld_16_16_1\n"), refused(1, "ldc is 1"));
}

TEST(TunableOp, KnowsItsOwnOrderAndLayout) {
  EXPECT_EQ(outcome("GemmTunableOp_Half_NN,nn_6_4_2\n", {{parse_layout("tt"), Accumulate::f16}, true}), "4x6x2:nn f16");
}

TEST(TunableOp, CountsWhatItSkips) {
  const char* file =
      "GemmTunableOp_Half_NN,nn_1_1_1\n"
      "GemmTunableOp_BFloat16_NN,nn_2_2_2\n"
      "ScaledGemmTunableOp_Float8_e5m2_Float8_e5m2_Half_TN,tn_3_3_3_ld_3_3_3_rw_0_bias_None\n"
      "GemmStridedBatchedTunableOp_Half_NN,nn_4_4_4_B_9\n"
      "GemmTunableOp_Half_NN,nn_5_0_5\n"
      "SoftmaxTunableOp_Half,6_6\n";
  EXPECT_EQ(outcome(file), "1x1x1:nn");
  EXPECT_THAT(read(file).notice,
              HasSubstr("5 of 6 entries: 1 of type 'BFloat16' (line 2), 1 of type 'Float8_e5m2_Float8_e5m2_Half' (line "
                        "3), 1 batched (line 4), 1 with a size of 0 (line 5), 1 of another operation (line 6)"));
  EXPECT_EQ(outcome(file, {.any_type = true}), "1x1x1:nn | 2x2x2:nn | 3x3x3:nt");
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

TEST(TunableOp, ValidatorsAloneAreNoWorkload) {
  EXPECT_THAT(outcome("Validator,PT_VERSION,2.6.0\n"), HasSubstr("there are no rows"));
}

}  // namespace
}  // namespace gemmtune
