#include "runtime/python/linear.hpp"

#include <algorithm>
#include <vector>

#include "runtime/python/library_call.hpp"

namespace gemmtune::torch {
namespace {

void check_types_and_devices(const Layer& layer) {
  require_input_type(layer.x);
  require_like(layer.x, layer.weight);
  if (layer.bias) require_like(layer.x, *layer.bias);
  if (layer.up) require_like(layer.x, *layer.up);
  if (layer.bias_up) require_like(layer.x, *layer.bias_up);
  if (layer.residual) require_like(layer.x, *layer.residual, true);
}

bool broadcasts(Sizes from, Sizes to) {
  const auto fits = [](std::int64_t size, std::int64_t wanted) { return size == wanted || size == 1; };
  return from.size() <= to.size() && std::ranges::equal(from, to.last(from.size()), fits);
}

/// Checks the layer's own shapes on the way.
std::vector<std::int64_t> shape_of_result(const Layer& layer) {
  const Sizes x = layer.x.sizes();
  const Sizes weight = layer.weight.sizes();
  if (x.empty()) refuse("x must have at least one dimension");
  if (weight.size() != 2 || weight[1] != x.back())
    refuse("weight has shape ", to_string(weight), ", but for x of shape ", to_string(x), " must have [N, ", x.back(),
           ']');
  const auto shape_of = [](const std::optional<Tensor>& tensor) { return tensor ? tensor->sizes() : Sizes(); };
  if (layer.up && (!std::ranges::equal(layer.up->sizes(), weight) ||
                   !std::ranges::equal(shape_of(layer.bias), shape_of(layer.bias_up))))
    refuse(layer.up->name(), " and its bias must have the shapes of ", layer.weight.name(), " and its bias");
  const bool is_stacked = layer.gated && !layer.up;
  if (is_stacked && weight[0] % 2 != 0)
    refuse("weight has ", weight[0], " rows, but a gated layer needs an even number");
  if (layer.bias && !std::ranges::equal(layer.bias->sizes(), weight.first(1)))
    refuse("bias has shape ", to_string(layer.bias->sizes()), ", but must have [", weight[0],
           "], an element for each row of weight");
  std::vector<std::int64_t> shape(x.begin(), x.end());
  shape.back() = is_stacked ? weight[0] / 2 : weight[0];
  if (layer.residual && !broadcasts(layer.residual->sizes(), shape))
    refuse("residual has shape ", to_string(layer.residual->sizes()), ", which doesn't broadcast to the result's ",
           to_string(shape));
  return shape;
}

/// One that the library can't read as it lies goes into the result first, which costs no memory.
void add_residual(const Tensor& residual, const Tensor& result, gemmtune_arguments& arguments) {
  arguments.beta = 1;
  const auto matrix = std::ranges::equal(residual.sizes(), result.sizes()) ? residual.matrix() : std::nullopt;
  if (!matrix || matrix->transposed) return result.copy_from(residual);
  arguments.residual = residual.data();
  arguments.residual_ld = matrix->ld;
}

/// `weight` is how the first lies, and `n` the result's width.
void add_second_matrix_and_biases(Layer& layer, const Matrix& weight, std::int64_t n, gemmtune_arguments& arguments) {
  if (layer.up) {
    const Matrix up = layer.up->make_matrix();
    if (up.ld != weight.ld || up.transposed != weight.transposed)
      refuse(layer.up->name(), " must have the strides of ", layer.weight.name());
    arguments.up = layer.up->data();
  } else if (layer.gated && layer.x.columns() > 0) {
    arguments.up = layer.weight.data() + n * (weight.transposed ? 1 : weight.ld) * kInputBytes;
  }
  if (!layer.bias) return;
  layer.bias->make_matrix(false);
  arguments.bias = layer.bias->data();
  if (layer.bias_up) {
    layer.bias_up->make_matrix(false);
    arguments.bias_up = layer.bias_up->data();
  } else if (layer.gated) {
    arguments.bias_up = layer.bias->data() + n * kInputBytes;
  }
}

}  // namespace

Tensor linear(gemmtune_handle handle, Layer layer) {
  const Epilogue epilogue = epilogue_of(layer.activation, layer.gated) | (layer.bias ? Epilogue::bias : Epilogue::none);
  check_types_and_devices(layer);
  const std::vector<std::int64_t> shape = shape_of_result(layer);
  const std::int32_t device = layer.x.device();
  const DeviceGuard guard(get<Handle>(api().create_guard, device));
  Tensor result = Tensor::empty(shape, (layer.residual ? *layer.residual : layer.x).dtype(), device);
  const std::int64_t n = result.columns();
  if (result.rows() == 0 || n == 0) return result;

  const Matrix x = layer.x.make_matrix();
  const Matrix weight = layer.weight.make_matrix();
  const Shape problem = product_of(x, weight, result.rows(), n, layer.x.columns())
                            .of(dtype_of(layer.x), dtype_of(result))
                            .with(static_cast<gemmtune_epilogue>(epilogue));
  Operands arguments(nullptr, layer.x.data(), layer.weight.data(), result.mutable_data());
  add_second_matrix_and_biases(layer, weight, n, arguments);
  if (layer.residual) add_residual(*layer.residual, result, arguments);
  queue(handle, device, problem, arguments);
  return result;
}

}  // namespace gemmtune::torch
