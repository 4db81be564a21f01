// The table of model types follows each one's configuration and modeling files in transformers 4.57.
#include "tuner/workload/model_types.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// What a type calls its sizes.
struct Fields {
  std::string_view blocks = "num_hidden_layers";
  std::string_view hidden = "hidden_size";
  std::string_view heads = "num_attention_heads";
  std::string_view inner = "intermediate_size";
  std::string_view embedding;      ///< empty where that is always the hidden size
  bool inner_is_optional = false;  ///< it is then four times the hidden size
};

constexpr Fields kGptFields = {
    .blocks = "n_layer", .hidden = "n_embd", .heads = "n_head", .inner = "n_inner", .inner_is_optional = true};
constexpr Fields kOptFields = {.inner = "ffn_dim", .embedding = "word_embed_proj_dim"};
constexpr Fields kDistilBertFields = {.blocks = "n_layers", .hidden = "dim", .heads = "n_heads", .inner = "hidden_dim"};

enum class Role : std::uint8_t { decoder, encoder, vision };

/// Whether some layers have a bias.
struct Bias {
  bool usual = false;
  std::string_view field;  ///< that can say otherwise
};

constexpr Bias kAlways{true};
constexpr Bias kAttentionBias{false, "attention_bias"};

/// What a type's layers end in.
struct Endings {
  std::string_view activation = "silu";
  std::string_view activation_field = "hidden_act";
  Bias qkv;
  Bias output = qkv;
  Bias mlp;
  bool vocabulary_has_bias = false;
  bool norms_before_adding = false;  ///< so the residual can't be fused
};

constexpr Endings all_biased(std::string_view activation, std::string_view field = "hidden_act", Bias bias = kAlways,
                             bool vocabulary_too = false) {
  return {activation, field, bias, bias, bias, vocabulary_too};
}

constexpr Endings kLlamaEndings{.qkv = kAttentionBias, .mlp = {false, "mlp_bias"}};
constexpr Endings kGemma2Endings{.activation = "gelu_pytorch_tanh",
                                 .activation_field = "hidden_activation",
                                 .qkv = kAttentionBias,
                                 .norms_before_adding = true};
constexpr Endings kBertEndings = all_biased("gelu", "hidden_act", kAlways, true);
constexpr Endings kVitEndings{.activation = "gelu", .qkv = {true, "qkv_bias"}, .output = kAlways, .mlp = kAlways};

constexpr std::pair<std::string_view, Epilogue> kActivationNames[] = {
    {"relu", Epilogue::relu},          {"gelu", Epilogue::gelu},           {"gelu_python", Epilogue::gelu},
    {"gelu_new", Epilogue::gelu_tanh}, {"gelu_fast", Epilogue::gelu_tanh}, {"gelu_pytorch_tanh", Epilogue::gelu_tanh},
    {"silu", Epilogue::silu},          {"swish", Epilogue::silu}};

struct ModelType {
  std::string_view name;
  Endings endings;
  Fields fields;
  Role role = Role::decoder;
  bool grouped = false;  ///< it heeds num_key_value_heads and head_dim
  bool gated = false;
  bool conv1d = false;

  // What its class puts for a field that the file leaves out; 0 where that follows from the other sizes.
  std::int64_t default_kv_heads = 0;
  std::int64_t default_head_dim = 0;
};

constexpr ModelType like_llama(std::string_view name, Endings endings, std::int64_t kv_heads = 0,
                               std::int64_t head_dim = 0) {
  return {.name = name,
          .endings = endings,
          .grouped = true,
          .gated = true,
          .default_kv_heads = kv_heads,
          .default_head_dim = head_dim};
}

constexpr ModelType like_bert(std::string_view name) {
  return {.name = name, .endings = kBertEndings, .role = Role::encoder};
}

