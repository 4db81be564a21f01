#include "tuner/workload/tower.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr std::pair<std::string_view, Epilogue> kActivationNames[] = {
    {"relu", Epilogue::relu},           {"gelu", Epilogue::gelu},
    {"gelu_python", Epilogue::gelu},    {"gelu_new", Epilogue::gelu_tanh},
    {"gelu_fast", Epilogue::gelu_tanh}, {"gelu_pytorch_tanh", Epilogue::gelu_tanh},
    {"silu", Epilogue::silu},           {"swish", Epilogue::silu},
    {"quick_gelu", Epilogue::none},     {"gated-gelu", Epilogue::gelu_tanh},
    {"gated-silu", Epilogue::silu},     {"gated-relu", Epilogue::relu}};

constexpr std::string_view kExpertCounts[] = {"n_routed_experts", "num_experts", "num_local_experts"};

/// Some fields give away other layers than the table's, even in a model that borrows a known type's name.
void refuse_foreign_layers(const ModelConfig& config, const TowerType& type) {
  const auto refuse_if_set = [&](std::string_view field, std::string_view meaning) {
    if (!config.is_set(field)) return;
    throw InputError(fmt::format("this {} model has {} ({}), which --model doesn't understand{}", quote(type.name),
                                 meaning, field, kTuneItsCalls));
  };
  for (const std::string_view field : kExpertCounts) {
    if (type.mixture == Mixture::none) refuse_if_set(field, "a mixture of experts");
  }
  if (!type.latent) refuse_if_set("kv_lora_rank", "latent attention");
  refuse_if_set("index_topk", "an indexer for sparse attention");
  refuse_if_set("add_cross_attention", "cross-attention");
  refuse_if_set("multi_query", "attention of its own");
  refuse_if_set("feed_forward_type", "an MLP of its own");
  refuse_if_set("pruned_heads", "pruned heads");
}

NamedSize named_size(const ModelConfig& config, std::string_view field) { return {field, config.size(field)}; }

void require_multiple(NamedSize whole, NamedSize part) {
  if (whole.value % part.value != 0)
    throw InputError(
        fmt::format("{} ({}) is no multiple of {} ({})", whole.field, whole.value, part.field, part.value));
}

void read_attention(const ModelConfig& config, const TowerType& type, Tower& tower) {
  tower.heads = named_size(config, type.fields.heads);
  if (type.latent) {
    tower.latent = {config.count("q_lora_rank"), config.size("kv_lora_rank"), config.size("qk_nope_head_dim"),
                    config.size("qk_rope_head_dim"), config.size("v_head_dim")};
    return;
  }
  const auto stated = [&](std::string_view field) { return type.grouped ? config.optional_size(field) : std::nullopt; };
  const auto kv_heads = stated("num_key_value_heads");
  tower.kv_heads = kv_heads ? NamedSize{"num_key_value_heads", *kv_heads} : tower.heads;
  require_multiple(tower.heads, tower.kv_heads);

  const auto head_dim = stated(type.fields.head_dim);
  if (!head_dim) require_multiple({type.fields.hidden, tower.hidden}, tower.heads);
  tower.head_dim = head_dim.value_or(tower.hidden / tower.heads.value);
  if (config.optional_size(type.fields.head_dim).value_or(tower.head_dim) != tower.head_dim)
    throw InputError(fmt::format("head_dim isn't {}, as it is in every {} model", tower.head_dim, quote(type.name)));
}

std::int64_t blocks_with_experts(const ModelConfig& config, Mixture mixture, std::int64_t blocks) {
  if (mixture == Mixture::qwen) {  // every so many, counted from 1, but for those that are listed
    const std::int64_t step = config.optional_size("decoder_sparse_step").value_or(1);
    const std::vector<std::int64_t> listed = config.numbers("mlp_only_layers");
    const auto would_have = [&](std::int64_t block) { return block >= 0 && block < blocks && (block + 1) % step == 0; };
    return blocks / step - std::ranges::count_if(std::set(listed.begin(), listed.end()), would_have);
  }
  if (mixture != Mixture::deepseek) return blocks;
  const std::int64_t step = config.optional_size("moe_layer_freq").value_or(1);  // counted from 0, after the dense ones
  const auto among_first = [step](std::int64_t count) { return (count + step - 1) / step; };
  return among_first(blocks) - among_first(std::min(blocks, config.count("first_k_dense_replace")));
}

