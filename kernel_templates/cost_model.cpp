#include "kernel_templates/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/fitted.hpp"
#include "kernel_templates/items.hpp"

namespace gemmtune {
namespace {

// Fixed costs. Cycles are an SM's, at the GPU's nominal clock.
constexpr double kLaunchUs = 1.3;
constexpr double kListUs = 1.5;  // taken to be as long as the shortest repack
const Fitted kRepackUs{1.45};
const Fitted kReduceUs{0.851};
const Fitted kReduceUsPerDoubling{0.177};  // of the parts of K
const Fitted kFirstLoadCycles{863};
const Fitted kClusterCycles{563};
const Fitted kCyclesPerClusterBlock{9.35};
const Fitted kMulticastCycles{102};
const Fitted kCyclesPerBlockStarted{3.75};
const Fitted kFirstStageShare{0.657, Fitted::kShare};  // of its loading, which nothing overlaps
const Fitted kLastStepShare{1, Fitted::kShare};        // of its multiplying, likewise

// Rates and latencies of the memory system.
const Fitted kLoadLatencyCycles{1500};
const Fitted kCachedLatencyCycles{702};
const Fitted kMulticastLatency{0.0829};      // more, as a stage is free only once all its sharers are done
const Fitted kMulticastFactor{1, {1, 1.1}};  // for keeping in step with them
const Fitted kStepsHeld{0.098};              // for which a stage stays in use after its load has arrived
const Fitted kLoadsQueued{2.51};             // that a stage's own load takes, on top of the latency
const Fitted kCyclesPerRequest{0.612};
const Fitted kSmBytesPerCycle{161};  // what one SM can take in
const Fitted kStoreBytesPerCycle{19.3};
const Fitted kOutsideLineCost{4, {0.5, 4}};      // of a TMA box's line past the edge, against a real one
const Fitted kEdgeShare{0.259, Fitted::kShare};  // of that which shows, where other tiles have no such lines
const Fitted kDramEfficiency{0.985, {0.8, 1}};
const Fitted kDramRunBytes{3.23};            // each run of adjacent bytes costs this many more
const Fitted kWriteCost{1.08, {0.2, 1.5}};   // of a byte of C, against one that is read
const Fitted kCacheShare{0.504, {0.15, 1}};  // of the L2 that keeps an operand from one wave to the next
const Fitted kReadOnceGain{0.997, {0.9, 1}};
const Fitted kReadOnceLoss{0.177};      // if others still had to read it
const Fitted kSharedReadCycles{0.097};  // in the L2, for a cold byte that several SMs ask for at once
const Fitted kRepackCost{2.62};
const Fitted kPartialSumsCost{0.981};

// Energy is counted in cycles of an SM's share of the power limit, at the top clock. A lower clock takes a lower
// voltage too, so it falls by less than the power must.
const Fitted kRestingPower{0.193, {0.1, 0.7}};
const Fitted kClockExponent{0.557, {0.33, 1}};
const Fitted kZeroEnergy{0.366, Fitted::kShare};  // of multiplying the zeros past a matrix's edge, against real values
const Fitted kSmEnergy{0.00554};                  // for a byte into an SM, from the L2, and from memory
const Fitted kL2Energy{0.0037};
const Fitted kDramEnergy{0.0555};
/// Of a byte's way to an SM, where renumbered clusters share a read. The recordings have none, so this isn't fitted: on
/// an H200, each MB/us of such reads gained 1.6% of speed, which is more than the L2's own part explains.
constexpr double kNearbySaving = 0.004;

// Stream-K's pieces, of which a block writes one and reads one.
const Fitted kPieceCycles{2640};
const Fitted kPieceCyclesPerSum{0.417};
const Fitted kThirdPieceShare{0.298};
const Fitted kStreamingFactor{1.02, {1, 1.1}};  // as its blocks share less of what they load

// The share of an activity's time that shows even while a longer one overlaps it.
const Fitted kMathFriction{0.168, Fitted::kShare};
const Fitted kSharedFriction{0.00166, Fitted::kShare};
const Fitted kWorkFriction{0.208, Fitted::kShare};
const Fitted kLoadingFriction{0.00084, Fitted::kShare};
const Fitted kSerialFriction{0.000921, Fitted::kShare};
const Fitted kLatencyFriction{0.000763, Fitted::kShare};
const Fitted kSmFriction{0.164, Fitted::kShare};
const Fitted kL2Friction{0.00214, Fitted::kShare};
const Fitted kDramFriction{0.136, Fitted::kShare};
const Fitted kStoreFriction{0.448, Fitted::kShare};

// Where one warpgroup leads the other at a tile's end.
const Fitted kLeadGain{0.0712, Fitted::kShare};  // of the last epilogue, if the multipliers set the pace
const Fitted kLeadLoss{1.29};                    // of the steps that are left to catch up on, if they don't

struct Activity {
  double cycles;
  double friction;
};

double eighth_power(double x) { return x * x * x * x * (x * x * x * x); }

/// The time of overlapping activities: a little more than the longest, the more so the closer the others come.
double overlapped(std::initializer_list<Activity> activities) {
  double powers = 0;
  for (const Activity& activity : activities) powers += eighth_power(activity.cycles);
  double total = std::sqrt(std::sqrt(std::sqrt(powers)));
  for (const auto& [cycles, friction] : activities) total += friction * cycles * (1 - eighth_power(cycles) / powers);
  return total;
}

double dram_bytes_per_us(const Gpu& gpu) { return kDramEfficiency * gpu.memory_gb_per_s * 1e3; }

/// The share of the SMs that clusters can fill. A cluster lies within a group of about 16 SMs, and the groups differ.
double cluster_reach(int blocks) {
  if (blocks <= 2) return 1;
  return 16 % blocks == 0 ? 0.92 : 0.78;
}

/// What an epilogue's arithmetic takes for each sum. These are counts of instructions, not fitted: an SM issues 128
/// threads' in a cycle, and an exponential or a reciprocal takes as long as eight.
double fusing_cycles(const Problem& problem) {
  const auto cost = [&](Epilogue steps, double instructions) { return problem.has(steps) ? instructions : 0; };
  const double per_element = cost(Epilogue::relu, 1) + cost(Epilogue::gelu, 10) +
                             cost(Epilogue::gelu_tanh | Epilogue::silu, 16) + cost(Epilogue::residual, 3);
  return (cost(Epilogue::bias, 2) + per_element / problem.products()) / 128;
}

/// The kernel laid over the problem and the GPU. A job is one tile of C over one part of K. Items count as one
/// tall product, in which each has a B of its own.
class Schedule {
 public:
  Schedule(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu)
      : kernel_(kernel),
        gpu_(gpu),
        l2_rate_(gpu.l2_bytes_per_cycle()),
        items_(busy_items(problem)),
        is_scattered_(
            kernel.cluster_size() > 1 &&
            (!gpu.renumbers_clusters || (problem.items() > 1 && items_.m <= kernel.tile_m * kernel.cluster_m))),
        m_(items_.count * items_.m),
        n_(static_cast<double>(problem.columns())),
        k_(items_.k),
        c_bytes_(1.0 * bytes_of(problem.out_dtype) / problem.products()),
        fusing_cycles_(kernel.split_k > 1 ? 0
                                          : fusing_cycles(problem) * kernel.tile_m * kernel.tile_n / kernel.cluster_k),
        rows_(row_tiles(problem, std::int64_t{kernel.tile_m} * kernel.cluster_m) * kernel.cluster_m),
        columns_(std::ceil(n_ / (kernel.tile_n * kernel.cluster_n)) * kernel.cluster_n) {
    const int cluster = kernel.cluster_size();
    const int parts = kernel.split_k * kernel.cluster_k;
    sms_ = std::max(1.0, std::floor(gpu.sm_count * cluster_reach(cluster) / cluster)) * cluster;
    jobs_ = rows_ * columns_ * parts;
    steps_ = std::ceil(std::ceil(k_ / kernel.depth) / parts);
    const double takers = jobs_ * (kernel.streams ? most_runs_per_tile(static_cast<u32>(steps_)) : 1);
    resident_ = std::min<double>(blocks_per_sm(kernel, arch_of(gpu.arch)), std::ceil(takers / sms_));
    wave_ = std::min(takers, sms_ * resident_);
    streams_ = takers > jobs_ && std::fmod(jobs_, wave_) != 0;
    const double down = std::min<double>(kernel.band, readers_of_b());
    together_of_a_ = served_together(kernel.cluster_n, down > 1 ? 1 : readers_of_a(), columns_);
    together_of_b_ = served_together(kernel.cluster_m, down, rows_of_item());
    loading_cycles_ = count_loading_cycles();
    dram_bytes_ = count_dram_bytes(problem.layout) + (problem.has(Epilogue::residual) ? m_ * n_ * c_bytes_ : 0);
  }

