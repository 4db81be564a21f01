// A shape table's header: which cell of a row holds what.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "tuner/workload/row_reader.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

class Header {
 public:
  /// Whether the row names the columns m, n and k.
  static bool matches(const Row& row);

  /// Throws an InputError if a column is named twice.
  Header(const Row& names, char separator);

  [[nodiscard]] char separator() const { return separator_; }

  /// Throws an InputError unless the row fits the header and gives a problem that can be tuned.
  [[nodiscard]] WorkloadEntry read(const Row& row, const TableDefaults& defaults) const;

 private:
  void check_width(const Row& row) const;

  /// Empty if the cell is blank, or the table has no such column.
  [[nodiscard]] std::string_view text(const Row& row, std::string_view column) const;
  [[nodiscard]] std::optional<std::int64_t> number(const Row& row, std::string_view column,
                                                   std::int64_t largest = kLargestSize) const;
  [[nodiscard]] std::int64_t size(const Row& row, std::string_view column) const;
  [[nodiscard]] std::int64_t whole_number(std::string_view cell, std::string_view column,
                                          std::int64_t largest = kLargestSize) const;

  /// The first and the last M of a range; for a single problem, its M twice.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> ends_of_m(const Row& row) const;

  std::map<std::string_view, std::size_t> places_;
  std::size_t width_;
  std::size_t named_width_ = 0;  ///< without the blank cells at the end
  char separator_;
};

}  // namespace gemmtune
