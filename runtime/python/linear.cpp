#include "runtime/python/linear.hpp"

#include <gemmtune/gemmtune.hpp>

#include <algorithm>
#include <memory>
#include <vector>

#include "kernel_templates/epilogue.hpp"
#include "support/text.hpp"

namespace gemmtune::torch {
namespace {

constexpr std::int64_t kInputBytes = 2;

[[noreturn]] void refuse(const auto&... words) { throw std::invalid_argument(concat(words...)); }

/// 0 if the library has no such type.
gemmtune_dtype dtype_of(const Tensor& tensor) {
  if (tensor.dtype() == api().float16) return GEMMTUNE_F16;
  if (tensor.dtype() == api().bfloat16) return GEMMTUNE_BF16;
  return tensor.dtype() == api().float32 ? GEMMTUNE_F32 : 0;
}

Epilogue epilogue_of(const Layer& layer) {
  const Epilogue steps =
      (layer.bias ? Epilogue::bias : Epilogue::none) | (layer.gated ? Epilogue::gated : Epilogue::none);
  if (!layer.activation) {
    if (layer.gated) refuse("gated=True needs an activation");
    return steps;
  }
  for (const auto& [step, name] : kEpilogueSteps) {
    if (has(step, kActivations) && name == *layer.activation) return steps | step;
  }
  refuse("activation is ", quote(*layer.activation), ", but must be None, 'relu', 'gelu', 'gelu_tanh' or 'silu'");
}

void check_types_and_devices(const Layer& layer) {
  const Tensor& x = layer.x;
  if (dtype_of(x) != GEMMTUNE_F16 && dtype_of(x) != GEMMTUNE_BF16)
    refuse("x must be float16 or bfloat16; convert it, or use torch.autocast");
  const auto check = [&x](const Tensor& other, bool may_be_f32) {
    if (other.device() != x.device())
      refuse(other.name(), " is on cuda:", other.device(), ", but x is on cuda:", x.device());
    if (other.dtype() == x.dtype() || (may_be_f32 && dtype_of(other) == GEMMTUNE_F32)) return;
    refuse(other.name(), " must be ", dtype_of(x) == GEMMTUNE_F16 ? "float16" : "bfloat16", " as x is",
           may_be_f32 ? ", or float32" : "");
  };
  check(layer.weight, false);
  if (layer.bias) check(*layer.bias, false);
  if (layer.up) check(*layer.up, false);
  if (layer.bias_up) check(*layer.bias_up, false);
  if (layer.residual) check(*layer.residual, true);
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
    refuse("up and its bias must have the shapes of gate and its bias");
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
    if (up.ld != weight.ld || up.transposed != weight.transposed) refuse("up must have the strides of gate");
    arguments.up = layer.up->data();
  } else if (layer.gated && layer.x.columns() > 0) {
    arguments.up = layer.weight.data() + n * (weight.transposed ? 1 : weight.ld) * kInputBytes;
  }
  if (!layer.bias) return;
  layer.bias->make_matrix(false);
  arguments.bias = layer.bias->data();
  if (layer.bias_up) layer.bias_up->make_matrix(false);
  if (layer.gated) arguments.bias_up = layer.bias_up ? layer.bias_up->data() : layer.bias->data() + n * kInputBytes;
}

/// PyTorch's allocator hands freed memory only to later work on the same stream, so this may go once the call is
/// queued.
struct Scratch {
  std::int32_t device;
  std::optional<Tensor> memory;

  static void* allocate(std::size_t bytes, void* context) noexcept try {
    constexpr std::size_t kAlignment = 256;
    auto& scratch = *static_cast<Scratch*>(context);
    std::size_t room = bytes + kAlignment;
    const auto size = static_cast<std::int64_t>(room);
    void* data = scratch.memory.emplace(Tensor::empty({&size, 1}, api().uint8, scratch.device)).mutable_data();
    return std::align(kAlignment, bytes, data, room);
  } catch (const std::exception&) {
    return nullptr;
  }
};

}  // namespace

void require_success(gemmtune_status status) {
  if (status == GEMMTUNE_INVALID_ARGUMENT) refuse(gemmtune_last_error());
  if (status == GEMMTUNE_OUT_OF_MEMORY) throw std::runtime_error(concat("CUDA out of memory: ", gemmtune_last_error()));
  if (status != GEMMTUNE_SUCCESS) throw Failure(status);
}

Tensor linear(gemmtune_handle handle, Layer layer) {
  const Epilogue epilogue = epilogue_of(layer);
  check_types_and_devices(layer);
  const std::vector<std::int64_t> shape = shape_of_result(layer);
  const std::int32_t device = layer.x.device();
  const DeviceGuard guard(get<Handle>(api().create_guard, device));
  Tensor result = Tensor::empty(shape, (layer.residual ? *layer.residual : layer.x).dtype(), device);
  const std::int64_t n = result.columns();
  if (result.rows() == 0 || n == 0) return result;

  const Matrix x = layer.x.make_matrix();
  const Matrix weight = layer.weight.make_matrix();
  Shape problem = Shape(result.rows(), n, layer.x.columns(), x.transposed ? GEMMTUNE_TRANS : GEMMTUNE_NO_TRANS,
                        weight.transposed ? GEMMTUNE_NO_TRANS : GEMMTUNE_TRANS)
                      .of(dtype_of(layer.x), dtype_of(result))
                      .with(static_cast<gemmtune_epilogue>(epilogue));
  problem.lda = x.ld;
  problem.ldb = weight.ld;
  problem.invariant = wants_invariance ? 1 : 0;

  Operands arguments(get<void*>(api().current_stream, device), layer.x.data(), layer.weight.data(),
                     result.mutable_data());
  add_second_matrix_and_biases(layer, weight, n, arguments);
  if (layer.residual) add_residual(*layer.residual, result, arguments);
  Scratch scratch{device};
  arguments.allocate_scratch = Scratch::allocate;
  arguments.allocator_context = &scratch;
  require_success(gemmtune_gemm(handle, &problem, &arguments));
  return result;
}

}  // namespace gemmtune::torch
