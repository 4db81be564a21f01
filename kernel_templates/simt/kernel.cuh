// GEMM on the ordinary cores: each thread keeps a TM x TN tile of sums in registers and adds outer products to it.
#pragma once

#include "kernel_templates/device/helper_steps.cuh"
#include "kernel_templates/device/pipeline.cuh"

namespace gemmtune::simt {

constexpr int kThreadsDown = BM / TM;
constexpr int kThreadsAcross = BN / TN;
constexpr int kThreads = kThreadsDown * kThreadsAcross;

/// A thread's COUNT rows of A or columns of B, over a chunk's worth of K.
///
/// They come in runs that one load fetches, and neighbouring threads take neighbouring runs, so that a warp's loads
/// spread over the banks. In a K-major tile a load runs along K, so there a run is a single line.
template <int EXTENT, int COUNT, bool K_MAJOR>
class Fragment {
 public:
  static constexpr int kRun = K_MAJOR ? 1 : smaller(COUNT, kChunk);

  /// Where in the block's tile the `i`th of a thread's rows or columns lies.
  static GT_DEVICE u32 position(u32 thread, int i) { return (i / kRun * (EXTENT / COUNT) + thread) * kRun + i % kRun; }

  /// Loads what depth `first_k + k` needs, unless an earlier `k` brought it along.
  GT_DEVICE void load(u32 tile, u32 thread, int first_k, int k) {
    constexpr TileLayout kLayout = operand_layout(EXTENT, BK, K_MAJOR, SMEM);
    if (K_MAJOR && k > 0) return;
#pragma unroll UNROLL
    for (int run = 0; run < COUNT / kRun; ++run) {
      const u32 at = position(thread, run * kRun);
      runs_[run] = load_shared<Run>(tile + (K_MAJOR ? kLayout.offset(at, first_k) : kLayout.offset(first_k + k, at)));
    }
  }

  GT_DEVICE float value(int i, int k) const { return to_float<INPUT_BF16>(half_of(word(i, k), element(i, k) % 2)); }

  /// Values `i` and `j` in one register. Left to itself the compiler would pick the halves inside each multiply, but
  /// only one of the two fp16 pipes of sm_80 and sm_90 can do that.
  GT_DEVICE u32 pair(int i, int j, int k) const {
    if (!K_MAJOR && i % 2 == 0 && j == i + 1) return word(i, k);
    return pick_halves(word(i, k), element(i, k) % 2, word(j, k), element(j, k) % 2);
  }

 private:
  static GT_CONSTEXPR int element(int i, int k) { return K_MAJOR ? k : i % kRun; }
  GT_DEVICE u32 word(int i, int k) const { return runs_[i / kRun][element(i, k) / 2]; }

  using Run = Words<(K_MAJOR ? kChunk : kRun) / 2>;
  Run runs_[COUNT / kRun];
};

using FragmentA = Fragment<BM, TM, !TRANS_A>;
using FragmentB = Fragment<BN, TN, TRANS_B>;

/// The sums of two of a thread's columns. In fp16 one instruction updates both.
template <bool F16>
struct SumPair {
  float sums[2];
  GT_DEVICE void add(const FragmentA& a, int i, const FragmentB& b, int j, int k) {
    sums[0] += a.value(i, k) * b.value(j, k);
    sums[1] += a.value(i, k) * b.value(j + 1, k);
  }
  GT_DEVICE float at(int i) const { return sums[i]; }
};

template <>
struct SumPair<true> {
  u32 sums;
  GT_DEVICE void add(const FragmentA& a, int i, const FragmentB& b, int j, int k) {
    sums = fma_half_pair(a.pair(i, i, k), b.pair(j, j + 1, k), sums);
  }
  GT_DEVICE float at(int i) const { return to_float<INPUT_BF16>(half_of(sums, i)); }
};

using Sums = SumPair<ACCUMULATE_F16>[TM][TN / 2];

GT_DEVICE u32 thread_row() { return threadIdx.x / kThreadsAcross; }
GT_DEVICE u32 thread_column() { return threadIdx.x % kThreadsAcross; }

GT_DEVICE void multiply_stage(Sums& sums, u32 tile_a, u32 tile_b) {
#pragma unroll UNROLL_K
  for (int first_k = 0; first_k < BK; first_k += kChunk) {
    FragmentA a;
    FragmentB b;
#pragma unroll
    for (int k = 0; k < kChunk; ++k) {
      a.load(tile_a, thread_row(), first_k, k);
      b.load(tile_b, thread_column(), first_k, k);
#pragma unroll UNROLL
      for (int i = 0; i < TM; ++i) {
#pragma unroll UNROLL
        for (int j = 0; j < TN / 2; ++j) sums[i][j].add(a, i, b, 2 * j, k);
      }
    }
  }
}

/// Writes one row of every thread's tile in each pass. The passes stay a loop, to keep the code short.
GT_DEVICE void write_sums(const Arguments& args, const Sums& sums, const Job& job) {
  const StagedSums<kThreadsDown, BN> staged{shared_base()};
#pragma unroll 1
  for (int pass = 0; pass < TM; ++pass) {
#pragma unroll UNROLL
    for (int i = 0; i < TM; ++i) {
      if (!equal_unseen(i, pass)) continue;
#pragma unroll UNROLL
      for (int j = 0; j < TN; ++j) {
        store_shared(staged.address(thread_row(), FragmentB::position(thread_column(), j)), sums[i][j / 2].at(j % 2));
      }
    }
    sync_block();
    const int row = job.first_row + FragmentA::position(0, pass);
    drain<kThreads>(args, staged, Destination<1, FragmentA::kRun>{row, job.first_column, job.split, job.item},
                    threadIdx.x);
    sync_block();
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) gemmtune_multiply(const __grid_constant__ Arguments args) {
  const Jobs<> jobs(args);
  if (jobs.is_empty()) return;
  const Job job = jobs.current();
  Pipeline<kThreads> pipeline(args, job);
  Sums sums{};

  await_stream_order();
  pipeline.prime();
  prefetch_addends<BM, BN / kProducts, kThreads>(args, job.item, job.first_row, job.first_column, threadIdx.x);
#pragma unroll 1
  for (int step = 0; step < job.k.steps; ++step) {
    multiply_stage(sums, pipeline.tile_a(), pipeline.tile_b());
    pipeline.advance();
    pipeline.refill();
  }
  pipeline.close();
  write_sums(args, sums, job);
}

}  // namespace gemmtune::simt
