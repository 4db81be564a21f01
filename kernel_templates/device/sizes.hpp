// What a kernel can have compiled in. Such a *sized* kernel runs one call alone: the usual one of its problem.
#pragma once

namespace gemmtune {

/// They stand for the members of `Arguments` with their names. Alpha is 1.
struct CompiledSizes {
  int m;  ///< 0: none are compiled in
  int n;
  int k;
  int lda;
  int ldb;
  int ldc;
  int c_aligned;
  int beta;
  int rows_of_tiles;
  int columns_of_tiles;
  int one_wave;  ///< the grid has a cluster for every job
};

// GT_SIZE declares a member of `Arguments`. In a sized kernel the name is a constant's, and the member only keeps its
// place.
#ifdef GEMMTUNE_SIZES
constexpr CompiledSizes kCompiledSizes = GEMMTUNE_SIZES;
#define GT_SIZE(TYPE, NAME, VALUE) \
  TYPE unread_##NAME;              \
  static constexpr TYPE NAME = VALUE
#else
[[maybe_unused]] constexpr CompiledSizes kCompiledSizes{};
#define GT_SIZE(TYPE, NAME, VALUE) TYPE NAME
#endif

}  // namespace gemmtune
