// Picks the calls that cuBLASLt traces under CUBLASLT_LOG_LEVEL=2 out of whatever else a program prints. A trace is
//
//   [time][cublasLt][pid][Trace][cublasLtHSHMatmul] A=0X7F00 Adesc=[type=R_16F rows=8 cols=4 ld=8] B=... D=...
//   Ddesc=[...] computeDesc=[computeType=COMPUTE_32F transa=OP_T] algo=[...] ...
//
// on one line. Attributes that have their default value are left out.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/header_line.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kMark = "[Trace][cublasLt";
constexpr std::size_t kNowhere = std::string_view::npos;

/// What follows `key`, up to `end` or else to the end of the text. Empty if the key isn't there.
std::string_view after(std::string_view text, std::string_view key, char end = ' ') {
  const std::size_t start = text.find(key);
  if (start == kNowhere) return {};
  text.remove_prefix(start + key.size());
  return text.substr(0, text.find(end));
}

/// The attributes in the brackets that `opening` opens. Empty if they are cut short.
std::string_view descriptor(std::string_view trace, std::string_view opening) {
  const std::string_view inside = after(trace, opening, ']');
  return inside.end() == trace.end() || inside.find('[') != kNowhere ? std::string_view() : inside;
}

/// As it is stored, before any transposition.
struct Matrix {
  std::string_view type;
  std::string_view order;  ///< empty for column-major
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t ld;
  std::int64_t batch;

  [[nodiscard]] bool is_row_major() const { return order == "ORDER_ROW"; }
  [[nodiscard]] bool is_tiled() const { return !order.empty() && order != "ORDER_COL" && !is_row_major(); }

  /// Whether its leading dimension holds a line, or is never used.
  [[nodiscard]] bool is_valid() const {
    const auto [lines, length] = is_row_major() ? std::pair(rows, columns) : std::pair(columns, rows);
    return rows >= 0 && columns >= 0 && (ld >= length || lines <= 1);
  }
};

std::optional<Matrix> read_matrix(std::string_view trace, std::string_view opening) {
  const std::string_view text = descriptor(trace, opening);
  const std::string_view type = after(text, "type=");
  const std::string_view batch_text = after(text, "batchCount=");
  const auto rows = parse_integer(after(text, "rows="));
  const auto columns = parse_integer(after(text, "cols="));
  const auto ld = parse_integer(after(text, "ld="));
  const auto batch = parse_integer(batch_text.empty() ? "1" : batch_text);
  if (type.empty() || !rows || !columns || !ld || !batch) return std::nullopt;
  const Matrix matrix{type, after(text, "order="), *rows, *columns, *ld, *batch};
  return matrix.is_valid() ? std::optional(matrix) : std::nullopt;
}

/// Empty if it is garbled. For real numbers, a conjugate transposition is a plain one.
std::optional<bool> read_transposition(std::string_view compute, std::string_view key) {
  const std::string_view operation = after(compute, key);
  if (operation.empty() || operation == "OP_N") return false;
  if (operation == "OP_T" || operation == "OP_C") return true;
  return std::nullopt;
}

/// A hexadecimal address is a multiple of 16 if it ends in 0.
int alignment_of(std::string_view trace) {
  const auto is_unaligned = [&](std::string_view key) {
    const std::string_view address = after(trace, key);
    return !address.empty() && !address.ends_with('0');
  };
  return is_unaligned("A=0") || is_unaligned("B=0") || is_unaligned("D=0") ? kHalfBytes : kChunkBytes;
}

/// D = op(A) op(B) as a row-major problem. Empty if the three sizes disagree.
std::optional<Problem> problem_of(const Matrix& a, const Matrix& b, const Matrix& d, Layout operations) {
  const auto [m, k] = transposes_a(operations) ? std::pair(a.columns, a.rows) : std::pair(a.rows, a.columns);
  const auto [b_k, n] = transposes_b(operations) ? std::pair(b.columns, b.rows) : std::pair(b.rows, b.columns);
  if (m != d.rows || n != d.columns || k != b_k) return std::nullopt;
  // Each matrix has an order of its own. One that differs from D's is transposed once more.
  const Layout layout = layout_of(transposes_a(operations) != (a.is_row_major() != d.is_row_major()),
                                  transposes_b(operations) != (b.is_row_major() != d.is_row_major()));
  const Problem problem{m, n, k, layout, Accumulate::f32, a.ld, b.ld, d.ld};
  return with_unused_strides_raised(d.is_row_major() ? problem : transposed(problem));
}

