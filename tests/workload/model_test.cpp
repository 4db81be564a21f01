// The GEMMs that a model's config.json gives, and the configs that are refused.
#include "tuner/workload/model.hpp"

#include <random>
#include <sstream>

#include "support/text.hpp"
#include "tests/matchers.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;
using ::testing::SizeIs;

constexpr std::string_view kLlama = R"("model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096,
    "num_attention_heads": 32, "intermediate_size": 14336, "vocab_size": 128256)";
constexpr std::string_view kGpt2 =
    R"("model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_inner": null, "vocab_size": 50257)";
constexpr std::string_view kBert = R"("model_type": "bert", "num_hidden_layers": 12, "hidden_size": 768,
    "num_attention_heads": 12, "intermediate_size": 3072, "vocab_size": 30522)";

/// Of a repeated field the last counts, as in Python, so `changes` can replace fields too.
std::string config(std::string_view fields, std::string_view changes = "") {
  return concat('{', fields, changes.empty() ? "" : ", ", changes, '}');
}

std::string llama3() { return config(kLlama, R"("num_key_value_heads": 8)"); }

Workload derive(const std::string& text, const ModelRun& run = {{"16"}}) {
  std::istringstream stream(text);
  return model_workload(stream, "config.json", run).workload;
}

std::vector<std::string> rows(const std::string& text, const ModelRun& run = {{"16"}}) {
  std::vector<std::string> all;
  for (const WorkloadEntry& entry : derive(text, run))
    all.push_back(concat(entry.name, ' ', to_string(entry), " *", entry.count));
  return all;
}

auto deriving(const std::string& text, const ModelRun& run = {{"16"}}) {
  return [=] { derive(text, run); };
}

TEST(Model, RefusesAGateForEveryLayer) {
  ModelRun run{{"16"}};
  run.types.epilogue = Epilogue::silu | Epilogue::gated;
  EXPECT_THAT(deriving(llama3(), run), testing::ThrowsMessage<InputError>(testing::HasSubstr("--fused")));
}

TEST(Model, GivesEachLayerItsOwnEpilogueIfAsked) {
  const ModelRun fused{.tokens = {"16"}, .fused = true};
  EXPECT_THAT(rows(llama3(), fused),
              ElementsAre("qkv 16x6144x4096:nt *32", "output 16x4096x4096:nt residual *32",
                          "gate_up 16x14336x4096:nt silu+gated *32", "down 16x4096x14336:nt residual *32",
                          "vocabulary 16x128256x4096:nt *1"));
  EXPECT_THAT(rows(config(kBert), fused),
              ElementsAre("qkv 16x2304x768:nt bias *12", "output 16x768x768:nt bias+residual *12",
                          "up 16x3072x768:nt bias+gelu *12", "down 16x768x3072:nt bias+residual *12"));
  EXPECT_THAT(rows(config(kGpt2), fused), Contains("up 16x3072x768:nn bias+gelu_tanh *12"));
  EXPECT_THAT(rows(config(kLlama, R"("model_type": "qwen2")"), fused),
              IsSupersetOf({"qkv 16x12288x4096:nt bias *32", "output 16x4096x4096:nt residual *32"}));
  EXPECT_THAT(rows(config(kLlama, R"("mlp_bias": true, "hidden_act": "relu")"), fused),
              Contains("gate_up 16x14336x4096:nt bias+relu+gated *32"));
  EXPECT_THAT(deriving(config(kLlama, R"("hidden_act": "relu2")"), fused),
              testing::ThrowsMessage<InputError>(testing::HasSubstr("hidden_act is 'relu2'")));
}

TEST(Model, FusesNoResidualBeforeAnAllReduceAndNothingIntoGradients) {
  EXPECT_THAT(rows(llama3(), {.tokens = {"16"}, .tensor_parallel = 2, .training = true, .fused = true}),
              IsSupersetOf({"down 16x4096x7168:nt *32", "gate_up 16x7168x4096:nt silu+gated *32",
                            "gate_up.dgrad 16x4096x14336:nn *32"}));
}

