// What Python loads: the operator's kernel, and the handle that it runs on. Python calls the functions at the end.
#include <gemmtune/gemmtune.hpp>

#include <atomic>

#include "runtime/python/current_handle.hpp"
#include "runtime/python/takeover.hpp"

namespace gemmtune::torch {
namespace {

std::atomic<std::uint64_t> devices_used = 0;  // a bit for each

std::optional<Tensor> tensor_if_any(OwnedTensor handle, const char* name) {
  return handle ? std::optional(Tensor(std::move(handle), name)) : std::nullopt;
}

Value run(Layer layer) {
  devices_used |= std::uint64_t{1} << static_cast<unsigned>(layer.x.device()) % 64;
  return linear(current.get(), std::move(layer)).release();
}

/// The stack holds x, weight, bias, activation, gated and residual. All get an owner before anything can throw.
void linear_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor x(handle_in(stack[0]));
  OwnedTensor weight(handle_in(stack[1]));
  OwnedTensor bias(take_optional(stack[2]));
  const OwnedString activation(take_optional(stack[3]));
  OwnedTensor residual(take_optional(stack[5]));
  Layer layer{.x = {std::move(x), "x"},
              .weight = {std::move(weight), "weight"},
              .bias = tensor_if_any(std::move(bias), "bias"),
              .gated = static_cast<std::uint8_t>(stack[4]) != 0,
              .residual = tensor_if_any(std::move(residual), "residual")};
  if (activation) layer.activation = get<const char*>(api().text, activation.get());
  stack[0] = run(std::move(layer));
}

/// The stack holds x, gate, up, the biases of those two, and activation.
void gated_linear_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor x(handle_in(stack[0]));
  OwnedTensor gate(handle_in(stack[1]));
  OwnedTensor up(handle_in(stack[2]));
  OwnedTensor bias(take_optional(stack[3]));
  OwnedTensor bias_up(take_optional(stack[4]));
  const OwnedString activation(take_optional(stack[5]));
  Layer layer{.x = {std::move(x), "x"},
              .weight = {std::move(gate), "gate"},
              .bias = tensor_if_any(std::move(bias), "bias"),
              .gated = true,
              .up = Tensor(std::move(up), "up"),
              .bias_up = tensor_if_any(std::move(bias_up), "bias_up")};
  if (activation) layer.activation = get<const char*>(api().text, activation.get());
  stack[0] = run(std::move(layer));
}

/// Null, or why the work failed.
template <class Work>
const char* failure_of(const Work& work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// The kernel is every device's, so that it can name a stray tensor. `nvrtc` may be null.
const char* gemmtune_torch_implement_linear(const char* nvrtc) {
  return failure_of([&] {
    current.compile_with(nvrtc);
    static void* const library =
        get<Handle>(api().open_library, "gemmtune", "CompositeExplicitAutograd", "gemmtune", 0U);
    api().implement(library, "linear", linear_kernel, kVersion);
    api().implement(library, "gated_linear", gated_linear_kernel, kVersion);
  });
}

const char* gemmtune_torch_open(const char* database) {
  return failure_of([&] { current.open(database); });
}

const char* gemmtune_torch_record(const char* path) {
  return failure_of([&] { require_success(gemmtune_record(current.get(), path)); });
}

void gemmtune_torch_set_invariant(bool on) { wants_invariance = on; }

const char* gemmtune_torch_enable() { return failure_of(take_over_cublas); }
const char* gemmtune_torch_disable() { return failure_of(give_back_cublas); }

/// Whether gemmtune was measured to be faster on a dense layer, on the current device. A recording notes it if not.
const char* gemmtune_torch_compare(std::int64_t m, std::int64_t n, std::int64_t k, gemmtune_dtype dtype,
                                   gemmtune_epilogue epilogue, bool* is_faster) {
  return failure_of([&] {
    Shape problem = Shape(m, n, k, GEMMTUNE_NO_TRANS, GEMMTUNE_TRANS).of(dtype, dtype).with(epilogue);
    problem.invariant = wants_invariance ? 1 : 0;
    gemmtune_comparison comparison{.size = sizeof comparison};
    const gemmtune_status status = gemmtune_compare(current.get(), &problem, GEMMTUNE_CUBLAS, &comparison);
    if (status == GEMMTUNE_BAD_FILE) require_success(status);
    *is_faster = status == GEMMTUNE_SUCCESS;
  });
}

/// Those that were used since it was last asked.
std::uint64_t gemmtune_torch_take_devices() { return devices_used.exchange(0); }
}
#pragma GCC visibility pop

}  // namespace gemmtune::torch
