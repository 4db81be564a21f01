#include "runtime/python/items.hpp"

#include <array>

#include "runtime/python/library_call.hpp"

namespace gemmtune::torch {
namespace {

/// Makes them adjacent, if they aren't.
const std::int32_t* data_of_ends(const Tensor& x, Tensor& ends) {
  require_device_of(x, ends);
  if (ends.dtype() != api().int32) refuse("ends must be int32; convert it, as in counts.cumsum(0).int()");
  if (ends.sizes().size() != 1) refuse("ends has shape ", to_string(ends.sizes()), ", but must have one dimension");
  ends.make_matrix(false);
  return reinterpret_cast<const std::int32_t*>(ends.data());
}

DeviceGuard enter_device_of(const Tensor& x, const Tensor& other) {
  require_input_type(x);
  require_like(x, other);
  return DeviceGuard(get<Handle>(api().create_guard, x.device()));
}

}  // namespace

Tensor batched_linear(gemmtune_handle handle, Tensor x, Tensor weight) {
  const DeviceGuard guard = enter_device_of(x, weight);
  if (x.sizes().size() != 3 || weight.sizes().size() != 3 || x.sizes()[0] != weight.sizes()[0] ||
      x.columns() != weight.columns())
    refuse("x has shape ", to_string(x.sizes()), " and weight ", to_string(weight.sizes()),
           ", but they must have [B, M, K] and [B, N, K]");
  const std::array shape{x.sizes()[0], x.sizes()[1], weight.sizes()[1]};
  const auto [batch, m, n] = shape;
  Tensor result = Tensor::empty(shape, x.dtype(), x.device());
  if (batch == 0 || m == 0 || n == 0) return result;

  const Matrix left = x.make_matrices();
  const Matrix right = weight.make_matrices();
  Operands arguments(nullptr, x.data(), weight.data(), result.mutable_data());
  arguments.stride_a = left.stride;
  arguments.stride_b = right.stride;
  arguments.stride_c = m * n;
  queue(handle, x.device(), product_of(left, right, m, n, x.columns()).of(dtype_of(x)).batched(batch), arguments);
  return result;
}

Tensor grouped_linear(gemmtune_handle handle, Tensor x, Tensor weights, Tensor ends,
                      const std::optional<std::string>& activation, bool gated) {
  const Epilogue epilogue = epilogue_of(activation, gated);
  const DeviceGuard guard = enter_device_of(x, weights);
  const std::int32_t* group_ends = data_of_ends(x, ends);
  const std::int64_t groups = ends.columns();
  if (x.sizes().size() != 2) refuse("x has shape ", to_string(x.sizes()), ", but must have [M, K]");
  if (weights.sizes().size() != 3 || weights.sizes()[0] != groups || weights.columns() != x.columns())
    refuse("weights has shape ", to_string(weights.sizes()), ", but for ", groups, " ends and x of shape ",
           to_string(x.sizes()), " must have [", groups, ", N, ", x.columns(), ']');
  const std::int64_t width = weights.sizes()[1];
  if (gated && width % 2 != 0) refuse("each of weights has ", width, " rows, but a gated layer needs an even number");
  const std::array shape{x.rows(), gated ? width / 2 : width};
  const auto [m, n] = shape;
  Tensor result = Tensor::empty(shape, x.dtype(), x.device());
  if (groups == 0 || m == 0 || n == 0) return result;

  const Matrix rows = x.make_matrix(false);
  const Matrix each = weights.make_matrices(false);
  Operands arguments(nullptr, x.data(), weights.data(), result.mutable_data());
  if (gated && x.columns() > 0) arguments.up = weights.data() + n * (each.transposed ? 1 : each.ld) * kInputBytes;
  arguments.stride_b = each.stride;
  arguments.group_ends = group_ends;
  const Shape problem = product_of(rows, each, m, n, x.columns()).of(dtype_of(x)).grouped(groups);
  queue(handle, x.device(), problem.with(static_cast<gemmtune_epilogue>(epilogue)), arguments);
  return result;
}

Tensor grouped_outer(gemmtune_handle handle, Tensor left, Tensor right, Tensor ends) {
  const DeviceGuard guard = enter_device_of(left, right);
  const std::int32_t* group_ends = data_of_ends(left, ends);
  if (left.sizes().size() != 2 || right.sizes().size() != 2 || left.rows() != right.rows())
    refuse("left and right must be matrices with the same number of rows");
  const std::array shape{ends.columns(), left.columns(), right.columns()};
  const auto [groups, m, n] = shape;
  Tensor result = Tensor::empty(shape, left.dtype(), left.device());
  if (groups == 0 || m == 0 || n == 0) return result;

  const Shape problem =
      product_of({true, left.make_matrix(false).ld}, {true, right.make_matrix(false).ld}, m, n, left.rows());
  Operands arguments(nullptr, left.data(), right.data(), result.mutable_data());
  arguments.stride_c = m * n;
  arguments.group_ends = group_ends;
  queue(handle, left.device(), problem.of(dtype_of(left)).grouped(groups), arguments);
  return result;
}

}  // namespace gemmtune::torch
