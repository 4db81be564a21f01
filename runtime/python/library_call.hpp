// What all operators do on their way from tensors to a call of the library.
#pragma once

#include <gemmtune/gemmtune.hpp>

#include <atomic>
#include <optional>
#include <stdexcept>
#include <string>

#include "kernel_templates/epilogue.hpp"
#include "runtime/preload/host.hpp"
#include "runtime/python/tensor.hpp"
#include "support/text.hpp"

namespace gemmtune::torch {

constexpr std::int64_t kInputBytes = 2;

/// For every route, in all threads.
inline std::atomic<bool> wants_invariance = drop_in::is_switched_on("GEMMTUNE_INVARIANT");

/// Python gets a ValueError.
[[noreturn]] void refuse(const auto&... words) { throw std::invalid_argument(concat(words...)); }

/// 0 if the library has no such type.
gemmtune_dtype dtype_of(const Tensor& tensor);

// These refuse what won't do, by its name.
void require_input_type(const Tensor& x);
void require_device_of(const Tensor& x, const Tensor& other);
void require_like(const Tensor& x, const Tensor& other, bool may_be_f32 = false);
Epilogue epilogue_of(const std::optional<std::string>& activation, bool gated);

/// x[m, k] times the transpose of weight[n, k].
Shape product_of(const Matrix& x, const Matrix& weight, std::int64_t m, std::int64_t n, std::int64_t k);

/// On the device's current stream, with scratch from PyTorch's allocator.
void queue(gemmtune_handle handle, std::int32_t device, gemmtune_problem problem, gemmtune_arguments arguments);

/// Throws the library's last error, unless the status is success.
void require_success(gemmtune_status status);

}  // namespace gemmtune::torch