  /// The SMs take their jobs in waves, of which the last is seldom full. Memory keeps its pace whatever their clock.
  [[nodiscard]] double cycles(double clock_mhz) const {
    const double full_waves = std::ceil(jobs_ / wave_) - 1;
    const double last_jobs = jobs_ - full_waves * wave_;

    // A persistent block loads for its next tile while it writes this one; a new block starts from nothing.
    const double hideable =
        kernel_.epilogue_hidden > 0 ? kernel_.epilogue_cycles * kernel_.epilogue_hidden + fusing_cycles_ : 0;
    const double shown = kernel_.epilogue_cycles + fusing_cycles_ - std::min(hideable, steps_ * kernel_.math_cycles);
    const double between = shown + (kernel_.persistent ? 0 : filling_cycles());
    const double starting = kCyclesPerBlockStarted * wave_ + filling_cycles();
    if (streams_) {
      const double one = wave_cycles(wave_, 0, true, clock_mhz);
      return starting + kStreamingFactor * one * jobs_ / wave_ + full_waves * between + meeting_cycles() +
             ending_cycles(std::min(jobs_, wave_), one);
    }
    const double full = full_waves > 0 ? full_waves * wave_cycles(wave_, between, kernel_.persistent, clock_mhz) : 0;
    const double last = wave_cycles(last_jobs, 0, kernel_.persistent && full_waves > 0, clock_mhz);
    return starting + full + last + ending_cycles(last_jobs, last);
  }

