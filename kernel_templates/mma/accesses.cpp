// Where the lanes of the mma kernel go in shared memory.
#include <algorithm>
#include <iterator>

#include <utility>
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

  [[nodiscard]] u32 first_column(const Values& v, int products, u32 j) const {
    return j % products * (v[BN] / products) + column * (v[TN] / products) + j / products * 8;
  }
};

int threads(const Values& v) { return warps(v) * kWarpSize; }

/// `load_fragment`. A block loads each round a round ahead, and so the first once more than the others.
SharedAccess fragment_loads(const Values& v, bool is_a, const Problem& problem, CallCounts counts) {
  const bool k_major = is_a ? !problem.trans_a() : problem.trans_b();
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
        const u32 at = is_a ? seat.row * share + first + first_hop
                            : seat.first_column(v, problem.products(), (first + second_hop) / 8);
        const u32 k = (seat.slice * rounds + round) * kSide + (is_a ? second_hop : first_hop);
        return k_major ? tile.offset(at + seat.lane % 8, k) : tile.offset(k + seat.lane % 8, at);
      });
    }
  }
  return loads;
}

/// `write_sums`
std::vector<SharedAccess> sums_out(const Values& v, const Problem& problem, std::int64_t jobs) {
  const SumsLayout staged{v[BM] / v[TM] * kSide, v[BN]};
  const std::int64_t passes = jobs * (v[TM] / kSide);
  SharedAccess stores{"stage sums", SharedInstruction::store, sizeof(Floats<2>)};
  for (int down = 0; down < kSide; down += 8) {
    for (int across = 0; across < v[TN]; across += 8) {
      stores.add(passes, threads(v), [&](u32 thread) {
        const Seat seat(v, thread);
        return staged.offset(seat.slice * staged.rows + seat.row * kSide + down + seat.lane / 4,
                             seat.first_column(v, problem.products(), across / 8) + seat.lane % 4 * 2);
      });
    }
  }
  return {stores,
          drain_reads(staged, v[SLICES], v[BN] / problem.products(), threads(v), problem, v[SPLIT_K] > 1, passes)};
}

/// `write_halves`
std::vector<SharedAccess> halves_out(const Values& v, const Problem& problem, std::int64_t jobs) {
  const TileLayout tile{v[BM], v[BN] / problem.products(), kSwizzle};
  const int share = v[TN] / problem.products();
  const auto by_pairs = [&](const char* name, SharedInstruction instruction) {
    SharedAccess access{name, instruction, sizeof(u32)};
    for (int down = 0; down < v[TM]; down += 8) {
      for (int across = 0; across < share; across += 8) {
        access.add(jobs, threads(v), [&](u32 thread) {
          const Seat seat(v, thread);
          return tile.offset(seat.row * v[TM] + down + seat.lane / 4, seat.column * share + across + seat.lane % 4 * 2);
        });
      }
    }
    return access;
  };
  const auto by_chunks = [&](const char* name, SharedInstruction instruction) {
    SharedAccess access{name, instruction, kChunkBytes};
    const int per_row = tile.width / kChunk;
    access.add(jobs, v[BM] * per_row, [&](u32 chunk) -> std::optional<u32> {
      if (std::cmp_greater_equal(chunk, v[BM] * per_row)) return std::nullopt;
      return tile.offset(chunk / per_row, chunk % per_row * kChunk);
    });
    return access;
  };
  std::vector all{by_chunks("fill residual", SharedInstruction::store),
                  by_pairs("load residual", SharedInstruction::load)};
  for (SharedAccess& access : all) access.is_for_residual = true;
  all.push_back(by_pairs("stage C", SharedInstruction::store));
  all.push_back(by_chunks("drain C", SharedInstruction::load));
  return all;
}

}  // namespace

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) {
  const Problem& problem = task.problem;
  const KernelProfile kernel = mma_family().profile(v, task);
  const CallCounts counts = count_call(kernel, problem);
  std::vector<SharedAccess> all = pipeline_fills(v, task, kernel);
  for (const bool is_a : {true, false}) all.push_back(fragment_loads(v, is_a, problem, counts));
  const bool has_short_way = can_write_halves(v, problem) && has_aligned_c(problem);
  std::ranges::copy((has_short_way ? halves_out : sums_out)(v, problem, counts.jobs), std::back_inserter(all));
  return all;
}

}  // namespace gemmtune::mma
