// A model as its towers: one, an encoder and a decoder, or those for text and for images.
#pragma once

#include <string>
#include <vector>

#include "tuner/workload/tower.hpp"

namespace gemmtune {

struct ModelParts {
  std::vector<Tower> towers;
  std::vector<std::string> left_out;  ///< what else it has that multiplies, besides attention itself
};

/// Layers end in nothing unless they are `fused`. Throws an InputError for a model of a type that isn't known.
ModelParts read_parts(const ModelConfig& config, bool fused);

}  // namespace gemmtune
