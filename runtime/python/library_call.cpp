#include "runtime/python/library_call.hpp"

#include <memory>

namespace gemmtune::torch {
namespace {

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

gemmtune_dtype dtype_of(const Tensor& tensor) {
  if (tensor.dtype() == api().float16) return GEMMTUNE_F16;
  if (tensor.dtype() == api().bfloat16) return GEMMTUNE_BF16;
  return tensor.dtype() == api().float32 ? GEMMTUNE_F32 : 0;
}

void require_input_type(const Tensor& x) {
  if (dtype_of(x) != GEMMTUNE_F16 && dtype_of(x) != GEMMTUNE_BF16)
    refuse(x.name(), " must be float16 or bfloat16; convert it, or use torch.autocast");
}

void require_device_of(const Tensor& x, const Tensor& other) {
  if (other.device() != x.device())
    refuse(other.name(), " is on cuda:", other.device(), ", but ", x.name(), " is on cuda:", x.device());
}

void require_like(const Tensor& x, const Tensor& other, bool may_be_f32) {
  require_device_of(x, other);
  if (other.dtype() == x.dtype() || (may_be_f32 && dtype_of(other) == GEMMTUNE_F32)) return;
  refuse(other.name(), " must be ", dtype_of(x) == GEMMTUNE_F16 ? "float16" : "bfloat16", " as ", x.name(), " is",
         may_be_f32 ? ", or float32" : "");
}

Epilogue epilogue_of(const std::optional<std::string>& activation, bool gated) {
  if (!activation) {
    if (gated) refuse("gated=True needs an activation");
    return Epilogue::none;
  }
  for (const auto& [step, name] : kEpilogueSteps) {
    if (has(step, kActivations) && name == *activation) return gated ? step | Epilogue::gated : step;
  }
  refuse("activation is ", quote(*activation), ", but must be None, 'relu', 'gelu', 'gelu_tanh' or 'silu'");
}

Shape product_of(const Matrix& x, const Matrix& weight, std::int64_t m, std::int64_t n, std::int64_t k) {
  Shape problem(m, n, k, x.transposed ? GEMMTUNE_TRANS : GEMMTUNE_NO_TRANS,
                weight.transposed ? GEMMTUNE_NO_TRANS : GEMMTUNE_TRANS);
  problem.lda = x.ld;
  problem.ldb = weight.ld;
  return problem;
}

void queue(gemmtune_handle handle, std::int32_t device, gemmtune_problem problem, gemmtune_arguments arguments) {
  problem.invariant = wants_invariance ? 1 : 0;
  Scratch scratch{device};
  arguments.stream = get<void*>(api().current_stream, device);
  arguments.allocate_scratch = Scratch::allocate;
  arguments.allocator_context = &scratch;
  require_success(gemmtune_gemm(handle, &problem, &arguments));
}

void require_success(gemmtune_status status) {
  if (status == GEMMTUNE_INVALID_ARGUMENT) refuse(gemmtune_last_error());
  if (status == GEMMTUNE_OUT_OF_MEMORY) throw std::runtime_error(concat("CUDA out of memory: ", gemmtune_last_error()));
  if (status != GEMMTUNE_SUCCESS) throw Failure(status);
}

}  // namespace gemmtune::torch
