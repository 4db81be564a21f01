// The way from fp32 sums to C that every family shares. Sums pass through shared memory, so that whichever thread
// computed them, neighbouring threads write neighbouring elements, and a gate meets its second product.
#pragma once

#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/device/store.cuh"

namespace gemmtune {

template <int N>
GT_DEVICE void add_to(Floats<N>& sums, const Floats<N>& more) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] += more[i];
}

/// Of all items together.
GT_DEVICE i64 rows_of_c(const Arguments& args) { return kManyC ? i64{args.items.count} * args.m : args.m; }

GT_DEVICE Floats<kQuad>* partial_sums(const Arguments& args, Item item, i64 split, int product, int row, int column) {
  const i64 line = (split * kProducts + product) * rows_of_c(args) + item.offset<kManyC>(args.m) + row;
  return reinterpret_cast<Floats<kQuad>*>(args.partials + line * args.partials_ld + column);
}

/// A tile of sums in this block's shared memory, as the total of PARTS copies that lie one after the other.
/// Along a row, the products take turns of TURN columns.
template <int ROWS, int COLUMNS, int PARTS = 1, int TURN = COLUMNS / kProducts>
struct StagedSums {
  static constexpr int kRows = ROWS;
  static constexpr int kColumns = COLUMNS / kProducts;  // of C
  u32 base;

  /// Where a product's sums for a column of C lie.
  static GT_DEVICE u32 column_of(int product, u32 column) {
    return kProducts == 1 ? column : (column / TURN * kProducts + product) * TURN + column % TURN;
  }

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
  Item item;

  GT_DEVICE int row(u32 staged_row) const { return first_row + staged_row / RUN * STRIDE + staged_row % RUN; }
};

/// A thread reads a batch of runs before it writes any, or it would wait out every read's latency in turn.
template <int N, int THREADS, int BATCH, class Staged, class Where>
GT_DEVICE void drain_in_runs(const Arguments& args, const Staged& staged, const Where& where, u32 thread) {
  constexpr u32 kRunsPerRow = Staged::kColumns / N;
  constexpr u32 kRuns = Staged::kRows * kRunsPerRow;
  constexpr u32 kBatch = smaller<u32>(ceil_div(BATCH, kProducts), ceil_div<u32>(kRuns, THREADS));
  constexpr bool kRagged = kRuns % (kBatch * THREADS) != 0;
#pragma unroll 1
  for (u32 first = thread; first < kRuns; first += kBatch * THREADS) {
    const auto run_of = [&](u32 i) { return kRagged ? smaller(first + i * THREADS, kRuns - 1) : first + i * THREADS; };
    const auto row_of = [&](u32 i) { return where.row(run_of(i) / kRunsPerRow); };
    const auto across = [&](u32 i) { return run_of(i) % kRunsPerRow * N; };
    Addends<N> addends[kBatch];
    Floats<N> sums[kBatch][kProducts];
    if (SPLIT_K == 1 && (EPILOGUE_BIAS || args.beta != 0)) {
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) addends[i].load(args, where.item, row_of(i), where.first_column + across(i));
    }
#pragma unroll
    for (u32 i = 0; i < kBatch * kProducts; ++i) {
      sums[i / kProducts][i % kProducts] = staged.template total<N>(
          run_of(i / kProducts) / kRunsPerRow, Staged::column_of(i % kProducts, across(i / kProducts)));
    }
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const int row = row_of(i);
      const int column = where.first_column + across(i);
      if ((kRagged && first + i * THREADS >= kRuns) || row >= where.item.end_row(args) || column >= args.n) continue;
      if constexpr (SPLIT_K > 1) {
#pragma unroll
        for (int product = 0; product < kProducts; ++product)
          *partial_sums(args, where.item, where.split, product, row, column) = sums[i][product];
      } else {
        store_c(args, where.item, row, column, sums[i], addends[i]);
      }
    }
  }
}

/// THREADS threads write staged sums to C, or under split-K to scratch, whose rows are padded to whole quads.
template <int THREADS, int BATCH = kDrainBatch, class Staged, class Where>
GT_DEVICE void drain(const Arguments& args, const Staged& staged, const Where& where, u32 thread) {
  if (SPLIT_K > 1 || args.c_aligned) {
    drain_in_runs<kQuad, THREADS, BATCH>(args, staged, where, thread);
  } else if constexpr (SPLIT_K == 1) {
    drain_in_runs<1, THREADS, BATCH>(args, staged, where, thread);
  }
}

}  // namespace gemmtune
