// The operators for batches and groups. Each queues its work on the device's current stream, and throws
// std::invalid_argument, naming what is wrong.
#pragma once

#include <gemmtune/gemmtune.h>

#include <optional>
#include <string>

#include "runtime/python/tensor.hpp"

namespace gemmtune::torch {

/// x[B, M, K] and weight[B, N, K] give [B, M, N].
Tensor batched_linear(gemmtune_handle handle, Tensor x, Tensor weight);

/// `gemmtune.grouped_linear` says what these mean.
Tensor grouped_linear(gemmtune_handle handle, Tensor x, Tensor weights, Tensor ends,
                      const std::optional<std::string>& activation, bool gated);

/// left[R, M] and right[R, N] give [G, M, N]: for each group's rows, the transpose of left times right.
Tensor grouped_outer(gemmtune_handle handle, Tensor left, Tensor right, Tensor ends);

}  // namespace gemmtune::torch
