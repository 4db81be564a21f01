#include "tuner/workload/rows.hpp"

#include <csv.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"

namespace gemmtune {
namespace {

/// Cells that were pasted from a web page are often padded with no-break spaces.
std::string_view without_padding(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  for (cell = trim(cell); cell.starts_with(kNoBreakSpace); cell = trim(cell)) cell.remove_prefix(kNoBreakSpace.size());
  for (; cell.ends_with(kNoBreakSpace); cell = trim(cell)) cell.remove_suffix(kNoBreakSpace.size());
  return cell;
}

/// libcsv, for one row.
class RowParser {
 public:
  RowParser(char separator, unsigned char options) {
    csv_init(&parser_, options | CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// Whether the line completes the row.
  bool add_line(std::string_view line) {
    const std::string text = fmt::format("{}\n", line);
    if (csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this) != text.size()) {
      throw InputError("a double quote is out of place; put the whole cell in quotes, and double those inside it");
    }
    return complete_;
  }

  Row take() && { return std::move(row_); }

 private:
  static void end_cell(void* text, std::size_t size, void* self) {
    static_cast<RowParser*>(self)->row_.emplace_back(without_padding({static_cast<const char*>(text), size}));
  }
  static void end_row(int /*terminator*/, void* self) { static_cast<RowParser*>(self)->complete_ = true; }

  csv_parser parser_{};
  Row row_;
  bool complete_ = false;
};

}  // namespace

Row peek_row(std::string_view line, char separator) {
  if (line.size() > kLongestRow) return {};
  RowParser parser(separator, 0);
  parser.add_line(line);
  return std::move(parser).take();
}

Row read_row(LineReader& lines, char separator) {
  refuse_binary(lines.text());
  if (lines.text().size() > kLongestRow) {
    throw InputError(fmt::format("the row is longer than {} KiB; put each shape on its own line", kLongestRow / 1024));
  }
  // Unless it is strict, libcsv lets a quote that was never closed swallow the rows up to the next one.
  RowParser parser(separator, CSV_STRICT);
  for (std::size_t length = 0; !parser.add_line(lines.text());) {
    length += lines.text().size() + 1;
    if (!lines.next_of_record() || length + lines.text().size() > kLongestRow) {
      throw InputError(
          fmt::format("a quoted cell doesn't end within {} KiB; add its closing quote", kLongestRow / 1024));
    }
  }
  return std::move(parser).take();
}

Row split_at_gaps(std::string_view line, std::size_t spaces) {
  const std::string gap(spaces, ' ');
  Row cells;
  for (std::string_view part : split(line, '\t')) {
    for (part = trim(part); !part.empty(); part = trim(part.substr(cells.back().size())))
      cells.emplace_back(part.substr(0, part.find(gap)));
  }
  return cells;
}

Row spaced_row(std::string_view line, std::size_t width) {
  Row cells = split_at_gaps(line, 2);
  // Long numbers leave only one space between columns. But the 2 of `layer 2` mustn't make up for a blank cell.
  const auto is_numbered_label = [](const std::string& cell) {
    const Row words = split_at_gaps(cell, 1);
    return !looks_like_number(words.front()) && std::ranges::any_of(words, looks_like_number);
  };
  if (cells.size() == width || (cells.size() > 1 && std::ranges::any_of(cells, is_numbered_label))) return cells;
  return split_at_gaps(line, 1);
}

void refuse_binary(std::string_view line) {
  if (line.find('\0') == std::string_view::npos) return;
  throw InputError("this is UTF-16 or a binary file, such as an .xlsx or a .gz; unpack it, or save it as CSV in UTF-8");
}

}  // namespace gemmtune