TEST(Model, FusesGroupedHeadsAndTheGate) {
  EXPECT_THAT(rows(llama3()),
              ElementsAre("qkv 16x6144x4096:nt *32", "output 16x4096x4096:nt *32", "gate_up 16x28672x4096:nt *32",
                          "down 16x4096x14336:nt *32", "vocabulary 16x128256x4096:nt *1"));
}

TEST(Model, HeedsAnExplicitHeadDim) {
  EXPECT_THAT(rows(config(kLlama, R"("num_key_value_heads": 8, "head_dim": 64)")),
              IsSupersetOf({"qkv 16x3072x4096:nt *32", "output 16x4096x2048:nt *32"}));
}

TEST(Model, AMissingFieldTakesItsClassDefaultAndANullOneIsDerived) {
  const auto qkv = [](std::string_view changes) { return derive(config(kLlama, changes)).front().problem.n; };
  EXPECT_EQ(qkv(""), 3 * 4096);
  EXPECT_EQ(qkv(R"("model_type": "mistral")"), (32 + 2 * 8) * 128);
  EXPECT_EQ(qkv(R"("model_type": "mistral", "num_key_value_heads": null, "head_dim": null)"), 3 * 4096);
  EXPECT_EQ(qkv(R"("model_type": "gemma")"), (32 + 2 * 16) * 256);
  EXPECT_EQ(qkv(R"("model_type": "gpt_neox", "num_key_value_heads": 8)"), 3 * 4096);
}

TEST(Model, Gpt2StoresItsBlocksWeightsTheOtherWayRound) {
  EXPECT_THAT(rows(config(kGpt2)),
              ElementsAre("qkv 16x2304x768:nn *12", "output 16x768x768:nn *12", "up 16x3072x768:nn *12",
                          "down 16x768x3072:nn *12", "vocabulary 16x50257x768:nt *1"));
}

TEST(Model, OptProjectsToANarrowerEmbedding) {
  EXPECT_THAT(rows(config(kBert, R"("model_type": "opt", "ffn_dim": 2048, "word_embed_proj_dim": 512)")),
              IsSupersetOf({"up 16x2048x768:nt *12", "project_in 16x768x512:nt *1", "project_out 16x512x768:nt *1",
                            "vocabulary 16x30522x512:nt *1"}));
}

TEST(Model, OnlyALanguageModelHasAVocabularyHead) {
  EXPECT_THAT(rows(config(kBert, R"("architectures": ["BertForMaskedLM"])")),
              IsSupersetOf({"output+head_transform 16x768x768:nt *13", "vocabulary 16x30522x768:nt *1"}));
  EXPECT_THAT(rows(config(kBert)), SizeIs(4));
  EXPECT_THAT(rows(config(kBert, R"("model_type": "vit", "vocab_size": null)")), SizeIs(4));
  EXPECT_THAT(rows(config(kLlama, R"("architectures": ["LlamaForSequenceClassification"])")), SizeIs(4));
}

TEST(Model, SplitsByColumnsThenRows) {
  EXPECT_THAT(rows(llama3(), {{"1"}, 8}),
              ElementsAre("qkv 1x768x4096:nt *32", "output 1x4096x512:nt *32", "gate_up 1x3584x4096:nt *32",
                          "down 1x4096x1792:nt *32", "vocabulary 1x16032x4096:nt *1"));
}

TEST(Model, CopiesScarceKvHeadsAndPadsAnOddVocabulary) {
  EXPECT_EQ(derive(llama3(), {{"1"}, 16}).front().problem.n, (2 + 1 + 1) * 128);
  EXPECT_EQ(derive(config(kGpt2), {{"1"}, 2}).back().problem.n, 50304 / 2);
}

