// What `inspect` shows alike for any kernel with a launch: what it takes of the GPU, and a race against others.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/compile/resources.hpp"
#include "tuner/inspect/config/occupancy.hpp"
#include "tuner/measure/supervisor.hpp"

namespace gemmtune {

/// A line of a two-column summary.
std::string labelled(std::string_view label, std::string_view text);

struct Footprint {
  Gpu gpu;
  int threads = 0;
  int registers = 0;
  int shared_bytes = 0;  ///< static and dynamic
  FunctionResources local;
  std::int64_t blocks = 0;  ///< that the problem needs
  int cluster = 1;
  bool persistent = false;

  [[nodiscard]] Occupancy occupancy() const {
    return occupancy_of(arch_of(gpu.arch), threads, registers, shared_bytes);
  }
  [[nodiscard]] std::optional<Waves> waves() const {
    return waves_of(blocks, occupancy().blocks_per_sm, gpu.sm_count, cluster);
  }
};

/// A labelled line each for the block, registers, shared and local memory, occupancy and waves.
std::string footprint_text(const Footprint& footprint);

/// An object, to be merged into a larger one.
nlohmann::ordered_json footprint_json(const Footprint& footprint);

struct Runner {
  std::string label;
  Kernel kernel;
};

struct TimeTrial {
  Problem problem;
  std::vector<std::string> labels;
  std::vector<Measurement> measurements;
  std::optional<Timing> cublas;
};

/// Checks each kernel, with or without local memory, then times those that are right in one race with cuBLAS.
TimeTrial time_trial(Supervisor& supervisor, const Problem& problem, const std::vector<Runner>& runners);

/// A table in which every speed is also given against the first kernel's.
std::string time_trial_text(const TimeTrial& trial, const Gpu& gpu);

/// An array, with cuBLAS last if it ran.
nlohmann::ordered_json time_trial_json(const TimeTrial& trial);

}  // namespace gemmtune
