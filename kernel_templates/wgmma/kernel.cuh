// GEMM on Hopper's warpgroup tensor cores. One producer thread streams tiles into a ring of stages with TMA, while
// consumer warpgroups multiply them with `wgmma`, each keeping a TM x TN tile of sums.
#pragma once

#include "kernel_templates/device/helper_steps.cuh"
#include "kernel_templates/device/ptx_wgmma.cuh"
#include "kernel_templates/wgmma/output.cuh"
#include "kernel_templates/wgmma/stages.cuh"

namespace gemmtune::wgmma {

static_assert(!ACCUMULATE_F16, "wgmma kernels accumulate in fp32");
static_assert(!kGroupsDepth, "TMA can't stop where a group ends along K");
static_assert(!OUTPUT_F32 || STORE != kStoreByTma, "TMA's boxes hold 16-bit elements");
static_assert(!EPILOGUE_GATED || !SWAP || STORE != kStoreByTma, "under SWAP, the two products are in different warps");

constexpr int kThreads = geometry().threads();
constexpr bool kTradesRegisters = geometry().trades_registers();

/// A block that starts before the kernel in front of it has ended can't load yet, but can have its first step on the
/// way. More than one would hold up the loads themselves, and filling the stages with weights meanwhile slows that
/// kernel as much as it speeds up this one.
GT_DEVICE void prefetch_first_step(const Arguments& args, const Job& job) {
  TileA::prefetch(args, job, job.k.begin);
  TileB::prefetch(args, job, job.k.begin);
}

GT_DEVICE void produce(const Arguments& args, Jobs& jobs) {
  await_stream_order();
  Stage stage;
  do {
    const Job& job = jobs.current();
#pragma unroll 1
    for (int k = job.k.begin; k < job.k.begin + steps_of(job) * BK; k += BK, stage.advance()) {
      barrier_wait(stage.empty(), stage.parity ^ 1);
      barrier_arrive_expecting(stage.full(), TileA::kBytes + TileB::kBytes);
      TileA::load(stage, args, job, k);
      TileB::load(stage, args, job, k);
    }
  } while (jobs.advance());

  // A block must outlive the other blocks' accesses to its shared memory, and the last are their releases.
  if constexpr (kLayerSize > 1) {
#pragma unroll 1
    for (int i = 0; i < STAGES; ++i, stage.advance()) barrier_wait(stage.empty(), stage.parity ^ 1);
  }
}

/// Starts the multiplies of one stage. The instruction's 64-row side is A's, or under SWAP B's, so that a problem
/// with few rows wastes none of it.
GT_DEVICE void multiply_stage(Sums& sums, const Stage& stage, const Consumer& self, bool add) {
  using Tall = OperandTile<!SWAP>;
  using Wide = OperandTile<SWAP != 0>;
  const u64 tall = Tall::descriptor(stage, SWAP ? self.first_column() : self.first_row());
  const u64 wide = Wide::descriptor(stage, SWAP ? self.first_row() : self.first_column());
  wgmma_fence();
#pragma unroll UNROLL_K
  for (int k = 0; k < BK; k += 16) {
#pragma unroll UNROLL
    for (int slab = 0; slab < kSlabs; ++slab) {
      wgmma_64xNx16<INPUT_BF16, kWidth, Tall::kKMajor, Wide::kKMajor>(
          sums[slab], tall + Tall::distance(slab * kSlab, k), wide + Wide::distance(0, k), add || k > 0);
    }
  }
  commit_wgmmas();
}

/// Multiplies a job's stages. One stage's multiplies stay in flight while the one before is released, so the tensor
/// cores never drain. With TURNS = 2, `hand_over` lets the other team start before the last of them has finished.
///
/// With LEAD, the second warpgroup of two leaves the tensor cores to the first for as many of the last steps as the
/// ring holds. The first then writes its sums while the second catches up, and starts the next job while that writes.
GT_DEVICE void multiply_job(Sums& sums, Stage& stage, const Consumer& self, Writer& writer, const Job& job,
                            bool hand_over) {
  const int steps = steps_of(job);
  const bool with_lead = LEAD && steps >= STAGES;
  Stage previous;
#pragma unroll 1
  for (int step = 0; step < steps; ++step, previous = stage, stage.advance()) {
    if (with_lead && self.index == 1 && step == steps - (STAGES - 1)) sync_named(kLeadBarrier, 2 * kWarpgroupSize);
    barrier_wait(stage.full(), stage.parity);
    multiply_stage(sums, stage, self, step > 0);
    writer.look_ahead(job, steps - 1 - step);
    await_wgmmas<1>();
    if (step > 0) previous.release(self.lane);
  }
  if (with_lead && self.index == 0) signal_named(kLeadBarrier, 2 * kWarpgroupSize);
  if (hand_over) signal_named(kFirstTurnBarrier + 1 - self.turn(), kConsumers * kWarpgroupSize);
  writer.make_room();
  await_wgmmas<0>();
  previous.release(self.lane);
#pragma unroll UNROLL
  for (int i = 0; i < kSlabs * kWidth / 2; ++i) pin_register(sums[i / (kWidth / 2)][i % (kWidth / 2)]);
}

/// A warpgroup whose rows all lie past its group's end leaves the tensor cores to the others, and only frees the
/// stages.
constexpr bool kPassesOver = kGroupsRows && kTeam > 1 && !LEAD && CLUSTER_K == 1;

GT_DEVICE void pass_over(Stage& stage, const Consumer& self, const Job& job) {
#pragma unroll 1
  for (int step = 0; step < steps_of(job); ++step, stage.advance()) {
    barrier_wait(stage.full(), stage.parity);
    shuffle(0, 0);  // the lanes meet, or one might still wait for this phase when the next has ended
    stage.release(self.lane);
  }
}

/// With TURNS = 2, two teams take alternate jobs, so that one multiplies while the other writes its tile.
GT_DEVICE void consume(const Arguments& args, Jobs& jobs, const Consumer& self) {
  Stage stage;
  Writer writer(args, self);
#if __CUDACC_VER_MAJOR__ < 13
  Sums sums{};  // ptxas 12.4 serialises the multiplies if their sums start undefined
#else
  Sums sums;
#endif
  await_stream_order();
  u32 number = 0;
  do {
    const Job& job = jobs.current();
    if (number % TURNS != self.turn()) {
      stage.skip(steps_of(job));
      continue;
    }
    if (kPassesOver && args.k <= kDeepestPassedOver && self.corner(job).row >= job.item.group_end) {
      pass_over(stage, self, job);
      writer.skip();
      continue;
    }
    writer.open(job);
    if (TURNS > 1 && number > 0) sync_named(kFirstTurnBarrier + self.turn(), kConsumers * kWarpgroupSize);
    multiply_job(sums, stage, self, writer, job, TURNS > 1 && jobs.has_next());
    writer.write(sums, job, number / TURNS);
  } while (++number, jobs.advance());
  writer.close();
}

// Every instruction before the first load or after the last multiply shows in a short kernel's time.
extern "C" __global__ void __launch_bounds__(kThreads, 1) gemmtune_multiply(const __grid_constant__ Arguments args) {
  constexpr int kWarpsPerGroup = kWarpgroupSize / kWarpSize;
  const u32 warp = warp_index();
  const u32 lane = threadIdx.x % kWarpSize;
  if (warp == 0 && elect_one()) {
    prefetch_tensor_map(args.map_a);
    prefetch_tensor_map(args.map_b);
    if (EPILOGUE_GATED) prefetch_tensor_map(args.map_up);
  }
  if (warp == 1 && elect_one()) {
#pragma unroll
    for (u32 index = 0; index < STAGES; ++index) Stage{index}.init_barriers();
    publish_barriers();
  }
  Jobs jobs(args);
  if (jobs.is_empty()) return;
  kLayerSize > 1 ? sync_cluster() : sync_block();

  if (warp < kWarpsPerGroup) {
    if constexpr (kTradesRegisters) shrink_registers_to<geometry().producer_registers()>();
    if (warp == 0) {
      if (elect_one()) produce(args, jobs);
    } else if (warp == 1 && args.starts_early && elect_one()) {
      prefetch_first_step(args, jobs.current());
    }
    if constexpr (CLUSTER_K > 1) {  // the two meetings of write_across_cluster
      sync_cluster();
      sync_cluster();
    }
  } else {
    if constexpr (kTradesRegisters) grow_registers_to<geometry().consumer_registers()>();
    Jobs own_jobs(args, block_afresh());  // ptxas spills what the consumers share with the producer's few registers
    consume(args, own_jobs, {static_cast<int>(warp / kWarpsPerGroup) - 1, warp % kWarpsPerGroup, lane});
  }
}

}  // namespace gemmtune::wgmma
