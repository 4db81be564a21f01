// The operator gemmtune::linear, from its tensors to one call of the library.
#pragma once

#include <gemmtune/gemmtune.h>

#include <optional>
#include <string>

#include "runtime/python/tensor.hpp"

namespace gemmtune::torch {

/// `gemmtune.linear` says what these mean.
struct Layer {
  Tensor x;
  Tensor weight;
  std::optional<Tensor> bias;
  std::optional<std::string> activation;
  bool gated;
  std::optional<Tensor> residual;
  std::optional<Tensor> up;  ///< of a gated layer whose weights lie apart rather than stacked
  std::optional<Tensor> bias_up;
};

/// Queues the layer on its device's current stream. Throws std::invalid_argument, naming what is wrong with it.
Tensor linear(gemmtune_handle handle, Layer layer);

}  // namespace gemmtune::torch
