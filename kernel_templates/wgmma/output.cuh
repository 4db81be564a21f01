// The three ways from a warpgroup's registers to C: by TMA, by the shared epilogue, or summed across a cluster.
#pragma once

#include "kernel_templates/device/epilogue.cuh"
#include "kernel_templates/device/pieces.cuh"
#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/wgmma/boxes.cuh"

namespace gemmtune::wgmma {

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

/// Writes a strip in each pass, by the shared epilogue. The passes stay a loop, to keep the code short.
GT_DEVICE void write_directly(const Arguments& args, const Sums& sums, const Job& job, Consumer self) {
  constexpr int kStrip = geometry().sums_strip();
  constexpr int kStripsPerSlab = kWidth / kStrip;
  constexpr int kPieces = SWAP ? 1 : kProducts;  // a strip needs both products, which under SWAP it has anyway
  constexpr int kPiece = kStrip / kPieces;
  const StagedSums<SWAP ? kStrip : kSlab, SWAP ? kSlab : kStrip> staged{self.outbox()};
#pragma unroll 1
  for (int pass = 0; pass < kSlabs * kStripsPerSlab; ++pass) {
    if (pass > 0) self.sync();
    self.lane = lane_afresh();
#pragma unroll UNROLL
    for (int strip = 0; strip < kSlabs * kStripsPerSlab; ++strip) {
      if (!equal_unseen(strip, pass)) continue;
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        stage_sums<kPiece>(staged, {0, piece * kPiece}, sums[strip / kStripsPerSlab],
                           piece * (kWidth / kPieces) + strip % kStripsPerSlab * kPiece, self);
      }
    }
    self.sync();
    const Offset at = in_c(pass / kStripsPerSlab * kSlab, pass % kStripsPerSlab * kStrip);
    const Offset corner = self.corner(job) + Offset{at.row, at.column / kProducts};
    drain<kWarpgroupSize, geometry().drain_batch()>(
        args, staged, Destination<>{corner.row, corner.column, job.split, job.item}, self.thread());
  }
}

/// A block's tile of sums, as the total of the copies in all layers of its cluster.
struct ClusterSums : StagedSums<BM, BN, 1, geometry().turn_of_b()> {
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
  const Destination<> where{job.first_row, job.first_column, job.split, job.item};
  drain<CLUSTER_K * kConsumers * kWarpgroupSize>(args, staged, where, warp * kWarpSize + self.lane);
  sync_cluster();  // the others may still be reading this block's sums
}

/// Takes each of a consumer's tiles to C by the fastest way that the call allows: TMA can't write unaligned rows.
class Writer {
 public:
  GT_DEVICE Writer(const Arguments& args, const Consumer& self) : args_(args), self_(self), boxes_(self) {
    if (uses_boxes()) boxes_.prepare(args);
  }

  /// Before the job is multiplied. A piece can't know yet whether it will be the one to write its tile.
  GT_DEVICE void open(const Job& job) { is_piece(job) ? boxes_.forget() : expect(job); }

  /// While a step is being multiplied.
  GT_DEVICE void look_ahead(const Job& job, int steps_left) {
    if constexpr (STORE == kStoreByTma) boxes_.fetch_if_due(args_, self_.corner(job), steps_left);
  }

  /// During the job's last multiplies, waits until the tile before has left the outbox.
  GT_DEVICE void make_room() const {
    if constexpr (STORE == kStoreByTma) boxes_.await_stores();
    if constexpr (CLUSTER_K == 1) self_.sync();
  }

  /// `number` counts the consumer's jobs before this one.
  GT_DEVICE void write(Sums& sums, const Job& job, u32 number) {
    if (is_piece(job) && !completes_tile(sums, job)) return;
    if constexpr (STORE == kStoreByTma) {
      if (uses_boxes()) return boxes_.write(args_, sums, self_.corner(job), (number - unwritten_) % 2);
    }
    if constexpr (CLUSTER_K > 1) {
      write_across_cluster(args_, sums, job, self_);
    } else {
      write_directly(args_, sums, job, self_);
    }
  }

  /// For a job of which this consumer writes nothing.
  GT_DEVICE void skip() { ++unwritten_; }

  /// Shared memory must outlive the stores that read it.
  GT_DEVICE void close() const {
    if constexpr (STORE == kStoreByTma) boxes_.await_stores();
  }

 private:
  GT_DEVICE bool uses_boxes() const { return STORE == kStoreByTma && args_.c_aligned; }

  GT_DEVICE bool is_piece(const Job& job) const { return STREAM_K && is_a_piece(args_, job); }

  GT_DEVICE void expect(const Job& job) {
    const Offset corner = self_.corner(job);
    if (uses_boxes()) return boxes_.open(args_, job.item, corner);
    boxes_.forget();
    prefetch_addends<TM, TN / kProducts, kWarpgroupSize>(args_, job.item, corner.row, corner.column, self_.thread());
  }

  GT_DEVICE bool completes_tile(Sums& sums, const Job& job) {
    const GroupMember<kWarpgroupSize, kTeam> member{static_cast<u32>(self_.index) % kTeam,
                                                    self_.warp * kWarpSize + lane_afresh(),
                                                    kFirstWarpgroupBarrier + self_.index};
    const auto sum = [&](int i) -> float& { return sums[i / (kWidth / 2)][i % (kWidth / 2)]; };
    if (!gather_pieces<Place>(args_, job, member, sum)) {
      skip();
      return false;
    }
    expect(job);
    return true;
  }

  const Arguments& args_;
  Consumer self_;
  BoxWriter boxes_;
  u32 unwritten_ = 0;  ///< of its jobs
};

}  // namespace gemmtune::wgmma
