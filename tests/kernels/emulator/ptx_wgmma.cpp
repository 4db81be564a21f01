// The warpgroup multiply, as the PTX manual defines it. Each warp does its own 16 rows, when it waits for them.
#include "kernel_templates/device/ptx_wgmma.cuh"

#include <algorithm>
#include <cstring>

#include "kernel_templates/device/ptx.cuh"
#include "tests/kernels/emulator/machine.hpp"

namespace gemmtune {

using namespace emulator;

namespace {

constexpr int kDepth = 16;
constexpr int kRowsOfWarp = 16;
constexpr int kMostWidth = 256;

/// An operand as [k][row of A or column of B].
using Operand = std::array<std::array<float, kMostWidth>, kDepth>;

/// A matrix descriptor. It describes atoms of eight lines, each line as long as the swizzle's span:
///
///                            next atom along M or N    next atom along K
///     K-major, no swizzle    stride offset             leading offset
///     K-major, swizzled      stride offset             (the depth of 16 fits in one)
///     MN-major, no swizzle   stride offset             leading offset
///     MN-major, swizzled     leading offset            stride offset
class Descriptor {
 public:
  Descriptor(u64 bits, bool k_major)
      : start_(field(bits, 0)), span_(std::array<u32, 4>{16, 128, 64, 32}[bits >> 62]), k_major_(k_major) {
    const bool exchanged = !k_major && span_ > kChunkBytes;
    next_along_mn_ = field(bits, exchanged ? 16 : 32);
    next_along_k_ = field(bits, exchanged ? 32 : 16);
    if ((bits & ~0xc000'3fff'3fff'3fffULL) != 0) fail("a matrix descriptor has bits set outside its fields");
    if (span_ > kChunkBytes && start_ % (8 * span_) + (k_major ? kDepth * kHalfBytes : span_) > span_) {
      fail("a matrix starts inside its swizzle's pattern, which takes a base offset");
    }
  }

  /// Visits the chunks of `count` rows or columns from `first`, with the place of each one's first element.
  void for_each_chunk(int first, int count, auto visit) const {
    for (int mn = 0; mn < count; mn += k_major_ ? 1 : kChunk) {
      for (int k = 0; k < kDepth; k += k_major_ ? kChunk : 1) visit(address(first + mn, k), mn, k);
    }
  }

  void start_reading(int first, int count) const {
    SharedMemory& shared = self().block->shared;
    for_each_chunk(first, count, [&](u32 chunk, int, int) { shared.start_read(chunk); });
  }

  void finish_reading(int first, int count, bool bf16, Operand& operand) const {
    SharedMemory& shared = self().block->shared;
    for_each_chunk(first, count, [&](u32 chunk, int mn, int k) {
      std::array<Half, kChunk> values;
      std::memcpy(values.data(), shared.finish_read(chunk), kChunkBytes);
      for (int i = 0; i < kChunk; ++i) (k_major_ ? operand[k + i][mn] : operand[k][mn + i]) = value_of(values[i], bf16);
    });
  }

 private:
  static u32 field(u64 bits, int first_bit) { return (bits >> first_bit) % (1 << 14) * 16; }

  [[nodiscard]] u32 address(u32 mn, u32 k) const {
    const u32 line = k_major_ ? mn : k;
    const u32 byte = (k_major_ ? k : mn) * kHalfBytes;
    const u32 atom = k_major_ ? line / 8 * next_along_mn_ + byte / span_ * next_along_k_
                              : line / 8 * next_along_k_ + byte / span_ * next_along_mn_;
    return swizzled(start_ + atom + line % 8 * span_ + byte % span_, span_);
  }

  u32 start_;
  u32 span_;
  bool k_major_;
  u32 next_along_mn_;
  u32 next_along_k_;
};

int first_row_of_warp() { return static_cast<int>(self().index / kWarpSize % 4) * kRowsOfWarp; }

/// For every eight columns a lane has four sums: columns 2 * (lane % 4) and the next, in row lane / 4 and eight below.
void finish(const Wgmma& wgmma) {
  static Operand a;  // too large for a fiber's stack
  static Operand b;
  const WgmmaOperands& operands = wgmma.operands;
  Descriptor(operands.a, operands.a_k_major).finish_reading(first_row_of_warp(), kRowsOfWarp, operands.bf16, a);
  Descriptor(operands.b, operands.b_k_major).finish_reading(0, operands.width, operands.bf16, b);
  for (int row = 0; row < kRowsOfWarp; ++row) {
    for (int first = 0; first < operands.width; first += 8) {
      std::array<float, 8> products{};
      for (int k = 0; k < kDepth; ++k) {
        for (int i = 0; i < 8; ++i) products[i] += a[k][row] * b[k][first + i];
      }
      for (int i = 0; i < 8; ++i) {
        float& sum = wgmma.sums[row % 8 * 4 + i / 2][first / 2 + row / 8 * 2 + i % 2];
        sum = operands.add ? sum + products[i] : products[i];
      }
    }
  }
}

}  // namespace

void wgmma_fence() {
  collectively("wgmma.fence", [] { self().warp->wgmma_fenced = true; });
}

void emulator::start_wgmma(float* sums, const WgmmaOperands& operands) {
  std::pair own{sums, operands};
  collectively("wgmma.mma_async", own, [&](const auto& lanes) {
    if (!self().warp->wgmma_fenced) fail("wgmma starts without a wgmma.fence");
    Wgmma wgmma{operands, {}};
    for (int lane = 0; lane < kWarpSize; ++lane) {
      if (lanes[lane]->second != operands) fail("lanes disagree on the operands of wgmma");
      wgmma.sums[lane] = lanes[lane]->first;
    }
    Descriptor(operands.a, operands.a_k_major).start_reading(first_row_of_warp(), kRowsOfWarp);
    Descriptor(operands.b, operands.b_k_major).start_reading(0, operands.width);
    self().warp->wgmmas.add(wgmma);
  });
}

void commit_wgmmas() {
  collectively("wgmma.commit_group", [] { self().warp->wgmmas.commit(); });
}

void emulator::await_wgmmas(int pending) {
  collectively("wgmma.wait_group", [=] {
    Warp& warp = *self().warp;
    warp.wgmmas.finish_all_but(pending, finish);
    // A warp waits for them all in order to use its sums, and after such a use it needs another fence.
    if (warp.wgmmas.empty()) warp.wgmma_fenced = false;
  });
}

}  // namespace gemmtune
