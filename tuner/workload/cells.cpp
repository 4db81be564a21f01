#include "tuner/workload/cells.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// What locales put between thousands. The last three are the typographer's apostrophe and two no-break spaces.
constexpr std::string_view kGroupMarks[] = {",", ".", " ", "'", "\u2019", "\u00a0", "\u202f"};

// 111 to 113 are CBLAS's values. For real numbers, a conjugate transposition is a plain one.
constexpr std::string_view kAsStored[] = {"n", "no", "f", "false", "0", "111", "notrans", "op_n", "cublas_op_n"};
constexpr std::string_view kTransposed[] = {"t",   "c",     "y",    "yes",  "true",        "1",          "112",
                                            "113", "trans", "op_t", "op_c", "cublas_op_t", "cublas_op_c"};

constexpr std::string_view kFp16Names[] = {
    "fp16", "f16",   "float16",    "half",      "__half", "half_t",      "khalf",
    "h",    "r_16f", "cuda_r_16f", "hip_r_16f", "f16_r",  "compute_16f", "cublas_compute_16f"};
constexpr std::string_view kBf16Names[] = {"bf16",        "bfloat16",   "bfloat",    "__nv_bfloat16",
                                           "nv_bfloat16", "bfloat16_t", "kbfloat16", "r_16bf",
                                           "cuda_r_16bf", "hip_r_16bf", "bf16_r"};
constexpr std::string_view kFp32Names[] = {"fp32",   "f32",         "float32",           "float",
                                           "single", "r_32f",       "cuda_r_32f",        "hip_r_32f",
                                           "f32_r",  "compute_32f", "cublas_compute_32f"};
constexpr std::string_view kOtherTypes[] = {"float", "single", "double", "int",   "s",    "d",    "sgemm", "dgemm",
                                            "w8a8",  "a8w8",   "w8a16",  "w4a16", "w4a8", "e5m2", "e2m1"};
constexpr std::string_view kStemsOfSizedTypes[] = {"f",    "fp",   "float", "bf",      "bfloat",  "tf",    "i",  "int",
                                                   "u",    "uint", "s",     "e",       "complex", "cf",    "nf", "mxfp",
                                                   "nvfp", "r_",   "c_",    "cuda_r_", "cuda_c_", "hip_r_"};
constexpr std::string_view kBitsOfTypes[] = {"4", "6", "8", "16", "32", "64", "128"};
constexpr std::string_view kDigits = "0123456789";

/// `torch.Float16` and `c10::Half` give `float16` and `half`.
std::string unqualified(std::string_view type) { return lowercase(type.substr(type.find_last_of(".:") + 1)); }

/// 1,048,576 gives 1, 048 and 576. Empty unless `mark` stands between thousands, and nowhere else.
std::vector<std::string_view> thousands(std::string_view text, std::string_view mark) {
  const auto first = text.find(mark);
  if (first == 0 || first > 3 || text.starts_with('0')) return {};
  std::vector groups = {text.substr(0, first)};
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(mark.size() + 3)) {
    if (!text.starts_with(mark) || text.size() < mark.size() + 3) return {};
    groups.push_back(text.substr(mark.size(), 3));
  }
  return groups;
}

/// 4096.00 gives 4096, but 4,000 keeps its zeros.
std::string_view without_zero_fraction(std::string_view text) {
  const auto point = text.find_last_not_of('0');
  if (point == std::string_view::npos || (text[point] != '.' && text[point] != ',')) return text;
  return thousands(text, text.substr(point, 1)).empty() ? text.substr(0, point) : text;
}

/// 4.096000e+03, as numpy writes it, gives 4096. In 1.28E+05 the last digits may have been rounded away, so it stays.
std::string without_exponent(std::string_view cell) {
  const std::size_t mark = lowercase(cell).find("e+");
  if (mark == std::string_view::npos || (mark != 1 && cell.find('.') != 1)) return std::string(cell);
  const std::string_view fraction = mark == 1 ? "" : cell.substr(2, mark - 2);
  const std::int64_t exponent = parse_integer(cell.substr(mark + 2)).value_or(-1);
  if (exponent < 0 || exponent > std::ssize(fraction)) return std::string(cell);
  const auto places = static_cast<std::size_t>(exponent);
  const bool is_whole = fraction.find_first_not_of('0', places) == std::string_view::npos;
  return is_whole ? fmt::format("{}{}", cell[0], fraction.substr(0, places)) : std::string(cell);
}

