// BLAS's rules for a call's arguments, and its two orders reduced to one.
#pragma once

#include <stdexcept>
#include <string>

#include "runtime/launch/plan.hpp"

namespace gemmtune {

// CBLAS's values.
constexpr int kRowMajor = 101;
constexpr int kColumnMajor = 102;
constexpr int kAsIs = 111;
constexpr int kTransposed = 112;
constexpr int kConjugated = 113;  ///< for real numbers, the same as transposed

namespace blas_rules {

[[noreturn]] inline void refuse(const char* name, std::int64_t value, const std::string& rule) {
  throw std::invalid_argument(std::string(name) + " is " + std::to_string(value) + ", but must be " + rule);
}

/// Apart from the check, which is then small enough to be inlined.
[[noreturn]] inline void refuse_size(const char* name, std::int64_t value, std::int64_t least) {
  refuse(name, value, "from " + std::to_string(least) + " to " + std::to_string(kLargestSize));
}

inline void require_size(const char* name, std::int64_t value, std::int64_t least) {
  if (value < least || value > kLargestSize) refuse_size(name, value, least);
}

inline bool is_transposed(const char* name, int trans) {
  if (trans < kAsIs || trans > kConjugated) refuse(name, trans, "111 (as is) or 112 (transposed)");
  return trans != kAsIs;
}

inline void require_matrix(const char* name, const void* pointer, Dtype dtype) {
  if (pointer == nullptr) throw std::invalid_argument(std::string(name) + " is a null pointer");
  if (reinterpret_cast<std::uintptr_t>(pointer) % bytes_of(dtype) != 0)
    throw std::invalid_argument(std::string(name) +
                                (dtype == Dtype::f32 ? " isn't aligned to 4 bytes" : " is an odd address"));
}

}  // namespace blas_rules

inline Layout blas_layout(int trans_a, int trans_b) {
  const bool a_transposed = blas_rules::is_transposed("trans_a", trans_a);
  return layout_of(a_transposed, blas_rules::is_transposed("trans_b", trans_b));
}

/// Throws std::invalid_argument, naming the argument as the caller knows it. Pointers aren't looked at.
/// With `zero_is_dense`, a leading dimension of 0 stands for the least that is legal.
inline Call to_row_major(int order, Call call, bool zero_is_dense = false) {
  if (order != kRowMajor && order != kColumnMajor)
    blas_rules::refuse("order", order, "101 (row-major) or 102 (column-major)");
  const bool by_rows = order == kRowMajor;
  Problem& given = call.problem;
  if (const char* flaw = given.kind().flaw()) throw std::invalid_argument(flaw);
  blas_rules::require_size("m", given.m, 0);
  blas_rules::require_size("n", given.n, 0);
  blas_rules::require_size("k", given.k, 0);

  const auto settle = [=](const char* name, std::int64_t& ld, const MatrixShape& if_by_rows) {
    const std::int64_t width = by_rows ? if_by_rows.width : if_by_rows.lines;
    if (ld == 0 && zero_is_dense) ld = width;
    blas_rules::require_size(name, ld, width);
  };
  settle("lda", given.lda, given.a());
  settle("ldb", given.ldb, given.b());
  settle("ldc", given.ldc, given.c());
  return by_rows ? call : Call{transposed(given), call.alpha, call.b, call.a, call.beta, call.c};
}

/// Whether the call changes C at all. If so, throws std::invalid_argument unless it has the matrices that it reads.
inline bool has_work(const Call& call) {
  if (call.problem.m == 0 || call.problem.n == 0 || (!call.multiplies() && call.beta == 1)) return false;
  if (call.multiplies()) {
    blas_rules::require_matrix("a", call.a, call.problem.dtype);
    blas_rules::require_matrix("b", call.b, call.problem.dtype);
  }
  blas_rules::require_matrix("c", call.c, call.problem.out_dtype);
  return true;
}

}  // namespace gemmtune
