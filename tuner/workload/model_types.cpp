// The tables follow each type's configuration and modeling files in transformers 5.
#include "tuner/workload/model_types.hpp"

namespace gemmtune {
namespace {

constexpr Fields kGptFields = {
    .blocks = "n_layer", .hidden = "n_embd", .heads = "n_head", .inner = "n_inner", .inner_is_optional = true};
constexpr Fields kOptFields = {.inner = "ffn_dim", .embedding = "word_embed_proj_dim"};
constexpr Fields kDistilBertFields = {.blocks = "n_layers", .hidden = "dim", .heads = "n_heads", .inner = "hidden_dim"};
constexpr Fields kQwenVisionFields = {.blocks = "depth", .heads = "num_heads"};
constexpr Fields kQwen2VisionFields = {
    .blocks = "depth", .hidden = "embed_dim", .heads = "num_heads", .inner_is_optional = true};

constexpr Bias kAlways{true};
constexpr Bias kAttentionBias{false, "attention_bias"};

constexpr Endings all_biased(std::string_view activation, std::string_view field = "hidden_act", Bias bias = kAlways,
                             Bias vocabulary = {}) {
  return {activation, field, bias, bias, bias, vocabulary};
}

constexpr Endings kLlamaEndings{.qkv = kAttentionBias, .mlp = {false, "mlp_bias"}};
constexpr Endings kGemma2Endings{.activation = "gelu_pytorch_tanh",
                                 .activation_field = "hidden_activation",
                                 .qkv = kAttentionBias,
                                 .norms_before_adding = true};
constexpr Endings kBertEndings = all_biased("gelu", "hidden_act", kAlways, kAlways);
constexpr Endings kVitEndings{.activation = "gelu", .qkv = {true, "qkv_bias"}, .output = kAlways, .mlp = kAlways};
constexpr Endings kQwen2Endings{.qkv = {true, "qkv_bias"}, .output = {}};
constexpr Endings kQwen3Endings{.qkv = kAttentionBias};

constexpr std::string_view kEightKvHeads = R"({"num_key_value_heads": 8})";
constexpr std::string_view kEightWideKvHeads = R"({"num_key_value_heads": 8, "head_dim": 128})";
constexpr std::string_view kQwen3Heads = R"({"num_key_value_heads": 32, "head_dim": 128})";
constexpr std::string_view kGemma2Heads = R"({"num_key_value_heads": 4, "head_dim": 256})";

constexpr TowerType like_llama(std::string_view name, Endings endings, std::string_view defaults = "",
                               std::string_view inner_defaults = "") {
  return {.name = name,
          .endings = endings,
          .grouped = true,
          .gated = true,
          .defaults = defaults,
          .inner_defaults = inner_defaults};
}

constexpr TowerType with_experts(Mixture mixture, TowerType type) {
  type.mixture = mixture;
  return type;
}

constexpr TowerType like_deepseek(std::string_view name, std::string_view defaults) {
  TowerType type = with_experts(Mixture::deepseek, like_llama(name, {.qkv = kAttentionBias}, defaults));
  type.latent = true;
  type.left_out = "the batches into which a serving engine absorbs kv_up when it decodes";
  return type;
}

constexpr TowerType like_bert(std::string_view name) {
  return {.name = name, .endings = kBertEndings, .role = Role::encoder};
}

constexpr TowerType like_vit(std::string_view name, Endings endings, Fields fields = {},
                             std::string_view inner_defaults = "") {
  return {.name = name,
          .endings = endings,
          .fields = fields,
          .role = Role::headless,
          .left_out = "the patch embedding",
          .inner_defaults = inner_defaults};
}

constexpr TowerType with_gate(TowerType type) {
  type.gated = true;
  return type;
}

constexpr std::string_view kBaseSizes =
    R"({"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12})";
constexpr std::string_view kQwenSizes = R"({"hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
    "num_attention_heads": 32, "vocab_size": 151936})";
constexpr std::string_view kQwen2VlSizes = R"({"hidden_size": 8192, "intermediate_size": 29568, "num_hidden_layers": 80,
    "num_attention_heads": 64, "vocab_size": 152064})";
constexpr std::string_view kDeepSeekV3 = R"({"first_k_dense_replace": 3, "n_shared_experts": 1, "q_lora_rank": 1536})";

