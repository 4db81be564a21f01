// GPU architectures and GPUs: the limits that prune configs, and the rates that the cost model uses.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gemmtune {

/// A card, or for an estimate a typical one of its architecture, which has no name.
struct Gpu {
  std::string name;
  int arch = 0;  ///< 86 for sm_86
  int sm_count = 0;
  int clock_mhz = 0;
  int memory_gb_per_s = 0;
  int l2_kib = 0;
  bool throttles = true;  ///< false: the clock stays as it is, whatever power a kernel draws
};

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

  struct Typical {
    int sm_count;
    int clock_mhz;
    int memory_gb_per_s;
    int l2_kib;
  } typical;

  [[nodiscard]] int shared_bytes_per_block() const { return shared_kib_per_block * 1024; }

  /// From sm_80 on, the driver keeps this much of the SM's shared memory for each block.
  [[nodiscard]] int reserved_shared_bytes() const { return version >= 80 ? 1024 : 0; }
  [[nodiscard]] int shared_bytes_per_sm() const { return shared_bytes_per_block() + reserved_shared_bytes(); }
  [[nodiscard]] bool has_dependent_launch() const { return version >= 90; }
  [[nodiscard]] Gpu typical_gpu() const;
};

std::span<const Arch> architectures();

/// Throws an InputError if gemmtune doesn't know the version.
const Arch& arch_of(int version);

/// Reads `sm_86`, `86`, `8.6` or `sm_90a`.
const Arch& parse_arch(std::string_view text);

/// `sm_86`
std::string arch_name(int version);

}  // namespace gemmtune
