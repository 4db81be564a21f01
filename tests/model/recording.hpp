// Trials recorded on a GPU, on which the cost model is fitted and scored, and searches are replayed.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>

#include "kernel_templates/space.hpp"

namespace gemmtune::study {

/// Microseconds; empty for a config that was rejected.
using Times = std::map<Candidate, std::optional<double>>;

/// The fastest first.
std::vector<Candidate> fastest(const Times& times, std::size_t count = SIZE_MAX);

struct RecordedShape {
  Problem problem;
  bool held_out = false;   ///< the model is scored on these, and fitted on the others
  Times times;             ///< scaled as if all had run in one race
  bool sustained = false;  ///< in long turns, rather than on a clock that all shared
};

struct Recording {
  Gpu gpu;
  std::vector<RecordedShape> shapes;
};

/// A corner of the wgmma space that is small enough to be recorded whole.
const Narrowing& exhaustive_corner();

/// sm_86's shared memory, to which the mma configs of some shapes are held.
constexpr int kSmallSharedBytes = 99 * 1024;

/// A line for the GPU and for each shape; then for each config its values, and `shape=time` for each of its trials.
void write_recording(const Recording& recording, std::ostream& out);

/// Throws an Error if today's families lack a recorded config.
Recording read_recording(const std::filesystem::path& path);

}  // namespace gemmtune::study
