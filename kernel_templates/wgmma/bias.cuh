// A consumer's part of the bias. It is loaded into a few registers before a tile is multiplied, so that the tile's way
// out never waits for memory.
#pragma once

#include "kernel_templates/device/fused.cuh"
#include "kernel_templates/wgmma/work.cuh"

namespace gemmtune::wgmma {

/// Where the slabs lie along M, a thread has sums in a quarter of the columns. So each lane keeps two columns in every
/// 64, and lends them to the others.
class BiasAcrossSlabs {
 public:
  GT_DEVICE void load(const Arguments& args, Item item, int first_column, const Consumer& self) {
#pragma unroll
    for (int i = 0; i < kProducts * kWords; ++i) {
      const int column = first_column + (i % kWords * kWarpSize + self.lane) * 2;
      pairs_[i] = column < args.n ? *reinterpret_cast<const u32*>(bias_of(args, item, i / kWords) + column) : 0;
    }
  }

  /// For the four sums that the thread has in the eight columns of a slab that start `across` it.
  GT_DEVICE Floats<4> of(int product, int /*slab*/, int across, const Consumer& self) const {
    const u32 pair = pairs_[product * kWords + across / 2 / kWarpSize];
    const Floats<2> bias = to_floats(shuffle(pair, across / 2 % kWarpSize + self.lane % 4));
    return {bias[0], bias[1], bias[0], bias[1]};
  }

 private:
  static constexpr int kWords = ceil_div(kWidth / kProducts, 2 * kWarpSize);
  u32 pairs_[kProducts * kWords];
};

/// Under SWAP, a thread's two rows of a slab are two columns of C.
class BiasDownSlabs {
 public:
  GT_DEVICE void load(const Arguments& args, Item item, int first_column, const Consumer& self) {
#pragma unroll
    for (int i = 0; i < 2 * kSlabs; ++i) {
      const int column = first_column + i / 2 * kSlab + self.warp * 16 + self.lane / 4 + i % 2 * 8;
      values_[i] = column < args.n ? bias_of(args, item, 0)[column] : Half{0};
    }
  }

  GT_DEVICE Floats<4> of(int /*product*/, int slab, int /*across*/, const Consumer& /*self*/) const {
    const float upper = to_float<INPUT_BF16>(values_[2 * slab]);
    const float lower = to_float<INPUT_BF16>(values_[2 * slab + 1]);
    return {upper, upper, lower, lower};
  }

 private:
  Half values_[2 * kSlabs];
};

using Bias = Choose<SWAP != 0, BiasDownSlabs, BiasAcrossSlabs>;

}  // namespace gemmtune::wgmma
