// The ring of shared-memory stages that feeds the simt and mma kernels, filled by all of a block's threads.
// Needs BM, BN, BK, STAGES, SMEM, UNALIGNED, TRANS_A and TRANS_B.
#pragma once

#include "kernel_templates/device/jobs.cuh"
#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/device/load.cuh"

namespace gemmtune {

/// `cp.async` needs sm_80, and lines made of whole, aligned chunks, which repacking guarantees. Without it, chunks
/// wait in registers while a step is multiplied.
constexpr bool kCopiesAsync = kHasAsyncCopy && UNALIGNED == kRepack;

/// A shallow step gains by having the next one's bytes brought along. A deep one would only ask for its own twice.
[[maybe_unused]] constexpr bool kFetchesWide = BK <= 64;

/// One thread's share of copying an operand's tiles, step after step along K. Whatever lies outside the operand
/// arrives as zeros, so the multiply needs no bounds checks. The tile is made of equal PARTS, each from a matrix of its
/// own: B's and then up's.
template <int EXTENT, bool K_MAJOR, int THREADS, int PARTS = 1>
class TileCopier {
 public:
  static GT_CONSTEXPR TileLayout layout() { return operand_layout(EXTENT, BK, K_MAJOR, SMEM); }

  /// The tile starts at row or column `first` of the operand's `extent`.
  GT_DEVICE TileCopier(const Half* operand, const Half* second, i64 ld, int first, int extent, const KRange& range)
      : ld_(ld), line_(threadIdx.x / kAcross), column_(threadIdx.x % kAcross * kChunk) {
    const int line = (K_MAJOR ? first : range.begin) + line_;
    const int column = (K_MAJOR ? range.begin : first) + column_;
#pragma unroll
    for (int part = 0; part < PARTS; ++part) sources_[part] = (part == 0 ? operand : second) + line * ld + column;
    lines_left_ = (K_MAJOR ? extent : range.end) - line;
    columns_left_ = (K_MAJOR ? range.end : extent) - column;
    // Where the extent is compiled in, this spares every copy its check.
    if (!kGroupsRows && extent % kPart == 0) (K_MAJOR ? lines_left_ : columns_left_) = kPart;
  }

  /// Starts this step's copies.
  GT_DEVICE void start(u32 tile) {
#pragma unroll
    for (int i = 0; i < kCopies; ++i) {
      if (!in_tile(i)) continue;
      const Half* source = sources_[part(i)] + down(i) * ld_ + across(i);
      const bool present = down(i) < lines_left_ && across(i) < columns_left_;
      if constexpr (kCopiesAsync) {
        copy_async(tile + offset(i), source, present, kFetchesWide);
      } else if constexpr (UNALIGNED == kRepack) {
        held_[i] = present ? *reinterpret_cast<const Words<4>*>(source) : Words<4>{};
      } else {
        held_[i] = load_chunk(source, present ? smaller(columns_left_ - across(i), kChunk) : 0);
      }
    }
  }

  /// Ends this step's copies and moves on along K.
  GT_DEVICE void finish(u32 tile) {
    if constexpr (!kCopiesAsync) {
#pragma unroll
      for (int i = 0; i < kCopies; ++i) {
        if (in_tile(i)) store_shared(tile + offset(i), held_[i]);
      }
    }
#pragma unroll
    for (int part = 0; part < PARTS; ++part) sources_[part] += K_MAJOR ? BK : BK * ld_;
    (K_MAJOR ? columns_left_ : lines_left_) -= BK;
  }

 private:
  // The threads form a patch, kDown lines by kAcross chunks, that sweeps each part.
  static constexpr int kPart = EXTENT / PARTS;
  static constexpr int kLines = K_MAJOR ? kPart : BK;
  static constexpr int kChunksPerLine = (K_MAJOR ? BK : kPart) / kChunk;
  static constexpr int kAcross = power_of_two_in(kChunksPerLine, kWarpSize);
  static constexpr int kDown = THREADS / kAcross;
  static constexpr int kCopiesPerLine = kChunksPerLine / kAcross;
  static constexpr int kCopies = ceil_div(kLines, kDown) * kCopiesPerLine * PARTS;

