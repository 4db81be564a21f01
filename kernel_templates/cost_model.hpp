// An analytic estimate of a kernel's time. It orders candidates; it is never shown as a measurement.
#pragma once

#include <array>

#include "kernel_templates/arch.hpp"
#include "kernel_templates/problem.hpp"

namespace gemmtune {

/// A kernel as the model sees it, whatever its family. Cycles are an SM's; a step is one stage of one block.
struct KernelProfile {
  int tile_m = 0;
  int tile_n = 0;
  int depth = 0;
  int stages = 0;
  int band = 1;
  int split_k = 1;
  int cluster_m = 1;
  int cluster_n = 1;
  int cluster_k = 1;
  bool reads_once = false;  ///< it tells the L2 not to keep an operand
  OperandNeeds needs = OperandNeeds::nothing;
  bool persistent = false;
  bool streams = false;      ///< stream-K
  bool loads_boxes = false;  ///< by TMA, for which lines past the matrix's edge aren't free
  bool has_lead = false;     ///< half of the block finishes a tile a ring's worth of steps early

  int threads = 0;
  int shared_bytes = 0;
  int registers = 0;    ///< a guess, for one thread
  double requests = 0;  ///< runs of up to 128 adjacent bytes that a step loads

  double math_cycles = 0;      ///< for which a step keeps the multipliers busy
  double shared_cycles = 0;    ///< for which it keeps shared memory busy
  double serial_cycles = 0;    ///< that it takes if no other block hides its latencies
  double startup_cycles = 0;   ///< from a block's start to its first load
  double epilogue_cycles = 0;  ///< from a tile's last multiply to its last store
  double epilogue_hidden = 0;  ///< the share of that which overlaps the block's next tile
  double step_energy = 0;      ///< of multiplying and reading the operands; see cost_model.cpp for the unit
  double doubt = 1;            ///< a factor on the whole time, for what is known to be slow but isn't modelled

  [[nodiscard]] int cluster_size() const { return cluster_m * cluster_n * cluster_k; }

  /// What decides most of its speed. Kernels of one structure differ by a few percent at most.
  using Structure = std::array<int, 9>;
  [[nodiscard]] Structure structure() const {
    return {tile_m, tile_n, depth, stages, cluster_m, cluster_n, cluster_k, split_k, streams ? 1 : 0};
  }
};

/// How many of its blocks fit on an SM.
int blocks_per_sm(const KernelProfile& kernel, const Arch& arch);

/// In a long run, at the clock that the kernel's own power allows.
double predict_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu);

/// At the power limit, kernels that race in short turns share one clock. This weighs such a time by the kernel's
/// energy, and is in proportion to what the kernel should take by itself.
double sustained_cost(double short_turn_us, const KernelProfile& kernel, const Problem& problem, const Gpu& gpu);

/// About what a good kernel takes, with none in mind: a launch, and the longer of multiplying and moving the data.
double ideal_microseconds(const Problem& problem, const Gpu& gpu);

/// Whether launching and waiting take so much of its time that no card gets near its power limit.
bool is_all_latency(const Problem& problem, const Gpu& gpu);

/// Whether it keeps the tensor cores so busy that most cards lower their clock. For planning: only the card can tell.
bool is_power_hungry(const Problem& problem, const Gpu& gpu);

}  // namespace gemmtune
