#include "tuner/workload/shape_table.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/column_names.hpp"

namespace gemmtune {
namespace {

constexpr std::ptrdiff_t kMostCandidates = 8;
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
    throw InputError(
        fmt::format("{} looks like a row of totals; remove it, or rename it if it is a shape", quote(cell)));
  }
}

/// A spreadsheet pads an empty line or a comment with separators, and may put the comment in quotes.
bool holds_nothing(const Row& row) {
  const auto first = row.begin() + (!row.empty() && is_comment(row.front()) ? 1 : 0);
  return std::all_of(first, row.end(), [](const std::string& cell) { return cell.empty(); });
}

/// Blank, or a rule such as `|---|---|`.
bool is_decoration(std::string_view line) { return line.find_first_not_of(" \t-=_+*|:,;") == std::string_view::npos; }

Row cells_of(std::string_view line, const Row& names, char separator) {
  if (separator != kSpaces) return peek_row(line, separator);
  return line.size() > kLongestRow ? Row() : spaced_row(line, names.size());
}

bool fits(std::string_view line, const Row& names, char separator) {
  const Row row = cells_of(line, names, separator);
  return row.size() == names.size() && std::ranges::count_if(row, looks_like_number) >= 2;
}

/// Between spaces, any sentence with a number in it has a number for a cell.
bool has_numbers(const Row& row, char separator) {
  const auto numbers = std::ranges::count_if(row, looks_like_number);
  return numbers > 0 && (separator != kSpaces || 2 * numbers >= std::ssize(row));
}

/// Whether it is text between the rows, such as a title. What might be a damaged row or an unknown header is not.
bool is_note(const Row& row, const Header& header) {
  const auto filled = std::ranges::count_if(row, [](const std::string& cell) { return !cell.empty(); });
  return !has_numbers(row, header.separator()) && (filled == 1 || row.size() != header.names().size());
}

bool sets_type(std::string_view key, std::string_view value) {
  const Topic::Kind kind = topic_of(key).kind;
  return (kind == Topic::Kind::type || kind == Topic::Kind::type_or_label) && suggests_type("", value);
}

bool sets_layout(std::string_view key, std::string_view value) {
  if (topic_of(key).kind == Topic::Kind::order) return parse_order(value).has_value();
  return suggests_layout(key, "1") && (suggests_layout("", value) || parse_transposition(value).value_or(false));
}

/// As in `# column-major`, but not a sentence that compares the two orders.
bool is_called_column_major(std::string_view line) {
  std::string text = lowercase(line);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return (has("columnmajor") || has("colmajor")) && !has("rowmajor");
}

}  // namespace

void TableReader::read_line() {
  const std::string_view line = lines_.text();
  if (line.size() <= kLongestRow && is_decoration(line)) return;
  if (is_comment(line)) return read_comment(trim(line));
  if (read_header(line)) return;
  adopt_candidate_that_fits(line);
  if (header_) return read_row_or_note(*header_);
  remark_on_setting(line);
  const auto may_be_row_of = [&](const HeaderLine& candidate) {
    return has_numbers(cells_of(line, candidate.names, candidate.separator), candidate.separator);
  };
  if (looks_like_row(line) || std::ranges::any_of(candidates_, may_be_row_of))
    builder_.skip(candidates_.empty() ? "above any header that names m, n and k" : "with other cells than the header");
}

void TableReader::read_comment(std::string_view comment) {
  const std::string_view text = comment.substr(std::min(comment.find_first_not_of('#'), comment.size()));
  if (auto line = as_header(text)) {
    // A lone # heads a column of row numbers, or between spaces it may.
    auto numbered = as_header(comment);
    if (numbered && numbered->names.front() != "#") numbered.reset();
    if (numbered && numbered->separator != kSpaces) return adopt(*numbered);
    line->is_comment = true;
    if (numbered) candidates_.push_back(std::move(*numbered));
    candidates_.push_back(std::move(*line));
    if (std::ssize(candidates_) > kMostCandidates)
      candidates_.erase(candidates_.begin(), candidates_.end() - kMostCandidates);
    return;
  }
  remark_on_setting(text);
  const bool has_sizes = header_ && (header_->has_sizes(cells_of(text, header_->names(), header_->separator())) ||
                                     header_->has_sizes(cells_of(comment, header_->names(), header_->separator())));
  const bool is_prose = text.starts_with(' ') && text.find(", ") != std::string_view::npos;
  if (has_sizes || (!is_prose && looks_like_row(text))) builder_.skip("commented out with #");
}

// A title such as `dtype: bf16` or `layout = nt` is meant for the rows, but for which of them it doesn't say.
void TableReader::remark_on_setting(std::string_view line) {
  if (line.size() > kLongestRow) return;
  bool is_worth_it = !builder_.options().column_major && is_called_column_major(line);
  for (std::string_view rest = line; !is_worth_it && rest.find_first_of(":=,;\t") != std::string_view::npos;) {
    const std::size_t mark = rest.find_first_of(":=,;\t");
    const std::string_view key = trim(rest.substr(0, mark));
    rest = trim(rest.substr(mark + 1));
    const std::string_view value = rest.substr(0, rest.find_first_of(",; \t"));
    for (const std::string_view name : {key, key.substr(key.rfind(' ') + 1)})
      is_worth_it = is_worth_it || sets_layout(name, value) || (sets_type(name, value) && !builder_.options().any_type);
  }
  if (is_worth_it)
    builder_.remark(
        {fmt::format("{} is ignored", quote(trim(line))), "since only a column can give a type or a layout"});
}

bool TableReader::read_header(std::string_view line) {
  auto found = as_header(line);
  // A row's note may mention m, n and k.
  if (!found || (header_ && header_->has_sizes(cells_of(line, header_->names(), header_->separator())))) return false;
  if (found->separator != kSpaces) found->names = read_row(lines_, found->separator);
  if (found->separator != kSpaces || header_) {
    adopt(*found);  // tables that were joined needn't agree on their columns
  } else {
    candidates_ = {std::move(*found)};
  }
  return true;
}

void TableReader::adopt(const HeaderLine& line) {
  header_.emplace(line, builder_.options());
  header_is_comment_ = line.is_comment;
  candidates_.clear();
}

void TableReader::adopt_candidate_that_fits(std::string_view line) {
  const auto found = std::find_if(candidates_.rbegin(), candidates_.rend(), [&](const HeaderLine& candidate) {
    return fits(line, candidate.names, candidate.separator);
  });
  if (found == candidates_.rend()) return;
  if (!header_ || header_is_comment_ || !found->is_comment || !fits(line, header_->names(), header_->separator()))
    return adopt(*found);
  if (lowercase(join(found->names, ",")) != lowercase(join(header_->names(), ","))) {
    builder_.remark({"a row is read by the header above it",
                     "not by the comment that names other columns; remove the # if that is a header"});
  }
}

void TableReader::read_row_or_note(const Header& header) {
  const bool is_spaced = header.separator() == kSpaces && lines_.text().size() <= kLongestRow;
  const Row row = is_spaced ? spaced_row(lines_.text(), header.names().size()) : read_row(lines_, header.separator());
  if (holds_nothing(row)) {
    if (!row.empty() && is_comment(row.front())) read_comment(row.front());
    return;
  }
  if (is_note(row, header) && !looks_like_row(lines_.text())) {
    return builder_.remark({"text that is no row is passed over", fmt::format("first {}", quote(trim(lines_.text())))});
  }
  candidates_.clear();
  refuse_totals(row);
  builder_.add(header.read(row));
}

}  // namespace gemmtune