constexpr ModelType kModelTypes[] = {
    like_llama("llama", kLlamaEndings),
    like_llama("mistral", {}, 8),
    like_llama("qwen2", {.qkv = kAlways, .output = {}}, 32),
    like_llama("qwen3", {.qkv = kAttentionBias}, 32, 128),
    like_llama("gemma",
               {.activation = "gelu_pytorch_tanh", .activation_field = "hidden_activation", .qkv = kAttentionBias}, 16,
               256),
    like_llama("gemma2", kGemma2Endings, 4, 256),
    like_llama("gemma3_text", kGemma2Endings, 4, 256),
    like_llama("phi3", {}),
    like_llama("olmo", {.qkv = kAttentionBias}),
    like_llama("olmo2", {.qkv = kAttentionBias, .norms_before_adding = true}),
    like_llama("granite", kLlamaEndings),
    like_llama("cohere", {.qkv = kAttentionBias}),
    {.name = "phi", .endings = all_biased("gelu_new", "hidden_act", kAlways, true), .grouped = true},
    {.name = "starcoder2",
     .endings = all_biased("gelu_pytorch_tanh", "hidden_act", {true, "use_bias"}),
     .grouped = true,
     .default_kv_heads = 2},
    {.name = "gpt2", .endings = all_biased("gelu_new", "activation_function"), .fields = kGptFields, .conv1d = true},
    {.name = "gptj",
     .endings = {.activation = "gelu_new",
                 .activation_field = "activation_function",
                 .mlp = kAlways,
                 .vocabulary_has_bias = true},
     .fields = kGptFields},
    {.name = "gpt_neox", .endings = {.activation = "gelu", .qkv = {true, "attention_bias"}, .mlp = kAlways}},
    {.name = "opt", .endings = all_biased("relu", "activation_function", {true, "enable_bias"}), .fields = kOptFields},
    like_bert("bert"),
    like_bert("roberta"),
    like_bert("xlm-roberta"),
    like_bert("camembert"),
    like_bert("mpnet"),
    {.name = "distilbert",
     .endings = all_biased("gelu", "activation", kAlways, true),
     .fields = kDistilBertFields,
     .role = Role::encoder},
    {.name = "vit", .endings = kVitEndings, .role = Role::vision},
    {.name = "deit", .endings = kVitEndings, .role = Role::vision},
};

/// Fields that give away other layers than the table's, even in a model that borrows a known type's name.
constexpr std::pair<std::string_view, std::string_view> kForeignFields[] = {
    {"kv_lora_rank", "latent attention"},
    {"num_local_experts", "a mixture of experts"},
    {"num_experts", "a mixture of experts"},
    {"n_routed_experts", "a mixture of experts"},
    {"text_config", "several models in one"},
    {"vision_config", "several models in one"},
    {"is_encoder_decoder", "an encoder and a decoder"},
    {"add_cross_attention", "cross-attention"},
    {"multi_query", "attention of its own"},
    {"feed_forward_type", "an MLP of its own"},
    {"pruned_heads", "pruned heads"},
};

/// What the names of the classes with a vocabulary head contain.
constexpr std::string_view kLanguageModels[] = {"ForCausalLM", "ForMaskedLM", "ForPreTraining", "LMHead",
                                                "DoubleHeads"};

const ModelType& type_of(const ModelConfig& config) {
  constexpr std::string_view kAdvice = "; log its calls under CUBLASLT_LOG_LEVEL=2 and give the log to --shapes";
  const std::string name = config.text("model_type");
  for (const auto& [field, meaning] : kForeignFields) {
    if (config.is_set(field))
      throw InputError(fmt::format("this {} model has {} ({}), which --model doesn't understand{}", quote(name),
                                   meaning, field, kAdvice));
  }
  const auto* type = std::ranges::find(kModelTypes, name, &ModelType::name);
  if (type == std::end(kModelTypes))
    throw InputError(fmt::format("model_type {} is none of those that --model understands ({}){}", quote(name),
                                 join(kModelTypes, ", ", &ModelType::name), kAdvice));
  return *type;
}

