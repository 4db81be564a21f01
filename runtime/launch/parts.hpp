// A batch whose weights lie in several allocations, as those of attention's Q, K and V do, described as one stack.
//
// Any addresses are whole steps apart if the step is their distances' greatest common divisor. So a tensor map takes
// that as its stride, and each item has one of its very many, overlapping matrices. The others are never read.
#pragma once

#include <cstdint>
#include <limits>
#include <numeric>

#include "kernel_templates/device/arguments.hpp"
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// Matrices of one shape, `stride` elements apart. A count of 0 stands for a kernel that knows of one alone.
struct Stack {
  std::int64_t count = 0;
  std::int64_t stride = 0;
};

/// In elements.
inline std::int64_t distance_between(const void* from, const void* to) {
  return (reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from)) / kHalfBytes;
}

/// All of a call's matrices of B, among others.
struct WeightStack {
  const void* lowest;
  Stack stack;

  explicit WeightStack(const Call& call) : lowest(call.b), stack{call.problem.count_of_b(), call.strides.b} {
    if (!call.has_parts()) return;
    call.for_each_part([&](const BatchPart& part, std::int64_t /*items*/) {
      stack.stride = std::gcd(stack.stride, distance_between(call.b, part.b));
      if (distance_between(lowest, part.b) < 0) lowest = part.b;
    });
    stack.count = 1;
    call.for_each_part([&](const BatchPart& part, std::int64_t items) {
      stack.count = larger(stack.count, matrix_at(part.b) + (items - 1) * in_matrices(call.strides.b) + 1);
    });
  }

  [[nodiscard]] bool fits_a_tensor_map() const {
    return stack.count <= std::numeric_limits<int>::max() && stack.stride <= kLargestStride;
  }

  [[nodiscard]] std::int64_t in_matrices(std::int64_t distance) const {
    return stack.stride != 0 ? distance / stack.stride : 0;
  }
  [[nodiscard]] std::int64_t matrix_at(const void* data) const { return in_matrices(distance_between(lowest, data)); }
};

/// Weights that are repacked follow each other by the time that they are multiplied.
inline PartOffsets part_offsets(const Call& call, const WeightStack& weights, bool are_repacked) {
  PartOffsets parts{};
  if (!call.problem.is_batched()) return parts;
  const std::int64_t per_item = weights.in_matrices(call.strides.b);
  const auto matrix_of = [&](const BatchPart& part) {
    return are_repacked ? 0 : static_cast<u32>(weights.matrix_at(part.b) - part.first_item * per_item);
  };
  parts.matrices_per_item = are_repacked ? 1 : static_cast<u32>(per_item);
  BatchPart part{0, call.b, call.inputs.bias};
  parts.matrix[0] = matrix_of(part);
  for (std::size_t i = 0; i < call.parts.size(); ++i) {
    if (call.parts[i].first_item > 0) part = call.parts[i];
    (i == 0 ? parts.second : parts.third) = static_cast<int>(part.first_item);
    parts.matrix[i + 1] = matrix_of(part);
    parts.b[i] = distance_between(call.b, part.b) - part.first_item * call.strides.b;
    parts.bias[i] = distance_between(call.inputs.bias, part.bias) - part.first_item * call.strides.bias;
  }
  return parts;
}

}  // namespace gemmtune