  /// Of the work itself, for each of the GPU's SMs.
  [[nodiscard]] double energy() const {
    const double inside = m_ * n_ / (rows_ * kernel_.tile_m * columns_ * kernel_.tile_n);
    const double read = (m_ / rows_ / together_of_a_ + n_ / columns_ / together_of_b_) * line_bytes();
    const double nearby = kernel_.cluster_size() > 1 && !is_scattered_ ? bytes_from_l2() - read : 0;
    const double step = kernel_.step_energy * (inside + kZeroEnergy * (1 - inside)) +
                        kSmEnergy * (m_ / rows_ + n_ / columns_) * line_bytes() + kL2Energy * read -
                        kNearbySaving * nearby;
    const double parts = kernel_.split_k * kernel_.cluster_k > 1 ? jobs_ : 0;
    const double pieces = streams_ ? wave_ : parts;
    const double piece = 2 * sizeof(float) * (kSmEnergy + kL2Energy) * kernel_.tile_m * kernel_.tile_n;
    return (jobs_ * steps_ * step + pieces * piece + kDramEnergy * dram_bytes_) / gpu_.sm_count;
  }

 private:
  [[nodiscard]] double line_bytes() const { return kernel_.depth * kHalfBytes; }

  [[nodiscard]] double readers_of_a() const { return columns_ / kernel_.cluster_n; }
  [[nodiscard]] double readers_of_b() const { return rows_of_item() / kernel_.cluster_m; }
  [[nodiscard]] double rows_of_item() const { return std::max<double>(kernel_.cluster_m, rows_ / items_.count); }

  /// For one step of one block.
  [[nodiscard]] double bytes_from_l2() const {
    return (m_ / rows_ / kernel_.cluster_n + n_ / columns_ / kernel_.cluster_m) * line_bytes();
  }

