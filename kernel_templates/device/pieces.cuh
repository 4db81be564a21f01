// How the pieces of a streamed tile meet. Nobody waits: a group of threads that finishes a piece leaves its sums in
// scratch and moves on, unless it is the last, which adds them up in a fixed order and writes the tile.
// Needs BM, BN and UNROLL.
#pragma once

#include "kernel_templates/device/jobs.cuh"

namespace gemmtune {

/// How many of a tile's pieces are in scratch. Scratch may hold anything at first, so a count is a word that starts
/// with a tag of 56 bits, and any other word means 0. The last piece wipes it. As fp32, the tag is two signalling
/// NaNs, which no arithmetic yields.
class Arrivals {
 public:
  GT_DEVICE explicit Arrivals(u64* word) : word_(word) {}

  GT_DEVICE u32 count() const { return count_in(load_acquiring(word_)); }
  GT_DEVICE void wipe() const { *word_ = 0; }

  /// Returns the count before it.
  GT_DEVICE u32 add_one() const {
    u64 expected;
    u64 found = load_acquiring(word_);
    do {
      expected = found;
      found = compare_and_swap(word_, expected, kTag + count_in(expected) + 1);
    } while (found != expected);
    return count_in(found);
  }

 private:
  static constexpr u64 kTag = 0xffa5'7fb3'7f9e'fd00;
  static GT_CONSTEXPR u32 count_in(u64 word) { return word >> 8 == kTag >> 8 ? word % 256 : 0; }

  u64* word_;
};

/// One thread of a group that has its own part of a block's tile, and writes that by itself.
template <int THREADS, int GROUPS>
struct GroupMember {
  static constexpr int kThreads = THREADS;
  static constexpr int kGroups = GROUPS;
  static constexpr int kQuads = BM * BN / (GROUPS * THREADS * kQuad);  // of sums, in each thread

  u32 group;
  u32 thread;
  int barrier;  ///< a named one, which is the group's alone

  GT_DEVICE void sync() const {
    ask([] { return false; });
  }

  /// The group meets, and all get its first thread's answer.
  template <class Question>
  GT_DEVICE bool ask(const Question& question) const {
    return any_at_barrier(barrier, THREADS, thread == 0 && question());
  }
};

GT_DEVICE bool is_a_piece(const Arguments& args, const Job& job) {
  return static_cast<u32>(job.k.steps) < args.streaming.tile_steps;
}

/// The passes stay a loop. Given all the loads at once, ptxas fills every register with them, and then spills.
template <class Member, class Sum>
GT_DEVICE void add_piece(const Floats<kQuad>* piece, const Sum& sum) {
  constexpr int kPasses = ceil_div(Member::kQuads, 16);
  constexpr int kQuadsInPass = ceil_div(Member::kQuads, kPasses);
#pragma unroll 1
  for (int pass = 0; pass < kPasses; ++pass) {
#pragma unroll UNROLL
    for (int first = 0; first < Member::kQuads; first += kQuadsInPass) {
      if (!equal_unseen(first, pass * kQuadsInPass)) continue;
#pragma unroll UNROLL
      for (int i = first; i < smaller(first + kQuadsInPass, Member::kQuads); ++i) {
        const Floats<kQuad> quad = piece[i * Member::kThreads];
#pragma unroll
        for (int j = 0; j < kQuad; ++j) sum(kQuad * i + j) += quad[j];
      }
    }
  }
}

/// Returns whether the group is the last, and so now has the whole tile's sums. `sum(i)` is the thread's ith.
template <class Place, class Member, class Sum>
GT_DEVICE bool gather_pieces(const Arguments& args, const Job& job, const Member& self, const Sum& sum) {
  static_assert(Member::kGroups <= kCountsPerBlock);
  const Streaming& streaming = runs_of(args);
  const u32 own = Place::cluster(args);
  const u32 first = run_of_step(streaming, job.split * streaming.tile_steps);
  const u32 last = run_of_step(streaming, (job.split + 1) * streaming.tile_steps - 1);
  const auto group_in = [&](u32 slot) { return (slot * Place::kSize + Place{}.rank) * Member::kGroups + self.group; };
  const auto piece_of = [&](u32 run) {
    const u32 slot = run * kPiecesPerRun + (run == first ? 1 : 0);
    return reinterpret_cast<Floats<kQuad>*>(args.partials) + i64{group_in(slot)} * Member::kQuads * Member::kThreads +
           self.thread;
  };
  const Arrivals arrivals(args.streaming.arrivals + group_in(first));

  // The first two pieces add up to the same bits either way round, so either can stay in its registers.
  const bool can_stay = own <= first + 1;
  if (!can_stay || !self.ask([&] { return arrivals.count() == last - first; })) {
    Floats<kQuad>* piece = piece_of(own);
#pragma unroll UNROLL
    for (int i = 0; i < Member::kQuads; ++i)
      piece[i * Member::kThreads] = {sum(4 * i), sum(4 * i + 1), sum(4 * i + 2), sum(4 * i + 3)};
    self.sync();
    if (!self.ask([&] { return arrivals.add_one() == last - first; })) return false;
  }
  if (self.thread == 0) arrivals.wipe();

#pragma unroll UNROLL
  for (int i = 0; i < Member::kQuads * kQuad; ++i) sum(i) = can_stay ? sum(i) : -0.0F;
#pragma unroll 1
  for (u32 run = first; run <= last; ++run) {
    if (can_stay && run == own) continue;
    add_piece<Member>(piece_of(run), sum);
  }
  return true;
}

}  // namespace gemmtune
