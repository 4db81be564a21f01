// The one struct that every step of every recipe takes. Stored kernels read it too, so it only ever grows at its end.
#pragma once

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

/// The driver's opaque description of a matrix for the tensor memory accelerator (TMA).
struct alignas(64) TensorMap {
  u64 opaque[16];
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
  int rows;
  int columns;
  u64 per_column;  ///< 2^63 / columns + 1, so that a block finds its tile without a division
};

/// C = alpha * op(A) * op(B) + beta * C, row-major.
struct Arguments {
  const Half* a;
  const Half* b;
  void* c;
  i64 lda;
  i64 ldb;
  i64 ldc;
  int m;
  int n;
  int k;
  int c_aligned;     ///< C starts on a 16-byte boundary, and its rows and their stride are whole chunks
  int starts_early;  ///< the kernel before it in the stream may still be running
  float alpha;
  float beta;
  TileGrid tiles;
  float* partials;  ///< split-K's sums, [part][m][partials_ld]
  i64 partials_ld;
  Repacking repack_a;
  Repacking repack_b;
  TensorMap map_a;
  TensorMap map_b;
  TensorMap map_c;
};

}  // namespace gemmtune
