// The one struct that every step of every recipe takes. Stored kernels read it too, so no member ever moves.
#pragma once

#include "kernel_templates/device/basics.hpp"
#include "kernel_templates/device/sizes.hpp"

namespace gemmtune {

/// The driver's opaque description of a matrix for the tensor memory accelerator (TMA).
struct alignas(64) TensorMap {
  u64 opaque[16];
};

/// Where a box starts. The map of MANY matrices has a third dimension.
template <bool MANY>
struct BoxCorner {
  int column;
  int line;
  int matrix;
};

/// An unaligned operand on its way into scratch: `lines` runs of `width` adjacent elements.
struct Repacking {
  const Half* source;
  i64 source_ld;
  Half* packed;
  i64 packed_ld;
  i64 chunks;  ///< 0 where the operand is used in place
  int width;
};

/// How C is cut into tiles, one to a block or cluster.
struct TileGrid {
  int rows;  ///< of all items together; where groups share out the rows, the most that there can be
  int columns;
  u64 per_column;  ///< 2^63 / columns + 1, so that a block finds its tile without a division
};

GT_CONSTEXPR TileGrid tile_grid(int rows, int columns) { return {rows, columns, (u64{1} << 63) / columns + 1}; }

/// Stream-K. The tiles that would leave a wave part empty are laid end to end, step by step along K, and each cluster
/// takes an equal *run* of those steps. A tile that spans several runs is in as many *pieces*.
struct Streaming {
  u32 whole_tiles;  ///< these come first, and are shared out as usual
  u32 tile_steps;
  u32 run_steps;    ///< 0 if no tile is streamed
  u32 longer_runs;  ///< the first ones, which have a step more
  u64* arrivals;    ///< a count of finished pieces for each part of each tile
};

/// A row of tiles, all within one group.
struct alignas(16) RowOfTiles {
  int group;
  int first_row;
  int end_row;  ///< the group's
};

/// What the list step has found.
struct Listing {
  int rows;  ///< of tiles
  u32 runs;  ///< under stream-K, the clusters that have work
  Streaming streaming;
};

/// The products of a batch, or the groups. A stride is 0 where all items have one matrix.
struct Items {
  int count;
  int tile_rows;  ///< of a cluster's tile
  i64 stride_a;
  i64 stride_b;
  i64 stride_c;
  i64 stride_residual;
  i64 stride_bias;
  i64 stride_unpacked_a;
  i64 stride_unpacked_b;
  const int* ends;
  RowOfTiles* list;  ///< in scratch, if groups share out the rows; the list step fills it
  Listing* listing;
  u32 clusters;  ///< that are launched under stream-K; 0 leaves that idle
};

/// A batch's B and bias may lie in up to three parts. A part that the call lacks repeats the one before.
struct PartOffsets {
  int second;  ///< their first items
  int third;
  i64 b[2];  ///< what those two add to an item's offset, in elements; B's hold until it is repacked
  i64 bias[2];
  u32 matrices_per_item;  ///< in B's tensor map; runtime/launch/parts.hpp says why
  u32 matrix[3];          ///< what each part adds there
};

constexpr int kMostRenumbered = 72;  // clusters

/// A row-major call. kernel_templates/epilogue.hpp says what it computes.
struct Arguments {
  const Half* a;
  const Half* b;
  void* c;
  GT_SIZE(i64, lda, kCompiledSizes.lda);
  GT_SIZE(i64, ldb, kCompiledSizes.ldb);
  GT_SIZE(i64, ldc, kCompiledSizes.ldc);
  GT_SIZE(int, m, kCompiledSizes.m);
  GT_SIZE(int, n, kCompiledSizes.n);
  GT_SIZE(int, k, kCompiledSizes.k);
  /// C, the residual and the biases are whole, aligned chunks in every row.
  GT_SIZE(int, c_aligned, kCompiledSizes.c_aligned);
  int starts_early;  ///< the kernel before it in the stream may still be running
  GT_SIZE(float, alpha, 1);
  GT_SIZE(float, beta, kCompiledSizes.beta);
  GT_SIZE(TileGrid, tiles, tile_grid(kCompiledSizes.rows_of_tiles, kCompiledSizes.columns_of_tiles));
  float* partials;  ///< split-K's sums, [part][product][m][partials_ld]; or stream-K's pieces
  i64 partials_ld;
  Repacking repack_a;
  Repacking repack_b;
  const Half* up;           ///< a gated kernel's second B
  const Half* unpacked_up;  ///< it is repacked if B is, and as B is
  const Half* bias;
  const Half* bias_up;
  const void* residual;
  i64 residual_ld;
  TensorMap map_a;
  TensorMap map_b;
  TensorMap map_c;
  TensorMap map_up;
  TensorMap map_residual;
  Streaming streaming;
  Items items;
  signed char renumbering[kMostRenumbered];  ///< added to a cluster's index; runtime/launch/placement.hpp says why
  PartOffsets parts;
};

}  // namespace gemmtune
