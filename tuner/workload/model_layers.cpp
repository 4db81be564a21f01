// Layers are joined, and split among GPUs, as in vLLM.
#include "tuner/workload/model_layers.hpp"

#include <fmt/core.h>
#include <tuple>
#include "support/error.hpp"

namespace gemmtune {
namespace {

std::int64_t share(NamedSize size, int ranks) {
  if (size.value % ranks != 0)
    throw InputError(fmt::format("--tp {} doesn't divide {} ({})", ranks, size.field, size.value));
  return size.value / ranks;
}

/// With fewer KV heads than ranks, each head is copied to a group of ranks.
std::int64_t share_of_kv_heads(NamedSize heads, int ranks) {
  return ranks % heads.value == 0 ? 1 : share(heads, ranks);
}

/// vLLM pads a vocabulary to a multiple of 64 before it splits it. On one GPU, the size stays the one that
/// `transformers` runs.
std::int64_t share_of_vocabulary(NamedSize vocabulary, int ranks) {
  constexpr std::int64_t kPadding = 64;
  const std::int64_t padded = (vocabulary.value + kPadding - 1) / kPadding * kPadding;
  return ranks > 1 && padded % ranks == 0 ? padded / ranks : share(vocabulary, ranks);
}

/// Megatron's split: the first layer of the attention and of an MLP by its outputs, the second by its inputs. The
/// second then yields a part of a sum, and the residual must wait for the whole.
class LayerList {
 public:
  LayerList(const Tower& tower, int ranks) : tower_(tower), ends_(tower.ends), ranks_(ranks) {
    tower.latent ? add_latent_attention(*tower.latent) : add_attention();
    if (const std::int64_t dense = tower.blocks - tower.experts.blocks; dense > 0)
      add_mlp("", tower.inner, {.epilogue = ends_.down, .calls = dense, .conv1d = tower.conv1d});
    if (tower.experts.blocks > 0) add_experts(tower.experts);
    add_ends();
  }

  std::vector<Layer> take() && { return std::move(layers_); }

 private:
  void add(Layer layer) {
    layer.name.insert(0, tower_.prefix);
    if (ranks_ > 1) layer.epilogue = without(layer.epilogue, Epilogue::residual);
    layers_.push_back(std::move(layer));
  }

  void in_each_block(const char* name, std::int64_t inputs, std::int64_t outputs, Epilogue epilogue = Epilogue::none) {
    add({name, inputs, outputs, epilogue, tower_.blocks, tower_.conv1d});
  }

  void add_attention() {
    const std::int64_t queries = share(tower_.heads, ranks_) * tower_.head_dim;
    const std::int64_t keys = share_of_kv_heads(tower_.kv_heads, ranks_) * tower_.head_dim;
    in_each_block("qkv", tower_.hidden, queries + 2 * keys, ends_.qkv);
    in_each_block("output", queries, tower_.hidden, ends_.output);
    if (!tower_.cross_attention) return;
    in_each_block("cross_q", tower_.hidden, queries, ends_.qkv);
    in_each_block("cross_kv", tower_.hidden, 2 * keys, ends_.qkv);
    in_each_block("cross_output", queries, tower_.hidden, ends_.output);
  }

  /// Every GPU has the narrow projections whole.
  void add_latent_attention(const LatentAttention& latent) {
    const std::int64_t heads = share(tower_.heads, ranks_);
    const std::int64_t queries = heads * (latent.plain_dim + latent.rotary_dim);
    const bool narrows_queries = latent.query_rank > 0;
    in_each_block(narrows_queries ? "qkv_down" : "kv_down", tower_.hidden,
                  latent.query_rank + latent.kv_rank + latent.rotary_dim, ends_.qkv);
    in_each_block(narrows_queries ? "q_up" : "q", narrows_queries ? latent.query_rank : tower_.hidden, queries);
    in_each_block("kv_up", latent.kv_rank, heads * (latent.plain_dim + latent.value_dim));
    in_each_block("output", heads * latent.value_dim, tower_.hidden, ends_.output);
  }

  /// `down` lacks only its name and sizes.
  void add_mlp(const std::string& prefix, NamedSize size, Layer down) {
    const std::int64_t inner = share(size, ranks_);
    Layer up = down;
    std::tie(up.name, up.inputs, up.outputs, up.epilogue) = std::tuple(
        prefix + (tower_.gated ? "gate_up" : "up"), tower_.hidden, tower_.gated ? 2 * inner : inner, ends_.up);
    std::tie(down.name, down.inputs, down.outputs) = std::tuple(prefix + "down", inner, tower_.hidden);
    add(std::move(up));
    add(std::move(down));
  }

  /// Every GPU has the router, and a part of every expert. Their results are weighed before the residual is added.
  void add_experts(const Experts& experts) {
    const Epilogue down = without(ends_.down, Epilogue::residual);
    add({"router", tower_.hidden, experts.count, ends_.router, experts.blocks});
    add_mlp("experts.", experts.inner,
            {.epilogue = down,
             .calls = experts.blocks,
             .conv1d = experts.conv1d,
             .groups = experts.count,
             .rows_per_token = experts.per_token});
    if (experts.shared_inner.value == 0) return;
    add_mlp("shared.", experts.shared_inner, {.epilogue = down, .calls = experts.blocks});
    if (experts.weighs_shared) add({"shared.weight", tower_.hidden, 1, Epilogue::none, experts.blocks});
  }

  void add_ends() {
    if (tower_.embedding != tower_.hidden) {
      add({"project_in", tower_.embedding, tower_.hidden});
      add({"project_out", tower_.hidden, tower_.embedding});
    }
    if (tower_.head_transform) add({"head_transform", tower_.hidden, tower_.hidden, ends_.head_transform});
    if (tower_.vocabulary.value == 0) return;
    add({"vocabulary", tower_.embedding, share_of_vocabulary(tower_.vocabulary, ranks_), ends_.vocabulary});
    layers_.back().is_vocabulary = true;
  }

  const Tower& tower_;
  const Epilogues& ends_;
  int ranks_;
  std::vector<Layer> layers_;
};

}  // namespace

std::vector<Layer> layers_of(const Tower& tower, int ranks) { return LayerList(tower, ranks).take(); }

}  // namespace gemmtune
