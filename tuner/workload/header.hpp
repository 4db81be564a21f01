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

#include "tuner/workload/rows.hpp"
#include "tuner/workload/workload_builder.hpp"

namespace gemmtune {

class Header {
 public:
  /// Whether the row names the columns m, n and k.
  static bool matches(const Row& row);

  /// Throws an InputError if a column is named twice.
  Header(const Row& names, char separator, const ReadOptions& options);

  /// Throws an InputError unless the row fits the header and each of its cells makes sense.
  [[nodiscard]] Call read(const Row& row) const;

 private:
  struct TypeColumn {
    std::size_t place;
    bool may_hold_labels;
  };

  void check_width(const Row& row) const;

  /// In the table's own order, row-major or not.
  [[nodiscard]] Layout layout(const Row& row) const;

  /// The first type in the row that isn't fp16; empty if there is none.
  [[nodiscard]] std::string other_type(const Row& row) const;

  /// Empty if the cell is blank, or the table has no such column.
  [[nodiscard]] std::string_view text(const Row& row, std::string_view column) const;
  [[nodiscard]] std::optional<std::int64_t> number(const Row& row, std::string_view column,
                                                   std::int64_t largest = kLargestSize) const;
  [[nodiscard]] std::int64_t size(const Row& row, std::string_view column) const;
  [[nodiscard]] std::int64_t whole_number(std::string_view cell, std::string_view column,
                                          std::int64_t largest = kLargestSize) const;

  /// The first and the last M of a range; for a single problem, its M twice.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> ends_of_m(const Row& row, std::string_view column) const;

  std::map<std::string_view, std::size_t> places_;
  std::vector<TypeColumn> type_columns_;
  std::size_t width_;
  std::size_t named_width_ = 0;  ///< without the blank cells at the end
  char separator_;
  ReadOptions options_;
};

}  // namespace gemmtune
