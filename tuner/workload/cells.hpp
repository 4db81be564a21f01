// What the text in one cell of a table means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// A whole number from 1 to `largest`, as a spreadsheet may show it: 4096, 4096.0, 4,096 or 4 096. Throws an InputError
/// if it is none, or could be two. With `decimal_comma`, 4,096 is as ambiguous as 4.096 always is.
std::int64_t parse_whole_number(std::string_view cell, std::int64_t largest, bool decimal_comma);

/// Whether a flag such as `T`, `false` or `CUBLAS_OP_N` says that a matrix is transposed. Empty if it is no such flag.
std::optional<bool> parse_transposition(std::string_view cell);

/// Whether it is made of digits and what may stand between them, whether or not it would do as a size.
bool looks_like_number(std::string_view cell);

/// `1`, `true`, `yes` or `y`, in any case.
bool says_yes(std::string_view cell);

/// `0` or `0.0`.
bool is_zero(std::string_view cell);

/// `1`, `0.5` or `-2e3`, but not `0.0`, nor what is no number.
bool is_nonzero_number(std::string_view cell);

/// How a matrix is stored. `other` is an order in tiles or interleaved.
enum class Order : std::uint8_t { row, column, other };

/// `row`, `ColumnMajor`, `ORDER_COL` and the like. Empty for anything else.
std::optional<Order> parse_order(std::string_view cell);

/// `fp16`, `half`, `torch.float16`, `CUDA_R_16F` and the like.
bool names_fp16(std::string_view cell);
bool names_fp32(std::string_view cell);

/// The same for any type that gemmtune knows.
std::optional<Dtype> dtype_named(std::string_view cell);

/// Whether it looks like the name of a type of numbers, such as `bf16`, `double` or `torch.float8_e4m3fn`.
bool names_a_type(std::string_view cell);

/// The same, where nothing else says that a type is meant, and so `d` or `s2` is something else.
bool spells_out_a_type(std::string_view cell);

/// A name that is safe to print on a terminal.
std::string without_control_characters(std::string_view cell);

}  // namespace gemmtune
