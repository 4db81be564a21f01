// Times stretches of a stream's work, and tells how fast the SMs' clock ran in them.
#pragma once

#include <vector>

#include "tuner/measure/cuda_device.hpp"

namespace gemmtune {

class Stopwatch {
 public:
  struct Reading {
    double microseconds;
    double clock_mhz;  ///< 0 if it wasn't read
  };

  /// It reads the clock in so many stretches. That takes a few microseconds beside each, so it suits long ones.
  explicit Stopwatch(const CudaDevice& device, std::size_t with_clock = 0);

  /// Queues `work` as the next stretch.
  void time(const std::function<void()>& work);

  /// Waits for the stream.
  [[nodiscard]] std::vector<Reading> read() const;

 private:
  const CudaDevice& device_;
  std::size_t with_clock_;
  DeviceMemory<u64> cycles_;  ///< before and after each stretch
  std::vector<std::pair<Event, Event>> stretches_;
};

/// The SMs' clock while they draw next to no power. Just after heavy work it is still too low.
double unloaded_clock_mhz(const CudaDevice& device);

}  // namespace gemmtune