TEST(Model, PadsAVocabularyBeforeItSplitsIt) {
  const auto share = [](int ranks) {
    return derive(config(kLlama, R"("vocab_size": 50260)"), {{"1"}, ranks}).back().problem.n;
  };
  EXPECT_EQ(share(4), 50304 / 4);
  EXPECT_EQ(share(1), 50260);
}

TEST(Model, NamesTheSizeThatDoesNotSplit) {
  EXPECT_THAT(deriving(llama3(), {{"1"}, 3}), Refuses("--tp 3 doesn't divide num_attention_heads (32)"));
  EXPECT_THAT(deriving(config(kGpt2, R"("n_inner": 1001)"), {{"1"}, 2}), Refuses("n_inner (1001)"));
  EXPECT_THAT(deriving(config(kBert, R"("model_type": "llama", "num_key_value_heads": 3)"), {{"1"}, 4}),
              Refuses("num_key_value_heads (3)"));
  EXPECT_THAT(deriving(config(kGpt2, R"("vocab_size": 61)"), {{"1"}, 3}), Refuses("vocab_size (61)"));
  EXPECT_THAT(deriving(llama3(), {{"1"}, 0}), Refuses("at least 1"));
}

TEST(Model, AWeightsGradientIsLaidOutAsTheWeightIs) {
  const ModelRun training = {.tokens = {"16"}, .training = true};
  EXPECT_THAT(rows(llama3(), training),
              IsSupersetOf({"qkv.dgrad 16x4096x6144:nn *32", "qkv.wgrad 6144x4096x16:tn *32"}));
  EXPECT_THAT(rows(config(kGpt2), training),
              IsSupersetOf({"qkv.dgrad 16x768x2304:nt *12", "qkv.wgrad 768x2304x16:tn *12"}));
}

TEST(Model, TakesNumbersAndRangesOfTokens) {
  EXPECT_THAT(rows(llama3(), {{"1", " 2..4096"}}),
              IsSupersetOf({"qkv 1x6144x4096:nt *32", "qkv 2..4096x6144x4096:nt *32"}));
  EXPECT_THAT(rows(llama3(), {{"8", "8..8"}}), Contains("qkv 8x6144x4096:nt *64"));
  EXPECT_EQ(derive(llama3(), {.tokens = {"1"}, .accumulate = Accumulate::f16}).back().problem.accumulate,
            Accumulate::f16);
}

TEST(Model, RefusesAKnownTypeWithLayersOfItsOwn) {
  EXPECT_THAT(deriving(config(kGpt2, R"("multi_query": true)")), Refuses("(multi_query)"));
  EXPECT_THAT(deriving(config(kBert, R"("feed_forward_type": "geglu")")), Refuses("(feed_forward_type)"));
  EXPECT_THAT(deriving(config(kBert, R"("head_dim": 80)")), Refuses("head_dim isn't 64"));
}

TEST(Model, RefusesBadTokens) {
  EXPECT_THAT(deriving(llama3(), {}), Refuses("needs --tokens"));
  for (const char* text : {"", "0", "-1", "4k", "096", "1..", "..4", "1..2..3", "1.5", "99999999999"})
    EXPECT_THAT(deriving(llama3(), {{text}}), Refuses("--tokens " + quote(text)));
  EXPECT_THAT(deriving(llama3(), {{"9..3"}}), Refuses("write 3..9"));
  EXPECT_THAT(deriving(llama3(), {.tokens = {"1..64"}, .training = true}), Refuses("only M can be a range"));
}

TEST(Model, RefusesByNameWhatItDoesNotUnderstand) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("model_type": "mamba")", "mamba"},
      {R"("model_type": "jamba", "num_experts": 8)", "gemmtune exec --tune"},
      {R"("num_experts": 8)", "a mixture of experts"},
      {R"("kv_lora_rank": 512)", "latent attention"},
      {R"("text_config": {"hidden_size": 8})", "text_config"},
      {R"("is_encoder_decoder": true)", "an encoder and a decoder"},
      {R"("pruned_heads": {"0": [1]})", "pruned heads"},
  };
  for (const auto& [changes, cause] : cases) EXPECT_THAT(deriving(config(kLlama, changes)), Refuses(cause));
  EXPECT_EQ(rows(config(kLlama, R"("is_encoder_decoder": false, "pruned_heads": {}, "num_experts": 0)")),
            rows(config(kLlama)));
}

