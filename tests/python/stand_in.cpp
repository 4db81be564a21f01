// A libtorch_cuda.so for a PyTorch without CUDA. It passes the CPU off as the GPU, and its gemmtune_gemm, which comes
// before the library's, computes on the host. So all between Python and the library's door runs as it does on a GPU.
#include <dlfcn.h>
#include <gemmtune/gemmtune.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <algorithm>
#include "runtime/preload/cublas.hpp"

namespace {

using std::int64_t;

double load(const void* data, int64_t index, gemmtune_dtype dtype) {
  if (dtype == GEMMTUNE_F32) return static_cast<const float*>(data)[index];
  const std::uint16_t bits = static_cast<const std::uint16_t*>(data)[index];
  if (dtype == GEMMTUNE_BF16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  return std::bit_cast<float>((bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13) * 0x1p112;  // for finite numbers
}

void store(void* data, int64_t index, gemmtune_dtype dtype, double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(dtype == GEMMTUNE_F16 ? value * 0x1p-112 : value));
  if (dtype == GEMMTUNE_F32) {
    static_cast<std::uint32_t*>(data)[index] = bits;
  } else {
    const std::uint32_t half =
        dtype == GEMMTUNE_BF16 ? (bits + 0x8000) >> 16 : (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) + 0x1000) >> 13;
    static_cast<std::uint16_t*>(data)[index] = static_cast<std::uint16_t>(half);
  }
}

double activate(double x, gemmtune_epilogue steps) {
  if ((steps & GEMMTUNE_RELU) != 0) return std::fmax(x, 0);
  if ((steps & GEMMTUNE_GELU) != 0) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  if ((steps & GEMMTUNE_GELU_TANH) != 0) return x * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2;
  return (steps & GEMMTUNE_SILU) != 0 ? x / (1 + std::exp(-x)) : x;
}

/// The lines of A that an item has.
struct Item {
  int64_t index;
  int64_t begin;
  int64_t end;
};

gemmtune_part part_of(const gemmtune_arguments& call, int64_t item) {
  gemmtune_part part{0, call.b, call.bias};
  for (const gemmtune_part& later : call.parts) {
    if (later.first_item > 0 && later.first_item <= item) part = later;
  }
  return part;
}

void compute(const gemmtune_problem& p, const gemmtune_arguments& call, const Item& item, int64_t row, int64_t column) {
  const bool trans_a = p.trans_a == GEMMTUNE_TRANS;
  const gemmtune_part part = part_of(call, item.index);
  const int64_t in_part = item.index - part.first_item;
  const auto linear = [&](const void* b, const void* bias) {
    double sum = bias == nullptr ? 0 : load(bias, in_part * call.stride_bias + column, p.dtype);
    for (int64_t k = trans_a ? item.begin : 0; k < (trans_a ? item.end : p.k); ++k) {
      sum += load(call.a, item.index * call.stride_a + (trans_a ? k * p.lda + row : row * p.lda + k), p.dtype) *
             load(b, in_part * call.stride_b + (p.trans_b == GEMMTUNE_TRANS ? column * p.ldb + k : k * p.ldb + column),
                  p.dtype);
    }
    return sum;
  };
  const gemmtune_dtype out_dtype = p.out_dtype != 0 ? p.out_dtype : p.dtype;
  double value = activate(linear(part.weights, part.bias), p.epilogue);
  if ((p.epilogue & GEMMTUNE_GATED) != 0) value *= linear(call.up, call.bias_up);
  const int64_t index = item.index * call.stride_c + row * (p.ldc != 0 ? p.ldc : p.n) + column;
  if (call.beta != 0)
    value += call.residual != nullptr ? load(call.residual, row * call.residual_ld + column, out_dtype)
                                      : load(call.c, index, out_dtype);
  store(call.c, index, out_dtype, value);
}

void compute_all(const gemmtune_problem& p, const gemmtune_arguments& call) {
  const bool trans_a = p.trans_a == GEMMTUNE_TRANS;
  for (int64_t index = 0; index < std::max({p.batch, p.groups, int64_t{1}}); ++index) {
    Item item{index, 0, trans_a ? p.k : p.m};
    if (p.groups > 0) item = {index, index > 0 ? call.group_ends[index - 1] : 0, call.group_ends[index]};
    for (int64_t i = (trans_a ? 0 : item.begin) * p.n; i < (trans_a ? p.m : item.end) * p.n; ++i)
      compute(p, call, item, i / p.n, i % p.n);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

/// Tests set this to show each call to the library too, which then checks it, compiles for it and records it.
bool stand_in_calls_library = false;
const void* stand_in_last_a = nullptr;

/// gemmtune counts as faster up to this M; 0 asks the library.
std::int64_t stand_in_wins_up_to = 0;
std::int64_t stand_in_calls = 0;

std::int32_t aoti_torch_device_type_cuda() { return 0; }
std::int32_t aoti_torch_create_cuda_guard(std::int32_t /*device*/, void** /*guard*/) { return 0; }
std::int32_t aoti_torch_get_current_cuda_stream(std::int32_t /*device*/, void** /*stream*/) { return 0; }

/// As PyTorch would make it, on matrices that nothing reads.
int stand_in_call_cublas() {
  using namespace gemmtune::cublas;  // NOLINT(google-build-using-namespace)
  std::int64_t handle[3] = {};
  alignas(16) static const float scalars[2] = {1, 0};
  return cublasGemmEx(handle, 1, 0, 8, 8, 8, scalars, scalars, kF16, 8, scalars, kF16, 8, scalars + 1, nullptr, kF16, 8,
                      kComputeF32, -1);
}

gemmtune_status gemmtune_compare(gemmtune_handle handle, const gemmtune_problem* problem, gemmtune_rival rival,
                                 gemmtune_comparison* comparison) {
  if (stand_in_wins_up_to > 0) {
    comparison->why_not = problem->m <= stand_in_wins_up_to ? nullptr : "too many rows";
    return comparison->why_not == nullptr ? GEMMTUNE_SUCCESS : GEMMTUNE_NOT_FASTER;
  }
  void* real = dlsym(dlopen("libgemmtune.so.0", RTLD_LAZY | RTLD_NOLOAD), "gemmtune_compare");
  return reinterpret_cast<decltype(&gemmtune_compare)>(real)(handle, problem, rival, comparison);
}

gemmtune_status gemmtune_gemm(gemmtune_handle handle, const gemmtune_problem* problem,
                              const gemmtune_arguments* arguments) {
  if (stand_in_calls_library) {
    void* real = dlsym(dlopen("libgemmtune.so.0", RTLD_LAZY | RTLD_NOLOAD), "gemmtune_gemm");
    if (const gemmtune_status status = reinterpret_cast<decltype(&gemmtune_gemm)>(real)(handle, problem, arguments))
      return status;
  }
  stand_in_last_a = arguments->a;
  ++stand_in_calls;
  if (problem->order == GEMMTUNE_ROW_MAJOR) compute_all(*problem, *arguments);
  return GEMMTUNE_SUCCESS;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
