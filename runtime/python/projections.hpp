// The operator gemmtune::projections: several layers on one input, in one launch and with no copy of their weights.
#pragma once

#include <gemmtune/gemmtune.h>

#include <optional>
#include <span>

#include "runtime/python/tensor.hpp"

namespace gemmtune::torch {

struct Projection {
  Tensor weight;
  std::optional<Tensor> bias;
};

/// The results of up to three layers, side by side in one tensor. Throws std::invalid_argument, naming what is wrong.
Tensor projections(gemmtune_handle handle, Tensor x, std::span<Projection> layers);

}  // namespace gemmtune::torch
