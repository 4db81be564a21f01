// The GEMMs of a Hugging Face transformer's linear layers, derived from its config.json.
#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <vector>

#include "tuner/workload/reading.hpp"

namespace gemmtune {

/// How the model is run.
struct ModelRun {
  std::vector<std::string> tokens;  ///< the rows of a pass: each a number, or a range such as `1..4096`
  int tensor_parallel = 1;          ///< the shapes are those of one of this many GPUs
  bool training = false;            ///< with the gradients of each layer's input and weight
  Accumulate accumulate = Accumulate::f32;
  bool any_type = false;  ///< a model in a type that has no kernels gets no notice
  KindChoice types;
  bool fused = false;            ///< each layer with its own epilogue
  std::optional<int> sequences;  ///< the most rows that the vocabulary head gets
};

/// One pass for each of `run.tokens`, with repeats merged. Throws an InputError if the run or the config is wrong, or
/// the model is of a kind that isn't known. Messages call the config `name`.
Reading model_workload(std::istream& config, const std::string& name, const ModelRun& run);

/// `config` is the file, or the model's folder, which holds it as config.json.
Reading model_workload(const std::filesystem::path& config, const ModelRun& run);

}  // namespace gemmtune
