// The loops and branches of a user's file, and edits to its text.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "tuner/template/tokens.hpp"

namespace gemmtune {

/// Text that takes the place of `length` bytes.
struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;

  auto operator<=>(const Edit&) const = default;
};

/// The edits don't overlap.
std::string edited(std::string source, const std::set<Edit>& edits);

/// From 1.
int line_at(std::string_view source, std::size_t offset);

/// A `for`, `while` or `if` with all that it governs.
struct Statement {
  bool is_loop;
  int first_line;
  int last_line;
  int height;                     ///< of a loop: 1 if it holds no other, 2 if those that it holds have none, and so on
  std::optional<Edit> unrolling;  ///< for a loop that lacks a bare #pragma unroll

  [[nodiscard]] bool holds(int line) const { return first_line <= line && line <= last_line; }
};

/// In the order in which they start, and without those in macros. This reads brackets, not C++: what comes of it is put
/// to a compiler before anyone relies on it.
std::vector<Statement> statements_of(std::string_view source);

}  // namespace gemmtune
