// Working on a part of a GPU, as a program in a green context does. $GEMMTUNE_SMS asks for it.
#pragma once

#include "kernel_templates/arch.hpp"
#include "runtime/launch/driver.hpp"

namespace gemmtune {

/// The GPU with the SMs that the tuner is to use. Throws an InputError if it can't have as many as were asked for.
Gpu describe_share(int device);

/// A context that has just those. It lasts as long as the process.
cuda::Handle open_context(int device);

}  // namespace gemmtune