Experts read_experts(const ModelConfig& config, Mixture mixture, const Tower& tower) {
  const auto* counted =
      std::ranges::find_if(kExpertCounts, [&](std::string_view field) { return config.is_set(field); });
  const bool have_own_size = mixture == Mixture::qwen || mixture == Mixture::deepseek;
  Experts experts{.blocks = blocks_with_experts(config, mixture, tower.blocks),
                  .count = config.size(counted != std::end(kExpertCounts) ? *counted : "num_local_experts"),
                  .per_token = config.size("num_experts_per_tok"),
                  .inner = have_own_size ? named_size(config, "moe_intermediate_size") : tower.inner,
                  .weighs_shared = mixture == Mixture::qwen,
                  .conv1d = mixture == Mixture::gpt_oss};
  if (experts.per_token > experts.count)
    throw InputError(
        fmt::format("num_experts_per_tok is {}, but there are {} experts", experts.per_token, experts.count));
  if (mixture == Mixture::qwen)
    experts.shared_inner = {"shared_expert_intermediate_size", config.count("shared_expert_intermediate_size")};
  if (mixture == Mixture::deepseek)
    experts.shared_inner = {experts.inner.field, config.count("n_shared_experts") * experts.inner.value};
  return experts;
}

std::string activation_of(const ModelConfig& config, const Endings& endings) {
  const std::string stated = config.text_if_any(endings.activation_field);
  return stated.empty() ? std::string(endings.activation) : stated;
}

}  // namespace

Tower read_tower(const ModelConfig& config, const TowerType& type, bool has_vocabulary_head) {
  refuse_foreign_layers(config, type);
  const Fields& fields = type.fields;
  const bool has_own_blocks = fields.other_blocks.empty() || config.is_set(fields.blocks);
  Tower tower{.blocks = config.size(has_own_blocks ? fields.blocks : fields.other_blocks),
              .hidden = config.size(fields.hidden),
              .gated = type.gated || activation_of(config, type.endings).starts_with("gated-"),
              .conv1d = type.conv1d};
  tower.embedding =
      fields.embedding.empty() ? tower.hidden : config.optional_size(fields.embedding).value_or(tower.hidden);
  tower.inner = fields.inner_is_optional && !config.optional_size(fields.inner)
                    ? NamedSize{fields.inner, config.optional_size("mlp_ratio").value_or(4) * tower.hidden}
                    : named_size(config, fields.inner);
  read_attention(config, type, tower);
  if (type.mixture != Mixture::none) tower.experts = read_experts(config, type.mixture, tower);
  if (has_vocabulary_head) {
    tower.vocabulary = named_size(config, config.is_set("decoder_vocab_size") ? "decoder_vocab_size" : "vocab_size");
    tower.head_transform = type.role == Role::encoder;
  }
  return tower;
}

Epilogues read_epilogues(const ModelConfig& config, const TowerType& type, bool gated) {
  const Endings& endings = type.endings;
  const auto step_if = [](bool wanted, Epilogue step) { return wanted ? step : Epilogue::none; };
  const auto bias = [&](const Bias& of) {
    return step_if(!of.field.empty() && config.mentions(of.field) ? config.is_set(of.field) : of.usual, Epilogue::bias);
  };
  const std::string stated = activation_of(config, endings);
  const auto* known = std::ranges::find(kActivationNames, stated, &std::pair<std::string_view, Epilogue>::first);
  if (known == std::end(kActivationNames))
    throw InputError(
        fmt::format("{} is {}, which gemmtune can't fuse; leave out --fused", endings.activation_field, quote(stated)));
  // gpt-oss clamps its gate and scales it, whatever its config says.
  const Epilogue activation = step_if(type.mixture != Mixture::gpt_oss, known->second);

  const Epilogue residual = step_if(!endings.norms_before_adding, Epilogue::residual);
  return {.qkv = bias(endings.qkv),
          .output = bias(endings.output) | residual,
          .up = bias(endings.mlp) | activation | step_if(gated && activation != Epilogue::none, Epilogue::gated),
          .down = bias(endings.mlp) | residual,
          .router = bias(endings.mlp),
          .head_transform = Epilogue::bias | activation,
          .vocabulary = bias(endings.vocabulary),
          .lacks_activation = activation == Epilogue::none};
}

}  // namespace gemmtune