constexpr TowerType kTowerTypes[] = {
    like_llama("llama", kLlamaEndings, "", R"({"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
                   "num_attention_heads": 32, "vocab_size": 32000})"),
    like_llama("mistral", {}, kEightKvHeads,
               R"({"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
                   "num_attention_heads": 32, "vocab_size": 32000})"),
    like_llama("ministral3", {}, kEightWideKvHeads),
    like_llama("qwen2", kQwen2Endings, R"({"num_key_value_heads": 32})", kQwenSizes),
    like_llama("qwen2_vl_text", kQwen2Endings, kEightKvHeads, kQwen2VlSizes),
    like_llama("qwen2_5_vl_text", kQwen2Endings, kEightKvHeads, kQwen2VlSizes),
    like_llama("qwen3", kQwen3Endings, kQwen3Heads, kQwenSizes),
    like_llama("qwen3_vl_text", kQwen3Endings, kQwen3Heads, kQwenSizes),
    like_llama("gemma",
               {.activation = "gelu_pytorch_tanh", .activation_field = "hidden_activation", .qkv = kAttentionBias},
               R"({"num_key_value_heads": 16, "head_dim": 256})",
               R"({"hidden_size": 3072, "intermediate_size": 24576, "num_hidden_layers": 28,
                   "num_attention_heads": 16, "vocab_size": 256000})"),
    like_llama("gemma2", kGemma2Endings, kGemma2Heads,
               R"({"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
                   "num_attention_heads": 8, "vocab_size": 256000})"),
    like_llama("gemma3_text", kGemma2Endings, kGemma2Heads,
               R"({"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
                   "num_attention_heads": 8, "vocab_size": 262208})"),
    like_llama("phi3", {}),
    like_llama("olmo", {.qkv = kAttentionBias}),
    like_llama("olmo2", {.qkv = kAttentionBias, .norms_before_adding = true}),
    like_llama("olmo3", {.qkv = kAttentionBias, .norms_before_adding = true}),
    like_llama("granite", kLlamaEndings),
    like_llama("cohere", {.qkv = kAttentionBias}),
    like_llama("cohere2", {.qkv = kAttentionBias}),
    like_llama("smollm3", kLlamaEndings, R"({"num_key_value_heads": 4})"),
    like_llama("glm4", {.qkv = {true, "attention_bias"}, .output = {}, .norms_before_adding = true},
               R"({"num_key_value_heads": 2, "head_dim": 128})"),

    with_experts(Mixture::mixtral, like_llama("mixtral", {}, kEightKvHeads)),
    with_experts(Mixture::mixtral, like_llama("olmoe", {.qkv = kAttentionBias})),
    with_experts(Mixture::mixtral, like_llama("granitemoe", {.qkv = kAttentionBias})),
    with_experts(Mixture::mixtral, like_llama("minimax_m2", {}, kEightWideKvHeads)),
    with_experts(Mixture::mixtral,
                 like_llama("phimoe", {.qkv = kAttentionBias, .vocabulary = {false, "lm_head_bias"}}, kEightKvHeads)),
    with_experts(Mixture::gpt_oss, like_llama("gpt_oss", {.qkv = {true, "attention_bias"}, .mlp = kAlways},
                                              R"({"num_key_value_heads": 8, "head_dim": 64})")),
    with_experts(Mixture::qwen, like_llama("qwen2_moe", kQwen2Endings,
                                           R"({"num_key_value_heads": 16, "shared_expert_intermediate_size": 5632})")),
    with_experts(Mixture::qwen, like_llama("qwen3_moe", kQwen3Endings, R"({"num_key_value_heads": 4})")),
    with_experts(Mixture::qwen, like_llama("qwen3_vl_moe_text", kQwen3Endings, R"({"num_key_value_heads": 16})")),
    with_experts(Mixture::deepseek,
                 like_llama("glm4_moe", {.qkv = kAttentionBias, .output = {}},
                            R"({"num_key_value_heads": 8, "first_k_dense_replace": 1, "n_shared_experts": 1})")),
    like_deepseek("deepseek_v2", R"({"n_shared_experts": 2, "q_lora_rank": 1536})"),
    like_deepseek("deepseek_v3", kDeepSeekV3),
    like_deepseek("kimi_k2", kDeepSeekV3),

    {.name = "phi", .endings = all_biased("gelu_new", "hidden_act", kAlways, kAlways), .grouped = true},
    {.name = "starcoder2",
     .endings = all_biased("gelu_pytorch_tanh", "hidden_act", {true, "use_bias"}),
     .grouped = true,
     .defaults = R"({"num_key_value_heads": 2})"},
    {.name = "gpt2", .endings = all_biased("gelu_new", "activation_function"), .fields = kGptFields, .conv1d = true},
    {.name = "gptj",
     .endings =
         {.activation = "gelu_new", .activation_field = "activation_function", .mlp = kAlways, .vocabulary = kAlways},
     .fields = kGptFields},
    {.name = "gpt_neox", .endings = {.activation = "gelu", .qkv = {true, "attention_bias"}, .mlp = kAlways}},
    {.name = "opt", .endings = all_biased("relu", "activation_function", {true, "enable_bias"}), .fields = kOptFields},
    like_bert("bert"),
    like_bert("roberta"),
    like_bert("xlm-roberta"),
    like_bert("camembert"),
    like_bert("mpnet"),
    {.name = "distilbert",
     .endings = all_biased("gelu", "activation", kAlways, kAlways),
     .fields = kDistilBertFields,
     .role = Role::encoder},
    {.name = "clip_text_model",
     .endings = all_biased("quick_gelu"),
     .role = Role::headless,
     .inner_defaults =
         R"({"hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 12, "num_attention_heads": 8})"},
    {.name = "siglip_text_model",
     .endings = all_biased("gelu_pytorch_tanh"),
     .role = Role::headless,
     .inner_defaults = kBaseSizes},

    like_vit("vit", kVitEndings),
    like_vit("deit", kVitEndings),
    like_vit("clip_vision_model", all_biased("quick_gelu"), {}, kBaseSizes),
    like_vit("siglip_vision_model", all_biased("gelu_pytorch_tanh"), {}, kBaseSizes),
    with_gate(like_vit("pixtral", {.activation = "gelu"}, {},
                       R"({"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24,
                           "num_attention_heads": 16})")),
    like_vit("qwen2_vl_vision", all_biased("quick_gelu"), kQwen2VisionFields,
             R"({"depth": 32, "embed_dim": 1280, "num_heads": 16})"),
    with_gate(like_vit("qwen2_5_vl_vision", all_biased("silu"), kQwenVisionFields,
                       R"({"depth": 32, "hidden_size": 3584, "intermediate_size": 3420, "num_heads": 16})")),
    like_vit("qwen3_vl_vision", all_biased("gelu_pytorch_tanh"), kQwenVisionFields,
             R"({"depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "num_heads": 16})"),
};

