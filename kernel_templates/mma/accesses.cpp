// Where the lanes of the mma kernel (kernel.cuh) go in shared memory.
#include <algorithm>
#include <iterator>

#include "kernel_templates/common_space.hpp"
#include "kernel_templates/mma/family.hpp"

namespace gemmtune::mma {
namespace {

/// A thread's place, as in the kernel's `Warp`.
struct Seat {
  u32 lane;
  u32 row;
  u32 column;
  u32 slice;

  Seat(const Values& v, u32 thread)
      : lane(thread % kWarpSize),
        row(thread / kWarpSize % (v[BM] / v[TM])),
        column(thread / kWarpSize / (v[BM] / v[TM]) % (v[BN] / v[TN])),
        slice(thread / kWarpSize / (warps(v) / v[SLICES])) {}
};

int threads(const Values& v) { return warps(v) * kWarpSize; }

/// `load_fragment`. A block loads each round a round ahead, and so the first once more than the others.
SharedAccess fragment_loads(const Values& v, bool is_a, bool k_major, CallCounts counts) {
  const TileLayout tile = operand_layout(v[is_a ? BM : BN], v[BK], k_major, v[SMEM]);
  const int share = v[is_a ? TM : TN];
  const int rounds = v[BK] / v[SLICES] / kSide;
  SharedAccess loads{is_a ? "load A" : "load B", SharedInstruction::load_matrices, kChunkBytes};
  for (int round = 0; round < rounds; ++round) {
    for (int first = 0; first < share; first += kSide) {
      loads.add(counts.steps + (round == 0 ? counts.jobs : 0), threads(v), [&](u32 thread) {
        const Seat seat(v, thread);
        const u32 first_hop = seat.lane / 8 % 2 * 8;
        const u32 second_hop = seat.lane / 16 * 8;
        const u32 at = first + (is_a ? seat.row * share + first_hop : seat.column * share + second_hop);
        const u32 k = (seat.slice * rounds + round) * kSide + (is_a ? second_hop : first_hop);
        return k_major ? tile.offset(at + seat.lane % 8, k) : tile.offset(k + seat.lane % 8, at);
      });
    }
  }
  return loads;
}

/// `write_sums`
std::array<SharedAccess, 2> sums_out(const Values& v, bool in_quads, std::int64_t jobs) {
  const SumsLayout staged{v[BM] / v[TM] * kSide, v[BN]};
  const std::int64_t passes = jobs * (v[TM] / kSide);
  SharedAccess stores{"stage sums", SharedInstruction::store, sizeof(Floats<2>)};
  for (int down = 0; down < kSide; down += 8) {
    for (int across = 0; across < v[TN]; across += 8) {
      stores.add(passes, threads(v), [&](u32 thread) {
        const Seat seat(v, thread);
        return staged.offset(seat.slice * staged.rows + seat.row * kSide + down + seat.lane / 4,
                             seat.column * v[TN] + across + seat.lane % 4 * 2);
      });
    }
  }
  return {stores, drain_reads(staged, v[SLICES], threads(v), in_quads, passes)};
}

/// `write_halves`
std::array<SharedAccess, 2> halves_out(const Values& v, std::int64_t jobs) {
  const TileLayout tile{v[BM], v[BN], kSwizzle};
  SharedAccess stores{"stage C", SharedInstruction::store, sizeof(u32), SharedAccess::Calls::beta_zero};
  for (int down = 0; down < v[TM]; down += 8) {
    for (int across = 0; across < v[TN]; across += 8) {
      stores.add(jobs, threads(v), [&](u32 thread) {
        const Seat seat(v, thread);
        return tile.offset(seat.row * v[TM] + down + seat.lane / 4, seat.column * v[TN] + across + seat.lane % 4 * 2);
      });
    }
  }
  SharedAccess loads{"drain C", SharedInstruction::load, kChunkBytes, SharedAccess::Calls::beta_zero};
  const int per_row = v[BN] / kChunk;
  loads.add(jobs, v[BM] * per_row, [&](u32 chunk) { return tile.offset(chunk / per_row, chunk % per_row * kChunk); });
  return {stores, loads};
}

}  // namespace

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) {
  const Problem& problem = task.problem;
  const KernelProfile kernel = mma_family().profile(v, task);
  const CallCounts counts = count_call(kernel, problem);
  std::vector<SharedAccess> all = pipeline_fills(v, task, kernel);
  all.push_back(fragment_loads(v, true, !problem.trans_a(), counts));
  all.push_back(fragment_loads(v, false, problem.trans_b(), counts));

  const bool has_short_way = can_write_halves(v, problem) && has_aligned_c(problem);
  if (has_short_way) std::ranges::copy(halves_out(v, counts.jobs), std::back_inserter(all));
  for (SharedAccess& access : sums_out(v, v[SPLIT_K] > 1 || has_aligned_c(problem), counts.jobs)) {
    if (has_short_way) access.calls = SharedAccess::Calls::beta_nonzero;
    all.push_back(access);
  }
  return all;
}

}  // namespace gemmtune::mma
