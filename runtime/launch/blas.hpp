// BLAS's rules for a call's arguments, and its two orders reduced to one.
#pragma once

#include <stdexcept>
#include <string>

#include "runtime/launch/overlap.hpp"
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
/// The problem gets a residual if beta isn't 0, and only then.
/// With `zero_is_dense`, a leading dimension of 0 stands for the least that is legal.
inline Call to_row_major(int order, Call call, bool zero_is_dense = false) {
  if (order != kRowMajor && order != kColumnMajor)
    blas_rules::refuse("order", order, "101 (row-major) or 102 (column-major)");
  const bool by_rows = order == kRowMajor;
  Problem& given = call.problem;
  if (const char* flaw = given.kind().flaw()) throw std::invalid_argument(flaw);
  given.epilogue = given.without_residual().epilogue | (call.beta != 0 ? Epilogue::residual : Epilogue::none);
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
  if (call.inputs.residual_ld != 0) settle("residual_ld", call.inputs.residual_ld, given.c());
  return by_rows ? call : Call{transposed(given), call.alpha, call.b, call.a, call.beta, call.c, call.inputs};
}

/// Whether a row-major call changes C at all. If so, throws std::invalid_argument unless it has all that it reads, and
/// none of that in C. `order` is the caller's, who knows A and B by each other's names if it is column-major.
inline bool has_work(int order, const Call& call) {
  const Problem& problem = call.problem;
  const bool only_scales = !call.multiplies() && problem.kind().epilogue == Epilogue::none && call.is_in_place();
  if (problem.m == 0 || problem.n == 0 || (only_scales && call.beta == 1)) return false;

  const Region c(call.c, problem.c(), problem.out_dtype);
  const auto input = [&](const char* name, const void* data, const MatrixShape& shape, Dtype dtype) {
    blas_rules::require_matrix(name, data, dtype);
    if (overlap(c, Region(data, shape, dtype))) throw std::invalid_argument(std::string("c overlaps ") + name);
  };
  // A call that offers what its epilogue doesn't read has surely left out a step.
  const auto input_if = [&](bool needed, const char* name, const void* data, const MatrixShape& shape) {
    if (needed) return input(name, data, shape, problem.dtype);
    if (data != nullptr)
      throw std::invalid_argument(std::string(name) + " is given, but the epilogue is " + name_of(problem.epilogue));
  };
  const bool biased = problem.has(Epilogue::bias);
  const bool gated = problem.has(Epilogue::gated);
  if (call.multiplies()) {
    input(order == kRowMajor ? "a" : "b", call.a, problem.a(), problem.dtype);
    input(order == kRowMajor ? "b" : "a", call.b, problem.b(), problem.dtype);
    input_if(gated, "up", call.inputs.up, problem.b());
  }
  blas_rules::require_matrix("c", call.c, problem.out_dtype);
  input_if(biased, "bias", call.inputs.bias, {1, problem.n, problem.n});
  input_if(biased && gated, "bias_up", call.inputs.bias_up, {1, problem.n, problem.n});
  if (call.beta != 0 && !call.is_in_place())
    input("residual", call.residual(), call.residual_shape(), problem.out_dtype);
  return true;
}

}  // namespace gemmtune