constexpr EncoderDecoderType like_bart(std::string_view name, std::string_view activation,
                                       std::string_view left_out = "") {
  const Endings endings = all_biased(activation, "activation_function");
  return {{name, endings, {"encoder_layers", "d_model", "encoder_attention_heads", "encoder_ffn_dim"}, Role::headless},
          {.name = name,
           .endings = endings,
           .fields = {"decoder_layers", "d_model", "decoder_attention_heads", "decoder_ffn_dim"},
           .left_out = left_out}};
}

constexpr EncoderDecoderType like_t5(std::string_view name, std::string_view activation) {
  TowerType encoder{.name = name,
                    .endings = {activation, "feed_forward_proj"},
                    .fields = {.blocks = "num_layers",
                               .hidden = "d_model",
                               .heads = "num_heads",
                               .inner = "d_ff",
                               .head_dim = "d_kv"},
                    .grouped = true,
                    .defaults = R"({"d_kv": 64})"};
  TowerType decoder = encoder;
  decoder.fields.blocks = "num_decoder_layers";
  decoder.fields.other_blocks = "num_layers";
  encoder.role = Role::headless;
  return {encoder, decoder};
}

constexpr EncoderDecoderType kEncoderDecoderTypes[] = {
    like_bart("whisper", "gelu", "the encoder's two convolutions"),
    like_bart("bart", "gelu"),
    like_bart("mbart", "gelu"),
    like_bart("marian", "gelu"),
    like_bart("pegasus", "gelu"),
    like_bart("m2m_100", "relu"),
    like_t5("t5", "relu"),
    like_t5("mt5", "gated-gelu"),
};

constexpr std::string_view kProjector = "the vision tower's pooling and the projector between the towers";
constexpr std::string_view kPooling = "the towers' pooling and projections";

constexpr WrapperType kWrapperTypes[] = {
    {"llava", "llama", "clip_vision_model", true, kProjector},
    {"llava_next", "llama", "clip_vision_model", true, kProjector},
    {"llava_onevision", "qwen2", "siglip_vision_model", true, kProjector},
    {"paligemma", "gemma", "siglip_vision_model", true, kProjector},
    {"mistral3", "mistral", "pixtral", true, kProjector},
    {"gemma3", "gemma3_text", "siglip_vision_model", false, kProjector},
    {"qwen2_vl", "qwen2_vl_text", "qwen2_vl_vision", false, kProjector},
    {"qwen2_5_vl", "qwen2_5_vl_text", "qwen2_5_vl_vision", false, kProjector},
    {"qwen3_vl", "qwen3_vl_text", "qwen3_vl_vision", false, kProjector},
    {"qwen3_vl_moe", "qwen3_vl_moe_text", "qwen3_vl_vision", false, kProjector},
    {"clip", "clip_text_model", "clip_vision_model", false, kPooling},
    {"siglip", "siglip_text_model", "siglip_vision_model", false, kPooling},
};

}  // namespace

std::span<const TowerType> tower_types() { return kTowerTypes; }
std::span<const EncoderDecoderType> encoder_decoder_types() { return kEncoderDecoderTypes; }
std::span<const WrapperType> wrapper_types() { return kWrapperTypes; }

}  // namespace gemmtune
