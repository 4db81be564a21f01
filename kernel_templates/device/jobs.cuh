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
  int split;  ///< which part of K under split-K, and which of the streamed tiles under stream-K
  KRange k;
};

enum class Sharing {
  one_job_each,
  persistent,  ///< there may be fewer clusters than jobs, and each takes every nth
  streamed,    ///< the same, and then each has its run of the last tiles' steps
};

/// The jobs of one block, in order. It has at least one.
template <class Place = ClusterPlace<>, Sharing SHARING = Sharing::one_job_each>
class Jobs {
 public:
  GT_DEVICE explicit Jobs(const Arguments& args) : args_(args), index_(or_run(cluster())), current_(job()) {}

  static GT_DEVICE u32 cluster() { return blockIdx.x / Place::kSize; }

  GT_DEVICE const Job& current() const { return current_; }
  GT_DEVICE bool has_next() const { return SHARING != Sharing::one_job_each && next() < end(); }

  /// Moves on to the next job, if there is one.
  GT_DEVICE bool advance() {
    if (!has_next()) return false;
    index_ = next();
    current_ = job();
    return true;
  }

 private:
  static constexpr bool kStreams = SHARING == Sharing::streamed;
  static_assert(!kStreams || SPLIT_K * Place::kLayers == 1, "stream-K is the only split of K");

  // Indices count the whole tiles, and go on with the steps of the streamed ones.
  GT_DEVICE bool is_in_run(u32 index) const { return kStreams && index >= args_.streaming.whole_tiles; }
  GT_DEVICE u32 run_index(u32 run) const { return args_.streaming.whole_tiles + start_of_run(args_.streaming, run); }
  GT_DEVICE u32 or_run(u32 index) const { return is_in_run(index) ? run_index(cluster()) : index; }

  GT_DEVICE u32 next() const {
    return is_in_run(index_) ? index_ + current_.k.steps : or_run(index_ + gridDim.x / Place::kSize);
  }

  GT_DEVICE u32 end() const {
    return kStreams ? run_index(cluster() + 1) : static_cast<u32>(args_.tiles.rows * args_.tiles.columns) * SPLIT_K;
  }

  GT_DEVICE Job job() const {
    if (is_in_run(index_)) return streamed_job();
    const u32 split = index_ % SPLIT_K;
    const u32 part = split * Place::kLayers + Place{}.layer;
    return job_at(index_ / SPLIT_K, split, k_range(args_.k, BK, part, SPLIT_K * Place::kLayers));
  }

  /// A run ends one tile and then starts another. A tile's pieces are laid along K from its end, so that every run
  /// begins at the start of K and finishes at its end. The clusters then keep abreast, and share what is in the L2.
  GT_DEVICE Job streamed_job() const {
    const Streaming& streaming = args_.streaming;
    const u32 tile = (index_ - streaming.whole_tiles) / streaming.tile_steps;
    const u32 left_in_tile = streaming.whole_tiles + (tile + 1) * streaming.tile_steps - index_;
    const int steps = static_cast<int>(smaller(left_in_tile, end() - index_));
    const int begin = (static_cast<int>(left_in_tile) - steps) * BK;
    return job_at(streaming.whole_tiles + tile, tile, {begin, smaller(begin + steps * BK, args_.k), steps});
  }

  GT_DEVICE Job job_at(u32 tile, u32 split, const KRange& k) const {
    const Place place;
    const TilePosition patch = tile_position(tile, args_.tiles, BAND);
    return {static_cast<int>(patch.row * Place::kRows + place.row) * BM,
            static_cast<int>(patch.column * Place::kColumns + place.column) * (BN / kProducts), static_cast<int>(split),
            k};
  }

  const Arguments& args_;
  u32 index_;
  Job current_;
};

}  // namespace gemmtune
