// Where a tile's elements lie in shared memory. Pure functions, used by the kernels and by the host alike.
#pragma once

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

/// A 16-bit tile of `lines` runs of `width` elements, in the orientation that it has in global memory.
///
/// `ldmatrix` reads the same 16-byte chunk of eight lines at once, and the 32 banks hold eight chunks. With lines of
/// eight chunks, chunk 0 (#) falls on these banks:
///
///              plain       pad         swizzle
///     line 0   #.......    #.......    #.......     plain:   one bank group, so eight passes
///     line 1   #.......    .#......    .#......     pad:     each line is a chunk longer
///     line 2   #.......    ..#.....    ..#.....     swizzle: chunk ^= line % 8, at no cost in space
///
/// Shorter lines share a row of banks, so their swizzle changes every second or fourth line. These are also the
/// 128-, 64- and 32-byte patterns that TMA writes and `wgmma` reads.
struct TileLayout {
  int lines;
  int width;
  int mode;

  GT_CONSTEXPR int pitch() const { return (width + (mode == kPad ? kChunk : 0)) * kHalfBytes; }
  GT_CONSTEXPR int bytes() const { return lines * pitch(); }

  GT_CONSTEXPR u32 offset(u32 line, u32 column) const {
    const u32 span = mode == kSwizzle ? power_of_two_in(width / kChunk, 8) : 1;
    const u32 chunk = (column / kChunk) ^ (line / (8 / span) % span);
    return line * pitch() + chunk * kChunkBytes + column % kChunk * kHalfBytes;
  }
};

/// An operand's tile: `extent` along M or N by `depth` along K. It is K-major if K runs along its lines.
GT_CONSTEXPR TileLayout operand_layout(int extent, int depth, bool k_major, int mode) {
  return k_major ? TileLayout{extent, depth, mode} : TileLayout{depth, extent, mode};
}

/// A tile of fp32 sums on their way to C. A tensor core leaves eight columns of each row with four neighbouring
/// lanes, so eight floats of padding put successive rows on different banks.
struct SumsLayout {
  int rows;
  int columns;

  GT_CONSTEXPR int pitch() const { return (columns + 8) * static_cast<int>(sizeof(float)); }
  GT_CONSTEXPR int bytes() const { return rows * pitch(); }
  GT_CONSTEXPR u32 offset(u32 row, u32 column) const { return row * pitch() + column * u32{sizeof(float)}; }
};

}  // namespace gemmtune
