// Lines as rows of CSV. Lines come before cells, since a table's separator is unknown until its header is found, and
// titles and comments follow no rules of quoting.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/workload/line_reader.hpp"

namespace gemmtune {

using Row = std::vector<std::string>;

inline constexpr char kSeparators[] = {',', ';', '\t', '|'};
inline constexpr char kSpaces = ' ';  ///< the separator of a table that is aligned with spaces
inline constexpr std::size_t kLongestRow = std::size_t{64} * 1024;

/// The cells that `separator` would make of this line alone, forgiving stray quotes. None if it is too long for a row.
Row peek_row(std::string_view line, char separator);

/// The row that starts on the current line. It takes further lines while a quoted cell is open.
Row read_row(LineReader& lines, char separator);

/// The parts of a line between tabs, or runs of at least `spaces` spaces.
Row split_at_gaps(std::string_view line, std::size_t spaces);

/// The cells of a line in a table of `width` columns that is aligned with spaces.
Row spaced_row(std::string_view line, std::size_t width);

/// Throws an InputError if the line holds a zero byte, as no text in UTF-8 does.
void refuse_binary(std::string_view line);

}  // namespace gemmtune
