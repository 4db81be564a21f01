// What "cuBLAS" stands for in a problem's ratio.
#pragma once

#include <array>

#include "kernel_templates/common_space.hpp"

namespace gemmtune {

enum class CublasWay : std::uint8_t {
  product,  ///< with BLAS's beta, if there is a residual
  fused,    ///< cuBLASLt's own epilogue
  unfused,  ///< the plain product, and then one elementwise kernel
};

/// cuBLASLt has a bias, ReLU and the approximate GELU. It adds its C before the activation, which is no residual.
inline CublasWay cublas_way(const Problem& problem) {
  using enum Epilogue;
  if (problem.kind().epilogue == none) return CublasWay::product;
  const bool has_the_steps = !problem.has(gelu | silu | gated) && !(problem.has(residual) && problem.has(kActivations));
  const bool has_the_types = !problem.sums_in_f16() && !problem.writes_f32();
  const bool is_aligned = has_aligned_c(problem) && problem.lda % kChunk == 0 && problem.ldb % kChunk == 0;
  return has_the_steps && has_the_types && is_aligned && !problem.is_grouped() ? CublasWay::fused : CublasWay::unfused;
}

/// For JSON.
inline const char* name_of(CublasWay way) {
  return std::array{"product", "fused", "unfused"}.at(static_cast<std::size_t>(way));
}

/// To stand beside a ratio; empty for a plain product.
inline const char* cublas_note(const Problem& problem) {
  if (problem.is_grouped())
    return cublas_way(problem) == CublasWay::product ? "a product per group"
                                                     : "a product per group + elementwise kernel";
  return std::array{"", "cuBLASLt's epilogue", "product + elementwise kernel"}.at(
      static_cast<std::size_t>(cublas_way(problem)));
}

}  // namespace gemmtune