/// Empty if gemmtune has none that computes the same. cuBLASLt's bias runs down D's columns in either order, and its C
/// is added before the activation.
std::optional<Epilogue> epilogue_of(std::string_view name, std::string_view beta, const Matrix& d) {
  using enum Epilogue;
  constexpr std::pair<std::string_view, Epilogue> kKnown[] = {{"", none},
                                                              {"DEFAULT", none},
                                                              {"BIAS", bias},
                                                              {"RELU", relu},
                                                              {"RELU_BIAS", bias | relu},
                                                              {"GELU", gelu_tanh},
                                                              {"GELU_BIAS", bias | gelu_tanh}};
  const auto* known = std::ranges::find(kKnown, name, &std::pair<std::string_view, Epilogue>::first);
  const bool adds_c = is_nonzero_number(beta);
  if (known == std::end(kKnown) || (has(known->second, bias) && d.is_row_major()) ||
      (adds_c && has(known->second, kActivations)))
    return std::nullopt;
  return known->second | (adds_c ? residual : none);
}

/// A log can't be mended as a table can: a program that is killed, or two that share a terminal, cut lines short. So
/// such a trace is counted, and the rest is still read.
void read_trace(std::string_view trace, WorkloadBuilder& builder) {
  constexpr std::string_view kGarbled = "cut short or garbled";
  const auto a = read_matrix(trace, "Adesc=[");
  const auto b = read_matrix(trace, "Bdesc=[");
  const auto d = read_matrix(trace, "Ddesc=[");
  const std::string_view compute = descriptor(trace, "computeDesc=[");
  const std::string_view sums = after(compute, "computeType=");
  const auto trans_a = read_transposition(compute, "transa=");
  const auto trans_b = read_transposition(compute, "transb=");
  if (!a || !b || !d || sums.empty() || !trans_a || !trans_b) return builder.skip(kGarbled);
  if (a->is_tiled() || b->is_tiled() || d->is_tiled()) return builder.skip("in a tiled order");

  auto problem = problem_of(*a, *b, *d, layout_of(*trans_a, *trans_b));
  if (!problem) return builder.skip(kGarbled);
  problem->batch = std::max({a->batch, b->batch, d->batch});
  if (problem->batch < 0) return builder.skip(kGarbled);
  if (std::max({problem->m, problem->n, problem->k, a->ld, b->ld, d->ld}) > kLargestSize ||
      problem->batch > kLargestBatch)
    return builder.skip("too large");
  problem->aligned = alignment_of(trace) == kChunkBytes;
  problem->accumulate = sums.starts_with("COMPUTE_16F") ? Accumulate::f16 : builder.options().defaults.accumulate;

  LoggedCall call{{*problem, "", ""}};
  if (const auto epilogue = epilogue_of(after(compute, "epilogue=EPILOGUE_"), after(trace, " beta="), *d)) {
    call.entry.problem.epilogue = *epilogue;
  } else if (!builder.options().types.epilogue) {
    call.remarks.push_back({"an epilogue that gemmtune lacks is left out", "so its call is tuned as a plain product"});
  }
  call.types.note(Operand::a, a->type);
  call.types.note(Operand::b, b->type);
  call.types.note(Operand::d, d->type);
  builder.add(std::move(call));
}

/// Functions such as cublasLtMatrixTransform are traced too. A name that is cut short may have been a GEMM's.
bool is_gemm(std::string_view trace) {
  const std::size_t end = trace.find_first_of("[]");
  return end == kNowhere || trace[end] == '[' || trace.substr(0, end).ends_with("Matmul");
}

/// The next trace of a GEMM in `line`, which loses all up to that trace's end. A line may start with a rank or a
/// progress bar, and holds two traces where one process interrupted another.
std::optional<std::string_view> take_trace(std::string_view& line) {
  for (std::size_t start = line.find(kMark); start != kNowhere; start = line.find(kMark)) {
    line.remove_prefix(start + kMark.size());
    const std::string_view trace = line.substr(0, line.find(kMark));
    line.remove_prefix(trace.size());
    if (is_gemm(trace)) return trace;
  }
  return std::nullopt;
}

/// A table's header, or an entry of TunableOp's.
bool begins_other_list(std::string_view line) {
  if (line.find("[cublasLt") != kNowhere) return false;
  return as_header(line) || (line.find("TunableOp_") != kNowhere && starts_tunableop_file(line));
}

}  // namespace

bool starts_cublaslt_log(std::string_view line) { return take_trace(line).has_value(); }

void read_cublaslt_log(LineReader& lines, WorkloadBuilder& builder) {
  do {
    std::string_view line = lines.text();
    if (begins_other_list(line)) {
      builder.remark({"a list of shapes is taken for the program's own output",
                      "and is not tuned; to tune it, give it a file of its own"});
    }
    while (const auto trace = take_trace(line)) read_trace(*trace, builder);
  } while (lines.next());
}

}  // namespace gemmtune
