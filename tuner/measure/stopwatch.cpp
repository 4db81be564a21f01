#include "tuner/measure/stopwatch.hpp"

#include <algorithm>

namespace gemmtune {

Stopwatch::Stopwatch(const CudaDevice& device, std::size_t with_clock) : device_(device), with_clock_(with_clock) {
  if (with_clock == 0) return;
  cycles_ = allocate<u64>(2 * static_cast<std::int64_t>(with_clock));
  measuring_driver().fill_bytes(cycles_.get(), 0, 2 * with_clock * sizeof(u64), device.stream());
}

void Stopwatch::time(const std::function<void()>& work) {
  const auto count_cycles = [&](std::size_t end) {
    constexpr std::int64_t kEverySm = 1 << 30;
    if (stretches_.size() < with_clock_)
      device_.probe("count_cycles", kEverySm, cycles_.get() + 2 * stretches_.size() + end);
  };
  count_cycles(0);
  Event start = device_.record_event();
  work();
  Event stop = device_.record_event();
  count_cycles(1);
  stretches_.emplace_back(std::move(start), std::move(stop));
}

std::vector<Stopwatch::Reading> Stopwatch::read() const {
  std::vector<u64> cycles(2 * std::max(with_clock_, stretches_.size()));
  if (cycles_) measuring_driver().copy(cycles.data(), cycles_.get(), 2 * with_clock_ * sizeof(u64), device_.stream());
  device_.synchronize();
  std::vector<Reading> readings;
  for (const auto& [start, stop] : stretches_) {
    float milliseconds = 0;
    measuring_driver().elapsed_ms(&milliseconds, start.get(), stop.get());
    const double microseconds = 1e3 * milliseconds;
    const u64 before = cycles[2 * readings.size()];
    const u64 after = cycles[2 * readings.size() + 1];
    readings.push_back(
        {microseconds, before > 0 && after > before ? static_cast<double>(after - before) / microseconds : 0});
  }
  return readings;
}

double unloaded_clock_mhz(const CudaDevice& device) {
  constexpr u64 kIdleNs = 2'000'000;
  const DeviceMemory<u64> unused = allocate<u64>(1);
  const auto idle = [&] { device.probe("watch_clock", 1, unused.get(), kIdleNs); };
  // A pause between a count and its event makes a reading too high, so the lowest is the best.
  constexpr std::size_t kReadings = 3;
  Stopwatch stopwatch(device, kReadings);
  for (std::size_t i = 0; i < kReadings; ++i) stopwatch.time(idle);
  return std::ranges::min(stopwatch.read(), {}, &Stopwatch::Reading::clock_mhz).clock_mhz;
}

}  // namespace gemmtune
