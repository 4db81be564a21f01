// GEMM on the tensor cores of sm_75 and later: each warp keeps a TM x TN tile of sums and feeds `mma.sync` from
// shared memory with `ldmatrix`. With SLICES > 1, that many warps share a tile and each takes a slice of every step.
#pragma once

#include "kernel_templates/device/helper_steps.cuh"
#include "kernel_templates/device/pipeline.cuh"

namespace gemmtune::mma {

constexpr int kSide = 16;  // a fragment is 16 x 16
constexpr int kWarpsDown = BM / TM;
constexpr int kWarpsAcross = BN / TN;
constexpr int kThreads = kWarpsDown * kWarpsAcross * SLICES * kWarpSize;
constexpr int kRounds = BK / SLICES / kSide;  // fragments along K that a warp multiplies in a step

struct Warp {
  u32 lane = threadIdx.x % kWarpSize;
  u32 row = threadIdx.x / kWarpSize % kWarpsDown;
  u32 column = threadIdx.x / kWarpSize / kWarpsDown % kWarpsAcross;
  u32 slice = threadIdx.x / kWarpSize / (kWarpsDown * kWarpsAcross) % SLICES;
};

/// Loads the fragment at (`at` along M or N, `k`) as four 8x8 matrices. A's come M first and B's K first, which puts
/// each in the consecutive registers that the multiply wants.
template <int EXTENT, bool K_MAJOR, bool K_FIRST>
GT_DEVICE Words<4> load_fragment(u32 tile, u32 at, u32 k, u32 lane) {
  constexpr TileLayout kLayout = operand_layout(EXTENT, BK, K_MAJOR, SMEM);
  const u32 first_hop = lane / 8 % 2 * 8;
  const u32 second_hop = lane / 16 * 8;
  at += K_FIRST ? second_hop : first_hop;
  k += K_FIRST ? first_hop : second_hop;
  return load_matrices<!K_MAJOR>(tile +
                                 (K_MAJOR ? kLayout.offset(at + lane % 8, k) : kLayout.offset(k + lane % 8, at)));
}

/// A warp's operands for one round.
struct Fragments {
  Words<4> a[TM / kSide];
  Words<4> b[TN / kSide];

