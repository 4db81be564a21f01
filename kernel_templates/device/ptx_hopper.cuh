// One wrapper for each PTX instruction that came with sm_90: clusters, memory barriers and TMA.
#pragma once

#include "kernel_templates/device/arguments.hpp"

namespace gemmtune {

// Warps and warpgroups

/// This thread's warp, as a value that the compiler knows to be the same in all lanes.
GT_DEVICE int warp_index() {
  int warp = threadIdx.x / kWarpSize;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));
  return warp;
}

/// This thread's lane. What follows from it is worked out after this point, rather than before an enclosing loop, where
/// it would take up registers throughout.
GT_DEVICE u32 lane_afresh() {
  u32 lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane % kWarpSize;
}

/// This block's index, as a value that the compiler shares with no earlier one.
GT_DEVICE u32 block_afresh() {
  u32 block;
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(block));
  return block;
}

/// True in one lane of the warp, always the same one. All lanes must call it.
GT_DEVICE bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

/// Waits at named barrier `id` until `threads` threads have reached or signalled it.
GT_DEVICE void sync_named(int id, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }

GT_DEVICE void signal_named(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

template <int REGISTERS>
GT_DEVICE void shrink_registers_to() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
GT_DEVICE void grow_registers_to() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// Clusters

/// Arrives at the cluster's barrier, publishing this thread's writes to those that wait on it.
GT_DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.release;" ::: "memory"); }

/// Arrives without waiting for this thread's writes to land.
GT_DEVICE void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

GT_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

/// The address of the same place in the shared memory of block `rank` of the cluster.
GT_DEVICE u32 address_in_block(u32 address, u32 rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

template <int N>
GT_DEVICE Floats<N> load_from_cluster(u32 address) {
  Floats<N> v;
  if constexpr (N == 1) {
    asm volatile("ld.shared::cluster.f32 %0, [%1];" : "=f"(v[0]) : "r"(address) : "memory");
  } else {
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v[0]), "=f"(v[1]), "=f"(v[2]), "=f"(v[3])
                 : "r"(address)
                 : "memory");
  }
  return v;
}

// Memory barriers: a phase ends once its arrivals and its expected bytes are all in.

GT_DEVICE void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Makes new barriers visible to TMA and to the cluster's other blocks.
GT_DEVICE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

GT_DEVICE void barrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// `barrier` comes from `address_in_block`.
GT_DEVICE void barrier_arrive_remote(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}

GT_DEVICE void barrier_arrive_expecting(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/// Waits for the end of the phase with this parity. On a new barrier, parity 1 counts as ended.
GT_DEVICE void barrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred ended;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
      "@!ended bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// TMA. What lies outside the matrix reads as zero and isn't written.

// An instruction's name goes on either side of its number of dimensions, and its other operands, from %4 on, on either
// side of the box.
#define GT_TMA(VERB, OPTIONS, BEFORE, AFTER, ...)                                                                    \
  if constexpr (MANY) {                                                                                              \
    asm volatile(VERB ".3d" OPTIONS " " BEFORE "[%0, {%1, %2, %3}]" AFTER ";" ::"l"(&map), "r"(at.column),           \
                 "r"(at.line), "r"(at.matrix), __VA_ARGS__                                                           \
                 : "memory");                                                                                        \
  } else {                                                                                                           \
    asm volatile(VERB ".2d" OPTIONS " " BEFORE "[%0, {%1, %2}]" AFTER ";" ::"l"(&map), "r"(at.column), "r"(at.line), \
                 "n"(0), __VA_ARGS__                                                                                 \
                 : "memory");                                                                                        \
  }

GT_DEVICE void prefetch_tensor_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

/// Brings a box into the L2. Unlike a load, it may come before `await_stream_order`: the L2 is never out of date.
template <bool MANY>
GT_DEVICE void tma_prefetch(const TensorMap& map,
                            BoxCorner<MANY> at){GT_TMA("cp.async.bulk.prefetch.tensor", ".L2.global", "", "", "n"(0))}

/// A hint for loads that their lines should be the first to leave the L2. Loads that need no hint must have none:
/// an explicit `evict_normal` makes tiles that several blocks share a third slower.
GT_DEVICE u64 evict_first() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return policy;
}

#define GT_TMA_LOAD(OPTIONS, AFTER, ...)                                                                   \
  GT_TMA("cp.async.bulk.tensor", ".shared::cluster.global.mbarrier::complete_tx::bytes" OPTIONS, "[%4], ", \
         ", [%5]" AFTER, __VA_ARGS__)

template <bool MANY>
GT_DEVICE void tma_load(u32 address, const TensorMap& map, BoxCorner<MANY> at, u32 barrier, bool read_once) {
  if (read_once) {
    GT_TMA_LOAD(".L2::cache_hint", ", %6", "r"(address), "r"(barrier), "l"(evict_first()))
  } else {
    GT_TMA_LOAD("", "", "r"(address), "r"(barrier))
  }
}

/// Writes the box, and signals the barrier, at the same addresses in every block whose rank is a bit of `blocks`.
template <bool MANY>
GT_DEVICE void tma_multicast(u32 address, const TensorMap& map, BoxCorner<MANY> at, u32 barrier, u32 blocks,
                             bool read_once) {
  const auto mask = static_cast<unsigned short>(blocks);
  if (read_once) {
    GT_TMA_LOAD(".multicast::cluster.L2::cache_hint", ", %6, %7", "r"(address), "r"(barrier), "h"(mask),
                "l"(evict_first()))
  } else {
    GT_TMA_LOAD(".multicast::cluster", ", %6", "r"(address), "r"(barrier), "h"(mask))
  }
}

template <bool MANY>
GT_DEVICE void tma_store(const TensorMap& map, BoxCorner<MANY> at, u32 address){
    GT_TMA("cp.async.bulk.tensor", ".global.shared::cta.bulk_group", "", ", [%4]", "r"(address))}

GT_DEVICE void commit_tma_stores() {
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/// Waits until at most PENDING of this thread's committed groups of stores are still reading shared memory.
template <int PENDING>
GT_DEVICE void await_tma_store_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

/// Makes this thread's writes to shared memory visible to TMA.
GT_DEVICE void publish_to_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// The reverse of `load_matrices`.
template <bool TRANSPOSE, int COUNT>
GT_DEVICE void store_matrices(u32 address, const Words<COUNT>& m) {
  static_assert(COUNT == 4 || (COUNT == 2 && TRANSPOSE));
  if constexpr (COUNT == 2) {
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};"
                 :
                 : "r"(address), "r"(m[0]), "r"(m[1])
                 : "memory");
  } else if constexpr (TRANSPOSE) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address), "r"(m[0]), "r"(m[1]), "r"(m[2]), "r"(m[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address), "r"(m[0]), "r"(m[1]), "r"(m[2]), "r"(m[3])
                 : "memory");
  }
}

}  // namespace gemmtune
