// The flags of `gemmtune inspect`, which is about a config, a user's template or any file of theirs.
#pragma once

#include "tuner/cli/flags.hpp"

namespace gemmtune {

struct InspectFlags : BuildFlags {
  std::optional<int> device;
  std::optional<std::string> source_file;
  std::vector<std::string> macros;
  std::optional<std::string> nvcc;
  std::optional<std::string> emit;
  std::string output = "-";
  bool time = false;
  bool fix = false;
};

int run_inspect_file(const InspectFlags& line);

}  // namespace gemmtune
