// The columns of a table that give the matrices' types and orders, and the unknown ones that might.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tuner/workload/cells.hpp"
#include "tuner/workload/column_names.hpp"
#include "tuner/workload/rows.hpp"
#include "tuner/workload/workload_builder.hpp"

namespace gemmtune {

/// What one row says of its matrices.
struct Matrices {
  NamedTypes types;
  bool fp16_sums = false;
  std::array<std::optional<Order>, 5> orders;  ///< by `Operand`
  std::vector<Remark> remarks;                 ///< on cells that look like a type or a layout, but weren't understood

  [[nodiscard]] std::optional<Order> order(Operand operand) const { return orders[static_cast<std::size_t>(operand)]; }
  void set_order(Operand operand, Order value) { orders[static_cast<std::size_t>(operand)] = value; }

  /// That of D, else of C, else of the whole row.
  [[nodiscard]] std::optional<Order> order_of_result() const;
};

class MatrixColumns {
 public:
  void add(std::size_t place, const std::string& name);

  /// With `any_type`, no type is worth a remark.
  [[nodiscard]] Matrices read(const Row& row, bool any_type) const;

 private:
  struct Column {
    std::size_t place;
    std::string name;
    Topic topic;
    bool ignores_numbers;  ///< spares the many columns of timings and tile sizes a closer look
  };

  std::vector<Column> columns_;
};

}  // namespace gemmtune