std::string plain_digits(std::string_view cell, bool decimal_comma) {
  const std::string_view whole = without_zero_fraction(cell);
  for (const std::string_view mark : kGroupMarks) {
    const auto groups = thousands(whole, mark);
    if (groups.empty()) continue;
    std::string digits = join(groups, "");
    const bool may_be_point = mark == "." || (mark == "," && decimal_comma);
    if (may_be_point && groups.size() == 2 && whole == cell && parse_integer(digits)) {
      throw InputError(fmt::format("{} could be a fraction or {}; write it in plain digits", quote(cell), digits));
    }
    return digits;
  }
  return std::string(whole);
}

}  // namespace

std::int64_t parse_whole_number(std::string_view cell, std::int64_t largest, bool decimal_comma) {
  // Left unquoted, 4,096 makes two cells, and where a column is spare both would pass for numbers.
  if (cell.size() == 3 && cell.starts_with('0') && parse_integer(cell)) {
    throw InputError(
        fmt::format("{} looks like the end of a number such as 4,096; put that in quotes, or write it in plain digits",
                    quote(cell)));
  }
  const auto value = parse_integer(plain_digits(without_exponent(cell), decimal_comma));
  if (!value || *value < 1 || *value > largest) {
    throw InputError(
        fmt::format("{} won't do; write a whole number from 1 to {} in plain digits", quote(cell), largest));
  }
  return *value;
}

std::optional<bool> parse_transposition(std::string_view cell) {
  const std::string flag = lowercase(without_zero_fraction(cell));
  if (std::ranges::count(kAsStored, flag) > 0) return false;
  if (std::ranges::count(kTransposed, flag) > 0) return true;
  return std::nullopt;
}

bool looks_like_number(std::string_view cell) {
  return cell.find_first_of(kDigits) == 0 &&
         cell.find_first_not_of("0123456789.,' eE+\u2019\u00a0\u202f") == std::string_view::npos;
}

bool says_yes(std::string_view cell) {
  const std::string flag = lowercase(without_zero_fraction(cell));
  return flag == "1" || flag == "true" || flag == "yes" || flag == "y";
}

bool is_zero(std::string_view cell) { return without_zero_fraction(cell) == "0"; }

bool is_nonzero_number(std::string_view cell) {
  const std::string_view digits = cell.substr(0, cell.find_first_of("eE"));
  return digits.find_first_not_of("+-0123456789.,") == std::string_view::npos &&
         digits.find_first_of("123456789") != std::string_view::npos;
}

std::optional<Order> parse_order(std::string_view cell) {
  std::string name = unqualified(cell);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (name.ends_with("major")) name.resize(name.rfind("major"));
  if (name == "row" || name.ends_with("orderrow")) return Order::row;
  if (name == "col" || name == "column" || name.ends_with("ordercol")) return Order::column;
  return std::nullopt;
}

bool names_fp32(std::string_view cell) { return std::ranges::count(kFp32Names, unqualified(cell)) > 0; }

bool names_fp16(std::string_view cell) { return std::ranges::count(kFp16Names, unqualified(cell)) > 0; }

std::optional<Dtype> dtype_named(std::string_view cell) {
  if (std::ranges::count(kBf16Names, unqualified(cell)) > 0) return Dtype::bf16;
  if (names_fp32(cell)) return Dtype::f32;
  return names_fp16(cell) ? std::optional(Dtype::f16) : std::nullopt;
}

bool names_a_type(std::string_view cell) {
  const std::string name = unqualified(cell);
  const std::size_t bits = name.find_first_of(kDigits);
  if (dtype_named(name) || std::ranges::count(kOtherTypes, name) > 0) return true;
  return bits != std::string::npos && std::ranges::count(kStemsOfSizedTypes, name.substr(0, bits)) > 0;
}

bool spells_out_a_type(std::string_view cell) {
  const std::string name = unqualified(cell);
  if (name.size() == 1 || !names_a_type(name)) return false;
  const std::size_t bits = name.find_first_of(kDigits);
  return bits == std::string::npos || std::ranges::count(kOtherTypes, name) > 0 ||
         std::ranges::count(kBitsOfTypes, name.substr(bits, name.find_first_not_of(kDigits, bits) - bits)) > 0;
}

std::string without_control_characters(std::string_view cell) {
  std::string text;
  for (const char letter : cell) {
    const auto code = static_cast<unsigned char>(letter);
    if (text.ends_with('\xC2') && code >= 0x80 && code <= 0x9F) {
      text.pop_back();  // U+0080 to U+009F, which terminals obey as well
    } else if (code >= ' ' && code != 0x7F) {
      text += letter;
    }
  }
  return text;
}

}  // namespace gemmtune
