// What Python loads: the operators' kernels, and the handle that they run on. Python calls the functions at the end.
#include <gemmtune/gemmtune.hpp>

#include <array>
#include <atomic>
#include <vector>

#include "runtime/python/current_handle.hpp"
#include "runtime/python/items.hpp"
#include "runtime/python/linear.hpp"
#include "runtime/python/projections.hpp"
#include "runtime/python/takeover.hpp"

namespace gemmtune::torch {
namespace {

std::atomic<std::uint64_t> devices_used = 0;  // a bit for each

std::optional<Tensor> tensor_if_any(OwnedTensor handle, const char* name) {
  return handle ? std::optional(Tensor(std::move(handle), name)) : std::nullopt;
}

gemmtune_handle handle_for(const Tensor& x) {
  devices_used |= std::uint64_t{1} << static_cast<unsigned>(x.device()) % 64;
  return current.get();
}

Value run(Layer layer) {
  gemmtune_handle handle = handle_for(layer.x);
  return linear(handle, std::move(layer)).release();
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

/// The stack holds x, gate, up, their biases and the activation.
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

/// The stack holds x, and then three layers' weights and biases in turn, of which all but two weights are optional.
void projections_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor input(handle_in(stack[0]));
  std::array weights{OwnedTensor(handle_in(stack[1])), OwnedTensor(handle_in(stack[3])),
                     OwnedTensor(take_optional(stack[5]))};
  std::array biases{OwnedTensor(take_optional(stack[2])), OwnedTensor(take_optional(stack[4])),
                    OwnedTensor(take_optional(stack[6]))};
  std::vector<Projection> layers;
  for (std::size_t i = 0; i < weights.size() && weights[i]; ++i)
    layers.push_back({{std::move(weights[i]), "a weight"}, tensor_if_any(std::move(biases[i]), "a bias")});
  Tensor x(std::move(input), "x");
  gemmtune_handle handle = handle_for(x);
  stack[0] = projections(handle, std::move(x), layers).release();
}

void batched_linear_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor weight(handle_in(stack[1]));
  Tensor x(OwnedTensor(handle_in(stack[0])), "x");
  gemmtune_handle handle = handle_for(x);
  stack[0] = batched_linear(handle, std::move(x), {std::move(weight), "weight"}).release();
}

/// The stack holds x, weights, ends, activation and gated.
void grouped_linear_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor weights(handle_in(stack[1]));
  OwnedTensor ends(handle_in(stack[2]));
  const OwnedString named(take_optional(stack[3]));
  Tensor x(OwnedTensor(handle_in(stack[0])), "x");
  std::optional<std::string> activation;
  if (named) activation = get<const char*>(api().text, named.get());
  gemmtune_handle handle = handle_for(x);
  stack[0] = grouped_linear(handle, std::move(x), {std::move(weights), "weights"}, {std::move(ends), "ends"},
                            activation, static_cast<std::uint8_t>(stack[4]) != 0)
                 .release();
}

void grouped_outer_kernel(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  OwnedTensor right(handle_in(stack[1]));
  OwnedTensor ends(handle_in(stack[2]));
  Tensor left(OwnedTensor(handle_in(stack[0])), "left");
  gemmtune_handle handle = handle_for(left);
  stack[0] = grouped_outer(handle, std::move(left), {std::move(right), "right"}, {std::move(ends), "ends"}).release();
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
const char* gemmtune_torch_implement(const char* nvrtc) {
  return failure_of([&] {
    current.compile_with(nvrtc);
    static void* const library =
        get<Handle>(api().open_library, "gemmtune", "CompositeExplicitAutograd", "gemmtune", 0U);
    api().implement(library, "linear", linear_kernel, kVersion);
    api().implement(library, "gated_linear", gated_linear_kernel, kVersion);
    api().implement(library, "projections", projections_kernel, kVersion);
    api().implement(library, "batched_linear", batched_linear_kernel, kVersion);
    api().implement(library, "grouped_linear", grouped_linear_kernel, kVersion);
    api().implement(library, "grouped_outer", grouped_outer_kernel, kVersion);
  });
}

const char* gemmtune_torch_open(const char* database) {
  return failure_of([&] { current.open(database); });
}

const char* gemmtune_torch_record(const char* path) {
  return failure_of([&] { require_success(gemmtune_record(current.get(), path)); });
}

void gemmtune_torch_set_invariant(bool on) { wants_invariance = on; }
bool gemmtune_torch_is_invariant() { return wants_invariance; }

const char* gemmtune_torch_enable() { return failure_of(take_over_cublas); }
const char* gemmtune_torch_disable() { return failure_of(give_back_cublas); }

/// Whether gemmtune was measured to be faster, on the current device. A recording notes the problem if not.
const char* gemmtune_torch_compare(const gemmtune_problem* given, bool* is_faster) {
  return failure_of([&] {
    gemmtune_problem problem = *given;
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
