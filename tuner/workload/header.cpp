#include "tuner/workload/header.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kColumns[] = {"m",   "n",         "k",          "layout", "transa", "transb", "lda",  "ldb",
                                         "ldc", "alignment", "accumulate", "batch",  "count",  "name",   "class"};

/// What other tools call some of them.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"layout", "trans transpose transab"},
    {"transa", "transposea transposeda atrans atranspose atransposed ta at opa"},
    {"transb", "transposeb transposedb btrans btranspose btransposed tb bt opb"},
    {"batch", "batches batchcount batchsize b"},
    {"count", "calls callcount"},
};

/// A table may have one of these for each matrix.
constexpr std::string_view kTypeColumns[] = {
    "type",        "dtype",     "datatype",   "precision",   "atype",  "btype",   "ctype",    "adtype",
    "bdtype",      "cdtype",    "dtypea",     "dtypeb",      "dtypec", "indtype", "outdtype", "inputdtype",
    "outputdtype", "inputtype", "outputtype", "weightdtype", "wdtype", "dtypew"};

/// `Trans A`, `trans_a` and `transA` are one name.
std::string plain_name(std::string_view cell) {
  std::string name = lowercase(cell);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return name;
}

/// Empty if the plain name is none that we know.
std::string_view column_named(std::string_view name) {
  for (const auto& [column, synonyms] : kSynonyms) {
    if (std::ranges::count(split(synonyms, ' '), name) > 0) return column;
  }
  const auto* column = std::ranges::find(kColumns, name);
  return column == std::end(kColumns) ? "" : *column;
}

/// Names the column as the table does. A stride that is too short often means that the table is in the other order.
void check_strides(const Problem& problem, bool exchanged) {
  const std::pair<std::string_view, MatrixShape> matrices[] = {
      {exchanged ? "ldb" : "lda", problem.a()}, {exchanged ? "lda" : "ldb", problem.b()}, {"ldc", problem.c()}};
  for (const auto& [column, matrix] : matrices) {
    if (matrix.ld >= matrix.width) continue;
    throw InputError(concat(column, " is ", matrix.ld, ", but must be at least ", matrix.width,
                            exchanged ? "; for a row-major table, leave out" : "; for BLAS arguments, add",
                            " --column-major"));
  }
}

}  // namespace

bool Header::matches(const Row& row) {
  const auto names = [&](std::string_view column) {
    return std::ranges::any_of(row, [&](const std::string& cell) { return lowercase(cell) == column; });
  };
  return names("m") && names("n") && names("k");
}

Header::Header(const Row& names, char separator, const ReadOptions& options)
    : width_(names.size()), separator_(separator), options_(options) {
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (!names[place].empty()) named_width_ = place + 1;
    const std::string name = plain_name(names[place]);
    if (std::ranges::count(kTypeColumns, name) > 0) type_columns_.push_back({place, name == "type"});
    const std::string_view column = column_named(name);
    if (!column.empty() && !places_.emplace(column, place).second) {
      throw InputError(concat("two columns are named ", column, ", as ", quote(names[places_[column]]), " and ",
                              quote(names[place]), "; rename or remove one"));
    }
  }
}

Call Header::read(const Row& row) const {
  check_width(row);
  // BLAS arguments make the row-major problem with the roles of A and B exchanged.
  const bool exchanged = options_.column_major;
  const auto [first_m, m] = ends_of_m(row, exchanged ? "n" : "m");
  const std::int64_t n = size(row, exchanged ? "m" : "n");
  const std::int64_t k = size(row, "k");
  const Layout given = layout(row);
  const std::string_view accumulate = text(row, "accumulate");

  Problem problem = dense_problem(m, n, k, exchanged ? Layout{given.trans_b, given.trans_a} : given);
  problem.lda = number(row, exchanged ? "ldb" : "lda").value_or(problem.lda);
  problem.ldb = number(row, exchanged ? "lda" : "ldb").value_or(problem.ldb);
  problem.ldc = number(row, "ldc").value_or(problem.ldc);
  problem.alignment = static_cast<int>(number(row, "alignment").value_or(problem.alignment));
  problem.accumulate = accumulate.empty() ? options_.defaults.accumulate : parse_accumulate(accumulate);
  problem = with_unused_strides_raised(problem);
  check_strides(problem, exchanged);

  WorkloadEntry entry{problem, without_control_characters(text(row, "name")),
                      without_control_characters(text(row, "class")),
                      number(row, "count", Tally::kLargestCount).value_or(1)};
  entry.start_at(first_m);
  return {std::move(entry), other_type(row), number(row, "batch").value_or(1)};
}

Layout Header::layout(const Row& row) const {
  const std::string_view named = text(row, "layout");
  Layout layout = named.empty() ? options_.defaults.layout : parse_layout(named);
  for (const auto& [column, flag] : {std::pair("transa", &layout.trans_a), std::pair("transb", &layout.trans_b)}) {
    const std::string_view cell = text(row, column);
    if (cell.empty()) continue;
    const auto is_transposed = parse_transposition(cell);
    if (!is_transposed) {
      throw InputError(
          concat("in column ", column, ", ", quote(cell), " won't do; write N or T, 0 or 1, false or true"));
    }
    if (!named.empty() && *is_transposed != *flag) {
      throw InputError(concat("the layout is ", quote(named), ", but ", column, " is ", quote(cell), "; correct one"));
    }
    *flag = *is_transposed;
  }
  return layout;
}

std::string Header::other_type(const Row& row) const {
  for (const auto& [place, may_hold_labels] : type_columns_) {
    const std::string& cell = row[place];
    // A column that is just called `type` is as likely to say "prefill" as "bf16".
    if (!cell.empty() && !names_fp16(cell) && (!may_hold_labels || names_a_type(cell))) return cell;
  }
  return "";
}

std::pair<std::int64_t, std::int64_t> Header::ends_of_m(const Row& row, std::string_view column) const {
  const std::string_view cell = text(row, column);
  const std::size_t mark = cell.find(kRangeMark);
  if (mark == std::string_view::npos) {
    const std::int64_t m = size(row, column);
    return {m, m};
  }
  return {whole_number(trim(cell.substr(0, mark)), column),
          whole_number(trim(cell.substr(mark + kRangeMark.size())), column)};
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
  if (cell.find(kRangeMark) != std::string_view::npos) {
    throw InputError(concat("only ", options_.column_major ? "BLAS's n" : "M", " can be a range, as in 1..4096"));
  }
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
