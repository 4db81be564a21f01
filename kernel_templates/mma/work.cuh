// How an mma kernel's tile is shared out among its warps and their lanes.
#pragma once

#include "kernel_templates/device/fused.cuh"

namespace gemmtune::mma {

constexpr int kSide = 16;  // a fragment is 16 x 16
constexpr int kWarpsDown = BM / TM;
constexpr int kWarpsAcross = BN / TN;
constexpr int kThreads = kWarpsDown * kWarpsAcross * SLICES * kWarpSize;
constexpr int kRounds = BK / SLICES / kSide;  // fragments along K that a warp multiplies in a step

struct Warp {
  u32 thread = threadIdx.x;  ///< in the block
  u32 lane = thread % kWarpSize;
  u32 row = thread / kWarpSize % kWarpsDown;
  u32 column = thread / kWarpSize / kWarpsDown % kWarpsAcross;
  u32 slice = thread / kWarpSize / (kWarpsDown * kWarpsAcross) % SLICES;

  /// Where in B's tile the warp's `j`th eight columns start. In a gated kernel they come from its two halves in turn,
  /// so that each lane has both products of its elements of C.
  GT_DEVICE u32 first_column(int j) const {
    return j % kProducts * (BN / kProducts) + column * (TN / kProducts) + j / kProducts * 8;
  }
};

/// A lane's share of a 16 x 8 tile of sums: two adjacent columns, in row lane / 4 and in the row eight below.
template <bool F16>
struct SumTile {
  Floats<4> values;
  GT_DEVICE Floats<2> pair(int half) const { return {values[2 * half], values[2 * half + 1]}; }
};

template <>
struct SumTile<true> {
  Words<2> values;
  GT_DEVICE Floats<2> pair(int half) const { return to_floats(values[half]); }
};

using Sums = SumTile<ACCUMULATE_F16>[TM / kSide][TN / 8];

}  // namespace gemmtune::mma
