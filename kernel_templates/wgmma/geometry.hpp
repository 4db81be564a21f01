// What follows from a wgmma config: its warpgroups, registers and shared memory. The kernel and the host share it.
#pragma once

#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/device/schedule.hpp"

namespace gemmtune::wgmma {

constexpr int kWarpgroupSize = 128;
constexpr int kSlab = 64;  // the rows of one `wgmma`
constexpr int kMostSharedBytes = 227 * 1024;
constexpr int kSwizzleAlignment = 1024;
constexpr int kBarrierBytes = 8;

/// A block that passes over part of a tile runs ahead of those that share its weights. With a longer K, it gets so far
/// ahead that they no longer find them in the L2.
constexpr int kDeepestPassedOver = 4096;

// Values of STORE.
constexpr int kStoreDirectly = 0;
constexpr int kStoreByTma = 1;

// Values of READ_ONCE.
constexpr int kNeither = 0;
constexpr int kOperandA = 1;
constexpr int kOperandB = 2;

/// An operand's tile as TMA writes it: cut along its lines into panels as wide as the swizzle, 64 elements at most.
/// Without a swizzle, `wgmma` wants panels of a single chunk.
struct Panels {
  TileLayout panel;
  int count;

  GT_CONSTEXPR int bytes() const { return count * panel.bytes(); }
};

/// `share` is one warpgroup's part of `extent`, which must start on a panel's edge.
GT_CONSTEXPR Panels operand_panels(int extent, int share, int depth, bool k_major, int mode) {
  const TileLayout whole = operand_layout(extent, depth, k_major, mode);
  const int width = mode == kSwizzle ? power_of_two_in(k_major ? depth : share, 64) : kChunk;
  return {{whole.lines, width, mode}, whole.width / width};
}

struct Geometry {
  int bm, bn, bk, tm, tn, stages, smem, swap, turns, cluster_k, store;
  bool trans_a, trans_b;
  int products;  ///< 2 in a gated kernel

  /// Warpgroups that work on one tile together.
  GT_CONSTEXPR int team() const { return (bm / tm) * (bn / tn); }
  GT_CONSTEXPR int consumers() const { return team() * turns; }
  GT_CONSTEXPR int threads() const { return (consumers() + 1) * kWarpgroupSize; }

  // A warpgroup's tile is `slabs` instructions of 64 x `width`. Swapping lays the slabs along N.
  GT_CONSTEXPR int slabs() const { return (swap ? tn : tm) / kSlab; }
  GT_CONSTEXPR int width() const { return swap ? tm : tn; }
  GT_CONSTEXPR int sums_per_thread() const { return tm * tn / kWarpgroupSize; }

  // Every thread starts with an equal share of the SM's registers. Where the sums and some 70 registers for addresses
  // and the epilogue don't fit in it, the producer gives up most of its own.
  GT_CONSTEXPR int starting_registers() const { return smaller(65536 / threads() / 8 * 8, 255); }
  GT_CONSTEXPR bool trades_registers() const {
    return consumers() > 1 && sums_per_thread() + 72 >= starting_registers();
  }
  GT_CONSTEXPR int producer_registers() const { return consumers() == 2 ? 40 : 32; }
  GT_CONSTEXPR int consumer_registers() const {
    const int pool = (consumers() + 1) * starting_registers() - producer_registers();
    return smaller(pool / consumers() / 8 * 8, 255);
  }

  /// Along B's tile, the products take turns of this many columns, so that a warpgroup has both for its part of C.
  GT_CONSTEXPR int turn_of_b() const { return products == 1 ? bn : (swap ? kSlab : tn) / products; }

  GT_CONSTEXPR Panels panels_a() const { return operand_panels(bm, tm, bk, !trans_a, smem); }
  GT_CONSTEXPR Panels panels_b() const { return operand_panels(bn, smaller(tn, turn_of_b()), bk, trans_b, smem); }
  GT_CONSTEXPR int offset_of_b() const { return round_up(panels_a().bytes(), kSwizzleAlignment); }
  GT_CONSTEXPR int stage_bytes() const { return offset_of_b() + round_up(panels_b().bytes(), kSwizzleAlignment); }

  /// What the stages leave of shared memory, for each consumer.
  GT_CONSTEXPR int room() const {
    return (kMostSharedBytes - kSwizzleAlignment - stages * stage_bytes()) / consumers();
  }

  // A slab leaves in strips: as 16-bit boxes for TMA, or as fp32 sums for the shared epilogue. They are narrower where
  // that makes room for a stage.
  GT_CONSTEXPR bool is_cramped() const { return room() < 10 * kSwizzleAlignment; }
  GT_CONSTEXPR int box_strip() const {
    return power_of_two_in(width() / products, room() < 8 * kSwizzleAlignment ? 32 : 64);
  }
  GT_CONSTEXPR int box_strips() const { return slabs() * width() / products / box_strip(); }
  GT_CONSTEXPR int sums_strip() const { return power_of_two_in(width(), is_cramped() ? 16 : 32); }
  GT_CONSTEXPR TileLayout box() const {
    return swap ? TileLayout{box_strip(), kSlab, kSwizzle} : TileLayout{kSlab, box_strip(), kSwizzle};
  }
  GT_CONSTEXPR SumsLayout strip_of_sums() const {
    return swap ? SumsLayout{sums_strip(), kSlab} : SumsLayout{kSlab, sums_strip()};
  }

  /// A strip drains while the other sums still fill the registers.
  GT_CONSTEXPR int drain_batch() const {
    if (consumer_registers() - sums_per_thread() >= 48) return kDrainBatch;
    return store == kStoreByTma ? 1 : 2;
  }

  /// Narrow strips leave together, up to 64 columns of them, since each batch costs a fence and a barrier. Where boxes
  /// are used twice, one batch is filled while another leaves.
  GT_CONSTEXPR int box_batch() const {
    const int fitting = room() / box().bytes();
    return larger(1, smaller(64 / box_strip(), fitting >= box_strips() ? box_strips() : fitting / 2));
  }

  /// Boxes that a warpgroup can have on their way out: its whole tile, if the stages leave room.
  GT_CONSTEXPR int boxes() const {
    const int fitting = room() / box().bytes();
    return fitting >= box_strips() ? box_strips() : larger(1, fitting / box_batch() * box_batch());
  }

  /// Each consumer's own space for its epilogue. A cluster that splits K needs none: it has one tile to compute, and
  /// adds up its sums where the stages were.
  GT_CONSTEXPR int outbox_bytes() const {
    if (cluster_k > 1) return 0;
    const int for_boxes = store == kStoreByTma ? boxes() * box().bytes() : 0;
    return round_up(larger(strip_of_sums().bytes(), for_boxes), kSwizzleAlignment);
  }

  // Shared memory holds the stages, the outboxes, two barriers for each stage, and one for each strip of a residual.
  GT_CONSTEXPR int offset_of_outboxes() const {
    return larger(stages * stage_bytes(), cluster_k > 1 ? SumsLayout{bm, bn}.bytes() : 0);
  }
  GT_CONSTEXPR int offset_of_barriers() const { return offset_of_outboxes() + consumers() * outbox_bytes(); }
  GT_CONSTEXPR int offset_of_box_barriers() const { return offset_of_barriers() + 2 * stages * kBarrierBytes; }
  GT_CONSTEXPR int shared_bytes() const {
    return offset_of_box_barriers() + (store == kStoreByTma ? consumers() * box_strips() * kBarrierBytes : 0);
  }
};

}  // namespace gemmtune::wgmma
