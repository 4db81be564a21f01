// Reads a table of shapes: tells its header and its rows from what people write around them.
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/header.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kRecordingHeader = "m,n,k,layout,lda,ldb,ldc,alignment,accumulate,count";
constexpr std::string_view kFormulaErrors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
constexpr std::string_view kTotalLabels[] = {"total", "totals", "subtotal", "grand total", "sum", "average"};

/// A row whose first cell is a broken formula mustn't vanish as a comment.
bool is_comment(std::string_view text) {
  text = trim(text);
  return text.starts_with('#') &&
         std::ranges::none_of(kFormulaErrors, [&](std::string_view error) { return text.starts_with(error); });
}

/// The sums of the columns would pass for one huge shape.
void refuse_totals(const Row& row) {
  for (const std::string& cell : row) {
    if (std::ranges::count(kTotalLabels, lowercase(cell.substr(0, cell.find_last_not_of(':') + 1))) == 0) continue;
    throw InputError(concat(quote(cell), " looks like a row of totals; remove it, or rename it if it is a shape"));
  }
}

/// A spreadsheet pads an empty line or a comment with separators, and may put the comment in quotes.
bool holds_nothing(const Row& row) {
  const auto first = row.begin() + (!row.empty() && is_comment(row.front()) ? 1 : 0);
  return std::all_of(first, row.end(), [](const std::string& cell) { return cell.empty(); });
}

/// The separator that makes a header of the line, if any does.
std::optional<char> header_separator(std::string_view line) {
  for (const char separator : kSeparators) {
    const Row row = peek_row(line, separator);
    // A comment may well list the columns, but a lone # heads a column of row numbers.
    if (Header::matches(row) && (row.front() == "#" || !is_comment(line))) return separator;
  }
  return std::nullopt;
}

}  // namespace

bool starts_shape_table(std::string_view line) { return header_separator(line).has_value(); }

void read_shape_table(LineReader& lines, WorkloadBuilder& builder) {
  const char separator = header_separator(lines.text()).value_or(',');
  ReadOptions options = builder.options();
  // The library records row-major problems, whatever the tables beside its file hold.
  if (lines.text() == kRecordingHeader) options.column_major = false;

  Header header(read_row(lines, separator), separator, options);
  while (lines.next()) {
    if (is_comment(lines.text())) continue;
    const Row row = read_row(lines, separator);
    if (Header::matches(row)) {
      header = Header(row, separator, options);  // tables that were joined needn't agree on their columns
    } else if (!holds_nothing(row)) {
      refuse_totals(row);
      builder.add(header.read(row));
    }
  }
}

}  // namespace gemmtune
