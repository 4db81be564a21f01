// GEMM on the tensor cores of sm_75 and later: each warp keeps a TM x TN tile of sums and feeds `mma.sync` from
// shared memory with `ldmatrix`. With SLICES > 1, that many warps share a tile and each takes a slice of every step.
#pragma once

#include "kernel_templates/device/helper_steps.cuh"
#include "kernel_templates/device/pipeline.cuh"
#include "kernel_templates/mma/output.cuh"

namespace gemmtune::mma {

static_assert(!STREAM_K || (!ACCUMULATE_F16 && SLICES == 1), "pieces meet as whole fp32 sums");

/// Loads the fragment at (`at` along M or N, `k`) as four 8x8 matrices, of which two lie APART further along. A's come
/// M first and B's K first, which puts each in the consecutive registers that the multiply wants.
template <int EXTENT, bool K_MAJOR, bool K_FIRST, int APART = 8>
GT_DEVICE Words<4> load_fragment(u32 tile, u32 at, u32 k, u32 lane) {
  constexpr TileLayout kLayout = operand_layout(EXTENT, BK, K_MAJOR, SMEM);
  const u32 first_hop = lane / 8 % 2;
  const u32 second_hop = lane / 16;
  at += (K_FIRST ? second_hop : first_hop) * APART;
  k += (K_FIRST ? first_hop : second_hop) * 8;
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
      b[j] = load_fragment<BN, TRANS_B, true, EPILOGUE_GATED ? BN / 2 : 8>(pipeline.tile_b(), warp.first_column(2 * j),
                                                                           k, warp.lane);
    }
  }
};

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

/// A slice has too few multiplies in a step to hide fragments that queue behind the copies.
constexpr bool kFragmentsFirst = SLICES > 1;

/// It leaves shared memory free for the epilogue.
GT_DEVICE void multiply_job(const Arguments& args, Sums& sums, const Warp& warp, const Job& job) {
  Pipeline<kThreads> pipeline(args, job);
  await_stream_order();
  pipeline.prime();
  prefetch_addends<BM, BN / kProducts, kThreads>(args, job.item, job.first_row, job.first_column, threadIdx.x);
  Fragments current(pipeline, warp, 0);
#pragma unroll 1
  for (int step = 0; step < job.k.steps; ++step) {
    // Each round's fragments are loaded while the round before is multiplied, across the end of a stage too.
#pragma unroll UNROLL_K
    for (int round = 1; round <= kRounds; ++round) {
      if (round == kRounds) pipeline.advance();
      if (round == kRounds && !kFragmentsFirst) pipeline.refill();
      const Fragments next(pipeline, warp, round % kRounds);
      if (round == kRounds && kFragmentsFirst) pipeline.refill();
      multiply(sums, current);
      current = next;
    }
  }
  pipeline.close();
}

// Without the 1, ptxas spills a few registers to fit a second block on the SM.
extern "C" __global__ void __launch_bounds__(kThreads, 1) gemmtune_multiply(const __grid_constant__ Arguments args) {
  Jobs<ClusterPlace<>, STREAM_K ? Sharing::streamed : Sharing::one_job_each> jobs(args);
  if (jobs.is_empty()) return;
  do {
    Sums sums{};
    multiply_job(args, sums, Warp{}, jobs.current());
    write_job(args, sums, STREAM_K ? Warp{thread_afresh()} : Warp{}, jobs.current());
    if (jobs.has_next()) sync_block();
  } while (jobs.advance());
}

}  // namespace gemmtune::mma
