// The fast way from a warpgroup's registers to C: strip by strip into 16-bit boxes in shared memory, which TMA stores.
// A residual comes into the same boxes while the last steps are multiplied.
#pragma once

#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/device/store.cuh"
#include "kernel_templates/wgmma/bias.cuh"

namespace gemmtune::wgmma {

class BoxWriter {
 public:
  GT_DEVICE explicit BoxWriter(const Consumer& self) : self_(self) {}

  /// Before the first tile. Each strip has a barrier, for its residual to arrive at.
  GT_DEVICE void prepare(const Arguments& args) const {
    if (self_.warp == 0 && elect_one()) {
      prefetch_tensor_map(args.map_c);
      if (args.beta != 0) {
        prefetch_tensor_map(args.map_residual);
#pragma unroll 1
        for (int strip = 0; strip < kStrips; ++strip) barrier_init(barrier_of(strip), 1);
        publish_barriers();
      }
    }
    if (args.beta != 0) self_.sync();
  }

  /// Before the tile at `corner` of C is multiplied.
  GT_DEVICE void open(const Arguments& args, Item item, Offset corner) {
    item_ = item;
    if constexpr (EPILOGUE_BIAS) bias_.load(args, item, corner.column, self_);
    unfetched_ = args.beta != 0 ? kStrips : 0;
  }

  /// In place of `open`, for a tile that leaves by another way. It frees the registers that would hold the last one's.
  GT_DEVICE void forget() {
    bias_ = {};
    unfetched_ = 0;
  }

  /// During each step. The residual comes a strip at a time, so that it doesn't hold up the operands, and late, so
  /// that the last tile has left the boxes.
  GT_DEVICE void fetch_if_due(const Arguments& args, Offset corner, int steps_left) {
    constexpr int kStepsPerStrip = 3;
    if (steps_left < unfetched_ * kStepsPerStrip) fetch_next(args, corner);
  }

  /// `parity` is that of the number of tiles that this consumer has written.
  GT_DEVICE void write(const Arguments& args, Sums& sums, Offset corner, u32 parity) {
    if constexpr (geometry().trades_registers()) self_.lane = lane_afresh();
#pragma unroll UNROLL
    for (int strip = 0; strip < kStrips; ++strip) {
      // A plain call skips all this in one jump. In a short kernel, each is a miss in the instruction cache.
      if (kIsFused || args.alpha != 1 || args.beta != 0) {
#pragma unroll 1
        while (strip == 0 && unfetched_ > 0) fetch_next(args, corner);
        if (kIsFused || args.alpha != 1) fuse_strip(args, sums, strip);
        if (args.beta != 0) add_residual(args, sums, strip, parity);
      }
      if (args.beta == 0 && strip % kBatch == 0 && strip >= kBoxes) await_oldest_batch();
      fill_box(sums, strip);
      if ((strip + 1) % kBatch == 0 || strip + 1 == kStrips) send(args, strip / kBatch * kBatch, strip + 1, corner);
    }
  }

  /// Its first thread waits until every box has left.
  GT_DEVICE void await_stores() const {
    if (self_.thread() == 0) await_tma_store_reads<0>();
  }

 private:
  static constexpr int kBoxes = geometry().boxes();
  static constexpr int kBatch = geometry().box_batch();
  static constexpr int kBoxBytes = geometry().box().bytes();
  static constexpr int kStrip = geometry().box_strip();
  static constexpr int kStrips = geometry().box_strips();
  static constexpr int kBarriers = geometry().offset_of_box_barriers();
  static constexpr int kColumns = kWidth / kProducts;            // of a slab, once its products have met
  static constexpr int kMatrices = SWAP && kStrip == 8 ? 2 : 4;  // of 8 x 8, that a warp moves at once

  static GT_CONSTEXPR int slab_of(u32 strip) { return strip / (kColumns / kStrip); }
  static GT_CONSTEXPR int first_of(u32 strip) { return strip % (kColumns / kStrip) * kStrip; }

  static GT_DEVICE Offset place_of(int strip, Offset corner) {
    return corner + in_c(slab_of(strip) * kSlab, first_of(strip));
  }

  GT_DEVICE BoxCorner<kManyC> box_in(i64 stride, int strip, Offset corner) const {
    const Offset at = place_of(strip, corner);
    return {at.column, at.row, item_.matrix(stride)};
  }

  GT_DEVICE u32 barrier_of(int strip) const {
    return shared_base() + kBarriers + (self_.index * kStrips + strip) * kBarrierBytes;
  }
  GT_DEVICE u32 box_of(u32 strip) const { return self_.outbox() + strip % kBoxes * kBoxBytes; }

  /// The lane's row among the 8 x 8 matrices that its warp has in up to 16 columns of a strip.
  GT_DEVICE u32 matrices_of(int strip, int across) const {
    constexpr TileLayout kLayout = geometry().box();
    const Offset at = in_c(self_.warp * 16 + self_.lane / 8 % 2 * 8, across + self_.lane / 16 * 8);
    return box_of(strip) + kLayout.offset(at.row + self_.lane % 8, at.column);
  }

