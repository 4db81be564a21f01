// What a GPU's tensor cores, memory and L2 can do.
#pragma once

#include "tuner/measure/cuda_device.hpp"

namespace gemmtune {

/// It takes a few milliseconds, and without tensor cores a fifth of a second. Throws OutOfGpuMemory.
MeasuredRates measure_rates_of(const CudaDevice& device);

}  // namespace gemmtune
