// Reads PyTorch's TunableOp files, untuned and results. Each call is a line, with column-major BLAS arguments:
//
//   <operation>TunableOp_<type>_<TA><TB>,<ta><tb>_m_n_k[_B_batch][_ld_lda_ldb_ldc][_more][,solution[,ms[,...]]]
//
// Releases keep adding to `more`, and write `*` for a size that varies.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/column_names.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/rows.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kOperationMark = "TunableOp_";
constexpr std::string_view kGemms[] = {"Gemm", "GemmAndBias", "GemmStridedBatched", "ScaledGemm"};

bool is_call(const Row& row) {
  return row.size() >= 2 && row[0].find(kOperationMark) != std::string::npos && row[0].find(' ') == std::string::npos;
}

bool is_validator(const Row& row) { return row.size() >= 3 && row[0] == "Validator"; }

/// A first line whose operation is damaged must be refused like any other, and not pass for a title.
bool has_signature(const Row& row) {
  return row.size() >= 2 && std::ranges::any_of(kLayouts, [&](Layout layout) {
           return lowercase(row[1]).starts_with(to_string(layout) + '_') && row[1].find_first_of("0123456789") == 3;
         });
}

/// What is left of an entry when a file's start is cut off.
bool has_strides(std::string_view line) {
  constexpr std::string_view kStrides = "_ld_";
  const std::size_t start = line.find(kStrides);
  return start != std::string_view::npos && looks_like_number(line.substr(start + kStrides.size(), 1));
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

  [[nodiscard]] bool has(std::string_view word) const { return std::ranges::count(words_, word) > 0; }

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

  /// The next word, and the one before it, which says what it is.
  std::pair<std::string_view, std::string_view> take_setting() {
    const std::string_view key = words_[next_ - 1];
    const std::string_view value = words_[next_++];
    // A number after a number is a size too many.
    if (parse_integer(key) && (value.empty() || parse_integer(value)) && !has_setting_) refuse();
    has_setting_ = true;
    return {key, value};
  }

  [[noreturn]] void refuse() const {
    throw InputError(fmt::format("{} is no signature of a GEMM, such as tn_3072_24_768_ld_768_768_3072", quote(text_)));
  }

 private:
  std::string_view text_;
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
  bool has_setting_ = false;
};

/// Of what a signature adds to the sizes, only types matter, as in `c_Float`.
void read_setting(std::string_view key, std::string_view value, LoggedCall& call) {
  const auto [kind, operand] = topic_of(key);
  if (!spells_out_a_type(value) || key == "compute" || kind == Topic::Kind::other_data) return;
  if (kind != Topic::Kind::none && kind != Topic::Kind::sums) {
    call.types.note(operand, value);
  } else if (!names_fp16(value)) {
    call.remarks.push_back({fmt::format("{} in a signature is ignored", quote(fmt::format("{}_{}", key, value))),
                            "but looks like a type"});
  }
}

LoggedCall read_call(std::string_view type, Signature signature, Accumulate accumulate) {
  const Layout layout = signature.take_layout();
  const std::int64_t m = signature.take_number();
  const std::int64_t n = signature.take_number();
  const std::int64_t k = signature.take_number();

  LoggedCall call{{dense_problem(n, m, k, {layout_of(transposes_b(layout), transposes_a(layout))}), "", ""}};
  call.types.note(Operand::any, type);
  Problem& problem = call.entry.problem;
  problem.accumulate = accumulate;
  while (!signature.is_finished()) {
    if (signature.take("B")) {
      problem.batch = signature.take_number();
    } else if (signature.take("ld")) {  // PyTorch 2.4 stops short of this
      problem.ldb = signature.take_number();
      problem.lda = signature.take_number();
      problem.ldc = signature.take_number();
    } else {
      const auto [key, value] = signature.take_setting();
      read_setting(key, value, call);
    }
  }
  problem = with_unused_strides_raised(problem);
  return call;
}