  /// A strip that has no box yet gets as far as the L2.
  GT_DEVICE void fetch_next(const Arguments& args, Offset corner) {
    const int strip = kStrips - unfetched_--;
    if (self_.thread() != 0) return;
    if (kBoxes == kStrips || strip < kBoxes) return load_residual(args, strip, corner);
    tma_prefetch(args.map_residual, box_in(args.items.stride_residual, strip, corner));
  }

  GT_DEVICE void load_residual(const Arguments& args, int strip, Offset corner) const {
    await_tma_store_reads<0>();
    barrier_arrive_expecting(barrier_of(strip), kBoxBytes);
    tma_load(box_of(strip), args.map_residual, box_in(args.items.stride_residual, strip, corner), barrier_of(strip),
             false);
  }

  GT_DEVICE void await_oldest_batch() const {
    if (self_.thread() == 0) await_tma_store_reads<ceil_div(kBoxes, kBatch) - 1>();
    self_.sync();
  }

  /// Stores a batch of strips. The residuals of later ones follow them into their boxes.
  GT_DEVICE void send(const Arguments& args, int begin, int end, Offset corner) const {
    publish_to_tma();
    self_.sync();
    const bool is_cut_short = kGroupsRows && corner.row + TM > item_.group_end;
    if (is_cut_short) copy_rows_of_group(args, begin, end, corner);
    if (self_.thread() != 0) return;
#pragma unroll
    for (int strip = begin; strip < end; ++strip) {
      if (!is_cut_short) tma_store(args.map_c, box_in(args.items.stride_c, strip, corner), box_of(strip));
    }
    commit_tma_stores();
    if (args.beta == 0) return;
#pragma unroll
    for (int strip = begin + kBoxes; strip < smaller(end + kBoxes, kStrips); ++strip)
      load_residual(args, strip, corner);
  }

  /// TMA would write on into the next group's rows, so the threads take such strips out of their boxes themselves.
  GT_DEVICE void copy_rows_of_group(const Arguments& args, int begin, int end, Offset corner) const {
    constexpr TileLayout kLayout = geometry().box();
    constexpr u32 kAcross = kLayout.width / kChunk;
    constexpr u32 kChunks = kLayout.lines * kAcross;
#pragma unroll 1
    for (u32 chunk = begin * kChunks + self_.warp * kWarpSize + lane_afresh(); chunk < end * kChunks;
         chunk += kWarpgroupSize) {
      const Offset within{static_cast<int>(chunk % kChunks / kAcross), static_cast<int>(chunk % kAcross * kChunk)};
      const Offset at = place_of(chunk / kChunks, corner) + within;
      if (at.row >= item_.group_end || at.column >= args.n) continue;
      *reinterpret_cast<Words<4>*>(element_of_c(args, item_, at.row, at.column)) =
          load_shared<Words<4>>(box_of(chunk / kChunks) + kLayout.offset(within.row, within.column));
    }
    self_.sync();
  }

  /// The result takes the place of the first product's sums.
  GT_DEVICE void fuse_strip(const Arguments& args, Sums& sums, int strip) const {
    float(&slab)[kWidth / 2] = sums[slab_of(strip)];
#pragma unroll UNROLL
    for (int group = 0; group < kStrip / 8; ++group) {
      const int across = first_of(strip) + group * 8;
      Floats<4> bias[kProducts] = {};
#pragma unroll
      for (int product = 0; product < kProducts; ++product) {
        if constexpr (EPILOGUE_BIAS) bias[product] = bias_.of(product, slab_of(strip), across, self_);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        slab[across / 2 + i] = fuse(
            args.alpha, [&](int product) { return slab[(product * kColumns + across) / 2 + i]; },
            [&](int product) { return bias[product][i]; });
      }
    }
  }

  GT_DEVICE void add_residual(const Arguments& args, Sums& sums, int strip, u32 parity) const {
    barrier_wait(barrier_of(strip), parity);
#pragma unroll UNROLL
    for (int across = 0; across < kStrip; across += 16) {
      const auto matrices = load_matrices<(SWAP != 0), kMatrices>(matrices_of(strip, across));
#pragma unroll
      for (int i = 0; i < 2 * kMatrices; ++i) {
        float& value = sums[slab_of(strip)][(first_of(strip) + across) / 2 + i];
        value = multiply_add(args.beta, to_floats(matrices[i / 2])[i % 2], value);
      }
    }
  }

  GT_DEVICE void fill_box(const Sums& sums, int strip) const {
    const float(&slab)[kWidth / 2] = sums[slab_of(strip)];
#pragma unroll UNROLL
    for (int across = 0; across < kStrip; across += 16) {
      Words<kMatrices> matrices;
#pragma unroll
      for (int i = 0; i < kMatrices; ++i) {
        const int sum = (first_of(strip) + across) / 2 + 2 * i;
        matrices[i] = to_half_pair<INPUT_BF16>(slab[sum], slab[sum + 1]);
      }
      store_matrices<(SWAP != 0), kMatrices>(matrices_of(strip, across), matrices);
    }
  }

  Consumer self_;
  Item item_;
  Bias bias_;
  int unfetched_ = 0;  ///< strips of the residual
};

}  // namespace gemmtune::wgmma
