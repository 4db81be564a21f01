// Reads PyTorch's TunableOp files, untuned and results. Each call is a line, with column-major BLAS arguments:
//
//   <operation>TunableOp_<type>_<TA><TB>,<ta><tb>_m_n_k[_B_batch][_ld_lda_ldb_ldc][_more][,solution[,ms[,...]]]
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/rows.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kMark = "TunableOp_";
constexpr std::string_view kGemms[] = {"Gemm", "GemmAndBias", "GemmStridedBatched", "ScaledGemm"};

bool is_call(const Row& row) {
  return row.size() >= 2 && row[0].find(kMark) != std::string::npos && row[0].find(' ') == std::string::npos;
}

bool is_validator(const Row& row) { return row.size() >= 3 && row[0] == "Validator"; }

/// A first line whose operation is damaged must be refused like any other, and not pass for a title.
bool has_signature(const Row& row) {
  return row.size() >= 2 && std::ranges::any_of(kLayouts, [&](Layout layout) {
           return lowercase(row[1]).starts_with(to_string(layout) + '_') && row[1].find_first_of("0123456789") == 3;
         });
}

/// PyTorch writes commas, but the file may have been through a spreadsheet since.
std::optional<char> separator_of(std::string_view line) {
  for (const char separator : kSeparators) {
    const Row row = peek_row(line, separator);
    if (is_call(row) || has_signature(row) || (is_validator(row) && row[1] == "PT_VERSION")) return separator;
  }
  return std::nullopt;
}

/// The words of a signature such as `tn_3072_24_768_ld_768_768_3072`, taken from the left.
class Signature {
 public:
  explicit Signature(std::string_view text) : text_(text), words_(split(text, '_')) {}

  [[nodiscard]] bool is_finished() const { return next_ == words_.size(); }

  /// Takes the next word if it is that one.
  bool take(std::string_view word) {
    if (is_finished() || words_[next_] != word) return false;
    ++next_;
    return true;
  }

  Layout take_layout() {
    for (const Layout layout : kLayouts) {
      if (take(to_string(layout))) return layout;
    }
    refuse();
  }

  std::int64_t take_number() {
    const auto number = is_finished() ? std::nullopt : parse_integer(words_[next_++]);
    if (!number || *number < 0) refuse();
    return *number;
  }

  [[noreturn]] void refuse() const {
    throw InputError(concat(quote(text_), " is no signature of a GEMM, such as tn_3072_24_768_ld_768_768_3072"));
  }

 private:
  std::string_view text_;
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
};

Call read_call(std::string_view type, Signature signature, Accumulate accumulate) {
  const Layout layout = signature.take_layout();
  const std::int64_t m = signature.take_number();
  const std::int64_t n = signature.take_number();
  const std::int64_t k = signature.take_number();
  const std::int64_t batch = signature.take("B") ? signature.take_number() : 1;

  Problem problem = dense_problem(n, m, k, {layout.trans_b, layout.trans_a});
  problem.accumulate = accumulate;
  if (signature.take("ld")) {  // PyTorch 2.4 stops short of this
    problem.ldb = signature.take_number();
    problem.lda = signature.take_number();
    problem.ldc = signature.take_number();
  }
  // A scaled GEMM goes on to describe its scales and its bias.
  if (!signature.is_finished() && !signature.take("rw")) signature.refuse();
  return {{with_unused_strides_raised(problem), "", ""}, type == "Half" ? "" : std::string(type), batch};
}

void read_line(const Row& row, WorkloadBuilder& builder) {
  const std::string_view name = row[0];
  const std::size_t mark = name.find(kMark);
  if (std::ranges::count(kGemms, name.substr(0, mark)) == 0) return builder.skip("of another operation");
  const std::string_view type_and_layout = name.substr(mark + kMark.size());
  const std::string_view type = type_and_layout.substr(0, type_and_layout.rfind('_'));
  if (type.empty()) throw InputError(concat(quote(name), " names no type, as GemmTunableOp_Half_TN does"));
  builder.add(read_call(type, Signature(row[1]), builder.options().defaults.accumulate));
}

}  // namespace

bool starts_tunableop_file(std::string_view line) { return separator_of(line).has_value(); }

void read_tunableop_file(LineReader& lines, WorkloadBuilder& builder) {
  const char separator = separator_of(lines.text()).value_or(',');
  do {
    if (trim(lines.text()).starts_with('#')) continue;
    // The fields that PYTORCH_TUNABLEOP_BLAS_LOG adds follow no rules of quoting.
    const Row row = peek_row(lines.text(), separator);
    const bool is_blank = lines.text().find_first_not_of(",; \t\"") == std::string_view::npos;
    if (is_call(row)) {
      read_line(row, builder);
    } else if (!is_blank && !is_validator(row)) {
      throw InputError(concat(quote(lines.text()), " is no TunableOp entry of at most ", kLongestRow / 1024,
                              " KiB; remove the line, or start it with #"));
    }
  } while (lines.next());
}

}  // namespace gemmtune
