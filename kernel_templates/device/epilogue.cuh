// The way from fp32 sums to C that every family shares. Sums pass through shared memory, so that whichever thread
// computed them, neighbouring threads write neighbouring elements. Needs SPLIT_K, INPUT_BF16 and OUTPUT_F32.
#pragma once

#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/device/ptx.cuh"
#include "kernel_templates/device/schedule.hpp"

namespace gemmtune {

template <int N>
GT_DEVICE void add_to(Floats<N>& sums, const Floats<N>& more) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] += more[i];
}

/// What every way out does to a thread's whole sums, in its registers, before C is added and they are rounded.
template <int N>
GT_DEVICE void apply_epilogue(const Arguments& args, float (&sums)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] *= args.alpha;
}

/// Whether that changes them. With a whole tile's sums in registers, it pays to ask.
GT_DEVICE bool has_epilogue(const Arguments& args) { return args.alpha != 1; }

template <class Element>
GT_DEVICE Element* element_of_c(const Arguments& args, int row, int column) {
  return static_cast<Element*>(args.c) + row * args.ldc + column;
}

/// C = alpha * sums + beta * C for N adjacent elements. As in BLAS, C isn't read if beta is 0, so it may hold NaN.
template <int N>
GT_DEVICE void store_c(const Arguments& args, int row, int column, Floats<N> sums) {
  apply_epilogue(args, sums.values);
  if constexpr (OUTPUT_F32) {
    auto* c = reinterpret_cast<Floats<N>*>(element_of_c<float>(args, row, column));
    if (args.beta != 0) {
      const Floats<N> old = *c;
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i] += args.beta * old[i];
    }
    *c = sums;
  } else {
    Half* c = element_of_c<Half>(args, row, column);
    if (args.beta != 0) {
      const auto old = *reinterpret_cast<const Vector<Half, N>*>(c);
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i] += args.beta * to_float<INPUT_BF16>(old[i]);
    }
    if constexpr (N == 1) {
      *c = to_half<INPUT_BF16>(sums[0]);
    } else {
      *reinterpret_cast<Words<2>*>(c) = {to_half_pair<INPUT_BF16>(sums[0], sums[1]),
                                         to_half_pair<INPUT_BF16>(sums[2], sums[3])};
    }
  }
}

GT_DEVICE Floats<kQuad>* partial_sums(const Arguments& args, i64 split, int row, int column) {
  return reinterpret_cast<Floats<kQuad>*>(args.partials + (split * args.m + row) * args.partials_ld + column);
}

/// A tile of sums in this block's shared memory, as the total of PARTS copies that lie one after the other.
template <int ROWS, int COLUMNS, int PARTS = 1>
struct StagedSums {
  static constexpr int kRows = ROWS;
  static constexpr int kColumns = COLUMNS;
  u32 base;

  GT_DEVICE u32 address(u32 row, u32 column, u32 part = 0) const {
    return base + SumsLayout{ROWS, COLUMNS}.offset(part * ROWS + row, column);
  }

  template <int N>
  GT_DEVICE Floats<N> total(u32 row, u32 column) const {
    auto sums = load_shared<Floats<N>>(address(row, column));
#pragma unroll
    for (int part = 1; part < PARTS; ++part) add_to(sums, load_shared<Floats<N>>(address(row, column, part)));
    return sums;
  }
};

/// Where staged sums belong in C. Their rows come in runs of RUN, which start STRIDE rows apart.
template <int RUN = 1, int STRIDE = RUN>
struct Destination {
  int first_row;
  int first_column;
  int split;

  GT_DEVICE int row(u32 staged_row) const { return first_row + staged_row / RUN * STRIDE + staged_row % RUN; }
};

/// A thread reads a batch of runs before it writes any, or it would wait out every read's latency in turn.
template <int N, int THREADS, class Staged, class Where>
GT_DEVICE void drain_in_runs(const Arguments& args, const Staged& staged, const Where& where, u32 thread) {
  constexpr u32 kRunsPerRow = Staged::kColumns / N;
  constexpr u32 kRuns = Staged::kRows * kRunsPerRow;
  constexpr u32 kBatch = smaller<u32>(4, ceil_div<u32>(kRuns, THREADS));
  constexpr bool kRagged = kRuns % (kBatch * THREADS) != 0;
#pragma unroll 1
  for (u32 first = thread; first < kRuns; first += kBatch * THREADS) {
    Floats<N> sums[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 run = kRagged ? smaller(first + i * THREADS, kRuns - 1) : first + i * THREADS;
      sums[i] = staged.template total<N>(run / kRunsPerRow, run % kRunsPerRow * N);
    }
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 run = first + i * THREADS;
      const int row = where.row(run / kRunsPerRow);
      const int column = where.first_column + run % kRunsPerRow * N;
      if ((kRagged && run >= kRuns) || row >= args.m || column >= args.n) continue;
      if constexpr (SPLIT_K > 1) {
        *partial_sums(args, where.split, row, column) = sums[i];
      } else {
        store_c(args, row, column, sums[i]);
      }
    }
  }
}

/// THREADS threads write staged sums to C, or under split-K to scratch, whose rows are padded to whole quads.
template <int THREADS, class Staged, class Where>
GT_DEVICE void drain(const Arguments& args, const Staged& staged, const Where& where, u32 thread) {
  if (SPLIT_K > 1 || args.c_aligned) {
    drain_in_runs<kQuad, THREADS>(args, staged, where, thread);
  } else if constexpr (SPLIT_K == 1) {
    drain_in_runs<1, THREADS>(args, staged, where, thread);
  }
}

}  // namespace gemmtune
