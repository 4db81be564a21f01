// The user's own headers that a file may include. Results and cached kernels are filed under their text, so one that
// is missed would let those outlast an edit; NVRTC doesn't say what it read, so this errs towards too many.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tuner/template/tokens.hpp"

namespace gemmtune {

struct SourceHeader {
  std::filesystem::path path;
  std::string text;
};

struct Includes {
  std::vector<SourceHeader> headers;
  Names naming_words;  ///< those that an `#include MACRO` may expand to, or through
};

/// `folders` has the file's own first. Throws an InputError if a header that is named outright can't be read.
Includes find_includes(std::string_view source, std::span<const std::filesystem::path> folders);

}  // namespace gemmtune
