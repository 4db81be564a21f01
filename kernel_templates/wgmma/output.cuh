// The three ways from a warpgroup's registers to C: by TMA, by the shared epilogue, or summed across a cluster.
#pragma once

#include "kernel_templates/device/epilogue.cuh"
#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/wgmma/work.cuh"

namespace gemmtune::wgmma {

/// A place in a tile of C.
struct Offset {
  int row;
  int column;
};

/// Turns a place in the slabs, `down` their rows and `across` their width, into one in C.
GT_DEVICE Offset in_c(int down, int across) { return SWAP ? Offset{across, down} : Offset{down, across}; }

/// Stages columns [first, first + COUNT) of a slab, with their corner at `corner` of `staged`.
template <int COUNT, class Staged>
GT_DEVICE void stage_sums(const Staged& staged, Offset corner, const float (&slab)[kWidth / 2], int first,
                          const Consumer& self) {
#pragma unroll UNROLL
  for (int pair = 0; pair < COUNT / 4; ++pair) {
    const Floats<2> sums{slab[first / 2 + 2 * pair], slab[first / 2 + 2 * pair + 1]};
    const Offset at = in_c(self.warp * 16 + self.lane / 4 + pair % 2 * 8, pair / 2 * 8 + self.lane % 4 * 2);
    const u32 row = corner.row + at.row;
    const u32 column = corner.column + at.column;
    if constexpr (SWAP) {
      store_shared(staged.address(row, column), sums[0]);
      store_shared(staged.address(row + 1, column), sums[1]);
    } else {
      store_shared(staged.address(row, column), sums);
    }
  }
}

/// A consumer's own corner of shared memory, through which its tiles leave while the stages fill for the next.
class Outbox {
 public:
  GT_DEVICE explicit Outbox(const Consumer& self) : self_(self), base_(shared_base() + kFirst + self.index * kBytes) {}

  /// TMA can't add to C or write unaligned rows, so such calls take the other way.
  GT_DEVICE void write(const Arguments& args, Sums& sums, const Job& job) {
    const Offset corner{job.first_row + self_.first_row(), job.first_column + self_.first_column()};
    if constexpr (STORE == kStoreByTma) {
      if (args.c_aligned && args.beta == 0) return write_by_tma(args, sums, corner);
    }
    write_directly(args, sums, corner, job.split);
  }

  /// Shared memory must outlive the stores that read it.
  GT_DEVICE void close() const {
    if (STORE == kStoreByTma && self_.thread() == 0) await_tma_store_reads<0>();
  }

 private:
  static constexpr int kFirst = geometry().offset_of_outboxes();
  static constexpr int kBytes = geometry().outbox_bytes();
  static constexpr int kBoxes = geometry().boxes();
  static constexpr int kBoxStrip = geometry().box_strip();
  static constexpr int kSumsStrip = geometry().sums_strip();

  GT_DEVICE void sync_warpgroup() const { sync_named(kFirstWarpgroupBarrier + self_.index, kWarpgroupSize); }

  GT_DEVICE void write_by_tma(const Arguments& args, Sums& sums, Offset corner) {
    if (has_epilogue(args)) {
#pragma unroll UNROLL
      for (int slab = 0; slab < kSlabs; ++slab) apply_epilogue(args, sums[slab]);
    }
    constexpr int kBoxBytes = geometry().box().bytes();
#pragma unroll UNROLL
    for (int strip = 0; strip < kSlabs * kWidth / kBoxStrip; ++strip) {
      const int slab = strip * kBoxStrip / kWidth;
      const int first = strip * kBoxStrip % kWidth;
      const u32 box = base_ + next_box_ * kBoxBytes;
      next_box_ = next_box_ + 1 == kBoxes ? 0 : next_box_ + 1;

      if (self_.thread() == 0) await_tma_store_reads<kBoxes - 1>();
      sync_warpgroup();
      fill_box(box, sums[slab], first);
      publish_to_tma();
      sync_warpgroup();
      if (self_.thread() == 0) {
        const Offset at = in_c(slab * kSlab, first);
        tma_store(args.map_c, corner.column + at.column, corner.row + at.row, box);
        commit_tma_stores();
      }
    }
  }

