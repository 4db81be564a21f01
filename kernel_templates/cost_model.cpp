#include "kernel_templates/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace gemmtune {
namespace {

// These, and the coefficients in the families' profiles, are fitted to trials on Hopper.
constexpr double kLaunchUs = 1.3;
constexpr double kFurtherStepUs = 1.1;
constexpr double kMemoryLatencyCycles = 1500;
constexpr double kLoadedLatencyCycles = 2200;
constexpr double kClusterSyncCycles = 420;
constexpr double kDramEfficiency = 0.86;
constexpr double kSmBytesPerCycle = 57;   // what one SM can take in
constexpr double kL2BytesPerCycle = 57;   // what the L2 gives each SM when all are asking
constexpr double kOutsideLineCost = 3.1;  // of a TMA box's line past the edge, against a real one
constexpr double kClusterReach = 0.92;    // the share of SMs that clusters of three or more can fill
constexpr double kReadOnceGain = 0.98;

// At the power limit, time is energy. These are the cycles that an SM's share of the power takes to pay for a cycle
// of multiplying or of shared memory, and for a byte from the L2 or from memory.
constexpr double kMathEnergy = 0.63;
constexpr double kSharedEnergy = 0.11;
constexpr double kL2Energy = 0.0037;
constexpr double kDramEnergy = 0.018;

/// The time of overlapping activities: a little more than the longest, the more so the closer the others come.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) {
    const double fourth = time * time * time * time;
    sum += fourth * fourth;
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

/// The kernel laid over the problem and the GPU.
struct Schedule {
  double m, n, k;
  double tile_rows, tile_columns;
  double jobs;
  double sms;          ///< that get work
  double jobs_per_sm;  ///< on the busiest
  double together;     ///< of those, how many run at once
  double steps;        ///< in a job

  Schedule(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu)
      : m(static_cast<double>(problem.m)),
        n(static_cast<double>(problem.n)),
        k(static_cast<double>(problem.k)),
        tile_rows(std::ceil(m / (kernel.tile_m * kernel.cluster_m)) * kernel.cluster_m),
        tile_columns(std::ceil(n / (kernel.tile_n * kernel.cluster_n)) * kernel.cluster_n) {
    const int cluster = kernel.cluster_size();
    const int parts = kernel.split_k * kernel.cluster_k;
    const int resident = blocks_per_sm(kernel, arch_of(gpu.arch));
    const int usable =
        std::max(cluster, static_cast<int>(gpu.sm_count * (cluster <= 2 ? 1 : kClusterReach)) / cluster * cluster);
    jobs = tile_rows * tile_columns * parts;
    sms = std::min<double>(usable, jobs);
    jobs_per_sm = std::ceil(jobs / usable);
    together = std::min<double>(resident, jobs_per_sm);
    steps = std::ceil(std::ceil(k / kernel.depth) / parts);
  }
};

double bytes_from_l2(const KernelProfile& kernel, const Schedule& schedule) {
  const double lines = std::min<double>(kernel.tile_m, schedule.m) / kernel.cluster_n +
                       std::min<double>(kernel.tile_n, schedule.n) / kernel.cluster_m;
  return lines * kernel.depth * kHalfBytes;
}

double step_cycles(const KernelProfile& kernel, const Schedule& schedule, const Gpu& gpu) {
  const double inside = std::min<double>(kernel.tile_m, schedule.m) + std::min<double>(kernel.tile_n, schedule.n);
  const double outside = kernel.loads_boxes ? kernel.tile_m + kernel.tile_n - inside : 0;
  const double loading = std::max((inside + kOutsideLineCost * outside) * kernel.depth * kHalfBytes / kSmBytesPerCycle,
                                  bytes_from_l2(kernel, schedule) * schedule.sms / gpu.sm_count / kL2BytesPerCycle);
  const double starved = schedule.steps <= kernel.stages ? 0 : kLoadedLatencyCycles / (kernel.stages - 1);
  return overlapped({kernel.math_cycles, kernel.shared_cycles, loading, kernel.serial_cycles / schedule.together,
                     starved / schedule.together});
}

double energy_cycles(const KernelProfile& kernel, const Schedule& schedule, double dram_bytes, const Gpu& gpu) {
  const double step = kMathEnergy * kernel.math_cycles + kSharedEnergy * kernel.shared_cycles +
                      kL2Energy * bytes_from_l2(kernel, schedule);
  return (schedule.jobs * schedule.steps * step + kDramEnergy * dram_bytes) / gpu.sm_count;
}

/// An operand is read again for each wave that needs it, unless the L2 still holds it.
double dram_bytes(const KernelProfile& kernel, const Schedule& schedule, const Gpu& gpu) {
  const double cache = gpu.l2_kib * 1024.0 / 2;
  const double wave = schedule.sms * schedule.together;
  const double band = std::max<double>(kernel.band * kernel.cluster_m, wave / schedule.tile_columns);
  const double rows = std::min(band, schedule.tile_rows);
  const double line_bytes = schedule.k * kHalfBytes;
  const double reads_of_a = rows * kernel.tile_m * line_bytes < cache ? 1 : schedule.tile_columns * rows / wave;
  const double reads_of_b = schedule.n * line_bytes < cache ? 1 : schedule.tile_rows / rows;
  return line_bytes * (schedule.m * std::max(1.0, reads_of_a) + schedule.n * reads_of_b) +
         schedule.m * schedule.n * kHalfBytes;
}

double dram_microseconds(double bytes, const Gpu& gpu) { return bytes / (kDramEfficiency * gpu.memory_gb_per_s * 1e3); }

double repack_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  double elements = 0;
  for (const MatrixShape& shape : {problem.a(), problem.b()}) {
    if (needs_repacking(kernel.needs, shape, problem.alignment == kChunkBytes)) {
      elements += static_cast<double>(shape.lines) * static_cast<double>(shape.width);
    }
  }
  return elements == 0 ? 0 : kFurtherStepUs + dram_microseconds(2 * elements * kHalfBytes, gpu);
}

}  // namespace

