// What the name at the head of a column says that the column holds.
#pragma once

#include <cstdint>
#include <string_view>

namespace gemmtune {

/// The documented column, such as `transa`, that the name spells in any case and with any spaces, `_` or `-`. Empty if
/// it spells none.
std::string_view column_named(std::string_view name);

/// The same, past numbering, punctuation and remarks in brackets, as in `[0]:m`, `transB?` and `M (tokens)`.
std::string_view column_resembling(std::string_view name);

enum class Operand : std::uint8_t { a, b, c, d, any };

/// What a column's name says about the matrices.
struct Topic {
  enum class Kind : std::uint8_t {
    none,
    type,           ///< `dtype`: whatever it holds is a type
    type_or_label,  ///< `type` is as likely to say "prefill" as "bf16"
    order,          ///< `layout_a`
    matrix,         ///< `A`: a type, an order or both
    sums,           ///< `compute_type`
    other_data,     ///< `scale_type`
  };
  Kind kind = Kind::none;
  Operand operand = Operand::any;
};

Topic topic_of(std::string_view name);

/// Whether a cell that was not understood looks, by its text or its column's name, like another type than fp16.
bool suggests_type(std::string_view name, std::string_view cell);

/// The same for a layout, an order or a transposition.
bool suggests_layout(std::string_view name, std::string_view cell);

}  // namespace gemmtune
