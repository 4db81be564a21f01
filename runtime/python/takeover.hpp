// gemmtune.enable(): PyTorch's own calls of cuBLAS go through the drop-in. PyTorch has then checked, broadcast and
// allocated as ever, forward and backward, and a call that is passed on costs no Python.
#pragma once

namespace gemmtune::torch {

/// Throws std::runtime_error if this PyTorch has CUDA but doesn't import cuBLAS, or the database can't be read.
void take_over_cublas();
void give_back_cublas();

}  // namespace gemmtune::torch