constexpr std::string_view kDeepSeek = R"("model_type": "deepseek_v3", "num_hidden_layers": 61, "hidden_size": 7168,
    "num_attention_heads": 128, "intermediate_size": 18432, "vocab_size": 129280, "moe_intermediate_size": 2048,
    "n_routed_experts": 256, "num_experts_per_tok": 8, "kv_lora_rank": 512, "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64, "v_head_dim": 128)";
constexpr std::string_view kMixtral = R"("model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2)";

std::string notice_for(const std::string& text, const ModelRun& run = {{"16"}}) {
  std::istringstream stream(text);
  return model_workload(stream, "config.json", run).notice;
}

TEST(Model, GivesExpertsTheirRoutedRowsInGroups) {
  EXPECT_THAT(rows(config(kLlama, kMixtral), {.tokens = {"1..64"}, .tensor_parallel = 2, .fused = true}),
              ElementsAre("qkv 1..64x3072x4096:nt *32", "output 1..64x4096x2048:nt *32", "router 1..64x8x4096:nt *32",
                          "experts.gate_up 2..128x7168x4096:nt silu+gated groups=8 *32",
                          "experts.down 2..128x4096x7168:nt groups=8 *32", "vocabulary 1..64x64128x4096:nt *1"));
  EXPECT_THAT(rows(config(kLlama, kMixtral), {.tokens = {"16"}, .training = true}),
              IsSupersetOf({"experts.down.dgrad 32x14336x4096:nn groups=8 *32",
                            "experts.down.wgrad 4096x14336x32:tn groups=8 *32"}));
  EXPECT_THAT(deriving(config(kLlama, concat(kMixtral, R"(, "num_experts_per_tok": 9)"))),
              Refuses("there are 8 experts"));
}

TEST(Model, CountsTheBlocksThatHaveExperts) {
  const std::string qwen = config(kLlama, R"("model_type": "qwen2_moe", "num_experts": 60, "num_experts_per_tok": 4,
      "moe_intermediate_size": 1408, "decoder_sparse_step": 2, "mlp_only_layers": [0, 1, 1, 99])");
  EXPECT_THAT(rows(qwen), IsSupersetOf({"down 16x4096x14336:nt *17", "experts.down 64x4096x1408:nt groups=60 *15",
                                        "shared.down 16x4096x5632:nt *15", "shared.weight 16x1x4096:nt *15"}));
}

TEST(Model, SplitsLatentAttentionByHeadsAfterItsNarrowProjections) {
  EXPECT_THAT(rows(config(kDeepSeek), {{"16"}, 8}),
              IsSupersetOf({"qkv_down 16x2112x7168:nt *61", "q_up 16x3072x1536:nt *61", "kv_up 16x4096x512:nt *61",
                            "gate_up 16x4608x7168:nt *3", "experts.gate_up 128x512x7168:nt groups=256 *58",
                            "shared.down 16x7168x256:nt *58"}));
  EXPECT_THAT(rows(config(kDeepSeek, R"("q_lora_rank": null)")),
              IsSupersetOf({"kv_down 16x576x7168:nt *61", "q 16x24576x7168:nt *61"}));
  EXPECT_THAT(notice_for(config(kDeepSeek, R"("num_nextn_predict_layers": 1)")),
              testing::HasSubstr("predict further tokens"));
}

