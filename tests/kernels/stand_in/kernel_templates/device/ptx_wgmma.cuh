// Stands in for device/ptx_wgmma.cuh on the host. What is only declared here is defined in emulator/ptx_wgmma.cpp.
#pragma once

#include "kernel_templates/device/basics.hpp"

#pragma GCC visibility push(default)
namespace gemmtune {

namespace emulator {

/// The operands of a `wgmma` that all lanes have in common.
struct WgmmaOperands {
  u64 a;
  u64 b;
  int width;
  bool a_k_major;
  bool b_k_major;
  bool add;
  bool bf16;

  bool operator==(const WgmmaOperands&) const = default;
};

void start_wgmma(float* sums, const WgmmaOperands& operands);
void await_wgmmas(int pending);

}  // namespace emulator

void wgmma_fence();
void commit_wgmmas();

}  // namespace gemmtune
#pragma GCC visibility pop

namespace gemmtune {

inline void pin_register(float& /*sum*/) {}

template <int PENDING>
void await_wgmmas() {
  emulator::await_wgmmas(PENDING);
}

template <bool BF16, int N, bool A_K_MAJOR, bool B_K_MAJOR>
void wgmma_64xNx16(float (&sums)[N / 2], u64 a, u64 b, bool add) {  // NOLINT(readability-identifier-naming)
  static_assert(N >= 8 && N <= 256 && N % 8 == 0, "there is no wgmma of this width");
  emulator::start_wgmma(sums, {a, b, N, A_K_MAJOR, B_K_MAJOR, add, BF16});
}

}  // namespace gemmtune
