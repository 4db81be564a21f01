// Finds the names of a table's columns in a line, whatever separates them.
#pragma once

#include <optional>
#include <string_view>

#include "tuner/workload/rows.hpp"

namespace gemmtune {

struct HeaderLine {
  Row names;
  char separator;
  bool is_comment = false;
};

/// Empty unless some separator makes the line name the columns m, n and k.
std::optional<HeaderLine> as_header(std::string_view line);

/// Whether the line holds three sizes, as a row does whatever its header is.
bool looks_like_row(std::string_view line);

}  // namespace gemmtune
