// A call as BLAS spells it, and as the launcher takes it.
#pragma once

#include <cstdint>

#include "kernel_templates/device/basics.hpp"
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

inline bool is_aligned(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer) % kChunkBytes == 0; }

/// What makes a call a batch, or gives it groups.
struct Batching {
  std::int64_t batch = 1;
  Strides strides = {};
  std::int64_t groups = 0;
  const std::int32_t* group_ends = nullptr;
  LaterParts parts = {};
};

/// Drops the strides that lead nowhere.
constexpr Call with_used_strides(Call call) {
  const Problem& problem = call.problem;
  if (problem.count_of_a() <= 1) call.strides.a = 0;
  if (problem.count_of_b() <= 1) call.strides.b = 0;
  if (problem.count_of_c() <= 1) call.strides.c = call.strides.residual = 0;
  if (problem.items() <= 1 || !problem.has(Epilogue::bias)) call.strides.bias = 0;
  return call;
}

/// A call's sizes, matrices and scalars, in the order in which BLAS takes them.
struct BlasArguments {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  float alpha;
  const void* a;
  std::int64_t lda;
  const void* b;
  std::int64_t ldb;
  float beta;
  void* c;
  std::int64_t ldc;
  EpilogueInputs inputs = {};
  Batching batching = {};

  [[nodiscard]] Call call(const Kind& kind) const {
    const bool aligned = is_aligned(a) && is_aligned(b) && is_aligned(inputs.up) && is_aligned(c) &&
                         is_aligned(batching.parts[0].b) && is_aligned(batching.parts[1].b);
    const Problem problem = with_kind_of(Problem{m, n, k, {}, {}, lda, ldb, ldc, aligned}, kind);
    return {problem.batched(batching.batch).grouped(batching.groups),
            alpha,
            a,
            b,
            beta,
            c,
            inputs,
            batching.strides,
            batching.group_ends,
            batching.parts};
  }
};

/// To plan a call that is yet to come. Its pointers and strides tell only their alignment.
inline Call example_call(const Problem& problem) {
  alignas(kChunkBytes) static float nowhere[2];
  void* pointer = problem.aligned ? nowhere : nowhere + 1;
  const float beta = problem.has(Epilogue::residual) ? 1.0F : 0.0F;
  return {problem, 1, pointer, pointer, beta, pointer, {}, {kChunk, kChunk, kChunk}};
}

}  // namespace gemmtune
