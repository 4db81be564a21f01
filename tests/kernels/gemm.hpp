// A call with its operands, for a kernel to get exactly right.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include <optional>
#include "tests/kernels/host_kernel.hpp"

namespace gemmtune::kernel_tests {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// The element in a row and column of op(A), op(B) or C, in each item.
using Fill = std::function<float(std::int64_t, std::int64_t)>;

inline Fill everywhere(float value) {
  return [value](std::int64_t, std::int64_t) { return value; };
}

/// How a matrix lies in memory. Whatever is between and around its lines holds NaN.
struct Storage {
  std::int64_t ld = 0;  ///< 0: no padding
  int offset = 0;       ///< elements past a 16-byte boundary
  Fill fill = nullptr;  ///< null: random integers, small enough for every sum to be exact
  /// From one item's matrix to the next's. Empty: they follow each other.
  std::optional<std::int64_t> stride{};
};

/// The layout, the types and the epilogue are the kernel's.
struct Gemm {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  float alpha = 1;
  float beta = 0;
  Storage a{};
  Storage b{};
  Storage c{};
  Storage up{};                       ///< its stride is B's
  Storage bias{};                     ///< of both products
  std::optional<Storage> residual{};  ///< empty: C itself
  unsigned seed = 1;                  ///< of the random elements and of the order in which threads run
  int clusters_at_once = 0;           ///< 0: a random few
  std::int64_t batch = 1;
  std::vector<std::int32_t> ends{};  ///< of the groups
  /// The first items of a batch's later parts. Its B and bias then hold the parts in reverse order.
  std::vector<std::int64_t> parts{};
};

struct Outcome {
  HostKernel::Launches launches;
  std::vector<float> c;  ///< without its padding
};

/// Throws if the kernel breaks a rule of the hardware or writes beside C.
Outcome run(const HostKernel& kernel, const Gemm& gemm);

/// A failure's message has all that it takes to repeat it.
testing::AssertionResult computes(const HostKernel& kernel, const Gemm& gemm);

}  // namespace gemmtune::kernel_tests
