// The kinds of transformer that are understood, and the sizes that each one's config gives.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernel_templates/epilogue.hpp"
#include "tuner/workload/model_config.hpp"

namespace gemmtune {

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
  Epilogue head_transform{};
  Epilogue vocabulary{};
};

struct Transformer {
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
};

/// Throws an InputError for a model of any other kind, and for sizes that contradict each other.
Transformer read_transformer(const ModelConfig& config);

/// Likewise, and for an activation that gemmtune lacks.
Epilogues read_epilogues(const ModelConfig& config);

}  // namespace gemmtune
