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
constexpr bool is_known(std::int64_t count) { return count >= 0; }

constexpr int bytes_of(Dtype dtype) { return dtype == Dtype::f32 ? 4 : 2; }

inline constexpr Layout kLayouts[] = {Layout::nn, Layout::nt, Layout::tn, Layout::tt};

constexpr Layout layout_of(bool trans_a, bool trans_b) { return kLayouts[(trans_a ? 2 : 0) + (trans_b ? 1 : 0)]; }
constexpr bool transposes_a(Layout layout) { return layout == Layout::tn || layout == Layout::tt; }
constexpr bool transposes_b(Layout layout) { return layout == Layout::nt || layout == Layout::tt; }

/// The limit on sizes and leading dimensions. Kernels and TMA count rows and columns in 32 bits, past the edge too.
constexpr std::int64_t kLargestSize = 2'000'000'000;

/// The limits on a batch, on groups, and on the stride between two matrices, which TMA counts in 40 bits of bytes.
constexpr std::int64_t kLargestBatch = std::int64_t{1} << 24;
constexpr std::int64_t kMostGroups = std::int64_t{1} << 16;
constexpr std::int64_t kLargestStride = std::int64_t{1} << 38;

/// A matrix as it lies in memory: `lines` runs of `width` elements, which start `ld` elements apart.
struct MatrixShape {
  std::int64_t lines;
  std::int64_t width;
  std::int64_t ld;
};

constexpr MatrixShape stored_shape(std::int64_t rows, std::int64_t columns, bool transposed, std::int64_t ld) {
  return transposed ? MatrixShape{columns, rows, ld} : MatrixShape{rows, columns, ld};
}

/// What a kernel is compiled for. It takes any residual, any size of batch and any number of groups, so
/// `Problem::kind` drops those; a kind that is on its way into a problem may still have them.
struct Kind {
  Layout layout = Layout::nn;
  Accumulate accumulate = Accumulate::f32;
  Dtype dtype = Dtype::f16;      ///< of A and B
  Dtype out_dtype = Dtype::f16;  ///< of C
  Epilogue epilogue = Epilogue::none;
  bool invariant = false;  ///< a row of C has the same bits whatever M is, and wherever it lies
  std::int64_t batch = 1;
  std::int64_t groups = 0;

  /// Why no kernel is of this kind, or null.
  [[nodiscard]] constexpr const char* flaw() const {
    if (dtype == Dtype::f32) return "A and B must be f16 or bf16";
    if (out_dtype != dtype && out_dtype != Dtype::f32) return "C must have the type of A and B, or be f32";
    if (accumulate == Accumulate::f16 && out_dtype != Dtype::f16) return "f16 sums need A, B and C to be f16";
    if (accumulate == Accumulate::f16 && invariant) return "invariance needs f32 sums";
    if (batch > 1 && groups > 0) return "a problem has a batch or groups, not both";
    if (groups > 0 && layout == Layout::tt) return "groups need the row-major layout nn, nt or tn";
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
    visit("batch", each.batch...);
    visit("groups", each.groups...);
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
///
/// A batch is so many such products. Groups share out the lines of A, at ends that only the device knows: its rows,
/// and then each has a B of its own; or if A is transposed the steps of K, and then each has a C of its own. The
/// products of a batch, and the groups, are the problem's *items*.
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
  std::int64_t batch = 1;
  std::int64_t groups = 0;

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

  /// The same as a batch, or in groups.
  [[nodiscard]] constexpr Problem batched(std::int64_t count) const {
    Problem many = *this;
    many.batch = count;
    return many;
  }
  [[nodiscard]] constexpr Problem grouped(std::int64_t count) const {
    Problem many = *this;
    many.groups = count;
    return many;
  }

  [[nodiscard]] constexpr Kind kind() const {
    return with_kind_of(Kind{}, without_residual().batched(is_batched() ? 2 : 1).grouped(is_grouped() ? 1 : 0));
  }
  [[nodiscard]] constexpr bool is_batched() const { return batch > 1; }
  [[nodiscard]] constexpr bool is_grouped() const { return groups > 0; }
  [[nodiscard]] constexpr bool groups_rows() const { return is_grouped() && !trans_a(); }
  [[nodiscard]] constexpr bool groups_depth() const { return is_grouped() && trans_a(); }
  [[nodiscard]] constexpr std::int64_t items() const { return is_grouped() ? groups : batch; }
  /// How many matrices there are of each.
  [[nodiscard]] constexpr std::int64_t count_of_a() const { return batch; }
  [[nodiscard]] constexpr std::int64_t count_of_b() const { return groups_rows() ? groups : batch; }
  [[nodiscard]] constexpr std::int64_t count_of_c() const { return groups_depth() ? groups : batch; }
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
    return 2.0 * static_cast<double>(m * batch) * static_cast<double>(columns()) * static_cast<double>(k);
  }
  /// If each matrix is read or written once.
  [[nodiscard]] constexpr double bytes() const {
    return static_cast<double>(m * count_of_a() + columns() * count_of_b()) * static_cast<double>(k) * bytes_of(dtype) +
           static_cast<double>(m * count_of_c()) * static_cast<double>(n) * bytes_of(out_dtype) *
               (has(Epilogue::residual) ? 2 : 1);
  }
};

