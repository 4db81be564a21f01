// BLAS's rules for a call's arguments, and its two orders reduced to one.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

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

inline void require_between(const char* name, std::int64_t value, std::int64_t most) {
  if (value < 0 || value > most) refuse(name, value, "from 0 to " + std::to_string(most));
}

/// Where the lines of a matrix are aligned, its stride can still keep the later matrices from being so.
inline void settle_items(Call& call) {
  Problem& problem = call.problem;
  require_between("batch", problem.batch, kLargestBatch);
  require_between("groups", problem.groups, kMostGroups);
  if (problem.batch == 1 && problem.groups == 0) return;
  const auto settle = [&problem](const char* name, std::int64_t stride, std::int64_t ld) {
    require_between(name, stride, kLargestStride);
    problem.aligned = problem.aligned && (stride % kChunk == 0 || ld % kChunk != 0);
  };
  settle("stride_a", call.strides.a, problem.lda);
  settle("stride_b", call.strides.b, problem.ldb);
  settle("stride_c", call.strides.c, problem.ldc);
  require_between("stride_residual", call.strides.residual, kLargestStride);
  require_between("stride_bias", call.strides.bias, kLargestStride);
}

inline void require_parts_in_order(const Call& call) {
  std::int64_t before = 0;
  for (const BatchPart& part : call.parts) {
    if (part.first_item == 0 && part.b == nullptr && part.bias == nullptr) {
      before = call.problem.batch;
      continue;
    }
    if (part.first_item <= before || part.first_item >= call.problem.batch)
      refuse("a part's first_item", part.first_item, "within the batch, and after that of the part before");
    if (call.problem.has(Epilogue::gated)) throw std::invalid_argument("a gated batch can't be in parts");
    before = part.first_item;
  }
}

/// Of a row-major call.
inline void require_items_apart(int order, const Call& call, const Regions& c) {
  const Problem& problem = call.problem;
  if (problem.count_of_c() > 1 && (call.strides.c == 0 || overlap_each_other(c)))
    refuse("stride_c", call.strides.c, "such that no two matrices of c overlap");
  if (problem.groups_rows() && problem.groups > 1 && call.strides.b == 0 && call.multiplies())
    refuse(order == kRowMajor ? "stride_b" : "stride_a", 0, "the distance from one group's weights to the next's");
  if (!problem.is_grouped()) return;
  require_matrix("group_ends", call.group_ends, Dtype::f32);
  if (overlap(c, Regions(call.group_ends, {1, problem.groups, problem.groups}, Dtype::f32)))
    throw std::invalid_argument("c overlaps group_ends");
}

/// All that a row-major call reads must be there, and none of it in C.
inline void require_operands(int order, const Call& call) {
  const Problem& problem = call.problem;
  const Regions c(call.c, problem.c(), problem.out_dtype, problem.items(), call.strides.c);
  const auto input = [&](const char* name, const void* data, const MatrixShape& shape, const Stack& stack,
                         Dtype dtype) {
    require_matrix(name, data, dtype);
    if (overlap(c, Regions(data, shape, dtype, stack.count, stack.stride)))
      throw std::invalid_argument(std::string("c overlaps ") + name);
  };
  // A call that offers what its epilogue doesn't read has surely left out a step.
  const auto input_if = [&](bool needed, const char* name, const void* data, const MatrixShape& shape,
                            const Stack& stack) {
    if (needed) return input(name, data, shape, stack, problem.dtype);
    if (data != nullptr)
      throw std::invalid_argument(std::string(name) + " is given, but the epilogue is " + name_of(problem.epilogue));
  };
  const bool biased = problem.has(Epilogue::bias);
  const bool gated = problem.has(Epilogue::gated);
  const Strides& strides = call.strides;
  const std::int64_t items = problem.items();
  const MatrixShape bias{1, problem.n, problem.n};
  if (call.multiplies()) {
    input(order == kRowMajor ? "a" : "b", call.a, problem.a(), {items, strides.a}, problem.dtype);
    call.for_each_part([&](const BatchPart& part, std::int64_t count) {
      const char* of_first = order == kRowMajor ? "b" : "a";
      input(part.first_item > 0 ? "a part's weights" : of_first, part.b, problem.b(), {count, strides.b},
            problem.dtype);
    });
    input_if(gated, "up", call.inputs.up, problem.b(), {items, strides.b});
  }
  require_matrix("c", call.c, problem.out_dtype);
  require_items_apart(order, call, c);
  call.for_each_part([&](const BatchPart& part, std::int64_t count) {
    input_if(biased, part.first_item > 0 ? "a part's bias" : "bias", part.bias, bias, {count, strides.bias});
  });
  input_if(biased && gated, "bias_up", call.inputs.bias_up, bias, {items, strides.bias});
  if (call.beta != 0 && !call.is_in_place())
    input("residual", call.residual(), call.residual_shape(), {items, call.residual_stride()}, problem.out_dtype);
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
  if (const char* flaw = with_kind_of(Kind{}, given).flaw()) throw std::invalid_argument(flaw);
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
  blas_rules::settle_items(call);
  blas_rules::require_parts_in_order(call);
  if (!by_rows) {
    given = transposed(given);
    std::swap(call.a, call.b);
    std::swap(call.strides.a, call.strides.b);
  }
  return with_used_strides(call);
}

/// Whether a row-major call changes C at all. If so, throws std::invalid_argument unless it has all that it reads, and
/// none of that in C. `order` is the caller's, who knows A and B by each other's names if it is column-major.
inline bool has_work(int order, const Call& call) {
  const Problem& problem = call.problem;
  if (call.group_ends != nullptr && !problem.is_grouped())
    throw std::invalid_argument("group_ends is given, but groups is 0");
  const bool only_scales = !call.multiplies() && problem.kind().epilogue == Epilogue::none && call.is_in_place();
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0 || (only_scales && call.beta == 1)) return false;

  blas_rules::require_operands(order, call);
  return true;
}

}  // namespace gemmtune
