// A tower's linear layers on one GPU.
#pragma once

#include <string>
#include <vector>

#include "tuner/workload/tower.hpp"

namespace gemmtune {

struct Layer {
  std::string name;
  std::int64_t inputs;
  std::int64_t outputs;  ///< of its weights, so of both products if it is gated
  Epilogue epilogue = Epilogue::none;
  std::int64_t calls = 1;
  bool conv1d = false;
  std::int64_t groups = 0;
  std::int64_t rows_per_token = 1;
  bool is_vocabulary = false;
};

/// Throws an InputError that names a size which the ranks of tensor parallelism don't divide.
std::vector<Layer> layers_of(const Tower& tower, int ranks);

}  // namespace gemmtune
