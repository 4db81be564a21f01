// The scheduler of every family: which tiles of C, over which stretches of K, a block works on.
// Needs BM, BN, BK, BAND and SPLIT_K.
#pragma once

#include "kernel_templates/device/fused.cuh"
#include "kernel_templates/device/schedule.hpp"

namespace gemmtune {

/// A block's place in its cluster. A cluster is LAYERS layers, each with its own stretch of K. A layer is a
/// ROWS x COLUMNS patch of tiles, whose blocks can share their operands.
template <int ROWS = 1, int COLUMNS = 1, int LAYERS = 1>
struct ClusterPlace {
  static constexpr int kRows = ROWS;
  static constexpr int kColumns = COLUMNS;
  static constexpr int kLayers = LAYERS;
  static constexpr int kLayerSize = ROWS * COLUMNS;
  static constexpr int kSize = kLayerSize * LAYERS;

  u32 rank = blockIdx.x % kSize;
  u32 row = rank % ROWS;
  u32 column = rank / ROWS % COLUMNS;
  u32 layer = rank / kLayerSize;

  GT_DEVICE u32 first_of_layer() const { return layer * kLayerSize; }

  /// The ranks, as bits, of the blocks that need the same tile of A as this one.
  GT_DEVICE u32 sharers_of_a() const {
    constexpr u32 kEveryColumn = ((1U << kLayerSize) - 1) / ((1U << ROWS) - 1);
    return kEveryColumn << (first_of_layer() + row);
  }
  GT_DEVICE u32 sharers_of_b() const { return ((1U << ROWS) - 1) << (rank - row); }
};

/// One tile of C over one stretch of K.
struct Job {
  int first_row;
  int first_column;
  int split;
  KRange k;
};

/// The jobs of one block, in order. There are never more clusters than jobs. A PERSISTENT kernel may have fewer, and
/// each then takes every nth job until none is left; in any other, a block has one job.
template <class Place = ClusterPlace<>, bool PERSISTENT = false>
class Jobs {
 public:
  GT_DEVICE explicit Jobs(const Arguments& args) : args_(args), current_(job()) {}

  GT_DEVICE const Job& current() const { return current_; }

  GT_DEVICE bool has_next() const {
    return PERSISTENT && index_ + stride() < static_cast<u32>(args_.tiles.rows * args_.tiles.columns) * SPLIT_K;
  }

  /// Moves on to the next job, if there is one.
  GT_DEVICE bool advance() {
    if (!has_next()) return false;
    index_ += stride();
    current_ = job();
    return true;
  }

 private:
  static GT_DEVICE u32 stride() { return gridDim.x / Place::kSize; }

  GT_DEVICE Job job() const {
    const Place place;
    const u32 split = index_ % SPLIT_K;
    const TilePosition patch = tile_position(index_ / SPLIT_K, args_.tiles, BAND);
    const KRange k = k_range(args_.k, BK, split * Place::kLayers + place.layer, SPLIT_K * Place::kLayers);
    return {static_cast<int>(patch.row * Place::kRows + place.row) * BM,
            static_cast<int>(patch.column * Place::kColumns + place.column) * (BN / kProducts), static_cast<int>(split),
            k};
  }

  const Arguments& args_;
  u32 index_ = blockIdx.x / Place::kSize;
  Job current_;
};

}  // namespace gemmtune
