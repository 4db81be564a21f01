// Gets a file through a compiler that refuses it as it stands.
#pragma once

#include "tuner/inspect/file/compilers.hpp"

namespace gemmtune {

/// Where host code is in the way, it compiles the device code alone; where a function is defined in another file, it
/// compiles with -rdc. Lines keep their numbers. `toolkit` is the include folder.
std::unique_ptr<FileCompiler> lenient(std::unique_ptr<FileCompiler> compiler,
                                      std::optional<std::filesystem::path> toolkit);

}  // namespace gemmtune
