// What `gemmtune inspect FILE` finds, and how it is printed.
#pragma once

#include "kernel_templates/arch.hpp"
#include "tuner/inspect/file/cures.hpp"

namespace gemmtune {

struct FileInspection {
  std::string file;
  Gpu gpu;
  std::string target;          ///< `sm_90a`
  std::optional<int> threads;  ///< from --block
  std::optional<int> dynamic_shared_bytes;

  /// Each kernel as each compiler made it, nvcc's first.
  std::vector<std::vector<ExaminedKernel>> kernels;
  std::map<std::size_t, Cure> cures;  ///< by the kernel's place among those

  [[nodiscard]] std::size_t count_with_local_memory() const;
};

using Compilers = std::vector<std::unique_ptr<FileCompiler>>;

/// Fills in the kernels: all of the file's, or the one named. Throws an InputError if no compiler takes the file, or it
/// has no such kernel.
void inspect_file(FileInspection& inspection, const UserFile& file, const std::optional<std::string>& kernel,
                  const Compilers& compilers, const SourceBook& sources);

/// Fills in the cures, and settles the causes by them. The compilers should be less patient than for the file itself.
void try_cures(FileInspection& inspection, const UserFile& file, const std::optional<std::string>& kernel,
               const Compilers& compilers, const SourceBook& sources);

/// The file with every cure that is an edit.
UserFile with_cures(const FileInspection& inspection, const UserFile& file);

std::string file_inspection_text(const FileInspection& inspection, const UserFile& file, const SourceBook& sources);
std::string file_inspection_json(const FileInspection& inspection, const UserFile& file, const SourceBook& sources);

}  // namespace gemmtune
