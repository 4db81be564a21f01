// The ring of stages between producer and consumers, and the operand tiles in it.
#pragma once

#include "kernel_templates/device/ptx.cuh"
#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/wgmma/work.cuh"

namespace gemmtune::wgmma {

/// A position in the ring. A stage is `full` once TMA has written it, and `empty` once every warp that reads what
/// this block loads, here or in another block of the layer, is done with it.
struct Stage {
  u32 index = 0;
  u32 parity = 0;

  GT_DEVICE u32 tiles() const { return shared_base() + index * kBytes; }
  GT_DEVICE u32 full() const { return shared_base() + kBarriers + index * kBarrierBytes; }
  GT_DEVICE u32 empty() const { return full() + STAGES * kBarrierBytes; }

  GT_DEVICE void init_barriers() const {
    barrier_init(full(), 1);
    barrier_init(empty(), kLayerSize * kTeam * kWarpgroupSize / kWarpSize);
  }

  GT_DEVICE void release(u32 lane) const {
    if constexpr (kLayerSize == 1) {
      if (lane == 0) barrier_arrive(empty());
    } else {
      if (lane < kLayerSize) barrier_arrive_remote(address_in_block(empty(), Place{}.first_of_layer() + lane));
    }
  }

  GT_DEVICE void advance() {
    if (++index == STAGES) {
      index = 0;
      parity ^= 1;
    }
  }

  GT_DEVICE void skip(u32 steps) {
    parity ^= (index + steps) / STAGES % 2;
    index = (index + steps) % STAGES;
  }

 private:
  static constexpr int kBytes = geometry().stage_bytes();
  static constexpr int kBarriers = geometry().offset_of_barriers();
};

/// A's or B's tile in a stage: how TMA fills it and how `wgmma` is told to read it.
template <bool IS_A>
class OperandTile {
 public:
  static constexpr bool kKMajor = IS_A ? !TRANS_A : TRANS_B;
  static constexpr int kBytes = (IS_A ? BM : BN) * BK * kHalfBytes;
  using Corner = BoxCorner<kManyB>;

  /// Loads the job's tile at `k`. Blocks that share it each load some of its lines for all.
  static GT_DEVICE void load(const Stage& stage, const Arguments& args, const Job& job, int k) {
    const u32 sharers = IS_A ? Place{}.sharers_of_a() : Place{}.sharers_of_b();
    for_each_box(args, job, k, [&](const TensorMap& map, u32 offset, Corner at) {
      if constexpr (kSharers == 1) {
        tma_load(stage.tiles() + offset, map, at, stage.full(), kReadOnce);
      } else {
        tma_multicast(stage.tiles() + offset, map, at, stage.full(), sharers, kReadOnce);
      }
    });
  }

  static GT_DEVICE void prefetch(const Arguments& args, const Job& job, int k) {
    for_each_box(args, job, k, [&](const TensorMap& map, u32 /*offset*/, Corner at) { tma_prefetch(map, at); });
  }

  /// The matrix descriptor of the part that starts at `first` along M or N. Its fields count in 16 bytes: the address
  /// from bit 0, the "leading" offset from bit 16 and the "stride" offset from bit 32. One offset leads to the next
  /// panel and the other to the next eight lines; which is which depends on the layout.
  static GT_DEVICE u64 descriptor(const Stage& stage, u32 first) {
    constexpr bool kExchanged = !kKMajor && kPanelWidth == kChunk;
    constexpr u64 kLeading = (kExchanged ? 8 * kPitch : kPanelBytes) / 16;
    constexpr u64 kStride = (kExchanged ? kPanelBytes : 8 * kPitch) / 16;
    constexpr u64 kSwizzleCode = kPitch == 128 ? 1 : kPitch == 64 ? 2 : kPitch == 32 ? 3 : 0;
    const u32 address = (stage.tiles() + kOffset) % (1 << 18) / 16 + distance(first, 0);
    return address | kLeading << 16 | kStride << 32 | kSwizzleCode << 62;
  }

  /// What to add to a descriptor to move it by `along` in M or N, and by `k`.
  static GT_DEVICE u32 distance(u32 along, u32 k) {
    const u32 line = kKMajor ? along : k;
    const u32 column = kKMajor ? k : along;
    return (column / kPanelWidth * kPanelBytes + line * kPitch + column % kPanelWidth * kHalfBytes) / 16;
  }

 private:
  template <class Visit>
  static GT_DEVICE void for_each_box(const Arguments& args, const Job& job, int k, const Visit& visit) {
    constexpr int kMatrices = IS_A ? 1 : kProducts;
    constexpr int kTurn = IS_A ? BM : geometry().turn_of_b();
    constexpr int kPanelsPerTurn = (kKMajor ? BK : kTurn) / kPanelWidth;
    constexpr int kLines = (kKMajor ? kTurn : BK) / kSharers;
    const int own_line = (IS_A ? Place{}.column : Place{}.row) * kLines;
#pragma unroll
    for (int box = 0; box < (IS_A ? BM : BN) / kTurn * kPanelsPerTurn; ++box) {
      const int turn = box / kPanelsPerTurn;
      const int column = box % kPanelsPerTurn * kPanelWidth;
      const TensorMap& map = IS_A ? args.map_a : turn % kMatrices == 0 ? args.map_b : args.map_up;
      const u32 offset = kOffset + 16 * (kKMajor ? distance(turn * kTurn, column) : distance(turn * kTurn + column, 0));
      const int along = (IS_A ? job.first_row : job.first_column) + turn / kMatrices * kTurn;
      // Groups see A as a matrix for each run of kLines rows. In the one that ends where the group does, the next
      // group's rows read as zeros, which take less energy to multiply.
      const int skipped = IS_A && kGroupsRows ? larger(0, smaller(along + own_line, job.item.group_end - kLines)) : 0;
      const int matrix = !IS_A         ? job.item.matrix_of_b(args)
                         : kGroupsRows ? skipped
                                       : job.item.matrix(args.items.stride_a);
      visit(map, offset + own_line * kPitch,
            Corner{(kKMajor ? k : along) + column, (kKMajor ? along : k) + own_line - skipped, matrix});
    }
  }

  static GT_CONSTEXPR Panels panels() { return IS_A ? geometry().panels_a() : geometry().panels_b(); }
  static constexpr int kOffset = IS_A ? 0 : geometry().offset_of_b();
  static constexpr bool kReadOnce = READ_ONCE == (IS_A ? kOperandA : kOperandB);
  static constexpr int kSharers = IS_A ? CLUSTER_N : CLUSTER_M;
  static constexpr int kPanelWidth = panels().panel.width;
  static constexpr int kPanelBytes = panels().panel.bytes();
  static constexpr int kPitch = panels().panel.pitch();
};

using TileA = OperandTile<true>;
using TileB = OperandTile<false>;

}  // namespace gemmtune::wgmma