  /// The blocks that one read in the L2 serves. Hopper merges plain loads, but no multicast ones, of neighbours that
  /// are at the same step (runtime/launch/placement.hpp). The counts are Nsight Compute's, for a `run` of clusters that
  /// share an operand. They are highest where one GPC has it to itself, and so waits for memory as one.
  [[nodiscard]] double served_together(int multicast, double run, double sharers) const {
    if (multicast > 1 || !kernel_.loads_boxes || kernel_.split_k * kernel_.cluster_k > 1 || resident_ > 1)
      return multicast;
    const double merged = is_scattered_ ? std::min(sharers, 1.3) : std::min(0.4 + 0.6 * run, run <= 8 ? 2.9 : 2.2);
    return std::lerp(1, merged, streams_ ? std::max(0.0, 1 - 1.5 * wave_ / jobs_) : 1);
  }

  /// For one step of one block, were it alone on the GPU. A lone wave waits for its tiles at the edge.
  [[nodiscard]] double count_loading_cycles() const {
    const auto lines = [this](double size, double tiles, double tile) {
      const double edge_share = std::max(1 / tiles, std::min(1.0, wave_ / jobs_));
      const double outside = std::min(tile, tiles * tile - size);
      if (!kernel_.loads_boxes) return std::min(tile, size);
      return tile + (kOutsideLineCost - 1) * outside * (tiles == 1 ? 1.0 : kEdgeShare * edge_share);
    };
    return (lines(items_.m, rows_of_item(), kernel_.tile_m) + lines(n_, columns_, kernel_.tile_n)) * line_bytes() /
               kSmBytesPerCycle +
           kCyclesPerRequest * kernel_.requests;
  }

  /// What stream-K's pieces take to meet. Where runs are shorter than tiles, some tiles have more than two.
  [[nodiscard]] double meeting_cycles() const {
    const double last_wave = std::fmod(jobs_, wave_);
    const double more_pieces = jobs_ > wave_ && 2 * last_wave < wave_ ? 0 : wave_ / last_wave - 1;
    return (kPieceCycles + kPieceCyclesPerSum * kernel_.tile_m * kernel_.tile_n * resident_) *
           (1 + kThirdPieceShare * more_pieces);
  }

  /// From a block's start to its first multiply.
  [[nodiscard]] double filling_cycles() const {
    const int cluster = kernel_.cluster_size();
    return kernel_.startup_cycles + kFirstLoadCycles + kFirstStageShare * loading_cycles_ +
           (cluster > 1 ? kClusterCycles + kCyclesPerClusterBlock * cluster : 0) +
           (cluster > kernel_.cluster_k ? kMulticastCycles : 0.0);
  }

  /// From the last wave's last load to the kernel's end.
  [[nodiscard]] double ending_cycles(double jobs, double wave_cycles) const {
    const double tile_bytes =
        std::min<double>(kernel_.tile_m, items_.m) * std::min<double>(kernel_.tile_n, n_) * c_bytes_;
    const double storing = tile_bytes * jobs / kernel_.cluster_k / gpu_.sm_count / kStoreBytesPerCycle;
    const double step = std::max(kernel_.math_cycles, kernel_.serial_cycles);
    const double writing = overlapped({{kernel_.epilogue_cycles + fusing_cycles_, 0}, {storing, kStoreFriction}});
    if (!kernel_.has_lead || steps_ < kernel_.stages) return kLastStepShare * step + writing;
    const double busy = std::min(1.0, steps_ * kernel_.math_cycles / wave_cycles);
    return (kLastStepShare + kLeadLoss * (kernel_.stages - 1) * (1 - busy) * (1 - busy)) * step +
           writing * (1 - kLeadGain * busy);
  }

