// How a problem is cut into tiles of C and stretches of K. Pure functions, which the host uses too.
#pragma once

#include "kernel_templates/device/arguments.hpp"

namespace gemmtune {

struct TilePosition {
  int row;
  int column;
};

/// `value / grid.columns`, exact for any value below 2^31. A real division would delay a block's first load.
GT_CONSTEXPR u32 divide_by_columns(u32 value, const TileGrid& grid) {
  const u64 low = value * (grid.per_column & 0xffffffff);
  return static_cast<u32>((value * (grid.per_column >> 32) + (low >> 32)) >> 31);
}

/// Tiles go down bands of `band` rows, and the bands snake, so that the blocks that run together cover a compact
/// patch of C and find each other's operands in the L2. With bands of two:
///
///      0  2  4
///      1  3  5
///     10  8  6
///     11  9  7
GT_CONSTEXPR TilePosition tile_position(u32 index, const TileGrid& grid, u32 band) {
  const u32 band_index = divide_by_columns(index / band, grid);
  const u32 first_row = band_index * band;
  const u32 within = index - first_row * grid.columns;
  const u32 height = band == 1 ? 1 : smaller(band, grid.rows - first_row);
  const u32 across = within / height;
  const u32 down = within % height;
  return {static_cast<int>(first_row + down), static_cast<int>(band_index % 2 ? grid.columns - 1 - across : across)};
}

/// A stretch of K, [begin, end), that starts on a step's boundary. It is empty if there are more parts than steps.
struct KRange {
  int begin;
  int end;
  int steps;
};

/// The `part`th of `parts` stretches that differ by at most one step of `depth`.
GT_CONSTEXPR KRange k_range(int k, int depth, u32 part, u32 parts) {
  const u32 steps = ceil_div<u32>(k, depth);
  const u32 longer = steps % parts;
  const int first = static_cast<int>(part * (steps / parts) + smaller(part, longer));
  const int count = static_cast<int>(steps / parts + (part < longer ? 1 : 0));
  return {first * depth, smaller((first + count) * depth, k), count};
}

/// How many clusters stream-K can use for each tile. One cluster adds up all its pieces, so more would gain nothing.
GT_CONSTEXPR u32 most_runs_per_tile(u32 tile_steps) {
  constexpr u32 kMost = 4;
  constexpr u32 kShortestRun = 2;
  constexpr u32 kLongestTile = 1 << 16;  // so that all runs' steps can be counted in 32 bits
  return tile_steps > kLongestTile ? 1 : larger(1U, smaller(kMost, tile_steps / kShortestRun));
}

/// A last wave that is less than half full is streamed with the one before, so that no tile is in many pieces.
GT_CONSTEXPR Streaming streaming_of(u32 tiles, u32 tile_steps, u32 clusters) {
  u32 streamed = most_runs_per_tile(tile_steps) == 1 ? 0 : tiles % clusters;
  if (streamed > 0 && 2 * streamed < clusters && tiles > clusters) streamed += clusters;
  const u32 steps = streamed * tile_steps;
  return {tiles - streamed, tile_steps, steps / clusters, steps % clusters, nullptr};
}

GT_CONSTEXPR u32 start_of_run(const Streaming& streaming, u32 run) {
  return run * streaming.run_steps + smaller(run, streaming.longer_runs);
}

GT_CONSTEXPR u32 run_of_step(const Streaming& streaming, u32 step) {
  const bool in_longer = step < start_of_run(streaming, streaming.longer_runs);
  return (in_longer ? step : step - streaming.longer_runs) / (streaming.run_steps + (in_longer ? 1 : 0));
}

/// A cluster has at most two pieces, and each of its blocks at most four groups of threads that count for themselves.
constexpr int kPiecesPerRun = 2;
constexpr int kCountsPerBlock = 4;

// The repack and reduce steps give each thread one chunk or one quad.
constexpr int kHelperThreads = 256;

/// Sums go from scratch or shared memory to C four at a time.
constexpr int kQuad = 4;

/// The runs of staged sums that a thread reads before it writes any.
constexpr int kDrainBatch = 4;

/// How many lanes share a quad in the reduce step, so that none has more than eight loads to wait for.
GT_CONSTEXPR int reduce_team(int parts) {
  int team = 1;
  while (team * 8 < parts && team < kWarpSize) team *= 2;
  return team;
}

}  // namespace gemmtune
