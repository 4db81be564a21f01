// A shape table's header: which cell of a row holds what.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tuner/workload/header_line.hpp"
#include "tuner/workload/matrix_columns.hpp"
#include "tuner/workload/workload_builder.hpp"

namespace gemmtune {

class Header {
 public:
  /// Throws an InputError if a column is named twice.
  Header(const HeaderLine& line, const ReadOptions& options);

  [[nodiscard]] const Row& names() const { return names_; }
  [[nodiscard]] char separator() const { return separator_; }

  /// Whether the row has something like numbers under m, n and k.
  [[nodiscard]] bool has_sizes(const Row& row) const;

  /// Throws an InputError unless the row fits the header and each of its cells makes sense.
  [[nodiscard]] LoggedCall read(const Row& row) const;

 private:
  void find_columns(std::string_view (*column_of)(std::string_view));
  void check_width(const Row& row) const;

  /// In the table's own order, which is that of C. `named` is the layout that the row spells out, if any.
  [[nodiscard]] Layout layout(const Row& row, std::string_view named, const Matrices& matrices, Order order_of_c) const;

  [[nodiscard]] Epilogue epilogue(const Row& row, std::vector<Remark>& remarks) const;

  /// Empty if the cell is blank, or the table has no such column.
  [[nodiscard]] std::string_view text(const Row& row, std::string_view column) const;
  [[nodiscard]] std::optional<std::int64_t> number(const Row& row, std::string_view column,
                                                   std::int64_t largest = kLargestSize) const;
  [[nodiscard]] std::int64_t size(const Row& row, std::string_view column) const;
  [[nodiscard]] std::int64_t whole_number(std::string_view cell, std::string_view column,
                                          std::int64_t largest = kLargestSize) const;

  /// The first and the last M of a range; for a single problem, its M twice.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> ends_of_m(const Row& row, std::string_view column) const;

  Row names_;
  std::map<std::string_view, std::size_t> places_;
  MatrixColumns others_;
  std::size_t named_width_ = 0;  ///< without the blank cells at the end
  char separator_;
  ReadOptions options_;
  bool is_recording_;
};

}  // namespace gemmtune