/// Elements from one item's matrix to the next one's. With 0, all items have the same.
struct Strides {
  std::int64_t a = 0;
  std::int64_t b = 0;  ///< and `up`
  std::int64_t c = 0;
  std::int64_t residual = 0;  ///< where that isn't C
  std::int64_t bias = 0;      ///< and `bias_up`
};

/// Of matrices that follow each other, all items having one bias.
constexpr Strides stacked_strides(const Problem& problem) {
  const auto stride = [](const MatrixShape& shape, std::int64_t count) {
    return count > 1 ? shape.lines * shape.ld : 0;
  };
  const std::int64_t of_c = stride(problem.c(), problem.count_of_c());
  return {stride(problem.a(), problem.count_of_a()), stride(problem.b(), problem.count_of_b()), of_c, of_c};
}

/// Some items of a batch, whose B and bias lie apart from those of the items before. The strides hold within it.
struct BatchPart {
  std::int64_t first_item = 0;
  const void* b = nullptr;
  const void* bias = nullptr;
};

/// The second and the third. One that starts at item 0 is none.
using LaterParts = std::array<BatchPart, 2>;

/// A problem in device memory. `Epilogue` says what it computes.
struct Call {
  Problem problem;
  float alpha;
  const void* a;
  const void* b;
  float beta;
  void* c;
  EpilogueInputs inputs = {};
  Strides strides = {};
  const std::int32_t* group_ends = nullptr;  ///< on the device: where each group's lines of A end
  LaterParts parts = {};

  [[nodiscard]] constexpr bool has_parts() const { return parts[0].first_item > 0; }

  /// Calls `visit` with each part, the first too, and with the number of its items.
  template <class Visit>
  constexpr void for_each_part(const Visit& visit) const {
    BatchPart part{0, b, inputs.bias};
    for (const BatchPart& next : parts) {
      if (next.first_item == 0) break;
      visit(part, next.first_item - part.first_item);
      part = next;
    }
    visit(part, problem.items() - part.first_item);
  }

  /// As in BLAS, A and B are left unread otherwise.
  [[nodiscard]] constexpr bool multiplies() const { return problem.k > 0 && alpha != 0; }

  [[nodiscard]] constexpr const void* residual() const { return inputs.residual != nullptr ? inputs.residual : c; }
  [[nodiscard]] constexpr MatrixShape residual_shape() const {
    if (inputs.residual == nullptr) return problem.c();
    return {problem.m, problem.n, inputs.residual_ld != 0 ? inputs.residual_ld : problem.n};
  }

  [[nodiscard]] constexpr std::int64_t residual_stride() const {
    return inputs.residual != nullptr ? strides.residual : strides.c;
  }

  /// Whether the residual is C itself.
  [[nodiscard]] constexpr bool is_in_place() const {
    return residual() == c && (problem.m == 1 || residual_shape().ld == problem.ldc) && residual_stride() == strides.c;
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
  if (kind.batch > 1 || kind.groups > 0) text += kind.groups > 0 ? " in groups" : " in batches";
  text += std::string(kind.invariant ? " with invariant " : " with ") + name_of(kind.accumulate) + " sums";
  return kind.epilogue == Epilogue::none ? text : text + " and " + name_of(kind.epilogue);
}

}  // namespace gemmtune