int blocks_per_sm(const KernelProfile& kernel, const Arch& arch) {
  constexpr int kRegistersPerSm = 65536;
  const int by_shared = arch.shared_bytes_per_sm() / (kernel.shared_bytes + arch.reserved_shared_bytes());
  const int by_registers = kRegistersPerSm / (round_up(kernel.registers, 8) * kernel.threads);
  return std::max(1, std::min({arch.blocks_per_sm, arch.threads_per_sm / kernel.threads, by_shared, by_registers}));
}

double predict_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  const Schedule schedule(kernel, problem, gpu);
  const double job = schedule.steps * step_cycles(kernel, schedule, gpu);

  // A persistent block loads for its next tile while it writes this one; a new block starts from nothing.
  const double filling =
      kernel.startup_cycles + kMemoryLatencyCycles + (kernel.cluster_size() > 1 ? kClusterSyncCycles : 0);
  const double hidden = std::min(kernel.epilogue_cycles * kernel.epilogue_hidden, job);
  const double between = kernel.epilogue_cycles - hidden + (kernel.persistent ? 0 : filling);
  const double changeovers = (std::ceil(schedule.jobs_per_sm / schedule.together) - 1) * between / schedule.together;
  const double ends = filling + kernel.epilogue_cycles;

  const double bytes = dram_bytes(kernel, schedule, gpu) * (kernel.reads_once ? kReadOnceGain : 1);
  const double working =
      overlapped({(schedule.jobs_per_sm * job + changeovers) / gpu.clock_mhz, dram_microseconds(bytes, gpu),
                  energy_cycles(kernel, schedule, bytes, gpu) / gpu.clock_mhz});
  const double partial_bytes = schedule.m * schedule.n * kernel.split_k * sizeof(float);
  const double reducing = kernel.split_k == 1 ? 0 : kFurtherStepUs + dram_microseconds(1.5 * partial_bytes, gpu);
  return kernel.doubt *
         (kLaunchUs + repack_microseconds(kernel, problem, gpu) + ends / gpu.clock_mhz + working + reducing);
}

double ideal_microseconds(const Problem& problem, const Gpu& gpu) {
  double bytes = 0;
  for (const MatrixShape& shape : {problem.a(), problem.b(), problem.c()})
    bytes += static_cast<double>(shape.lines) * static_cast<double>(shape.width) * kHalfBytes;
  const double flops_per_us = 2.0 * arch_of(gpu.arch).rates.mma_f32 * gpu.sm_count * gpu.clock_mhz;
  return kLaunchUs + std::max(problem.flops() / flops_per_us, dram_microseconds(bytes, gpu));
}

}  // namespace gemmtune
