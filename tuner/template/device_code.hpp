// A user's file as NVRTC can take it: without host code, and with stand-ins for the headers that only that needs.
#pragma once

#include <optional>

#include "runtime/compile/job.hpp"
#include "tuner/template/includes.hpp"

namespace gemmtune {

/// Declares what device code takes from the host's headers. nvcc includes as much unasked, so this comes before any
/// file.
constexpr std::string_view kStandInHeader = "gemmtune_stand_in.h";

struct UserSources {
  std::string_view text;
  std::span<const SourceHeader> headers;
  std::span<const std::filesystem::path> folders;  ///< the file's own, then those named with -I
  std::optional<std::filesystem::path> toolkit;    ///< its include folder
};

struct DeviceCode {
  std::string excerpt;                         ///< the file, with blanks for what was left out
  std::string source;                          ///< the same, with its #include lines pointed at the stand-ins
  std::vector<HeaderText> headers;             ///< the stand-ins, and the user's own headers cut down likewise
  std::vector<std::filesystem::path> folders;  ///< to look for the others in
  Names words;                                 ///< all that it mentions, but not a name that it only defines
  Names absent;                                ///< headers that were not found, and count as empty
};

/// Keeps what `roots` lead to.
DeviceCode device_code(const UserSources& sources, Names roots);

/// What to add to a compiler's error, which an absent header may explain.
std::string absence_note(const Names& absent);

}  // namespace gemmtune