  GT_DEVICE Fragments(const Pipeline<kThreads>& pipeline, const Warp& warp, int round) {
    const u32 k = (warp.slice * kRounds + round) * kSide;
#pragma unroll UNROLL
    for (int i = 0; i < TM / kSide; ++i) {
      a[i] = load_fragment<BM, !TRANS_A, false>(pipeline.tile_a(), warp.row * TM + i * kSide, k, warp.lane);
    }
#pragma unroll UNROLL
    for (int j = 0; j < TN / kSide; ++j) {
      b[j] = load_fragment<BN, TRANS_B, true>(pipeline.tile_b(), warp.column * TN + j * kSide, k, warp.lane);
    }
  }
};

/// A lane's share of a 16 x 8 tile of sums: two adjacent columns, in row lane / 4 and in the row eight below.
template <bool F16>
struct SumTile {
  Floats<4> values;
  GT_DEVICE Floats<2> pair(int half) const { return {values[2 * half], values[2 * half + 1]}; }
};

template <>
struct SumTile<true> {
  Words<2> values;
  GT_DEVICE Floats<2> pair(int half) const {
    return {to_float<INPUT_BF16>(half_of(values[half], 0)), to_float<INPUT_BF16>(half_of(values[half], 1))};
  }
};

using Sums = SumTile<ACCUMULATE_F16>[TM / kSide][TN / 8];

/// Snakes through the tile, so that every multiply shares an operand with the one before.
GT_DEVICE void multiply(Sums& sums, const Fragments& fragments) {
#pragma unroll UNROLL
  for (int j = 0; j < TN / 8; ++j) {
    const Words<4>& b = fragments.b[j / 2];
#pragma unroll UNROLL
    for (int down = 0; down < TM / kSide; ++down) {
      const int i = j % 2 ? TM / kSide - 1 - down : down;
      mma_16x8x16<INPUT_BF16>(sums[i][j].values, fragments.a[i], b[j % 2 * 2], b[j % 2 * 2 + 1]);
    }
  }
}

/// Writes 16 rows of every warp's tile in each pass, adding up the slices. The passes stay a loop, for short code.
GT_DEVICE void write_sums(const Arguments& args, const Sums& sums, const Warp& warp, Destination<kSide, TM> where) {
  const StagedSums<kWarpsDown * kSide, BN, SLICES> staged{shared_base()};
  const u32 row = warp.row * kSide + warp.lane / 4;
  const u32 column = warp.column * TN + warp.lane % 4 * 2;
#pragma unroll 1
  for (int pass = 0; pass < TM / kSide; ++pass, where.first_row += kSide) {
    if (pass > 0) sync_block();
#pragma unroll UNROLL
    for (int i = 0; i < TM / kSide; ++i) {
      if (!equal_unseen(i, pass)) continue;
#pragma unroll UNROLL
      for (int j = 0; j < TN / 8; ++j) {
        store_shared(staged.address(row, column + j * 8, warp.slice), sums[i][j].pair(0));
        store_shared(staged.address(row + 8, column + j * 8, warp.slice), sums[i][j].pair(1));
      }
    }
    sync_block();
    drain<kThreads>(args, staged, where, threadIdx.x);
  }
}

/// The usual call needs no fp32 on the way out, so its whole tile fits where the stages were and leaves in one pass.
constexpr bool kCanWriteHalves = !OUTPUT_F32 && SLICES == 1 && SPLIT_K == 1 && BM * BN <= STAGES * (BM + BN) * BK;

GT_DEVICE void write_halves(const Arguments& args, const Sums& sums, const Warp& warp, const Job& job) {
  constexpr TileLayout kLayout{BM, BN, kSwizzle};
#pragma unroll UNROLL
  for (int i = 0; i < TM / 8; ++i) {
#pragma unroll UNROLL
    for (int j = 0; j < TN / 8; ++j) {
      Floats<2> pair = sums[i / 2][j].pair(i % 2);
      apply_epilogue(args, pair.values);
      const u32 offset = kLayout.offset(warp.row * TM + i * 8 + warp.lane / 4, warp.column * TN + j * 8);
      store_shared(shared_base() + offset + warp.lane % 4 * 4, to_half_pair<INPUT_BF16>(pair[0], pair[1]));
    }
  }
  sync_block();
#pragma unroll 4
  for (u32 chunk = threadIdx.x; chunk < BM * BN / kChunk; chunk += kThreads) {
    const int row = chunk / (BN / kChunk);
    const int column = chunk % (BN / kChunk) * kChunk;
    const auto halves = load_shared<Words<4>>(shared_base() + kLayout.offset(row, column));
    if (job.first_row + row < args.m && job.first_column + column < args.n) {
      *reinterpret_cast<Words<4>*>(element_of_c<Half>(args, job.first_row + row, job.first_column + column)) = halves;
    }
  }
}

// Without the 1, ptxas spills a few registers to fit a second block on the SM.
extern "C" __global__ void __launch_bounds__(kThreads, 1) gemmtune_multiply(const __grid_constant__ Arguments args) {
  const Warp warp;
  const Job job = Jobs<>(args).current();
  Pipeline<kThreads> pipeline(args, job);
  Sums sums{};

  await_stream_order();
  pipeline.prime();
  Fragments current(pipeline, warp, 0);
#pragma unroll 1
  for (int step = 0; step < job.k.steps; ++step) {
    // Each round's fragments are loaded while the round before is multiplied, across the end of a stage too.
#pragma unroll UNROLL_K
    for (int round = 1; round <= kRounds; ++round) {
      if (round == kRounds) pipeline.advance();
      const Fragments next(pipeline, warp, round % kRounds);
      multiply(sums, current);
      current = next;
    }
  }
  pipeline.close();
  if (kCanWriteHalves && args.c_aligned && args.beta == 0) {
    write_halves(args, sums, warp, job);
  } else {
    write_sums(args, sums, warp, {job.first_row, job.first_column, job.split});
  }
}

}  // namespace gemmtune::mma
