// Asks the driver what a GPU is.
#pragma once

#include "kernel_templates/cards.hpp"
#include "kernel_templates/device/basics.hpp"
#include "runtime/launch/driver.hpp"

namespace gemmtune {

inline Gpu describe_gpu(int device) {
  const cuda::Driver& driver = cuda::driver();
  const auto attribute = [&](int which) { return driver.attribute(device, which); };
  char name[256] = {};
  driver.device_name(name, sizeof name - 1, device);
  // Memory moves data on both edges of its clock.
  const double bytes_per_second =
      2e3 * attribute(cuda::kDeviceMemoryClockKhz) * attribute(cuda::kDeviceMemoryBusBits) / 8;
  const int arch = attribute(cuda::kDeviceMajor) * 10 + attribute(cuda::kDeviceMinor);
  const Card* kin = kin_of(name, arch);
  std::size_t bytes = 0;
  driver.device_memory(&bytes, device);
  return {.name = name,
          .arch = arch,
          .sm_count = attribute(cuda::kDeviceSmCount),
          .clock_mhz = attribute(cuda::kDeviceClockKhz) / 1000,
          .memory_gb_per_s = larger(1, static_cast<int>(bytes_per_second / 1e9)),
          .l2_kib = attribute(cuda::kDeviceL2Bytes) / 1024,
          .tensor_rate = kin != nullptr ? kin->tensor_rate : 0,
          .memory_mib = static_cast<int>(bytes >> 20),
          .maps_memory = attribute(cuda::kDeviceMapsMemory) != 0};
}

}  // namespace gemmtune