  /// An operand is read again for each wave that needs it, unless the L2 still holds it.
  [[nodiscard]] double count_dram_bytes(Layout layout) const {
    const auto missed = [cache = gpu_.l2_kib * 1024.0 * kCacheShare](double bytes) {
      const double squared = bytes * bytes / (cache * cache);
      return squared * squared / (1 + squared * squared);
    };
    const double wave = std::min(jobs_, wave_);
    const double band = std::min(rows_of_item(), std::max<double>(kernel_.band * kernel_.cluster_m, wave / columns_));
    const double across = std::min(columns_, wave / band);
    const double line = k_ * kHalfBytes;
    const double band_bytes = band * kernel_.tile_m * line;
    const double reads_of_a = 1 + (columns_ / across - 1) * missed(band_bytes + across * kernel_.tile_n * line);
    const double reads_of_b = 1 + (rows_of_item() / band - 1) * missed(band_bytes + n_ * line);
    const auto waste = [](int run) { return 1 + kDramRunBytes / (run * kHalfBytes); };
    const double read =
        line * (m_ * reads_of_a * waste(transposes_a(layout) ? kernel_.tile_m : kernel_.depth) +
                items_.count * n_ * reads_of_b * waste(transposes_b(layout) ? kernel_.depth : kernel_.tile_n));
    const double late_readers = (items_.m < n_ ? readers_of_b() : readers_of_a()) - 1;
    const double by_hint =
        kernel_.reads_once ? kReadOnceGain + kReadOnceLoss * late_readers * (jobs_ > wave ? 1 : 0) : 1;
    return read * by_hint + kWriteCost * m_ * n_ * c_bytes_;
  }

  /// A step's time on an SM that has memory to itself. A stage is loaded again only after it is used, so each pass
  /// through the ring takes a load's latency. If the job is `under_way` as it starts, so does the first.
  [[nodiscard]] double step_cycles(double together, double cold_share, bool under_way) const {
    const bool multicasts = kernel_.cluster_size() > kernel_.cluster_k;
    const double working = overlapped({{together * kernel_.math_cycles, kMathFriction},
                                       {together * kernel_.shared_cycles, kSharedFriction},
                                       {kernel_.serial_cycles, kSerialFriction}});
    const double latency = (cold_share * kLoadLatencyCycles + (1 - cold_share) * kCachedLatencyCycles) *
                           (multicasts ? 1 + kMulticastLatency : 1);
    const double pass = latency + kStepsHeld * working + kLoadsQueued * loading_cycles_;
    const double passes = under_way ? steps_ / kernel_.stages : std::floor((steps_ - 1) / kernel_.stages);
    const double waiting = passes * pass / steps_;
    const double feeding = together * loading_cycles_;
    return overlapped({{working, kWorkFriction}, {feeding, kLoadingFriction}, {waiting, kLatencyFriction}}) *
           (multicasts ? kMulticastFactor : 1.0);
  }

  /// A wave waits for its busiest SM, for the L2 or for memory.
  [[nodiscard]] double wave_cycles(double jobs, double between, bool under_way, double clock_mhz) const {
    const double dram_per_step = dram_bytes_ / jobs_ / steps_;
    const double on_sm = step_cycles(std::ceil(jobs / sms_), std::min(1.0, dram_per_step / bytes_from_l2()), under_way);
    const double per_sm = jobs / gpu_.sm_count;
    const double shared_cold =
        (m_ * (1 - together_of_a_ / columns_) + items_.count * n_ * (1 - together_of_b_ / rows_of_item())) /
        (rows_ * columns_) * line_bytes();
    return steps_ * overlapped({{on_sm + between / steps_, kSmFriction},
                                {per_sm * (bytes_from_l2() / l2_rate_ + kSharedReadCycles * shared_cold), kL2Friction},
                                {jobs * dram_per_step / dram_bytes_per_us(gpu_) * clock_mhz, kDramFriction}});
  }

  const KernelProfile& kernel_;
  const Gpu& gpu_;
  double l2_rate_;
  BusyItems items_;
  bool is_scattered_;
  double m_, n_, k_;
  double c_bytes_;         ///< for each sum
  double fusing_cycles_;   ///< of a job
  double rows_, columns_;  ///< of tiles
  double sms_;             ///< that its clusters can fill
  double jobs_;
  double resident_;  ///< blocks on an SM
  double steps_;     ///< in a job
  double wave_;      ///< blocks that run at once
  bool streams_;
  double together_of_a_, together_of_b_;
  double loading_cycles_;
  double dram_bytes_;
};

double repack_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  double elements = 0;
  for (const auto& [shape, count] : {std::pair(problem.a(), problem.count_of_a()),
                                     std::pair(problem.b(), problem.count_of_b() * problem.products())}) {
    if (needs_repacking(kernel.needs, shape, problem.aligned)) {
      elements += static_cast<double>(count * shape.lines) * static_cast<double>(shape.width);
    }
  }
  return elements == 0 ? 0 : kRepackUs + kRepackCost * elements * kHalfBytes / dram_bytes_per_us(gpu);
}

double reduce_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  if (kernel.split_k == 1) return 0;
  const double bytes = static_cast<double>(problem.m * problem.count_of_c()) * static_cast<double>(problem.columns()) *
                       kernel.split_k * sizeof(float);
  return kReduceUs + kReduceUsPerDoubling * std::log2(kernel.split_k) +
         kPartialSumsCost * bytes / dram_bytes_per_us(gpu);
}

