#include "tuner/workload/header.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/tally.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kColumns[] = {"m",   "n",   "k",   "name",      "class",      "layout",
                                         "lda", "ldb", "ldc", "alignment", "accumulate", "count"};

}  // namespace

bool Header::matches(const Row& row) {
  const auto names = [&](std::string_view column) {
    return std::ranges::any_of(row, [&](const std::string& cell) { return lowercase(cell) == column; });
  };
  return names("m") && names("n") && names("k");
}

Header::Header(const Row& names, char separator) : width_(names.size()), separator_(separator) {
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (!names[place].empty()) named_width_ = place + 1;
    const auto* column = std::ranges::find(kColumns, lowercase(names[place]));
    if (column != std::end(kColumns) && !places_.emplace(*column, place).second) {
      throw InputError(concat("two columns are named ", *column, "; rename or remove one"));
    }
  }
}

WorkloadEntry Header::read(const Row& row, const TableDefaults& defaults) const {
  check_width(row);
  const auto [first_m, m] = ends_of_m(row);
  const std::int64_t n = size(row, "n");
  const std::int64_t k = size(row, "k");
  const std::string_view layout = text(row, "layout");
  const std::string_view accumulate = text(row, "accumulate");

  Problem problem = dense_problem(m, n, k, layout.empty() ? defaults.layout : parse_layout(layout));
  problem.lda = number(row, "lda").value_or(problem.lda);
  problem.ldb = number(row, "ldb").value_or(problem.ldb);
  problem.ldc = number(row, "ldc").value_or(problem.ldc);
  problem.alignment = static_cast<int>(number(row, "alignment").value_or(problem.alignment));
  problem.accumulate = accumulate.empty() ? defaults.accumulate : parse_accumulate(accumulate);
  validate(problem);

  WorkloadEntry entry{problem, without_control_characters(text(row, "name")),
                      without_control_characters(text(row, "class")),
                      number(row, "count", Tally::kLargestCount).value_or(1)};
  entry.start_at(first_m);
  return entry;
}

std::pair<std::int64_t, std::int64_t> Header::ends_of_m(const Row& row) const {
  const std::string_view cell = text(row, "m");
  const std::size_t mark = cell.find(kRangeMark);
  if (mark == std::string_view::npos) {
    const std::int64_t m = size(row, "m");
    return {m, m};
  }
  return {whole_number(trim(cell.substr(0, mark)), "m"),
          whole_number(trim(cell.substr(mark + kRangeMark.size())), "m")};
}

// One separator too few or too many moves sizes into the wrong columns, where they would still look like sizes.
void Header::check_width(const Row& row) const {
  if (row.size() < named_width_) {
    throw InputError(concat("the row has ", row.size(), " of the header's ", named_width_,
                            " cells; give every column a cell, even a blank one, or start the line with # to skip it"));
  }
  for (std::size_t place = width_; place < row.size(); ++place) {
    if (row[place].empty()) continue;
    throw InputError(concat("the row has ", row.size(), " cells, but the header has ", width_,
                            "; put quotes around a cell that holds ", quote(to_text(separator_))));
  }
}

std::string_view Header::text(const Row& row, std::string_view column) const {
  const auto found = places_.find(column);
  return found == places_.end() ? std::string_view() : row[found->second];
}

std::optional<std::int64_t> Header::number(const Row& row, std::string_view column, std::int64_t largest) const {
  const std::string_view cell = text(row, column);
  return cell.empty() ? std::nullopt : std::optional(whole_number(cell, column, largest));
}

std::int64_t Header::whole_number(std::string_view cell, std::string_view column, std::int64_t largest) const try {
  if (cell.find(kRangeMark) != std::string_view::npos) throw InputError("only M can be a range, as in 1..4096");
  // Spreadsheets separate with semicolons in the countries where the comma is the decimal point.
  return parse_whole_number(cell, largest, separator_ == ';');
} catch (const InputError& error) {
  throw InputError(concat("in column ", column, ", ", error.what()));
}

std::int64_t Header::size(const Row& row, std::string_view column) const {
  if (const auto value = number(row, column)) return *value;
  throw InputError(concat("column ", column, " is blank; give a size, or start the line with # to skip it"));
}

}  // namespace gemmtune
