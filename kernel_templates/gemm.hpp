// The one description of a GEMM. A kind says which problems a cubin can run; a problem is a kind with sizes, strides
// and alignment; a call adds pointers and scalars. C++17 and constexpr, since exported headers embed this file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "kernel_templates/epilogue.hpp"

namespace gemmtune {

/// For A and then B: `n` as is, `t` transposed. A transposed A is stored as [K, M], and a transposed B as [N, K].
enum class Layout : std::uint8_t { nn, nt, tn, tt };
enum class Accumulate : std::uint8_t { f32, f16 };
enum class Dtype : std::uint8_t { f16, bf16, f32 };

constexpr std::array<const char*, 4> names_of(Layout /*any*/) { return {"nn", "nt", "tn", "tt"}; }
constexpr std::array<const char*, 2> names_of(Accumulate /*any*/) { return {"f32", "f16"}; }
constexpr std::array<const char*, 3> names_of(Dtype /*any*/) { return {"f16", "bf16", "f32"}; }

template <class Enum>
constexpr const char* name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr bool is_known(Enum value) {
  return static_cast<std::size_t>(value) < names_of(value).size();
}

constexpr bool is_known(bool /*flag*/) { return true; }

constexpr int bytes_of(Dtype dtype) { return dtype == Dtype::f32 ? 4 : 2; }

inline constexpr Layout kLayouts[] = {Layout::nn, Layout::nt, Layout::tn, Layout::tt};

constexpr Layout layout_of(bool trans_a, bool trans_b) { return kLayouts[(trans_a ? 2 : 0) + (trans_b ? 1 : 0)]; }
constexpr bool transposes_a(Layout layout) { return layout == Layout::tn || layout == Layout::tt; }
constexpr bool transposes_b(Layout layout) { return layout == Layout::nt || layout == Layout::tt; }

/// The limit on sizes and leading dimensions. Kernels and TMA count rows and columns in 32 bits, past the edge too.
constexpr std::int64_t kLargestSize = 2'000'000'000;

/// A matrix as it lies in memory: `lines` runs of `width` elements, which start `ld` elements apart.
struct MatrixShape {
  std::int64_t lines;
  std::int64_t width;
  std::int64_t ld;
};

constexpr MatrixShape stored_shape(std::int64_t rows, std::int64_t columns, bool transposed, std::int64_t ld) {
  return transposed ? MatrixShape{columns, rows, ld} : MatrixShape{rows, columns, ld};
}

/// What a kernel is compiled for.
struct Kind {
  Layout layout = Layout::nn;
  Accumulate accumulate = Accumulate::f32;
  Dtype dtype = Dtype::f16;      ///< of A and B
  Dtype out_dtype = Dtype::f16;  ///< of C
  Epilogue epilogue = Epilogue::none;
  bool invariant = false;  ///< a row of C has the same bits whatever M is, and wherever it lies

  /// Why no kernel is of this kind, or null.
  [[nodiscard]] constexpr const char* flaw() const {
    if (dtype == Dtype::f32) return "A and B must be f16 or bf16";
    if (out_dtype != dtype && out_dtype != Dtype::f32) return "C must have the type of A and B, or be f32";
    if (accumulate == Accumulate::f16 && out_dtype != Dtype::f16) return "f16 sums need A, B and C to be f16";
    if (accumulate == Accumulate::f16 && invariant) return "invariance needs f32 sums";
    return flaw_of(epilogue);
  }

  // These lists, and `Problem::fields`, drive order, hashing, SQL, JSON, CSV, the workers' messages and exports. Each
  // calls `visit` with a field's name, and with that field of every one of `each`.

  template <class Visit, class... Each>
  static constexpr void fields(const Visit& visit, Each&... each) {
    visit("layout", each.layout...);
    fields_after_layout(visit, each...);
  }

  template <class Visit, class... Each>
  static constexpr void fields_after_layout(const Visit& visit, Each&... each) {
    visit("accumulate", each.accumulate...);
    visit("dtype", each.dtype...);
    visit("out_dtype", each.out_dtype...);
    visit("epilogue", each.epilogue...);
    visit("invariant", each.invariant...);
  }
};

/// Gives a kind or a problem the kind of another.
template <class To, class From>
constexpr To with_kind_of(To to, const From& from) {
  Kind::fields([](const char* /*name*/, auto& field, const auto& value) { field = value; }, to, from);
  return to;
}

/// C[m, n] = op(A) * op(B) on row-major matrices: everything about a call that decides which kernel is fastest. Users
/// of exported headers write these fields in order, so new ones go at the end.
struct Problem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Layout layout = Layout::nn;
  Accumulate accumulate = Accumulate::f32;
  std::int64_t lda = 0;  ///< `canonical` takes 0 for no padding
  std::int64_t ldb = 0;
  std::int64_t ldc = 0;
  bool aligned = true;  ///< A, B, `up` and C, to 16 bytes
  Dtype dtype = Dtype::f16;
  Dtype out_dtype = Dtype::f16;
  Epilogue epilogue = Epilogue::none;
  bool invariant = false;

  template <class Visit, class... Each>
  static constexpr void fields(const Visit& visit, Each&... each) {
    visit("m", each.m...);
    visit("n", each.n...);
    visit("k", each.k...);
    visit("layout", each.layout...);
    visit("lda", each.lda...);
    visit("ldb", each.ldb...);
    visit("ldc", each.ldc...);
    visit("alignment", each.aligned...);
    Kind::fields_after_layout(visit, each...);
  }