  GT_DEVICE void fill_box(u32 box, const float (&slab)[kWidth / 2], int first) const {
    constexpr TileLayout kLayout = geometry().box();
#pragma unroll UNROLL
    for (int across = 0; across < kBoxStrip; across += 16) {
      Words<4> matrices;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int sum = (first + across) / 2 + 2 * i;
        matrices[i] = to_half_pair<INPUT_BF16>(slab[sum], slab[sum + 1]);
      }
      const Offset at = in_c(self_.warp * 16 + self_.lane / 8 % 2 * 8, across + self_.lane / 16 * 8);
      store_matrices<SWAP != 0>(box + kLayout.offset(at.row + self_.lane % 8, at.column), matrices);
    }
  }

  /// Writes a strip in each pass. The passes stay a loop, to keep the code short.
  GT_DEVICE void write_directly(const Arguments& args, const Sums& sums, Offset corner, int split) const {
    constexpr int kStripsPerSlab = kWidth / kSumsStrip;
    const StagedSums<SWAP ? kSumsStrip : kSlab, SWAP ? kSlab : kSumsStrip> staged{base_};
#pragma unroll 1
    for (int pass = 0; pass < kSlabs * kStripsPerSlab; ++pass) {
      sync_warpgroup();
#pragma unroll UNROLL
      for (int strip = 0; strip < kSlabs * kStripsPerSlab; ++strip) {
        if (!equal_unseen(strip, pass)) continue;
        stage_sums<kSumsStrip>(staged, {0, 0}, sums[strip / kStripsPerSlab], strip % kStripsPerSlab * kSumsStrip,
                               self_);
      }
      sync_warpgroup();
      const Offset at = in_c(pass / kStripsPerSlab * kSlab, pass % kStripsPerSlab * kSumsStrip);
      const Destination<> where{corner.row + at.row, corner.column + at.column, split};
      drain<kWarpgroupSize>(args, staged, where, self_.thread());
    }
  }

  Consumer self_;
  u32 base_;
  u32 next_box_ = 0;
};

/// A block's tile of sums, as the total of the copies in all layers of its cluster.
struct ClusterSums : StagedSums<BM, BN> {
  template <int N>
  GT_DEVICE Floats<N> total(u32 row, u32 column) const {
    Floats<N> layers[CLUSTER_K];
#pragma unroll
    for (int layer = 0; layer < CLUSTER_K; ++layer) {
      const u32 rank = layer * kLayerSize + Place{}.rank % kLayerSize;
      layers[layer] = load_from_cluster<N>(address_in_block(address(row, column), rank));
    }
#pragma unroll
    for (int layer = 1; layer < CLUSTER_K; ++layer) add_to(layers[0], layers[layer]);
    return layers[0];
  }
};

/// Every layer stages its sums where the stages were; then the warps of all layers share the adding and writing.
GT_DEVICE void write_across_cluster(const Arguments& args, const Sums& sums, const Job& job, const Consumer& self) {
  const ClusterSums staged{{shared_base()}};
  sync_named(kAllConsumersBarrier, kConsumers * kWarpgroupSize);
#pragma unroll UNROLL
  for (int slab = 0; slab < kSlabs; ++slab) {
    const Offset at = in_c(slab * kSlab, 0);
    stage_sums<kWidth>(staged, {self.first_row() + at.row, self.first_column() + at.column}, sums[slab], 0, self);
  }
  cluster_arrive();
  cluster_wait();
  const u32 warp = (self.index * kWarpgroupSize / kWarpSize + self.warp) * CLUSTER_K + Place{}.layer;
  const Destination<> where{job.first_row, job.first_column, job.split};
  drain<CLUSTER_K * kConsumers * kWarpgroupSize>(args, staged, where, warp * kWarpSize + self.lane);
  sync_cluster();  // the others may still be reading this block's sums
}

}  // namespace gemmtune::wgmma
