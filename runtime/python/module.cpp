// What Python loads: the operator's kernel, and the handle that it runs on. Python calls the functions at the end.
#include <atomic>
#include <mutex>

#include "runtime/python/linear.hpp"

namespace gemmtune::torch {
namespace {

/// Handles are replaced but never closed, since a captured graph may hold their kernels.
class CurrentHandle {
 public:
  void compile_with(const char* nvrtc) { nvrtc_ = nvrtc != nullptr ? nvrtc : ""; }

  /// The default database is looked for at the first call, so that a program may name it after importing gemmtune.
  gemmtune_handle get() {
    if (handle_ == nullptr) std::call_once(first_call_, [this] { open(nullptr); });
    return handle_;
  }

  void open(const char* database) {
    const gemmtune_options options{sizeof options, database, 0, nvrtc_.empty() ? nullptr : nvrtc_.c_str()};
    gemmtune_handle opened = nullptr;
    require_success(gemmtune_open_with(&options, &opened));
    handle_ = opened;
  }

 private:
  std::string nvrtc_;
  std::once_flag first_call_;
  std::atomic<gemmtune_handle> handle_ = nullptr;
};

CurrentHandle current;
std::atomic<std::uint64_t> devices_used = 0;  // a bit for each

std::optional<Tensor> tensor_if_any(OwnedTensor handle, const char* name) {
  return handle ? std::optional(Tensor(std::move(handle), name)) : std::nullopt;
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
  devices_used |= std::uint64_t{1} << static_cast<unsigned>(layer.x.device()) % 64;
  stack[0] = linear(current.get(), std::move(layer)).release();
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
  });
}

const char* gemmtune_torch_open(const char* database) {
  return failure_of([&] { current.open(database); });
}

const char* gemmtune_torch_record(const char* path) {
  return failure_of([&] { require_success(gemmtune_record(current.get(), path)); });
}

/// Those that were used since it was last asked.
std::uint64_t gemmtune_torch_take_devices() { return devices_used.exchange(0); }
}
#pragma GCC visibility pop

}  // namespace gemmtune::torch
