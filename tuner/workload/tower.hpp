// One stack of a transformer's blocks: the sizes that its config gives, and what its layers end in.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernel_templates/epilogue.hpp"
#include "tuner/workload/model_config.hpp"
#include "tuner/workload/model_types.hpp"

namespace gemmtune {

/// How a message on a model that isn't understood ends.
constexpr std::string_view kTuneItsCalls = "; tune the calls that it makes, with `gemmtune exec --tune -- PROGRAM`";

/// A size that tensor parallelism splits, with its field's name for the message when it doesn't divide.
struct NamedSize {
  std::string_view field;
  std::int64_t value = 0;
};

/// What follows each layer's product.
struct Epilogues {
  Epilogue qkv{};
  Epilogue output{};
  Epilogue up{};
  Epilogue down{};
  Epilogue router{};
  Epilogue head_transform{};
  Epilogue vocabulary{};
  bool lacks_activation = false;  ///< the model's is known, but isn't one of gemmtune's
};

/// They take the place of the MLP in some blocks.
struct Experts {
  std::int64_t blocks = 0;
  std::int64_t count = 0;
  std::int64_t per_token = 0;
  NamedSize inner;
  NamedSize shared_inner;      ///< of an MLP that every token passes too; 0 without one
  bool weighs_shared = false;  ///< by a layer with one output
  bool conv1d = false;
};

/// Queries, keys and values come from narrow projections of the hidden state.
struct LatentAttention {
  std::int64_t query_rank;  ///< 0 where queries have no narrow step
  std::int64_t kv_rank;
  std::int64_t plain_dim;   ///< of a head's query and key, besides
  std::int64_t rotary_dim;  ///< which all heads' keys share
  std::int64_t value_dim;
};

struct Tower {
  std::string_view prefix;  ///< of its layers' names
  std::int64_t blocks = 0;
  std::int64_t hidden = 0;
  std::int64_t embedding = 0;  ///< where it isn't `hidden`, a layer at each end converts
  std::int64_t head_dim = 0;
  NamedSize heads;
  NamedSize kv_heads;
  NamedSize inner;              ///< of the MLP
  NamedSize vocabulary;         ///< 0 without a vocabulary head
  bool gated = false;           ///< the MLP has a gate beside its up projection
  bool conv1d = false;          ///< the blocks' weights are [K, N], not `torch.nn.Linear`'s [N, K]
  bool head_transform = false;  ///< a square layer comes before the vocabulary head
  bool cross_attention = false;
  std::optional<LatentAttention> latent;
  Experts experts;
  Epilogues ends;
};

// These throw an InputError for a config with layers that its type lacks, for sizes that contradict each other, and
// for an unknown activation.

Tower read_tower(const ModelConfig& config, const TowerType& type, bool has_vocabulary_head);
Epilogues read_epilogues(const ModelConfig& config, const TowerType& type, bool gated);

}  // namespace gemmtune
