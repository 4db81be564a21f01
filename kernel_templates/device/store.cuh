// From a thread's whole sums to C in global memory, with what is added to them on the way.
// Needs SPLIT_K and OUTPUT_F32.
#pragma once

#include "kernel_templates/device/fused.cuh"

namespace gemmtune {

using Output = Choose<OUTPUT_F32, float, Half>;

GT_DEVICE float widened(float value) { return value; }
GT_DEVICE float widened(Half value) { return to_float<INPUT_BF16>(value); }

GT_DEVICE Output* element_of_c(const Arguments& args, Item item, int row, int column) {
  return static_cast<Output*>(args.c) + item.offset<kManyC>(args.items.stride_c) + row * args.ldc + column;
}

GT_DEVICE const Output* element_of_residual(const Arguments& args, Item item, int row, int column) {
  return static_cast<const Output*>(args.residual) + item.offset<kManyC>(args.items.stride_residual) +
         row * args.residual_ld + column;
}

/// What is added to N adjacent elements. As in BLAS, the residual isn't read if beta is 0, so it may hold NaN.
template <int N>
struct Addends {
  Vector<Half, N> bias[kProducts] = {};
  Vector<Output, N> residual = {};

  /// Reads nothing outside C. Rows that share a column share its bias, so its load doesn't depend on the row.
  GT_DEVICE void load(const Arguments& args, Item item, int row, int column) {
    if (column >= args.n) return;
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      if (EPILOGUE_BIAS)
        bias[product] = *reinterpret_cast<const Vector<Half, N>*>(bias_of(args, item, product) + column);
    }
    if (args.beta != 0 && row < item.end_row(args))
      residual = *reinterpret_cast<const Vector<Output, N>*>(element_of_residual(args, item, row, column));
  }
};

/// Has THREADS threads bring the addends of a ROWS x COLUMNS tile into the L2, while the tile is being multiplied.
template <int ROWS, int COLUMNS, int THREADS>
GT_DEVICE void prefetch_addends(const Arguments& args, Item item, int first_row, int first_column, u32 thread) {
  if (SPLIT_K > 1) return;  // they are the reduce step's
  constexpr int kLineBytes = 128;
  if (const int ahead = thread / kProducts * (kLineBytes / kHalfBytes);
      EPILOGUE_BIAS && ahead < COLUMNS && first_column + ahead < args.n)
    prefetch_to_l2(bias_of(args, item, thread % kProducts) + first_column + ahead);
  if (args.beta == 0) return;
  constexpr u32 kLine = kLineBytes / sizeof(Output);
  constexpr u32 kLinesPerRow = ceil_div<u32>(COLUMNS, kLine);
#pragma unroll 1
  for (u32 line = thread; line < ROWS * kLinesPerRow; line += THREADS) {
    const int row = first_row + line / kLinesPerRow;
    const int column = first_column + line % kLinesPerRow * kLine;
    if (row < item.end_row(args) && column < args.n) prefetch_to_l2(element_of_residual(args, item, row, column));
  }
}

/// Writes N adjacent elements: one, or an aligned quad.
template <int N>
GT_DEVICE void store_c(const Arguments& args, Item item, int row, int column, const Floats<N> (&sums)[kProducts],
                       const Addends<N>& addends) {
  Floats<N> values;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    values[i] = fuse(
        args.alpha, [&](int product) { return sums[product][i]; },
        [&](int product) { return widened(addends.bias[product][i]); });
  }
  if (args.beta != 0) {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = multiply_add(args.beta, widened(addends.residual[i]), values[i]);
  }
  void* c = element_of_c(args, item, row, column);
  if constexpr (OUTPUT_F32) {
    *static_cast<Floats<N>*>(c) = values;
  } else if constexpr (N == 1) {
    *static_cast<Half*>(c) = to_half<INPUT_BF16>(values[0]);
  } else {
    *static_cast<Words<2>*>(c) = {to_half_pair<INPUT_BF16>(values[0], values[1]),
                                  to_half_pair<INPUT_BF16>(values[2], values[3])};
  }
}

}  // namespace gemmtune
