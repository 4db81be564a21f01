// The host's side of the emulated tensor memory accelerator.
#pragma once

#include "kernel_templates/device/arguments.hpp"
#include "runtime/launch/plan.hpp"

namespace gemmtune::emulator {

/// A map that swizzles over the box's whole width. Throws a Fault for what `cuTensorMapEncodeTiled` would refuse.
TensorMap encode_tensor_map(const void* data, const MatrixShape& shape, const Stack& stack, const Box& box);

}  // namespace gemmtune::emulator