TEST(Model, GptOssKeepsItsOwnActivationAndStoresItsExpertsTheOtherWayRound) {
  const std::string text = config(kLlama, concat(kMixtral, R"(, "model_type": "gpt_oss")"));
  const ModelRun fused{.tokens = {"16"}, .fused = true};
  EXPECT_THAT(rows(text, fused), Contains("experts.gate_up 32x28672x4096:nn bias groups=8 *32"));
  EXPECT_THAT(notice_for(text, fused), testing::HasSubstr("left out: the activation of gpt_oss"));
}

TEST(Model, ADecoderAttendsToItsEncoder) {
  const std::string t5 = R"({"model_type": "t5", "num_layers": 8, "d_model": 512, "num_heads": 6, "d_ff": 1024,
      "feed_forward_proj": "gated-gelu", "vocab_size": 32128, "architectures": ["T5ForConditionalGeneration"]})";
  EXPECT_THAT(rows(t5, {.tokens = {"16"}, .fused = true}),
              IsSupersetOf({"encoder.qkv+decoder.qkv 16x1152x512:nt *16", "decoder.cross_kv 16x768x512:nt *8",
                            "encoder.gate_up+decoder.gate_up 16x1024x512:nt gelu_tanh+gated *16",
                            "decoder.vocabulary 16x32128x512:nt *1"}));
}

TEST(Model, AWrappersTowersTakeTheirClassesDefaults) {
  const std::string llava =
      R"({"model_type": "llava", "text_config": {"model_type": "mistral", "torch_dtype": "bfloat16"},
      "vision_config": {"hidden_size": 1536}})";
  EXPECT_THAT(rows(llava), IsSupersetOf({"qkv 16x6144x4096:nt bf16 *32", "vision.up 16x3072x1536:nt bf16 *12"}));
  EXPECT_THAT(notice_for(llava), testing::ContainsRegex("left out: the patch embedding; .*the projector"));
  EXPECT_THAT(deriving(R"({"model_type": "llava", "vision_config": {"model_type": "convnext"}})"),
              Refuses("in vision_config, model_type 'convnext'"));
  EXPECT_THAT(deriving(R"({"model_type": "qwen3_vl", "text_config": 7})"), Refuses("text_config is 7"));
}

TEST(Model, TheVocabularyHeadCanHaveARowForEachSequence) {
  EXPECT_THAT(rows(llama3(), {.tokens = {"1..4096"}, .sequences = 64}),
              IsSupersetOf({"qkv 1..4096x6144x4096:nt *32", "vocabulary 1..64x128256x4096:nt *1"}));
  EXPECT_THAT(deriving(llama3(), {.tokens = {"64"}, .training = true, .sequences = 4}), Refuses("--sequences"));
}

TEST(Model, NamesTheFileAndTheBadField) {
  for (const char* value : {"null", "0", "-4096", "4096.5", "1e30", "18446744073709551615", "true", R"("4096")", "[]"})
    EXPECT_THAT(deriving(config(kLlama, concat(R"("hidden_size": )", value))), Refuses("config.json: hidden_size is"));
  EXPECT_THAT(deriving("{}"), Refuses("model_type is missing"));
  EXPECT_THAT(deriving(R"({"model_type": 7})"), Refuses("model_type is 7"));
  EXPECT_THAT(deriving(config(kLlama, R"("architectures": [1])")), Refuses("architectures is"));
  EXPECT_THAT(deriving(config(kLlama, R"("num_key_value_heads": 5)")), Refuses("no multiple of num_key_value_heads"));
  EXPECT_THAT(deriving(config(kBert, R"("hidden_size": 770)")), Refuses("hidden_size (770) is no multiple"));
  EXPECT_THAT(deriving(config(kLlama, R"("head_dim": 16777216, "num_attention_heads": 16777216)")),
              Refuses("the layer qkv"));
}

TEST(Model, NamesTheLineOfBadJson) {
  EXPECT_THAT(deriving("{\n\"a\": 1,\n\"b\": oops\n}"), Refuses("config.json: line 3: not valid JSON"));
  EXPECT_THAT(deriving("{\n\"a\": 1"), Refuses("line 2: the JSON ends too soon"));
  EXPECT_THAT(deriving(""), Refuses("line 1"));
  EXPECT_THAT(deriving("[]"), Refuses("must be an object"));
  EXPECT_THAT(deriving("[1e999]"), Refuses("too large"));
}

