// What a kernel's accesses to shared memory cost in bank conflicts, and the accesses that families have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernel_templates/device/layout.hpp"
#include "kernel_templates/family.hpp"

namespace gemmtune {

enum class SharedInstruction : std::uint8_t {
  load,
  store,
  async_copy,
  load_matrices,
  store_matrices,
  cluster_load,
  // From here on the hardware makes the addresses, so there is nothing to count.
  tma,
  wgmma,
};

/// As PTX calls it: `ld.shared`.
std::string to_string(SharedInstruction instruction);

/// A wavefront is one pass over the 32 banks, each of which gives or takes one 4-byte word.
struct SharedTraffic {
  std::int64_t instructions = 0;  ///< of a whole warp
  std::int64_t wavefronts = 0;
  std::int64_t ideal = 0;  ///< the wavefronts that it would take without conflicts

  [[nodiscard]] std::int64_t conflicts() const { return wavefronts - ideal; }
  SharedTraffic& operator+=(const SharedTraffic& other);
  bool operator==(const SharedTraffic&) const = default;
};

/// What `cp.async` asks of the L2, in sectors of 32 bytes.
struct Fetches {
  std::int64_t sectors = 0;
  std::int64_t ideal = 0;
};

struct SharedAccess {
  /// The byte that a thread's access starts at. Empty if the thread sits this one out.
  using Address = std::function<std::optional<u32>(u32 thread)>;

  std::string name;
  SharedInstruction instruction = SharedInstruction::load;
  int bytes = 0;                 ///< at each lane's address
  bool is_for_residual = false;  ///< only a call whose beta isn't 0 makes it
  SharedTraffic traffic = {};
  int ways = 1;  ///< of its worst conflict
  Fetches fetches = {};

  [[nodiscard]] bool is_counted() const { return instruction < SharedInstruction::tma; }

  /// Counts an instruction that `threads` threads, a whole number of warps, execute `times` times in a call.
  void add(std::int64_t times, int threads, const Address& address);
};

/// Over a call with beta = 0.
SharedTraffic total_traffic(const std::vector<SharedAccess>& accesses);

Fetches total_fetches(const std::vector<SharedAccess>& accesses);

/// How often a call's blocks do things, all together.
struct CallCounts {
  std::int64_t jobs;   ///< a job is one block's tile of C over one part of K
  std::int64_t steps;  ///< along K
};

CallCounts count_call(const KernelProfile& kernel, const Problem& problem);

/// The filling of a `Pipeline`'s tiles of A and B (device/pipeline.cuh). What `cp.async` copies bypasses the
/// L1's load and store pipe, and is written as it arrives; only the zeros that it writes beyond an operand's edges take
/// wavefronts there, as a store would.
std::vector<SharedAccess> pipeline_fills(const Values& v, const Task& task, const KernelProfile& kernel);

/// The reads of `drain` (device/epilogue.cuh) from `parts` copies of `staged`, by `threads` threads, `times` times.
/// Along its rows, the problem's products take turns of `turn` columns.
SharedAccess drain_reads(SumsLayout staged, int parts, int turn, int threads, const Problem& problem, bool to_scratch,
                         std::int64_t times);

}  // namespace gemmtune
