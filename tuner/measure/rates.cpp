#include "tuner/measure/rates.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/measure/stopwatch.hpp"

namespace gemmtune {
namespace {

constexpr std::int64_t kWarpsPerSm = 32;

/// The best of two, as the first may find the GPU asleep and its caches cold.
Stopwatch::Reading quickest(const CudaDevice& device, const std::function<void()>& work) {
  Stopwatch stopwatch(device, 2);
  stopwatch.time(work);
  stopwatch.time(work);
  return std::ranges::min(stopwatch.read(), {}, &Stopwatch::Reading::microseconds);
}

int rounded(double rate) { return std::max(1, static_cast<int>(std::lround(rate))); }

}  // namespace

MeasuredRates measure_rates_of(const CudaDevice& device) {
  const Gpu& gpu = device.gpu();
  const double clock_mhz = unloaded_clock_mhz(device);
  const auto cycles_of = [&](const Stopwatch::Reading& reading) {
    return reading.microseconds * (reading.clock_mhz > 0 ? reading.clock_mhz : gpu.clock_mhz);
  };
  const std::int64_t l2_chunks = std::int64_t{gpu.l2_kib} * 1024 / kChunkBytes;
  const std::int64_t chunks = std::max<std::int64_t>(4 * l2_chunks, 4 << 20);
  const DeviceMemory<Words<4>> zeros = allocate<Words<4>>(chunks);
  measuring_driver().fill_bytes(zeros.get(), 0, static_cast<std::size_t>(chunks * kChunkBytes), device.stream());
  const auto read = [&](std::int64_t count, int passes) {
    return quickest(device, [&] { device.probe("read_flat_out", count, zeros.get(), count, passes); });
  };

  constexpr int kRounds = 2048;
  constexpr double kMultiplyAddsPerRound = 8 * 16 * 8 * 16;
  const Stopwatch::Reading multiplying = quickest(
      device, [&] { device.probe("multiply_flat_out", gpu.sm_count * kWarpsPerSm * kWarpSize, zeros.get(), kRounds); });
  constexpr int kPassesOverMemory = 8;
  constexpr int kPassesOverL2 = 512;
  const std::int64_t cached = l2_chunks / 4;
  return {.clock_mhz = clock_mhz > 0 ? rounded(clock_mhz) : gpu.clock_mhz,
          .tensor_rate = rounded(kWarpsPerSm * kRounds * kMultiplyAddsPerRound / cycles_of(multiplying)),
          .memory_gb_per_s = rounded(static_cast<double>(chunks * kChunkBytes * kPassesOverMemory) /
                                     read(chunks, kPassesOverMemory).microseconds / 1e3),
          .l2_rate = rounded(static_cast<double>(cached * kChunkBytes * kPassesOverL2) / gpu.sm_count /
                             cycles_of(read(cached, kPassesOverL2)))};
}

}  // namespace gemmtune
