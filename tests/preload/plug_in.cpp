// A library that links cuBLAS, and makes the row-major product 64x128x4096:nn in the way that a word names.
#include <array>
#include <bit>
#include <cstdlib>
#include <string_view>
#include <tuple>

#include "runtime/preload/cublas.hpp"

namespace {

using namespace gemmtune::cublas;  // NOLINT(google-build-using-namespace)
using Attributes = std::array<std::int64_t, 32>;

constexpr int kN = 128;
constexpr int kK = 4096;
constexpr std::int64_t kStride = 1 << 20;
constexpr float kOne = 1;

void* nowhere(std::uintptr_t index) { return std::bit_cast<void*>(index << 40); }

int by_lt(std::string_view way, const float& beta) {
  Attributes product{kComputeF32, kF32, 0, 0, 0, 0, 2, 1};
  product[26] = -1;
  if (way.find("bias") != std::string_view::npos)
    std::tie(product[7], product[8]) = std::tuple(4, std::bit_cast<std::int64_t>(nowhere(4)));
  if (way.find("relu") != std::string_view::npos) product[7] |= 2;
  if (way.find("scaled") != std::string_view::npos) product[20] = 4096;
  const int batch = way == "lt-batch" ? 4 : 1;
  Attributes first{kF16, 0, kN, kK, kN, batch, kStride};
  Attributes second{kF16, 0, kK, 64, kK, batch, kStride};
  Attributes result{kF16, 0, kN, 64, kN, batch, kStride};
  return cublasLtMatmul(nullptr, product.data(), &kOne, nowhere(1), first.data(), nowhere(2), second.data(), &beta,
                        nowhere(3), result.data(), nowhere(3), result.data(), nullptr, nullptr, 0, nullptr);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int multiply(const char* word) {
  const std::string_view way = word;
  if (way == "set-invariant") return setenv("GEMMTUNE_INVARIANT", "1", 1);
  const float beta = way.ends_with("beta") ? 1 : 0;
  if (way.starts_with("lt")) return by_lt(way, beta);
  Attributes handle{way == "device-scalars" ? 1 : 0, way == "pedantic" ? 2 : 0};
  const int m = way == "untuned" ? 1000 : 64;
  const std::array<std::uint16_t, 2> halves{0x3c00, 0};
  if (way == "hgemm")
    return cublasHgemm(handle.data(), 0, 0, kN, m, kK, halves.data(), nowhere(1), kN, nowhere(2), kK, &halves[1],
                       nowhere(3), kN);
  if (way == "sgemm")
    return cublasSgemm_v2(handle.data(), 0, 0, kN, m, kK, &kOne, nowhere(1), kN, nowhere(2), kK, &beta, nowhere(3), kN);
  if (way == "pointers")
    return cublasHgemmBatched(handle.data(), 0, 0, kN, m, kK, halves.data(), nowhere(1), kN, nowhere(2), kK, &halves[1],
                              nowhere(3), kN, 4);
  if (way.starts_with("batch")) {
    return cublasGemmStridedBatchedEx(handle.data(), 0, 0, kN, m, kK, &kOne, nowhere(1), kF16, kN,
                                      way == "batch-shared" ? 0 : kStride, nowhere(2), kF16, kK, kStride, &beta,
                                      nowhere(3), kF16, kN, kStride, way == "batch-empty" ? 0 : 4, kComputeF32, -1);
  }
  const int type = way == "f32" ? kF32 : kF16;
  const void* alpha = way == "device-scalars" ? nowhere(5) : &kOne;
  return cublasGemmEx(handle.data(), 0, 0, kN, m, kK, alpha, nowhere(1), type, way == "short-ld" ? 1 : kN, nowhere(2),
                      type, kK, &beta, nowhere(3), type, kN, kComputeF32, -1);
}
