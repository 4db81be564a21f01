#include "tuner/workload/header.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <tuple>

#include <fmt/format.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"

namespace gemmtune {
namespace {

/// The lda, ldb and ldc of the row-major problem, where the row gives them.
using LeadingDimensions = std::array<std::optional<std::int64_t>, 3>;

std::string_view advice_on_order(bool exchanged) {
  return exchanged ? "for a row-major table, leave out --column-major" : "for BLAS arguments, add --column-major";
}

/// Names the column as the table does. A stride that is too short often means that the table is in the other order.
void check_strides(const Problem& problem, bool exchanged, std::string_view ldc) {
  const std::pair<std::string_view, MatrixShape> matrices[] = {
      {exchanged ? "ldb" : "lda", problem.a()}, {exchanged ? "lda" : "ldb", problem.b()}, {ldc, problem.c()}};
  for (const auto& [column, matrix] : matrices) {
    if (matrix.ld >= matrix.width) continue;
    throw InputError(fmt::format("{} is {}, but must be at least {}; {}", column, matrix.ld, matrix.width,
                                 advice_on_order(exchanged)));
  }
}

/// Whether the strides would all do in the other order too, and more of them would then have no padding.
bool suit_other_order(const LeadingDimensions& strides, const Problem& problem) {
  const Problem other = transposed(problem);
  const std::int64_t widths[] = {problem.a().width, problem.b().width, problem.n};
  const std::int64_t other_widths[] = {other.b().width, other.a().width, other.n};
  int lead = 0;
  for (std::size_t matrix = 0; matrix < strides.size(); ++matrix) {
    const std::int64_t stride = strides[matrix].value_or(0);
    if (stride < widths[matrix]) continue;  // not given, or never used
    if (stride < other_widths[matrix]) return false;
    lead += (stride == other_widths[matrix] ? 1 : 0) - (stride == widths[matrix] ? 1 : 0);
  }
  return lead > 0;
}

/// Takes a layout that is written as the orders of A, B and perhaps C, as in `row/col`. Returns whether it is one.
bool take_orders(std::string_view layout, Matrices& matrices) {
  const auto words = split(layout, '/');
  const auto is_order = [](std::string_view word) { return parse_order(word).has_value(); };
  if (words.size() < 2 || words.size() > 3 || !std::ranges::all_of(words, is_order)) return false;
  std::ranges::transform(words, matrices.orders.begin(), parse_order);
  return true;
}

/// `N/T` and `N, T` are `nt`.
Layout parse_layout_cell(std::string_view cell) {
  std::string letters(cell);
  std::erase_if(letters, [](char letter) { return std::string_view(" /,-_").find(letter) != std::string_view::npos; });
  return parse_layout(letters.size() == 2 ? letters : cell);
}

Epilogue activation_named(std::string_view cell, std::vector<Remark>& remarks) {
  const std::string name = lowercase(cell);
  for (const EpilogueStep& each : kEpilogueSteps) {
    if (has(kActivations, each.step) && name == each.name) return each.step;
  }
  constexpr std::string_view kNone[] = {"", "-", "none", "identity", "linear"};
  if (std::ranges::count(kNone, name) == 0 && !names_a_type(cell) && !looks_like_number(cell))
    remarks.push_back(
        {"an activation is left out", fmt::format("since {} is none of relu, gelu, gelu_tanh and silu", quote(cell))});
  return Epilogue::none;
}

}  // namespace

Header::Header(const HeaderLine& line, const ReadOptions& options)
    : names_(line.names),
      separator_(line.separator),
      options_(options),
      is_recording_(join(names_, ",").starts_with(kRecordingColumns)) {
  // The library records row-major problems, whatever the tables beside its file hold.
  if (is_recording_) options_.column_major = false;
  // Beside `M`, a column named `M (padded)` is something else.
  find_columns(column_named);
  find_columns(column_resembling);
  for (std::size_t place = 0; place < names_.size(); ++place) {
    if (!names_[place].empty()) named_width_ = place + 1;
    // An `activation` may as well hold the type of the activations.
    const bool is_taken = std::ranges::count(places_ | std::views::values, place) > 0;
    if (!is_taken || column_resembling(names_[place]) == "activation") others_.add(place, names_[place]);
  }
}

void Header::find_columns(std::string_view (*column_of)(std::string_view)) {
  const auto is_matrix = [](const std::string& name) { return topic_of(name).kind == Topic::Kind::matrix; };
  const bool has_a = std::ranges::any_of(names_, [](const std::string& name) { return lowercase(name) == "a"; });
  std::map<std::string_view, std::size_t> found;
  for (std::size_t place = 0; place < names_.size(); ++place) {
    const std::string_view column = column_of(names_[place]);
    // Beside an `A`, `B` is a matrix and not the batch.
    if (column.empty() || places_.contains(column) || (has_a && is_matrix(names_[place]))) continue;
    if (!found.emplace(column, place).second && column != "bias" && column != "beta" && column != "activation") {
      throw InputError(fmt::format("two columns are named {}, as {} and {}; rename or remove one", column,
                                   quote(names_[found[column]]), quote(names_[place])));
    }
  }
  places_.merge(found);
}

bool Header::has_sizes(const Row& row) const {
  return std::ranges::all_of(std::array{"m", "n", "k"}, [&](std::string_view column) {
    const std::size_t place = places_.at(column);
    return place < row.size() && looks_like_number(row[place]);
  });
}

LoggedCall Header::read(const Row& row) const {
  check_width(row);
  Matrices matrices = others_.read(row, options_.any_type);
  const std::string_view named = take_orders(text(row, "layout"), matrices) ? "" : text(row, "layout");
  const auto stated_order = matrices.order_of_result();
  const Order order = stated_order.value_or(options_.column_major ? Order::column : Order::row);

  // A column-major result makes the row-major problem with the roles of A and B exchanged.
  const bool exchanged = order == Order::column;
  const auto [first_m, m] = ends_of_m(row, exchanged ? "n" : "m");
  const std::int64_t n = size(row, exchanged ? "m" : "n");
  const std::int64_t k = size(row, "k");
  const Layout given = layout(row, named, matrices, order);
  const std::string_view ldc = is_nonzero_number(text(row, "ldd")) ? "ldd" : "ldc";
  const LeadingDimensions strides = {number(row, exchanged ? "ldb" : "lda"), number(row, exchanged ? "lda" : "ldb"),
                                     number(row, ldc)};

  Problem problem = dense_problem(m, n, k, {exchanged ? layout_of(transposes_b(given), transposes_a(given)) : given});
  problem.lda = strides[0].value_or(problem.lda);
  problem.ldb = strides[1].value_or(problem.ldb);
  problem.ldc = strides[2].value_or(problem.ldc);
  problem.aligned = parse_alignment(number(row, "alignment").value_or(kChunkBytes));
  problem.accumulate = matrices.fp16_sums ? Accumulate::f16 : options_.defaults.accumulate;
  if (const std::string_view sums = text(row, "accumulate"); !sums.empty()) problem.accumulate = parse_accumulate(sums);
  if (!options_.types.epilogue) problem.epilogue = epilogue(row, matrices.remarks);
  problem.invariant = says_yes(text(row, "invariant"));
  problem.batch = number(row, "batch", kLargestBatch).value_or(1);
  problem.groups = is_zero(text(row, "groups")) ? 0 : number(row, "groups", kMostGroups).value_or(0);
  if (problem.groups == 1 && !is_recording_) problem.groups = 0;  // as other tools write a plain product
  problem = with_unused_strides_raised(problem);
  check_strides(problem, exchanged, ldc);
  if (!stated_order && !is_recording_ && suit_other_order(strides, problem)) {
    matrices.remarks.push_back({"the leading dimensions are read as padded",
                                fmt::format("but would be dense in the other order; {}", advice_on_order(exchanged))});
  }

  WorkloadEntry entry{problem, without_control_characters(text(row, "name")),
                      without_control_characters(text(row, "class")),
                      number(row, "count", Tally::kLargestCount).value_or(1)};
  entry.start_at(first_m);
  return {std::move(entry), std::move(matrices.types), std::ranges::count(matrices.orders, Order::other) > 0,
          std::move(matrices.remarks)};
}

Layout Header::layout(const Row& row, std::string_view named, const Matrices& matrices, Order order_of_c) const {
  const Layout layout = named.empty() ? options_.defaults.layout : parse_layout_cell(named);
  bool trans_a = transposes_a(layout);
  bool trans_b = transposes_b(layout);
  for (const auto& [column, order, flag] : {std::tuple("transa", matrices.order(Operand::a), &trans_a),
                                            std::tuple("transb", matrices.order(Operand::b), &trans_b)}) {
    const std::string_view cell = text(row, column);
    if (!cell.empty()) {
      const auto is_transposed = parse_transposition(cell);
      if (!is_transposed) {
        throw InputError(
            fmt::format("in column {}, {} won't do; write N or T, 0 or 1, false or true", column, quote(cell)));
      }
      if (!named.empty() && *is_transposed != *flag) {
        throw InputError(fmt::format("the layout is {}, but {} is {}; correct one", quote(named), column, quote(cell)));
      }
      *flag = *is_transposed;
    }
    if (!order) continue;
    const bool is_said_transposed = *flag && !(named.empty() && cell.empty());
    if (is_said_transposed && order != order_of_c) {
      throw InputError(
          "a matrix is both transposed and in another order than C, which may be one fact or two; remove the order or "
          "the transposition");
    }
    *flag = is_said_transposed || order != order_of_c;
  }
  return layout_of(trans_a, trans_b);
}

Epilogue Header::epilogue(const Row& row, std::vector<Remark>& remarks) const {
  const std::string_view named = text(row, "epilogue");
  Epilogue all = named.empty() ? Epilogue::none : parse_epilogue(named);
  if (!has(all, kActivations)) all = all | activation_named(text(row, "activation"), remarks);
  if (says_yes(text(row, "bias"))) all = all | Epilogue::bias;
  return is_nonzero_number(text(row, "beta")) ? all | Epilogue::residual : all;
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
    throw InputError(
        fmt::format("the row has {} of the header's {} cells; give every column a cell, even a blank one, or start the "
                    "line with # to skip it",
                    row.size(), named_width_));
  }
  for (std::size_t place = names_.size(); place < row.size(); ++place) {
    if (row[place].empty()) continue;
    throw InputError(
        fmt::format("the row has {} cells, but the header has {}{}", row.size(), names_.size(),
                    separator_ == kSpaces
                        ? "; name every column, and put two spaces or more between columns"
                        : fmt::format("; put quotes around a cell that holds {}", quote(fmt::to_string(separator_)))));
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
    throw InputError(fmt::format("only {} can be a range, as in 1..4096", options_.column_major ? "BLAS's n" : "M"));
  }
  // Spreadsheets separate with semicolons in the countries where the comma is the decimal point.
  return parse_whole_number(cell, largest, separator_ == ';');
} catch (const InputError& error) {
  throw InputError(fmt::format("in column {}, {}", column, error.what()));
}

std::int64_t Header::size(const Row& row, std::string_view column) const {
  if (const auto value = number(row, column)) return *value;
  throw InputError(fmt::format("column {} is blank; give a size, or start the line with # to skip it", column));
}

}  // namespace gemmtune