/// A call, with the steps beside its multiply.
class Estimate {
 public:
  Estimate(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu)
      : schedule_(kernel, problem, gpu),
        top_mhz_(gpu.clock_mhz),
        helpers_us_(repack_microseconds(kernel, problem, gpu) + reduce_microseconds(kernel, problem, gpu) +
                    (problem.groups_rows() ? kListUs : 0)),
        unthrottled_us_(microseconds_at(top_mhz_)) {}

  [[nodiscard]] double unthrottled_us() const { return unthrottled_us_; }

  /// For so long would its energy keep the GPU at the limit. The helper steps, which only move data, about do.
  [[nodiscard]] double energy_us() const {
    return kRestingPower * (unthrottled_us_ - helpers_us_) + helpers_us_ + schedule_.energy() / top_mhz_;
  }

  [[nodiscard]] double sustained_us() const {
    const double load = energy_us() / unthrottled_us_;
    return load <= 1 ? unthrottled_us_ : microseconds_at(top_mhz_ / std::pow(load, kClockExponent));
  }

 private:
  [[nodiscard]] double microseconds_at(double mhz) const {
    return kLaunchUs + helpers_us_ + schedule_.cycles(mhz) / mhz;
  }

  Schedule schedule_;
  double top_mhz_;
  double helpers_us_;
  double unthrottled_us_;
};

double multiplying_microseconds(const Problem& problem, const Gpu& gpu) {
  return problem.flops() /
         (2 * std::max<double>(gpu.mma_rate(), arch_of(gpu.arch).rates.simt_f32) * gpu.sm_count * gpu.clock_mhz);
}

/// An idle group's weights stay unread.
double moving_microseconds(const Problem& problem, const Gpu& gpu) {
  return problem.grouped(problem.is_grouped() ? std::lround(busy_items(problem).count) : 0).bytes() /
         dram_bytes_per_us(gpu);
}

}  // namespace

int blocks_per_sm(const KernelProfile& kernel, const Arch& arch) {
  constexpr int kRegistersPerSm = 65536;
  const int by_shared = arch.shared_bytes_per_sm() / (kernel.shared_bytes + arch.reserved_shared_bytes());
  const int by_registers = kRegistersPerSm / (round_up(kernel.registers, 8) * kernel.threads);
  return std::max(1, std::min({arch.blocks_per_sm, arch.threads_per_sm / kernel.threads, by_shared, by_registers}));
}

double predict_microseconds(const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  const Estimate estimate(kernel, problem, gpu);
  return kernel.doubt * (gpu.throttles ? estimate.sustained_us() : estimate.unthrottled_us());
}

double sustained_cost(double short_turn_us, const KernelProfile& kernel, const Problem& problem, const Gpu& gpu) {
  return short_turn_us * std::pow(Estimate(kernel, problem, gpu).energy_us() / short_turn_us, kClockExponent);
}

double ideal_microseconds(const Problem& problem, const Gpu& gpu) {
  return kLaunchUs + std::max(multiplying_microseconds(problem, gpu), moving_microseconds(problem, gpu));
}

bool is_all_latency(const Problem& problem, const Gpu& gpu) { return ideal_microseconds(problem, gpu) < 3 * kLaunchUs; }

bool is_power_hungry(const Problem& problem, const Gpu& gpu) {
  return multiplying_microseconds(problem, gpu) > std::max(8 * kLaunchUs, 0.8 * moving_microseconds(problem, gpu));
}

}  // namespace gemmtune
