// Where the lanes of the simt kernel (kernel.cuh) go in shared memory.
#include "kernel_templates/common_space.hpp"
#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/simt/family.hpp"

namespace gemmtune::simt {
namespace {

/// The rows of A or columns of B that a thread takes, as in the kernel's `Fragment`.
struct Share {
  bool is_a;
  int extent;
  int count;
  bool k_major;
  int threads_across;

  [[nodiscard]] int run() const { return k_major ? 1 : smaller(count, kChunk); }

  [[nodiscard]] u32 position(u32 thread, int i) const {
    const u32 place = is_a ? thread / threads_across : thread % threads_across;
    return (i / run() * (extent / count) + place) * run() + i % run();
  }
};

SharedAccess fragment_loads(const Values& v, const Share& share, std::int64_t steps) {
  const TileLayout tile = operand_layout(share.extent, v[BK], share.k_major, v[SMEM]);
  SharedAccess loads{share.is_a ? "load A" : "load B", SharedInstruction::load,
                     (share.k_major ? kChunk : share.run()) * kHalfBytes};
  for (int k = 0; k < v[BK]; k += share.k_major ? kChunk : 1) {
    for (int i = 0; i < share.count; i += share.run()) {
      loads.add(steps, threads(v), [&](u32 thread) {
        const u32 at = share.position(thread, i);
        return share.k_major ? tile.offset(at, k) : tile.offset(k, at);
      });
    }
  }
  return loads;
}

}  // namespace

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) {
  const Problem& problem = task.problem;
  const KernelProfile kernel = simt_family().profile(v, task);
  const auto [jobs, steps] = count_call(kernel, problem);
  const int across = v[BN] / v[TN];
  const Share columns{false, v[BN], v[TN], problem.trans_b(), across};
  std::vector<SharedAccess> all = pipeline_fills(v, task, kernel);
  all.push_back(fragment_loads(v, {true, v[BM], v[TM], !problem.trans_a(), across}, steps));
  all.push_back(fragment_loads(v, columns, steps));

  const SumsLayout staged{v[BM] / v[TM], v[BN]};
  const std::int64_t passes = jobs * v[TM];
  // Once the loop is unrolled, the compiler joins the stores of adjacent sums, up to four at a time.
  const bool unrolled = v[UNROLL] == kUnrollFull || v[UNROLL] == kUnrollAuto;
  const int joined = unrolled ? smaller(across == 1 ? v[TN] : columns.run(), kQuad) : 1;
  SharedAccess stores{"stage sums", SharedInstruction::store, joined * static_cast<int>(sizeof(float))};
  for (int j = 0; j < v[TN]; j += joined) {
    stores.add(passes, threads(v),
               [&](u32 thread) { return staged.offset(thread / across, columns.position(thread, j)); });
  }
  all.push_back(stores);
  all.push_back(drain_reads(staged, 1, v[BN] / problem.products(), threads(v), problem, v[SPLIT_K] > 1, passes));
  return all;
}

}  // namespace gemmtune::simt