TEST(Model, SurvivesHugeAndDeepFiles) {
  EXPECT_THAT(deriving(std::string(5 << 20, ' ')), Refuses("over 4 MiB"));
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_EQ(rows(config(kLlama, R"("notes": )" + deep)), rows(config(kLlama)));
  EXPECT_THAT(deriving(config(kLlama, R"("hidden_size": )" + deep)), Refuses("hidden_size is an array"));
}

TEST(Model, ReadsABomAndAZeroFraction) {
  EXPECT_EQ(rows("\xEF\xBB\xBF" + config(kLlama, R"("hidden_size": 4096.0)") + "\r\n"), rows(config(kLlama)));
}

TEST(Model, AFolderStandsForTheConfigInIt) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { model_workload(folder.path(), {{"1"}}); }, Refuses("config.json: No such file"));
  write_file(folder / "config.json", llama3());
  EXPECT_THAT(model_workload(folder.path(), {{"1"}}).workload, SizeIs(5));
  EXPECT_THAT(model_workload(folder / "config.json", {{"1"}}).workload, SizeIs(5));
}

std::int64_t multiplications(const Workload& workload) {
  std::int64_t sum = 0;
  for (const WorkloadEntry& entry : workload) sum += entry.count * entry.problem.m * entry.problem.n * entry.problem.k;
  return sum;
}

TEST(Model, AddsUpToLlama3sPublishedParameterCount) {
  constexpr std::int64_t kEmbeddingAndNorms = std::int64_t{128256 + 2 * 32 + 1} * 4096;
  EXPECT_EQ(multiplications(derive(llama3(), {{"1"}})) + kEmbeddingAndNorms, 8'030'261'248);
}

TEST(Model, EachWeightMeetsEachTokenOnceHoweverTheModelIsSplitAndThriceInTraining) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return std::uniform_int_distribution<std::int64_t>(1, most)(random); };
  for (int trial = 0; trial < 500; ++trial) {
    const auto ranks = static_cast<int>(up_to(8));
    const bool gated = up_to(2) == 1;
    const std::int64_t blocks = up_to(80);
    const std::int64_t hidden = 16 * up_to(32);
    const std::int64_t head_dim = 16 * up_to(4);
    const std::int64_t kv_heads = ranks * up_to(3);
    const std::int64_t heads = kv_heads * up_to(4);
    const std::int64_t inner = 16 * up_to(32) * ranks;
    const std::int64_t vocabulary = 64 * up_to(100) * ranks;  // needs no padding
    const std::int64_t tokens = up_to(512);
    const std::string text = config(concat(
        R"("model_type": )", gated ? R"("qwen3")" : R"("phi")", R"(, "num_hidden_layers": )", blocks,
        R"(, "hidden_size": )", hidden, R"(, "head_dim": )", head_dim, R"(, "num_key_value_heads": )", kv_heads,
        R"(, "num_attention_heads": )", heads, R"(, "intermediate_size": )", inner, R"(, "vocab_size": )", vocabulary));
    SCOPED_TRACE(text);

    const std::int64_t weights =
        hidden * (blocks * (2 * (heads + kv_heads) * head_dim + (gated ? 3 : 2) * inner) + vocabulary);
    ASSERT_EQ(multiplications(derive(text, {{to_text(tokens)}})), tokens * weights);
    ASSERT_EQ(multiplications(derive(text, {{to_text(tokens)}, ranks})) * ranks, tokens * weights);
    ASSERT_EQ(multiplications(derive(text, {{to_text(tokens)}, ranks, true})) * ranks, 3 * tokens * weights);
  }
}

}  // namespace
}  // namespace gemmtune::test
