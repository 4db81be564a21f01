// The instructions that came with sm_90, as the PTX manual defines them. TMA is in tma.cpp.
#include "kernel_templates/device/ptx_hopper.cuh"

#include <cstring>

#include "kernel_templates/device/ptx.cuh"
#include "tests/kernels/emulator/banks.hpp"
#include "tests/kernels/emulator/machine.hpp"

namespace gemmtune {

using namespace emulator;

namespace {

/// The most that a thread can start with. `setmaxnreg` trades within what the block was given at its launch.
int starting_registers() { return smaller(65536 / self().block->threads / 8 * 8, 248); }

void check_register_count(int registers, bool in_right_direction) {
  if (!in_right_direction || registers < 24 || registers > 256 || registers % 8 != 0) {
    fail("setmaxnreg can't go from ", starting_registers(), " to ", registers, " registers");
  }
  collectively("setmaxnreg", [] {});
}

}  // namespace

// Warps and warpgroups

int warp_index() {
  collectively("shfl.idx", [] {});
  return static_cast<int>(self().index / kWarpSize);
}

bool elect_one() {
  constexpr u32 kLeader = 5;  // the manual doesn't promise lane 0
  collectively("elect", [] {});
  return self().lane() == kLeader;
}

void sync_named(int id, int threads) { arrive_at_named(id, threads, true); }
void signal_named(int id, int threads) { arrive_at_named(id, threads, false); }

void emulator::shrink_registers_to(int registers) {
  check_register_count(registers, registers <= starting_registers());
  self().block->spare_registers += starting_registers() - registers;
  self().block->registers_freed.notify_all();
}

void emulator::grow_registers_to(int registers) {
  check_register_count(registers, registers >= starting_registers());
  Block& block = *self().block;
  const int more = registers - starting_registers();
  while (block.spare_registers < more) block.registers_freed.wait("spare registers");
  block.spare_registers -= more;
}

// Clusters

void cluster_arrive() {
  self().writer.seen_by_cluster = self().writer.writes;
  cluster_arrive_relaxed();
}

void cluster_arrive_relaxed() {
  Cluster& cluster = *self().block->cluster;
  if (self().cluster_phase) fail("the thread arrives at the cluster's barrier twice without waiting");
  self().cluster_phase = cluster.phase;
  ++cluster.arrived;
  cluster.end_phase_if_complete();
}

void cluster_wait() {
  Cluster& cluster = *self().block->cluster;
  if (!self().cluster_phase) fail("the thread waits at the cluster's barrier without arriving");
  if (self().cluster_phase == cluster.phase) cluster.phase_ended.wait("the cluster's barrier");
  self().cluster_phase.reset();
}

u32 address_in_block(u32 address, u32 rank) { return rank * kRankStride + address % kRankStride; }

const void* emulator::cluster_to_read(u32 address, u32 bytes) {
  BankWatch::note("ld.shared::cluster", address, bytes);
  Block& block = block_of_rank(address / kRankStride);
  return &block == self().block ? block.shared.read(address, bytes) : block.shared.read_from_cluster(address, bytes);
}

// Memory barriers

namespace {

MemoryBarrier& own_barrier(u32 address) {
  own_shared(address);
  return self().block->barrier_at(address);
}

}  // namespace

void barrier_init(u32 barrier, int arrivals) {
  own_shared(barrier).reserve_for_barrier(barrier);
  const auto [entry, is_new] = self().block->memory_barriers.try_emplace(barrier % kRankStride);
  if (!is_new || arrivals < 1) fail("an mbarrier is initialised twice, or for no arrivals");
  entry->second.unpublished_by = &self();
  entry->second.arrivals = arrivals;
  entry->second.missing_arrivals = arrivals;
}

void publish_barriers() {
  for (auto& [address, barrier] : self().block->memory_barriers) {
    if (barrier.unpublished_by == &self()) barrier.unpublished_by = nullptr;
  }
}

void barrier_arrive(u32 barrier) { own_barrier(barrier).count(1, 0); }

void barrier_arrive_remote(u32 barrier) {
  block_of_rank(barrier / kRankStride).published_barrier_at(barrier).count(1, 0);
}

void barrier_arrive_expecting(u32 barrier, int bytes) { own_barrier(barrier).count(1, -bytes); }

/// A thread that sleeps through two phases sees the same parity again, and goes on waiting.
void barrier_wait(u32 barrier, u32 parity) {
  if (parity > 1) fail("an mbarrier's parity can't be ", parity);
  MemoryBarrier& awaited = own_barrier(barrier);
  while (awaited.parity == parity) awaited.ended.wait("an mbarrier");
}

/// Lanes hold their matrices as `ldmatrix` leaves them, and lane l has the address of row l % 8 of matrix l / 8.
void emulator::store_matrices(u32 address, const Words<4>& matrices, bool transpose, int count) {
  struct Store {
    Words<4> matrices;
    Vector<Half, 8> row;
  } own{matrices, {}};
  collectively(transpose ? "stmatrix.trans" : "stmatrix", own, [=](const Lanes<Store*>& lanes) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto element = [&](int row, int column) {
        return half_of(lanes[4 * row + column / 2]->matrices[lane / 8], column % 2);
      };
      for (int i = 0; i < 8; ++i) lanes[lane]->row[i] = transpose ? element(i, lane % 8) : element(lane % 8, i);
    }
  });
  if (std::cmp_greater_equal(self().lane(), 8 * count)) return;
  BankWatch::note("stmatrix", address, kChunkBytes);
  std::memcpy(own_shared(address).write(address, kChunkBytes, self().writer), &own.row, kChunkBytes);
}

}  // namespace gemmtune
