// The epilogues that entries are tuned with: their own, or that of --epilogue.
#include "tests/matchers.hpp"
#include "tests/workload/outcome.hpp"

namespace gemmtune::test {
namespace {

std::string fused_trace(std::string_view epilogue, std::string_view beta = "0") {
  const std::string_view square = "rows=8 cols=8 ld=8";
  std::string text = trace(square, square, square, concat("epilogue=EPILOGUE_", epilogue));
  return text.replace(text.find("beta=0"), 6, concat("beta=", beta));
}

TEST(Epilogues, AreReadAsTheyAreWritten) {
  for (const Epilogue epilogue : all_epilogues()) EXPECT_EQ(parse_epilogue(name_of(epilogue)), epilogue);
  EXPECT_EQ(all_epilogues().size(), 36);
  EXPECT_EQ(parse_epilogue(" Bias + GELU "), Epilogue::bias | Epilogue::gelu);
}

TEST(Epilogues, ThatMakeNoSenseAreRefusedWithTheCause) {
  for (const auto& [text, cause] : {std::pair("bias+tanh", "'tanh' is no step"),
                                    {"", "'' is no step"},
                                    {"none+bias", "'none' is no step"},
                                    {"relu+bias", "bias can't follow relu"},
                                    {"bias+bias", "bias can't follow bias"},
                                    {"relu+gelu", "at most one activation"},
                                    {"bias+gated", "needs an activation"}}) {
    EXPECT_THAT([&] { parse_epilogue(text); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  }
}

TEST(Epilogues, OfATableAreKept) {
  EXPECT_THAT(told("m,n,k,epilogue\n1,8,8,\n2,8,8,none\n3,8,8,silu+gated\n"),
              quietly("1x8x8:nn | 2x8x8:nn | 3x8x8:nn silu+gated"));
  EXPECT_THAT(told("m,n,k,bias,beta\n1,8,8,False,0.0\n2,8,8,True,0\n3,8,8,,-0.5\n"),
              quietly("1x8x8:nn | 2x8x8:nn bias | 3x8x8:nn residual"));
  EXPECT_THAT(outcome("m,n,k,epilogue\n1,8,8,softmax\n"), refused(2, "'softmax' is no step"));
}

TEST(Epilogues, TakeATablesActivationOrSayWhyNot) {
  EXPECT_THAT(told("m,n,k,Activation,bias\n1,8,8,GELU,yes\n2,8,8,None,\n3,8,8,fp16,\n"),
              quietly("1x8x8:nn bias+gelu | 2x8x8:nn | 3x8x8:nn"));
  EXPECT_THAT(told("m,n,k,activation_type\n1,8,8,relu\n2,8,8,bf16\n"), quietly("1x8x8:nn relu | 2x8x8:nn bf16"));
  EXPECT_THAT(told("m,n,k,activation (MB)\n1,8,8,1.5\n"), quietly("1x8x8:nn"));
  EXPECT_THAT(told("m,n,k,act_fn\n1,8,8,swiglu\n"), noticed("1x8x8:nn", "'swiglu' is none of"));
  EXPECT_THAT(told("m,n,k,activation\n1,8,8,int8\n"), noticed("1x8x8:nn", "int8"));
}

TEST(Epilogues, OfALogAndOfTunableOpAreKept) {
  EXPECT_THAT(told(fused_trace("GELU_BIAS") + fused_trace("BIAS", "1") + fused_trace("RELU")),
              quietly("8x8x8:nn bias+gelu_tanh | 8x8x8:nn bias+residual | 8x8x8:nn relu"));
  EXPECT_THAT(told("GemmAndBiasTunableOp_Half_TN,tn_16_8_32_ld_32_32_16\nGemmAndBiasTunableOp_Half_TN,tn_16_8_32_ld_32_"
                   "32_16_act_RELU\n"),
              quietly("8x16x32:nt bias | 8x16x32:nt bias+relu"));
}

TEST(Epilogues, ThatGemmtuneLacksAreLeftOutWithANotice) {
  for (const std::string& log : {fused_trace("DGELU"), fused_trace("RELU", "1")})
    EXPECT_THAT(told(log), noticed("8x8x8:nn", "an epilogue that gemmtune lacks"));
}

TEST(Epilogues, GiveWayToTheFlag) {
  EXPECT_THAT(told(fused_trace("BIAS") + fused_trace("DGELU"), {.types = {.epilogue = Epilogue::none}}),
              quietly("8x8x8:nn *2"));
  EXPECT_THAT(told("m,n,k,epilogue\n1,8,8,softmax\n", {.types = {.epilogue = Epilogue::residual}}),
              quietly("1x8x8:nn residual"));
}

}  // namespace
}  // namespace gemmtune::test
