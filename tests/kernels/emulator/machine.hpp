// The state of the cluster that is running, and the ways in which its threads wait for each other.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "kernel_templates/device/ptx_wgmma.cuh"
#include "tests/kernels/emulator/fault.hpp"
#include "tests/kernels/emulator/shared_memory.hpp"

namespace gemmtune::emulator {

struct Thread;
struct Block;
struct Cluster;

/// Something that threads sleep on.
class Signal {
 public:
  /// `what` is for the report of a deadlock.
  void wait(std::string_view what);
  void notify_all();

 private:
  std::vector<Thread*> sleepers_;
};

/// Asynchronous operations in committed groups. One finishes only when a wait demands it.
template <class Operation>
class Groups {
 public:
  void add(const Operation& operation) { pending_.emplace_back(committed_, operation); }
  void commit() { ++committed_; }
  [[nodiscard]] bool empty() const { return pending_.empty(); }

  void finish_all_but(int groups, auto finish) {
    auto next = pending_.begin();
    for (; next != pending_.end() && next->first < committed_ - groups; ++next) finish(next->second);
    pending_.erase(pending_.begin(), next);
  }

 private:
  std::vector<std::pair<int, Operation>> pending_;
  int committed_ = 0;
};

/// A value from each lane of a warp.
template <class T>
using Lanes = std::array<T, kWarpSize>;

struct AsyncCopy {
  u32 address;
  const void* source;  ///< null: zeros
};

struct Wgmma {
  WgmmaOperands operands;
  Lanes<float*> sums;
};

struct Warp {
  Thread* first_thread = nullptr;
  u32 awake = ~0U;  ///< a bit for each lane

  // The instruction at which its lanes are gathering.
  std::string_view instruction;
  Lanes<void*> operands{};
  int gathered = 0;
  int meetings = 0;  ///< how many such instructions it has executed
  Signal executed;

  Groups<Wgmma> wgmmas;
  bool wgmma_fenced = false;
};

struct Thread {
  Block* block = nullptr;
  Warp* warp = nullptr;
  u32 index = 0;
  bool exited = false;
  std::string_view waiting_for;

  bool follows_stream = false;
  std::optional<int> cluster_phase;  ///< in which it has arrived, until it has waited for its end
  Writer writer;
  Groups<AsyncCopy> copies;
  Groups<std::function<void()>> tma_stores;

  [[nodiscard]] u32 lane() const { return index % kWarpSize; }
};

struct NamedBarrier {
  int expected = 0;
  u32 warps = 0;  ///< a bit for each that has arrived
  int phase = 0;
  std::array<int, 2> last_true_vote{-1, -1};  ///< its phase, among the even and the odd ones
  Signal ended;
};

/// An `mbarrier`.
struct MemoryBarrier {
  const Thread* unpublished_by = nullptr;
  int arrivals = 0;
  int missing_arrivals = 0;
  int missing_bytes = 0;  ///< negative if they come before they are expected
  u32 parity = 0;         ///< of the phase in progress
  Signal ended;

  void count(int arrived, int bytes);
};

struct Block {
  Block(Cluster& owner, u32 rank_in_cluster, int thread_count, int shared_bytes);

  Cluster* cluster;
  u32 rank;
  int threads;
  int live_threads;
  SharedMemory shared;
  std::array<NamedBarrier, 16> named_barriers;
  std::map<u32, MemoryBarrier> memory_barriers;  ///< by address, without the rank
  int spare_registers = 0;
  Signal registers_freed;

  MemoryBarrier& barrier_at(u32 address);

  /// The same, for TMA or another block, which see it only after a fence.
  MemoryBarrier& published_barrier_at(u32 address);
};

struct Cluster {
  std::vector<Block> blocks;
  int live_threads = 0;

  // Its barrier.
  int arrived = 0;
  int phase = 0;
  Signal phase_ended;

  bool stream_is_clear = false;
  Signal stream_cleared;

  std::vector<std::function<void()>> tma_loads;  ///< under way; each call finishes one

  /// Threads that have exited count as arrived.
  void end_phase_if_complete();
};

/// The thread that is running.
Thread& self();

/// The running thread's shared memory, which must be where `address` lies.
SharedMemory& own_shared(u32 address);

/// A block of the running thread's cluster. Another than its own must be known to have started, and not have exited.
Block& block_of_rank(u32 rank);

/// For an instruction that touches global memory.
void require_stream_order(std::string_view instruction);

/// `bar.arrive`, or with `wait`, `bar.sync`.
void arrive_at_named(int id, int threads, bool wait);

/// Waits for the rest of the warp, unless this is the last lane: that gets true, and must then wake the others.
bool gather_warp(std::string_view instruction, void* operands);

/// An instruction of a whole warp. Once every lane has brought its operands, `execute` runs once, on them all.
template <class Operands>
void collectively(std::string_view instruction, Operands& operands, auto execute) {
  if (!gather_warp(instruction, &operands)) return;
  Warp& warp = *self().warp;
  Lanes<Operands*> lanes;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes[lane] = static_cast<Operands*>(warp.operands[lane]);
  execute(lanes);
  warp.executed.notify_all();
}

void collectively(std::string_view instruction, auto execute) {
  if (!gather_warp(instruction, nullptr)) return;
  execute();
  self().warp->executed.notify_all();
}

}  // namespace gemmtune::emulator
