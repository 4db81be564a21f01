// The two ways from an mma kernel's registers to C: by the shared epilogue, or as one tile of halves.
#pragma once

#include "kernel_templates/device/epilogue.cuh"
#include "kernel_templates/device/pieces.cuh"
#include "kernel_templates/mma/work.cuh"

namespace gemmtune::mma {

/// Writes 16 rows of every warp's tile in each pass, adding up the slices. The passes stay a loop, for short code.
GT_DEVICE void write_sums(const Arguments& args, const Sums& sums, const Warp& warp, Destination<kSide, TM> where) {
  const StagedSums<kWarpsDown * kSide, BN, SLICES> staged{shared_base()};
  const u32 row = warp.row * kSide + warp.lane / 4;
#pragma unroll 1
  for (int pass = 0; pass < TM / kSide; ++pass, where.first_row += kSide) {
    if (pass > 0) sync_block();
#pragma unroll UNROLL
    for (int i = 0; i < TM / kSide; ++i) {
      if (!equal_unseen(i, pass)) continue;
#pragma unroll UNROLL
      for (int j = 0; j < TN / 8; ++j) {
        const u32 column = warp.first_column(j) + warp.lane % 4 * 2;
        store_shared(staged.address(row, column, warp.slice), sums[i][j].pair(0));
        store_shared(staged.address(row + 8, column, warp.slice), sums[i][j].pair(1));
      }
    }
    sync_block();
    drain<kThreads>(args, staged, where, warp.thread);
  }
}

/// The usual call needs no fp32 on the way out, so its whole tile fits where the stages were and leaves in one pass.
constexpr int kColumns = BN / kProducts;  // of C
constexpr bool kCanWriteHalves = !OUTPUT_F32 && SLICES == 1 && SPLIT_K == 1 && BM * kColumns <= STAGES * (BM + BN) * BK;

GT_DEVICE u32 staged_half(u32 row, u32 column) {
  return shared_base() + TileLayout{BM, kColumns, kSwizzle}.offset(row, column);
}

/// Visits the thread's share of a tile of halves, with each chunk's address, its place in C, and whether C has that.
template <int BATCH, class Visit>
GT_DEVICE void for_own_chunks(const Arguments& args, const Warp& warp, const Job& job, const Visit& visit) {
#pragma unroll BATCH
  for (u32 chunk = warp.thread; chunk < BM * kColumns / kChunk; chunk += kThreads) {
    const u32 down = chunk / (kColumns / kChunk);
    const u32 across = chunk % (kColumns / kChunk) * kChunk;
    const int row = job.first_row + down;
    const int column = job.first_column + across;
    visit(staged_half(down, across), row, column, row < job.item.end_row(args) && column < args.n);
  }
}

/// Turns the warp's sums for its `j`th eight columns of C into halves, which replace the residual's.
GT_DEVICE void stage_halves(const Arguments& args, const Sums& sums, const Warp& warp, int j, const u32* bias) {
  const auto address = [&](int i) {
    return staged_half(warp.row * TM + i * 8 + warp.lane / 4, warp.first_column(j * kProducts)) + warp.lane % 4 * 4;
  };
  float values[TM / 4];
#pragma unroll UNROLL
  for (int i = 0; i < TM / 4; ++i) {
    values[i] = fuse(
        args.alpha, [&](int product) { return sums[i / 4][j * kProducts + product].pair(i / 2 % 2)[i % 2]; },
        [&](int product) { return to_floats(bias[product])[i % 2]; });
  }
  if (args.beta != 0) {
#pragma unroll UNROLL
    for (int i = 0; i < TM / 8; ++i) {
      const Floats<2> residual = to_floats(load_shared<u32>(address(i)));
      values[2 * i] = multiply_add(args.beta, residual[0], values[2 * i]);
      values[2 * i + 1] = multiply_add(args.beta, residual[1], values[2 * i + 1]);
    }
  }
#pragma unroll UNROLL
  for (int i = 0; i < TM / 8; ++i) store_shared(address(i), to_half_pair<INPUT_BF16>(values[2 * i], values[2 * i + 1]));
}

GT_DEVICE void write_halves(const Arguments& args, const Sums& sums, const Warp& warp, const Job& job) {
  u32 bias[TN / 8] = {};
#pragma unroll UNROLL
  for (int j = 0; j < TN / 8; ++j) {
    const int column = job.first_column + warp.first_column(j - j % kProducts) + warp.lane % 4 * 2;
    if (EPILOGUE_BIAS && column < args.n)
      bias[j] = *reinterpret_cast<const u32*>(bias_of(args, job.item, j % kProducts) + column);
  }
  if (args.beta != 0) {
    for_own_chunks<8>(args, warp, job, [&](u32 address, int row, int column, bool inside) {
      store_shared(address, inside
                                ? *reinterpret_cast<const Words<4>*>(element_of_residual(args, job.item, row, column))
                                : Words<4>{});
    });
    sync_block();
  }
#pragma unroll UNROLL
  for (int j = 0; j < TN / 8 / kProducts; ++j) stage_halves(args, sums, warp, j, bias + j * kProducts);
  sync_block();
  for_own_chunks<4>(args, warp, job, [&](u32 address, int row, int column, bool inside) {
    const auto halves = load_shared<Words<4>>(address);
    if (inside) *reinterpret_cast<Words<4>*>(element_of_c(args, job.item, row, column)) = halves;
  });
}

template <bool F16>
GT_DEVICE bool completes_tile(const Arguments& args, SumTile<F16> (&sums)[TM / kSide][TN / 8], const Warp& warp,
                              const Job& job) {
  if constexpr (STREAM_K && !F16) {
    const auto sum = [&](int i) -> float& { return sums[i / (TN / 2)][i % (TN / 2) / 4].values[i % 4]; };
    if (is_a_piece(args, job))
      return gather_pieces<ClusterPlace<>>(args, job, GroupMember<kThreads, 1>{0, warp.thread, 0}, sum);
  }
  return true;
}

GT_DEVICE void write_job(const Arguments& args, Sums& sums, const Warp& warp, const Job& job) {
  if (!completes_tile(args, sums, warp, job)) return;
  if (kCanWriteHalves && args.c_aligned) return write_halves(args, sums, warp, job);
  write_sums(args, sums, warp, {job.first_row, job.first_column, job.split, job.item});
}

}  // namespace gemmtune::mma
