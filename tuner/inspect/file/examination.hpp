// What one compiler makes of each kernel in a user's file.
#pragma once

#include "tuner/inspect/file/compilers.hpp"

namespace gemmtune {

struct ExaminedKernel {
  std::string compiler;
  KernelResources resources;
  std::optional<int> launch_bound;
  Diagnosis diagnosis;

  [[nodiscard]] bool uses_local_memory() const { return !diagnosis.causes.empty(); }
};

struct Examination {
  std::string compiler;
  std::optional<std::string> refusal;   ///< the compiler's messages, if it doesn't take the file
  std::vector<ExaminedKernel> kernels;  ///< those that were asked for
  std::vector<std::string> others;      ///< the names of the rest

  /// The line of the refusal that says most.
  [[nodiscard]] std::string first_error() const;
};

/// `wanted` picks kernels as `is_called` does. If it picks none and has template arguments, it is instantiated.
Examination examine(const FileCompiler& compiler, const UserFile& file, const std::string& target,
                    const std::optional<std::string>& wanted, const SourceBook& sources);

/// The kernel that has this signature once `wanted` is instantiated, without a diagnosis. Empty if it has local memory
/// or doesn't compile.
std::optional<ExaminedKernel> examine_if_clean(const FileCompiler& compiler, const UserFile& file,
                                               const std::string& target, const std::optional<std::string>& wanted,
                                               const std::string& signature);

}  // namespace gemmtune
