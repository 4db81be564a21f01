#include "runtime/python/projections.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "runtime/python/library_call.hpp"

namespace gemmtune::torch {
namespace {

void check_projection(const Tensor& x, const Projection& layer, bool has_bias) {
  require_like(x, layer.weight);
  const Sizes weight = layer.weight.sizes();
  if (x.sizes().empty() || weight.size() != 2 || weight[0] == 0 || weight[1] != x.columns())
    refuse("a weight has shape ", to_string(weight), ", which doesn't fit x of shape ", to_string(x.sizes()));
  if (layer.bias.has_value() != has_bias) refuse("either all layers must have a bias, or none");
  if (!layer.bias) return;
  require_like(x, *layer.bias);
  if (!std::ranges::equal(layer.bias->sizes(), weight.first(1)))
    refuse("a bias has shape ", to_string(layer.bias->sizes()), ", but must have [", weight[0], ']');
}

}  // namespace

// The layers are cut into items of one width, which makes them a batch that shares x. Each layer is a part of it.
Tensor projections(gemmtune_handle handle, Tensor x, std::span<Projection> layers) {
  require_input_type(x);
  const bool has_bias = layers[0].bias.has_value();
  std::int64_t width = 0;
  std::int64_t total = 0;
  for (const Projection& layer : layers) {
    check_projection(x, layer, has_bias);
    width = std::gcd(width, layer.weight.rows());
    total += layer.weight.rows();
  }
  std::vector<std::int64_t> shape(x.sizes().begin(), x.sizes().end());
  shape.back() = total;
  const DeviceGuard guard(get<Handle>(api().create_guard, x.device()));
  Tensor result = Tensor::empty(shape, x.dtype(), x.device());
  if (result.rows() == 0) return result;

  const Matrix weight = layers[0].weight.make_matrix(false);
  std::vector<gemmtune_part> parts;
  std::int64_t items = 0;
  for (Projection& layer : layers) {
    if (layer.weight.make_matrix(false).ld != weight.ld) refuse("the weights must have the same strides");
    if (layer.bias) layer.bias->make_matrix(false);
    parts.push_back({items, layer.weight.data(), layer.bias ? layer.bias->data() : nullptr});
    items += layer.weight.rows() / width;
  }
  Shape problem = product_of(x.make_matrix(), weight, result.rows(), width, x.columns()).of(dtype_of(x)).batched(items);
  if (has_bias) problem = problem.with(GEMMTUNE_BIAS);
  problem.ldc = total;
  Operands arguments(nullptr, x.data(), parts[0].weights, result.mutable_data());
  arguments.bias = parts[0].bias;
  arguments.stride_b = width * weight.ld;
  arguments.stride_c = arguments.stride_bias = width;
  std::copy(parts.begin() + 1, parts.end(), std::begin(arguments.parts));
  queue(handle, x.device(), problem, arguments);
  return result;
}

}  // namespace gemmtune::torch
