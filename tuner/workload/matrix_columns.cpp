#include "tuner/workload/matrix_columns.hpp"

#include <fmt/core.h>
#include "support/text.hpp"

namespace gemmtune {
namespace {

// Each of these returns whether it understood the cell.

bool take_type(std::string_view type, Operand operand, Matrices& matrices) {
  matrices.types.note(operand, type);
  return true;
}

bool take_order(std::string_view cell, Operand operand, Matrices& matrices) {
  const auto order = parse_order(cell);
  if (order) matrices.set_order(operand, *order);
  return order.has_value();
}

/// `f16`, `row` or `f16:row`. The type of a C that is never read is `void`.
bool take_matrix(std::string_view cell, Operand operand, Matrices& matrices) {
  const auto parts = split(cell, ':');
  if (parts.size() != 2 || !(names_a_type(parts[0]) || parse_order(parts[1]))) {
    return spells_out_a_type(cell) ? take_type(cell, operand, matrices) : take_order(cell, operand, matrices);
  }
  matrices.set_order(operand, parse_order(parts[1]).value_or(Order::other));
  return parts[0] == "void" || take_type(parts[0], operand, matrices);
}

bool take_cell(std::string_view cell, Topic topic, Matrices& matrices) {
  switch (topic.kind) {
    case Topic::Kind::type:
      return take_type(cell, topic.operand, matrices);
    case Topic::Kind::type_or_label:
      return names_a_type(cell) && take_type(cell, topic.operand, matrices);
    case Topic::Kind::order:
      return take_order(cell, topic.operand, matrices);
    case Topic::Kind::matrix:
      return take_matrix(cell, topic.operand, matrices);
    case Topic::Kind::sums:
      matrices.fp16_sums |= names_fp16(cell);
      return names_fp16(cell) || names_fp32(cell);
    case Topic::Kind::other_data:
      return true;
    case Topic::Kind::none:
      break;
  }
  return false;
}

}  // namespace

std::optional<Order> Matrices::order_of_result() const {
  for (const Operand operand : {Operand::d, Operand::c, Operand::any}) {
    if (order(operand)) return order(operand);
  }
  return std::nullopt;
}

void MatrixColumns::add(std::size_t place, const std::string& name) {
  const Topic topic = topic_of(name);
  const bool heeds_numbers = topic.kind == Topic::Kind::type ||
                             (topic.kind != Topic::Kind::matrix && topic.operand != Operand::any) ||
                             suggests_type(name, "1") || suggests_layout(name, "1");
  columns_.push_back({place, name, topic, !heeds_numbers});
}

Matrices MatrixColumns::read(const Row& row, bool any_type) const {
  Matrices matrices;
  for (const auto& [place, name, topic, ignores_numbers] : columns_) {
    const std::string_view cell = place < row.size() ? std::string_view(row[place]) : "";
    if (cell.empty() || (ignores_numbers && looks_like_number(cell)) || take_cell(cell, topic, matrices)) continue;
    const bool is_a_matrixs_type = topic.kind == Topic::Kind::type_or_label && topic.operand != Operand::any;
    const bool is_type = !any_type && (is_a_matrixs_type || suggests_type(name, cell));
    if (!is_type && topic.kind != Topic::Kind::order && !suggests_layout(name, cell)) continue;
    matrices.remarks.push_back(
        {fmt::format("column {} is ignored", quote(name)),
         fmt::format("but {} looks like {}", quote(cell),
                     is_type ? "a type; to have it read, name the column dtype"
                             : "a layout; to have it read, write N or T in columns named trans_a and trans_b")});
  }
  return matrices;
}

}  // namespace gemmtune
