// GPU architectures and GPUs: the limits that prune configs, and the rates that the cost model uses.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gemmtune {

/// A GPU of this machine's, or for an estimate a card that is assumed.
struct Gpu {
  std::string name;  ///< as the driver has it; empty if it is assumed
  int arch = 0;      ///< 86 for sm_86
  int sm_count = 0;
  int clock_mhz = 0;
  int memory_gb_per_s = 0;
  int l2_kib = 0;
  int tensor_rate = 0;             ///< as `Arch::Rates::mma_f32`; 0 if nothing is known but the architecture
  int l2_rate = 0;                 ///< likewise, as `Arch::l2_bytes_per_cycle`
  int memory_mib = 0;              ///< 0 if it is assumed
  bool maps_memory = true;         ///< it has virtual memory management, which some vGPUs lack
  bool throttles = true;           ///< false: the clock stays as it is, whatever power a kernel draws
  bool renumbers_clusters = true;  ///< false: as in trials that were recorded without runtime/launch/placement.hpp
  std::string card;                ///< the one that is assumed, as cards.cpp names it

  /// Multiply-adds in one cycle of one SM, by `mma.sync`.
  [[nodiscard]] double mma_rate(bool f16_sums = false) const;
  /// By the fastest instructions that gemmtune has for it.
  [[nodiscard]] double peak_rate(bool f16_sums = false) const;
  [[nodiscard]] double l2_bytes_per_cycle() const;
};

/// What a GPU was measured to do.
struct MeasuredRates {
  int clock_mhz = 0;
  int tensor_rate = 0;
  int memory_gb_per_s = 0;
  int l2_rate = 0;

  bool operator==(const MeasuredRates&) const = default;
};

/// The cost model was fitted to nominal figures, so those stay where a measurement only confirms them.
Gpu with_rates(Gpu gpu, const MeasuredRates& rates);

struct Arch {
  int version;
  int shared_kib_per_block;
  int threads_per_sm;
  int blocks_per_sm;

  /// Multiply-adds in one cycle of one SM. Where an architecture's cards differ, those of the most common.
  struct Rates {
    int mma_f32;
    int mma_f16;
    int simt_f32;
    int simt_f16;
  } rates;

  /// What the L2 gives each SM in a cycle, when all are asking. Hopper's is in effect far above the others', since it
  /// serves the requests of neighbouring SMs for one line together.
  int l2_bytes_per_cycle;

  [[nodiscard]] int shared_bytes_per_block() const { return shared_kib_per_block * 1024; }

  /// From sm_80 on, the driver keeps this much of the SM's shared memory for each block.
  [[nodiscard]] int reserved_shared_bytes() const { return version >= 80 ? 1024 : 0; }
  [[nodiscard]] int shared_bytes_per_sm() const { return shared_bytes_per_block() + reserved_shared_bytes(); }
  [[nodiscard]] bool has_dependent_launch() const { return version >= 90; }

  /// The card that is assumed where only the architecture is named.
  [[nodiscard]] Gpu typical_gpu() const;
};

std::span<const Arch> architectures();

/// One that is newer than gemmtune gets the least limits of any, and the rates of the one before it. Null for a
/// version that is too old, or can't be.
const Arch* find_arch(int version);

/// Throws an InputError in place of null.
const Arch& arch_of(int version);

/// Reads `sm_86`, `86`, `8.6` or `sm_90a`.
const Arch& parse_arch(std::string_view text);

/// `sm_86`
std::string arch_name(int version);

}  // namespace gemmtune