bool has_vocabulary_head(const ModelConfig& config, Role role) {
  if (role == Role::vision) return false;
  const std::vector<std::string> classes = config.texts("architectures");
  if (classes.empty()) return role == Role::decoder;
  return std::ranges::any_of(kLanguageModels,
                             [&](std::string_view part) { return classes.front().find(part) != std::string::npos; });
}

void require_multiple(NamedSize whole, NamedSize part) {
  if (whole.value % part.value != 0)
    throw InputError(
        fmt::format("{} ({}) is no multiple of {} ({})", whole.field, whole.value, part.field, part.value));
}

void read_attention(const ModelConfig& config, const ModelType& type, Transformer& model) {
  // A missing field takes its class's default, whereas null asks for the value that follows from the other sizes.
  const auto stated = [&](std::string_view field, std::int64_t class_default) -> std::optional<std::int64_t> {
    if (!type.grouped) return std::nullopt;
    return config.mentions(field) || class_default == 0 ? config.optional_size(field) : class_default;
  };

  model.heads = {type.fields.heads, config.size(type.fields.heads)};
  const auto kv_heads = stated("num_key_value_heads", type.default_kv_heads);
  model.kv_heads = kv_heads ? NamedSize{"num_key_value_heads", *kv_heads} : model.heads;
  require_multiple(model.heads, model.kv_heads);

  const auto head_dim = stated("head_dim", type.default_head_dim);
  if (!head_dim) require_multiple({type.fields.hidden, model.hidden}, model.heads);
  model.head_dim = head_dim.value_or(model.hidden / model.heads.value);
  if (config.optional_size("head_dim").value_or(model.head_dim) != model.head_dim)
    throw InputError(fmt::format("head_dim isn't {}, as it is in every {} model", model.head_dim, quote(type.name)));
}

}  // namespace

Transformer read_transformer(const ModelConfig& config) {
  const ModelType& type = type_of(config);
  const Fields& fields = type.fields;

  Transformer model{.blocks = config.size(fields.blocks),
                    .hidden = config.size(fields.hidden),
                    .gated = type.gated,
                    .conv1d = type.conv1d};
  model.embedding =
      fields.embedding.empty() ? model.hidden : config.optional_size(fields.embedding).value_or(model.hidden);
  model.inner = {fields.inner, fields.inner_is_optional ? config.optional_size(fields.inner).value_or(4 * model.hidden)
                                                        : config.size(fields.inner)};
  read_attention(config, type, model);
  if (has_vocabulary_head(config, type.role)) {
    model.vocabulary = {"vocab_size", config.size("vocab_size")};
    model.head_transform = type.role == Role::encoder;
  }
  return model;
}

Epilogues read_epilogues(const ModelConfig& config) {
  const ModelType& type = type_of(config);
  const Endings& endings = type.endings;
  const auto step_if = [](bool wanted, Epilogue step) { return wanted ? step : Epilogue::none; };
  const auto bias = [&](const Bias& of) {
    return step_if(!of.field.empty() && config.mentions(of.field) ? config.is_set(of.field) : of.usual, Epilogue::bias);
  };
  const std::string stated = config.text_if_any(endings.activation_field);
  const auto* known =
      std::ranges::find(kActivationNames, stated.empty() ? endings.activation : std::string_view(stated),
                        &std::pair<std::string_view, Epilogue>::first);
  if (known == std::end(kActivationNames))
    throw InputError(
        fmt::format("{} is {}, which gemmtune can't fuse; leave out --fused", endings.activation_field, quote(stated)));

  const Epilogue residual = step_if(!endings.norms_before_adding, Epilogue::residual);
  return {.qkv = bias(endings.qkv),
          .output = bias(endings.output) | residual,
          .up = bias(endings.mlp) | known->second | step_if(type.gated, Epilogue::gated),
          .down = bias(endings.mlp) | residual,
          .head_transform = Epilogue::bias | known->second,
          .vocabulary = step_if(endings.vocabulary_has_bias, Epilogue::bias)};
}

}  // namespace gemmtune
