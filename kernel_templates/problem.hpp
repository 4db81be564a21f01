// Problems and kinds as the tuner and the library keep them: in order, checked, and written as text and numbers.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernel_templates/gemm.hpp"
#include "kernel_templates/recipe.hpp"

namespace gemmtune {

constexpr bool operator==(const Kind& a, const Kind& b) { return compare_fields(a, b) == 0; }
constexpr bool operator==(const Problem& a, const Problem& b) { return compare_fields(a, b) == 0; }
constexpr std::strong_ordering operator<=>(const Kind& a, const Kind& b) { return compare_fields(a, b) <=> 0; }
constexpr std::strong_ordering operator<=>(const Problem& a, const Problem& b) { return compare_fields(a, b) <=> 0; }

/// These throw an InputError unless it can be tuned: types that go together, sizes from 1 to the limit, and leading
/// dimensions that hold a line.
void validate(const Kind& kind);
void validate(const Problem& problem);

/// Every kind of single product without an epilogue that has kernels.
std::vector<Kind> all_kinds();

/// Every epilogue whose steps go together, `none` first.
std::vector<Epilogue> all_epilogues();

// These throw an InputError that names the choices.

/// Reads `MxNxK[:layout]`.
Problem parse_shape(std::string_view text, const Kind& defaults = {});
Layout parse_layout(std::string_view text);
Accumulate parse_accumulate(std::string_view text);
Dtype parse_dtype(std::string_view text);
Epilogue parse_epilogue(std::string_view text);

/// Whether pointers with this alignment, which is 16 or 2, count as aligned.
bool parse_alignment(std::int64_t bytes);

/// `MxNxK:layout`, followed by whatever else differs from the dense problem with default types.
std::string to_string(const Problem& problem);
inline std::string to_string(Layout layout) { return name_of(layout); }
inline std::string to_string(Accumulate accumulate) { return name_of(accumulate); }
inline std::string to_string(Dtype dtype) { return name_of(dtype); }
inline std::string to_string(Epilogue epilogue) { return name_of(epilogue); }

/// How the header of a recording starts, whichever version wrote it.
constexpr std::string_view kRecordingColumns = "m,n,k,layout,lda,ldb,ldc,alignment,accumulate,";

/// How a field is written outside the program, as a whole number or a word, and how that is read.
namespace field {

inline std::int64_t written(std::string_view /*name*/, std::int64_t size) { return size; }
std::int64_t written(std::string_view name, bool flag);
template <class Enum>
  requires std::is_enum_v<Enum>
std::string written(std::string_view /*name*/, Enum value) {
  return name_of(value);
}

inline void read(std::string_view /*name*/, std::int64_t& size, std::int64_t number) { size = number; }
void read(std::string_view name, bool& flag, std::int64_t number);
inline void read(std::string_view /*name*/, Layout& layout, std::string_view word) { layout = parse_layout(word); }
inline void read(std::string_view /*name*/, Accumulate& sums, std::string_view word) { sums = parse_accumulate(word); }
inline void read(std::string_view /*name*/, Dtype& dtype, std::string_view word) { dtype = parse_dtype(word); }
inline void read(std::string_view /*name*/, Epilogue& steps, std::string_view word) { steps = parse_epilogue(word); }

}  // namespace field

/// Calls `write` with the name of each field of a problem or kind, and its value as an int64_t or a string.
template <class Described>
void write_fields(const Described& described, const auto& write) {
  Described::fields([&](const char* name, const auto& value) { write(name, field::written(name, value)); }, described);
}

/// The reverse: `read` gets each field's name and its default as that is written, and returns a value of the same type.
template <class Described>
Described read_fields(const auto& read) {
  Described described;
  Described::fields(
      [&](const char* name, auto& value) { field::read(name, value, read(name, field::written(name, value))); },
      described);
  return described;
}

}  // namespace gemmtune