  static GT_CONSTEXPR int part(int copy) { return copy % PARTS; }
  static GT_CONSTEXPR int down(int copy) { return copy / PARTS / kCopiesPerLine * kDown; }
  static GT_CONSTEXPR int across(int copy) { return copy / PARTS % kCopiesPerLine * kAcross * kChunk; }
  GT_DEVICE bool in_tile(int copy) const { return down(copy) + kDown <= kLines || line_ + down(copy) < kLines; }

  GT_DEVICE u32 offset(int copy) const {
    const int start = part(copy) * kPart;
    return layout().offset(line_ + down(copy) + (K_MAJOR ? start : 0), column_ + across(copy) + (K_MAJOR ? 0 : start));
  }

  const Half* sources_[PARTS];
  i64 ld_;
  u32 line_;
  u32 column_;
  int lines_left_;
  int columns_left_;
  Words<4> held_[kCopiesAsync ? 1 : kCopies];
};

/// While the block multiplies one stage, the copies for the next STAGES - 1 steps are under way.
template <int THREADS>
class Pipeline {
 public:
  using CopierA = TileCopier<BM, !TRANS_A, THREADS>;
  using CopierB = TileCopier<BN, TRANS_B, THREADS, kProducts>;

  GT_DEVICE Pipeline(const Arguments& args, const Job& job)
      : a_(args.a + job.item.offset<kManyA>(args.items.stride_a), nullptr, args.lda, job.first_row,
           job.item.end_row(args), job.k),
        b_(args.b + job.item.offset_of_b(args), args.up + job.item.offset_of_b(args), args.ldb, job.first_column,
           args.n, job.k) {}

  /// Starts the first steps' copies, and returns once the first stage can be read.
  GT_DEVICE void prime() {
#pragma unroll 1
    for (int stage = 0; stage < STAGES - 1; ++stage) {
      refill();
      finish_copies();
    }
    await_stage();
    refill();
  }

  /// Moves on to the next stage. The thread must have read all that it needs of this one.
  GT_DEVICE void advance() {
    finish_copies();
    await_stage();
    reading_ = after(reading_);
  }

  /// After each advance, starts the copies into the stage that was left. They go in one burst: spread among the loads
  /// from shared memory, they cost a tenth of the speed.
  GT_DEVICE void refill() {
    a_.start(shared_base() + filling_);
    b_.start(shared_base() + filling_ + kTileBytesA);
  }

  /// Frees shared memory for the epilogue: copies past the end of K are still writing their zeros. A wait
  /// covers only committed copies, and the last were not.
  GT_DEVICE void close() {
    if constexpr (kCopiesAsync) {
      commit_copies();
      await_copies<0>();
    }
    sync_block();
  }

  GT_DEVICE u32 tile_a() const { return shared_base() + reading_; }
  GT_DEVICE u32 tile_b() const { return tile_a() + kTileBytesA; }

 private:
  static constexpr int kTileBytesA = CopierA::layout().bytes();
  static constexpr int kStageBytes = kTileBytesA + CopierB::layout().bytes();

  static GT_DEVICE u32 after(u32 stage) { return stage == (STAGES - 1) * kStageBytes ? 0 : stage + kStageBytes; }

  GT_DEVICE void finish_copies() {
    a_.finish(shared_base() + filling_);
    b_.finish(shared_base() + filling_ + kTileBytesA);
    if constexpr (kCopiesAsync) commit_copies();
    filling_ = after(filling_);
  }

  GT_DEVICE void await_stage() {
    if constexpr (kCopiesAsync) await_copies<STAGES - 2>();
    sync_block();
  }

  CopierA a_;
  CopierB b_;
  u32 filling_ = 0;
  u32 reading_ = 0;
};

}  // namespace gemmtune