  /// The same with other types of matrices.
  [[nodiscard]] constexpr Problem of(Dtype inputs) const { return of(inputs, inputs); }
  [[nodiscard]] constexpr Problem of(Dtype inputs, Dtype output) const {
    Problem typed = *this;
    typed.dtype = inputs;
    typed.out_dtype = output;
    return typed;
  }

  /// The same with another epilogue.
  [[nodiscard]] constexpr Problem with(Epilogue steps) const {
    Problem fused = *this;
    fused.epilogue = steps;
    return fused;
  }
  [[nodiscard]] constexpr Problem without_residual() const { return with(without(epilogue, Epilogue::residual)); }

  [[nodiscard]] constexpr Kind kind() const { return with_kind_of(Kind{}, without_residual()); }
  [[nodiscard]] constexpr bool has(Epilogue steps) const { return (epilogue & steps) != Epilogue::none; }
  [[nodiscard]] constexpr int products() const { return has(Epilogue::gated) ? 2 : 1; }
  /// Of all products together.
  [[nodiscard]] constexpr std::int64_t columns() const { return n * products(); }
  [[nodiscard]] constexpr bool trans_a() const { return transposes_a(layout); }
  [[nodiscard]] constexpr bool trans_b() const { return transposes_b(layout); }
  [[nodiscard]] constexpr bool sums_in_f16() const { return accumulate == Accumulate::f16; }
  [[nodiscard]] constexpr bool reads_bf16() const { return dtype == Dtype::bf16; }
  [[nodiscard]] constexpr bool writes_f32() const { return out_dtype == Dtype::f32; }
  [[nodiscard]] constexpr MatrixShape a() const { return stored_shape(m, k, trans_a(), lda); }
  [[nodiscard]] constexpr MatrixShape b() const { return stored_shape(k, n, trans_b(), ldb); }
  [[nodiscard]] constexpr MatrixShape c() const { return {m, n, ldc}; }
  [[nodiscard]] constexpr double flops() const {
    return 2.0 * static_cast<double>(m) * static_cast<double>(columns()) * static_cast<double>(k);
  }
  /// If each matrix is read or written once.
  [[nodiscard]] constexpr double bytes() const {
    return (static_cast<double>(m + columns()) * static_cast<double>(k)) * bytes_of(dtype) +
           static_cast<double>(m * n) * bytes_of(out_dtype) * (has(Epilogue::residual) ? 2 : 1);
  }
};

/// A problem in device memory. `Epilogue` says what it computes.
struct Call {
  Problem problem;
  float alpha;
  const void* a;
  const void* b;
  float beta;
  void* c;
  EpilogueInputs inputs = {};

  /// As in BLAS, A and B are left unread otherwise.
  [[nodiscard]] constexpr bool multiplies() const { return problem.k > 0 && alpha != 0; }

  [[nodiscard]] constexpr const void* residual() const { return inputs.residual != nullptr ? inputs.residual : c; }
  [[nodiscard]] constexpr MatrixShape residual_shape() const {
    if (inputs.residual == nullptr) return problem.c();
    return {problem.m, problem.n, inputs.residual_ld != 0 ? inputs.residual_ld : problem.n};
  }

  /// Whether the residual is C itself.
  [[nodiscard]] constexpr bool is_in_place() const {
    return residual() == c && (problem.m == 1 || residual_shape().ld == problem.ldc);
  }
};

/// Of two kinds or two problems: negative if `a` comes first, and 0 if they are equal.
template <class Described>
constexpr int compare_fields(const Described& a, const Described& b) {
  int order = 0;
  const auto decide = [&order](const char* /*name*/, const auto& left, const auto& right) {
    if (order == 0 && left != right) order = left < right ? -1 : 1;
  };
  Described::fields(decide, a, b);
  return order;
}

/// The spelling that lookups go by. A matrix of one line has no use for its leading dimension, and callers pass all
/// sorts, so that becomes the line's width, as does 0.
constexpr Problem canonical(Problem problem) {
  const auto stride = [](const MatrixShape& shape) {
    return shape.lines == 1 || shape.ld == 0 ? shape.width : shape.ld;
  };
  problem.lda = stride(problem.a());
  problem.ldb = stride(problem.b());
  problem.ldc = stride(problem.c());
  return problem;
}

/// The problem whose matrices have no padding.
constexpr Problem dense_problem(std::int64_t m, std::int64_t n, std::int64_t k, const Kind& kind = {}) {
  return canonical(with_kind_of(Problem{m, n, k}, kind));
}

/// Turns a column-major problem row-major, and back. A column-major matrix is its transpose in row-major, and the
/// transpose of A * B is B' * A'.
constexpr Problem transposed(const Problem& problem) {
  Problem other = problem;
  other.m = problem.n;
  other.n = problem.m;
  other.layout = layout_of(problem.trans_b(), problem.trans_a());
  other.lda = problem.ldb;
  other.ldb = problem.lda;
  return other;
}

/// For messages: `nt bf16 with f32 sums`, or `nt bf16 to f32 with f32 sums and bias+gelu`.
inline std::string to_string(const Kind& kind) {
  std::string text = std::string(name_of(kind.layout)) + ' ' + name_of(kind.dtype);
  if (kind.out_dtype != kind.dtype) text += std::string(" to ") + name_of(kind.out_dtype);
  text += std::string(kind.invariant ? " with invariant " : " with ") + name_of(kind.accumulate) + " sums";
  return kind.epilogue == Epilogue::none ? text : text + " and " + name_of(kind.epilogue);
}

}  // namespace gemmtune
