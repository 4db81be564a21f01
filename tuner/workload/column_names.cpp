#include "tuner/workload/column_names.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "support/text.hpp"
#include "tuner/workload/cells.hpp"

namespace gemmtune {
namespace {

// Lists of words are separated by spaces.

/// Each documented column, and what other tools call it.
constexpr std::string_view kColumns[] = {"m",
                                         "n",
                                         "k",
                                         "layout trans transpose transab",
                                         "transa transposea transposeda atrans atranspose atransposed ta at opa",
                                         "transb transposeb transposedb btrans btranspose btransposed tb bt opb",
                                         "lda",
                                         "ldb",
                                         "ldc",
                                         "ldd",
                                         "batch batches batchcount batchsize b",
                                         "groups groupcount numgroups",
                                         "count calls callcount",
                                         "alignment",
                                         "accumulate",
                                         "epilogue",
                                         "activation actfn activationfn activationfunction activationtype",
                                         "invariant",
                                         "bias hasbias usebias",
                                         "beta",
                                         "name",
                                         "class"};

/// In `calls (%)` or `B (GB/s)`, the brackets change the meaning.
constexpr std::string_view kNamesWithoutUnits = "b tb count calls callcount alignment accumulate name class";
constexpr std::string_view kScalingUnits = "thousand million 000 1024 log2 byte %";

constexpr std::string_view kTypeColumns =
    "dtype datatype precision atype btype ctype adtype bdtype cdtype dtypea dtypeb dtypec indtype outdtype inputdtype "
    "outputdtype inputtype outputtype weightdtype wdtype dtypew";

// Other names are one of these words, with a word for a matrix before or after it.
constexpr std::string_view kSizeWords = "dim size gemm";
constexpr std::string_view kTranspositionWords = "tr trans transp transpose transposed transposition istransposed";
constexpr std::string_view kTypeWords =
    "type types dtype dtypes datatype scalartype precision prec element elementtype elemtype";
constexpr std::string_view kOrderWords = "layout order major storage storageorder";

/// In the order of `Operand`.
constexpr std::string_view kOperandWords[] = {"a lhs", "b rhs", "c", "d out output",
                                              "ab abc in input inputs act activation w weight weights"};

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

bool mentions_any(std::string_view text, std::string_view words) {
  return std::ranges::any_of(split(words, ' '), [&](auto word) { return text.find(word) != std::string_view::npos; });
}

/// `Trans A`, `trans_a` and `transA` are one name.
std::string plain_name(std::string_view name, std::string_view ignored = " _-()[]{}<>.,:;/\\?!*^#'\"`&") {
  std::string plain = lowercase(name);
  std::erase_if(plain, [&](char letter) { return ignored.find(letter) != std::string_view::npos; });
  return plain;
}

/// Without the start of `[0]:m`, `2. m` or `run 3: m`.
std::string_view without_numbering(std::string_view name) {
  const std::size_t end = name.find_first_of(".:)] _");
  if (name.starts_with('[') && name.find(']') < name.size() - 1) return name.substr(name.find(']') + 1);
  if (end != std::string_view::npos && parse_integer(plain_name(name.substr(0, end)))) return name.substr(end + 1);
  const std::size_t colon = name.find(':');
  return colon != std::string_view::npos && name.find_first_of("0123456789") < colon ? name.substr(colon + 1) : name;
}

/// Ever looser readings of a name. `Layout (A)` needs what its brackets hold, and `M (tokens)` doesn't.
std::array<std::string, 3> readings_of(std::string_view name) {
  const std::string_view rest = without_numbering(name);
  const std::size_t bracket = std::min(rest.find_first_of("(["), rest.size());
  const std::string bare = plain_name(rest.substr(0, bracket));
  const bool keeps_meaning =
      !is_one_of(bare, kNamesWithoutUnits) && !mentions_any(lowercase(rest.substr(bracket)), kScalingUnits);
  return {plain_name(name), plain_name(rest), keeps_meaning ? bare : ""};
}

/// Whether `plain` is one of `words` with one of `others` before or after it.
bool joins(std::string_view plain, std::string_view words, std::string_view others) {
  return std::ranges::any_of(split(words, ' '), [&](std::string_view word) {
    return (plain.starts_with(word) && is_one_of(plain.substr(word.size()), others)) ||
           (plain.ends_with(word) && is_one_of(plain.substr(0, plain.size() - word.size()), others));
  });
}

std::optional<Operand> operand_beside(std::string_view plain, std::string_view words) {
  for (std::size_t place = 0; place < std::size(kOperandWords); ++place) {
    if (joins(plain, words, kOperandWords[place])) return static_cast<Operand>(place);
  }
  return std::nullopt;
}

Topic topic_of_plain(std::string_view plain) {
  using enum Topic::Kind;
  const Topic::Kind of_types = is_one_of(plain, kTypeColumns) ? type : type_or_label;
  if (is_one_of(plain, kTypeWords)) return {of_types};  // `dtype` is not the type of D
  if (const auto operand = operand_beside(plain, kTypeWords)) return {of_types, *operand};
  if (is_one_of(plain, "order major storageorder")) return {order};
  if (const auto operand = operand_beside(plain, kOrderWords); operand && operand != Operand::any)
    return {order, *operand};
  if (plain.size() == 1 && plain >= "a" && plain <= "d") return {matrix, static_cast<Operand>(plain[0] - 'a')};
  if (is_one_of(plain, "acc acctype accdtype computetype") || mentions_any(plain, "accum")) return {sums};
  if (mentions_any(plain, "scale scaling bias aux")) return {other_data};
  return {};
}

}  // namespace

std::string_view column_named(std::string_view name) {
  const std::string plain = plain_name(name, " _-");
  const auto* names = std::ranges::find_if(kColumns, [&](std::string_view words) { return is_one_of(plain, words); });
  return names == std::end(kColumns) ? "" : names->substr(0, names->find(' '));
}

std::string_view column_resembling(std::string_view name) {
  for (const std::string& plain : readings_of(name)) {
    if (const std::string_view column = column_named(plain); !column.empty()) return column;
    for (const std::string_view size : {"m", "n", "k"}) {
      if (joins(plain, kSizeWords, size)) return size;
    }
    const auto transposed = operand_beside(plain, kTranspositionWords);
    if (transposed == Operand::a) return "transa";
    if (transposed == Operand::b) return "transb";
    if (joins(plain, kTranspositionWords, "ab") || joins(plain, "layout", "ab")) return "layout";
    if (transposed || operand_beside(plain, "layout")) break;  // `Layout (C)` is not the layout
  }
  return "";
}

Topic topic_of(std::string_view name) {
  if (lowercase(name).starts_with("scaled_")) return {};  // the data itself, unlike `scale_dtype`
  for (const std::string& plain : readings_of(name)) {
    if (const Topic topic = topic_of_plain(plain); topic.kind != Topic::Kind::none) return topic;
  }
  return {};
}

bool suggests_type(std::string_view name, std::string_view cell) {
  if (names_fp16(cell)) return false;
  if (spells_out_a_type(cell) || spells_out_a_type(cell.substr(0, cell.find_first_of(":/ ")))) return true;
  // The name may be the type, as in `use_fp8`, and the cell a flag.
  const std::string_view last_word = name.substr(name.find_last_of("_ ") + 1);
  if (spells_out_a_type(last_word) && !names_fp16(last_word) && says_yes(cell)) return true;
  if (lowercase(last_word) == "bits") return cell != "16";
  const bool says_nothing = is_one_of(lowercase(cell), "auto default none invalid false 0 -");
  return !says_nothing && mentions_any(plain_name(name, " -"), "dtype datatype data_type precision");
}

bool suggests_layout(std::string_view name, std::string_view cell) {
  const std::string column = plain_name(name);
  const std::string value = plain_name(cell);
  const auto is_spelled_with = [&](std::string_view letters) {
    return (value.size() == 2 || value.size() == 3) && value.find_first_not_of(letters) == std::string::npos;
  };
  if (is_spelled_with("nt") || is_spelled_with("rc") || is_one_of(value, "t opt cublasopt transposed") ||
      mentions_any(column, "layout transpos"))
    return true;
  if (parse_order(cell)) return mentions_any(value, "major") || mentions_any(column, "order stor major format");
  return parse_transposition(cell) && mentions_any(column, "trans major adj") &&
         !mentions_any(column, "transf transact transl transit adjust");
}

}  // namespace gemmtune
