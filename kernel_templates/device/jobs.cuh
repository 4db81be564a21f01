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

  /// The number of the block's cluster, by which it takes its share of the work.
  static GT_DEVICE u32 cluster(const Arguments& args, u32 block = blockIdx.x) {
    const u32 index = block / kSize;
    return kSize > 1 && LAYERS == 1 && index < kMostRenumbered ? index + args.renumbering[index] : index;
  }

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
  Item item;
};

GT_DEVICE const Streaming& runs_of(const Arguments& args) {
  return kGroupsRows ? args.items.listing->streaming : args.streaming;
}

enum class Sharing {
  one_job_each,
  persistent,  ///< there may be fewer clusters than jobs, and each takes every nth
  streamed,    ///< the same, and then each has its run of the last tiles' steps
};

/// The jobs of one block, in order. It has at least one, unless groups share out the rows.
template <class Place = ClusterPlace<>, Sharing SHARING = Sharing::one_job_each>
class Jobs {
 public:
  GT_DEVICE explicit Jobs(const Arguments& args, u32 block = blockIdx.x)
      : args_(args),
        listed_(await_groups()),
        index_(or_run(Place::cluster(args, block))),
        current_(is_empty() ? Job{} : job()) {}

  /// The grid is for the most tiles that groups can have. All blocks of a cluster get the same answer.
  GT_DEVICE bool is_empty() const {
    return kGroupsRows && (kStreams ? cluster() >= args_.items.listing->runs : index_ >= end());
  }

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
  static_assert(!kStreams || !kGroupsDepth, "stream-K needs tiles of one depth");

  GT_DEVICE u32 cluster() const { return Place::cluster(args_); }

  GT_DEVICE int await_groups() const {
    if (GROUPED) await_stream_order();
    return kGroupsRows ? args_.items.listing->rows : 0;
  }

  GT_DEVICE TileGrid tiles() const {
    return {kGroupsRows ? listed_ : args_.tiles.rows, args_.tiles.columns, args_.tiles.per_column};
  }

  // Indices count the whole tiles, and go on with the steps of the streamed ones.
  GT_DEVICE bool is_in_run(u32 index) const { return kStreams && index >= runs_of(args_).whole_tiles; }
  GT_DEVICE u32 run_index(u32 run) const { return runs_of(args_).whole_tiles + start_of_run(runs_of(args_), run); }
  GT_DEVICE u32 or_run(u32 index) const { return is_in_run(index) ? run_index(cluster()) : index; }

  GT_DEVICE u32 next() const {
    return is_in_run(index_) ? index_ + current_.k.steps : or_run(index_ + gridDim.x / Place::kSize);
  }

  GT_DEVICE u32 end() const {
    return kStreams ? run_index(cluster() + 1) : static_cast<u32>(tiles().rows * tiles().columns) * SPLIT_K;
  }

  GT_DEVICE Job job() const {
    if (is_in_run(index_)) return streamed_job();
    const u32 split = index_ % SPLIT_K;
    const u32 part = split * Place::kLayers + Place{}.layer;
    Job found = job_at(index_ / SPLIT_K, split, k_range(args_.k, BK, part, SPLIT_K * Place::kLayers));
    if constexpr (kGroupsDepth) found.k = stretch_of_group(found.item.index, part);
    return found;
  }

  /// Ends that go down or past K give a stretch that is within K all the same.
  GT_DEVICE KRange stretch_of_group(int group, u32 part) const {
    const int begin = group == 0 ? 0 : larger(0, smaller(args_.items.ends[group - 1], args_.k));
    const int end = larger(begin, smaller(args_.items.ends[group], args_.k));
    const KRange within = k_range(end - begin, BK, part, SPLIT_K * Place::kLayers);
    return {begin + within.begin, begin + within.end, within.steps};
  }

  /// A run ends one tile and then starts another. A tile's pieces are laid along K from its end, so that every run
  /// begins at the start of K and finishes at its end. The clusters then keep abreast, and share what is in the L2.
  GT_DEVICE Job streamed_job() const {
    const Streaming& streaming = runs_of(args_);
    const u32 tile = (index_ - streaming.whole_tiles) / streaming.tile_steps;
    const u32 left_in_tile = streaming.whole_tiles + (tile + 1) * streaming.tile_steps - index_;
    const int steps = static_cast<int>(smaller(left_in_tile, end() - index_));
    const int begin = (static_cast<int>(left_in_tile) - steps) * BK;
    return job_at(streaming.whole_tiles + tile, tile, {begin, smaller(begin + steps * BK, args_.k), steps});
  }

  GT_DEVICE Job job_at(u32 tile, u32 split, const KRange& k) const {
    const Place place;
    const TilePosition patch = tile_position(tile, tiles(), BAND);
    Job found{kManyB || kManyC ? 0 : static_cast<int>(patch.row * Place::kRows + place.row) * BM,
              static_cast<int>(patch.column * Place::kColumns + place.column) * (BN / kProducts),
              static_cast<int>(split), k};
    if constexpr (kGroupsRows) {
      const RowOfTiles row = args_.items.list[patch.row];
      found.first_row = row.first_row + place.row * BM;
      found.item = {row.group, row.end_row};
    } else if constexpr (kManyC) {
      const u32 rows_each = ceil_div<u32>(args_.m, Place::kRows * BM);
      found.first_row = (patch.row % rows_each * Place::kRows + place.row) * BM;
      found.item.index = patch.row / rows_each;
    }
    return found;
  }

  const Arguments& args_;
  int listed_;  ///< rows of tiles, where groups share out the rows
  u32 index_;
  Job current_;
};

}  // namespace gemmtune
