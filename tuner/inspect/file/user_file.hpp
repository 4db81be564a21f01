// A CUDA file of the user's, with what the command line adds to it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "runtime/compile/job.hpp"

namespace gemmtune {

struct UserFile {
  std::string name;  ///< as it was typed, or `<stdin>`
  std::string text;
  std::filesystem::path folder;                        ///< where `#include "x.h"` looks first
  std::vector<std::filesystem::path> include_folders;  ///< absolute, like `folder`
  std::vector<std::string> macros;                     ///< `NAME` or `NAME=VALUE`
  std::vector<std::string> flags;                      ///< from `read_compiler_flags`
  std::string mark;                                    ///< the byte-order mark that `text` has lost, if any
  std::vector<HeaderText> stand_ins;  ///< for headers; NVRTC takes them before any on disk, and nvcc after
};

/// Throws an InputError if it can't be read, is too large or isn't text. A byte-order mark stays.
std::string read_source(const std::filesystem::path& path);

/// Absolute. Throws an InputError if one is no folder.
std::vector<std::filesystem::path> include_paths(const std::vector<std::string>& include_folders);

/// `-` is standard input. Throws an InputError if the file, a folder or a macro can't be used.
UserFile read_user_file(const std::string& path, const std::vector<std::string>& include_folders,
                        const std::vector<std::string>& macros);

/// Flags that change a kernel's code, as nvcc takes them, in the long spelling that NVRTC takes too. Throws an
/// InputError for any other.
std::vector<std::string> read_compiler_flags(const std::vector<std::string>& lists);

/// Empty if it can't be read.
std::string whole_file(const std::filesystem::path& path);

}  // namespace gemmtune
