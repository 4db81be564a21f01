// Reads a workload from a file of any kind: a table, a recording, a TunableOp file or a cuBLASLt log.
#pragma once

#include <cstddef>
#include <filesystem>
#include <istream>
#include <string>

#include "tuner/workload/types.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

inline constexpr std::size_t kMostShapes = 100'000;

struct ReadOptions {
  Kind defaults;              ///< for rows that don't say
  bool column_major = false;  ///< tables hold BLAS arguments; the other kinds of file know their own order
  bool any_type = false;      ///< calls on types that have no kernels count as if they named none
  KindChoice types;
};

struct Reading {
  Workload workload;   ///< never empty, and without repeats
  std::string notice;  ///< what was skipped or is in doubt, and why; empty if nothing
};

/// Tells the kind of file from its content, in one pass. Messages call it `name`. Throws an InputError that names the
/// file, the line and the cause, or that says why nothing in the file can be tuned.
Reading read_shapes(std::istream& input, const std::string& name, const ReadOptions& options);

/// The same for a path; `-` is standard input.
Reading read_shapes(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace gemmtune