/// Only some versions of PyTorch name it.
Epilogue activation_in(std::string_view signature) {
  if (signature.find("_act_RELU") != std::string_view::npos) return Epilogue::relu;
  return signature.find("_act_GELU") != std::string_view::npos ? Epilogue::gelu_tanh : Epilogue::none;
}

/// A line that is cut short may still be a valid signature, so the other lines and its own end must vouch for it.
class EntryReader {
 public:
  EntryReader(const LineReader& lines, WorkloadBuilder& builder) : lines_(lines), builder_(builder) {}

  void read(const Row& row) {
    const std::string_view name = row[0];
    const std::size_t mark = name.find(kOperationMark);
    if (std::ranges::count(kGemms, name.substr(0, mark)) == 0) return builder_.skip("of another operation");
    const std::string_view type_and_layout = name.substr(mark + kOperationMark.size());
    const std::string_view type = type_and_layout.substr(0, type_and_layout.rfind('_'));
    if (type.empty()) throw InputError(fmt::format("{} names no type, as GemmTunableOp_Half_TN does", quote(name)));

    const Signature signature(row[1]);
    if (signature.has("*")) return builder_.skip("with a dynamic size");
    LoggedCall call = read_call(type, signature, builder_.options().defaults.accumulate);
    if (name.starts_with("GemmAndBias")) call.entry.problem.epilogue = Epilogue::bias | activation_in(row[1]);
    const bool ends_in_signature = row.size() == 2;
    if (signature.has("ld")) {
      has_strides_ = true;
    } else if (ends_in_signature && (has_strides_ || !lines_.is_ended())) {
      return builder_.skip("cut short before _ld_");
    } else if (ends_in_signature) {
      bare_line_ = lines_.number();
    }

    if (has_strides_ && bare_line_ != 0) {
      builder_.remark({"leading dimensions begin late", fmt::format("so line {} may have been cut short", bare_line_)});
    }
    // Digits lost from the last number leave it too small, unless C is padded.
    if (ends_in_signature && !lines_.is_ended() && call.entry.problem.ldc > call.entry.problem.n) {
      call.remarks.push_back({"the last entry has no line ending", "so its ldc may have been cut short"});
    }
    builder_.add(std::move(call));
  }

 private:
  const LineReader& lines_;
  WorkloadBuilder& builder_;
  bool has_strides_ = false;
  std::int64_t bare_line_ = 0;  ///< the last line that stopped after its sizes
};

/// A program that is started again appends to the line that its killed run left unfinished.
void refuse_joined_entries(const Row& row) {
  const auto has_mark = [](const std::string& cell) { return cell.find(kOperationMark) != std::string::npos; };
  if (row.size() > 2 && std::any_of(row.begin() + 1, row.end() - 1, has_mark))
    throw InputError("an entry is cut short, and the next one follows on its line; remove the first");
}

}  // namespace

bool starts_tunableop_file(std::string_view line) { return separator_of(line) || has_strides(line); }

void read_tunableop_file(LineReader& lines, WorkloadBuilder& builder) {
  const char separator = separator_of(lines.text()).value_or(',');
  EntryReader entries(lines, builder);
  do {
    // The fields that PYTORCH_TUNABLEOP_BLAS_LOG adds follow no rules of quoting.
    const Row row = peek_row(lines.text(), separator);
    if (trim(lines.text()).starts_with('#')) {
      if (has_signature(row)) builder.skip("commented out with #");
      continue;
    }
    refuse_joined_entries(row);
    const bool is_blank = lines.text().find_first_not_of(",; \t\"") == std::string_view::npos;
    if (is_call(row)) {
      entries.read(row);
    } else if (!is_blank && !is_validator(row)) {
      throw InputError(fmt::format("{} is no TunableOp entry of at most {} KiB; remove the line, or start it with #",
                                   quote(lines.text()), kLongestRow / 1024));
    }
  } while (lines.next());
}

}  // namespace gemmtune
