#include "tuner/workload/header_line.hpp"

#include <algorithm>
#include <string>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/column_names.hpp"

namespace gemmtune {
namespace {

bool is_size_name(std::string_view name) { return column_resembling(name).size() == 1; }

bool names_sizes(const Row& names) {
  std::string sizes;
  for (const std::string& name : names) {
    if (const std::string_view column = column_resembling(name); column.size() == 1) sizes += column;
  }
  return std::ranges::all_of(std::string_view("mnk"), [&](char size) { return sizes.find(size) != std::string::npos; });
}

/// Spares nearly every line of a long log the full test: in a header, each size's letter stands alone.
bool may_name_sizes(std::string_view line) {
  const std::string text = fmt::format(" {} ", lowercase(line));
  const auto is_letter = [&](std::size_t at) { return text[at] >= 'a' && text[at] <= 'z'; };
  return std::ranges::all_of(std::string_view("kmn"), [&](char size) {
    for (std::size_t at = text.find(size); at != std::string::npos; at = text.find(size, at + 1)) {
      if (!is_letter(at - 1) && !is_letter(at + 1)) return true;
    }
    return false;
  });
}

/// One space may stand inside a name, as in `Trans A` and `time (us)`, or between two, as in `k layout`.
Row spaced_names(std::string_view line) {
  Row names;
  for (const std::string& cell : split_at_gaps(line, 2)) {
    Row words;
    for (const std::string& word : split_at_gaps(cell, 1)) {
      const bool is_unit = word.starts_with('(') || word.starts_with('[');
      if (!words.empty() && (is_unit || words.back().find_last_of("([") + 1 > words.back().find_last_of(")]") + 1)) {
        words.back() += ' ' + word;
      } else if (!word.ends_with("]:")) {
        words.push_back(word);
      }
    }
    const bool are_several = std::ranges::count_if(words, is_size_name) > 1 ||
                             (!words.empty() && column_resembling(cell).empty() &&
                              (std::ranges::any_of(words, is_size_name) || !column_named(words.front()).empty()));
    if (are_several) {
      names.insert(names.end(), words.begin(), words.end());
    } else if (!words.empty()) {
      names.push_back(cell);
    }
  }
  return names;
}

/// As it may stand in a list or a program's output too: `(16,` or `m=16`.
bool is_listed_size(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("([{/ "), cell.size()));
  if (cell.find('=') == 1) cell.remove_prefix(2);
  return looks_like_number(cell.substr(0, cell.find_first_of(")]}")));
}

bool is_whole_shape(std::string_view cell) {
  const auto sizes = split(cell.substr(0, cell.find(':')), 'x');
  return sizes.size() == 3 && std::ranges::all_of(sizes, looks_like_number);
}

}  // namespace

std::optional<HeaderLine> as_header(std::string_view line) {
  if (line.size() > kLongestRow || !may_name_sizes(line)) return std::nullopt;
  for (const char separator : kSeparators) {
    if (Row names = peek_row(line, separator); names_sizes(names)) return HeaderLine{std::move(names), separator};
  }
  // A program that prints `m = 16 n = 32 k = 64` heads no table.
  Row names = spaced_names(line);
  if (!names_sizes(names) || std::ranges::any_of(names, looks_like_number)) return std::nullopt;
  return HeaderLine{std::move(names), kSpaces};
}

bool looks_like_row(std::string_view line) {
  if (line.size() > kLongestRow) return false;
  for (const char separator : kSeparators) {
    const Row row = peek_row(line, separator);
    if (std::ranges::count_if(row, is_listed_size) >= 3 || std::ranges::any_of(row, is_whole_shape)) return true;
  }
  // Numbers that are strewn over a sentence make no row.
  const Row words = split_at_gaps(line, 1);
  return !std::ranges::search_n(words, 3, true, {}, is_listed_size).empty();
}

}  // namespace gemmtune
