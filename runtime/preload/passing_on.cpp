#include "runtime/preload/passing_on.hpp"

#include <array>
#include <atomic>
#include <cstdio>

#include "runtime/preload/host.hpp"

namespace gemmtune::cublas {
namespace {

/// Once for each reason, and at once, since servers and forked workers seldom run their exit handlers.
void tell_of_variance(const char* why) {
  static std::array<std::atomic<const char*>, 32> told;
  for (std::atomic<const char*>& place : told) {
    const char* known = nullptr;
    if (place.compare_exchange_strong(known, why)) {
      std::fprintf(stderr, "gemmtune: a product was left to cuBLAS, and so is not invariant: %s\n",
                   why == drop_in::kRefused ? drop_in::last_error() : why);
      return;
    }
    if (known == why) return;
  }
}

}  // namespace

void note_passed_on(const char* why) {
  drop_in::note(why, 0);
  if (drop_in::is_invariant() && why != kNoProduct) tell_of_variance(why);
}

}  // namespace gemmtune::cublas

using namespace gemmtune::cublas;  // NOLINT(google-build-using-namespace)

// These are never taken. They are met so that the report, and the promise of invariance, don't overlook them.
// NOLINTBEGIN(readability-identifier-naming, readability-function-size): the names and the parameters are cuBLAS's
Status cublasSgemm_v2(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                      int lda, const void* b, int ldb, const void* beta, void* c, int ldc) {
  return pass_on<Hgemm>(callee_of("cublasSgemm_v2", __builtin_return_address(0)), kOtherTypes, handle, trans_a, trans_b,
                        m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

Status cublasSgemmStridedBatched(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                                 const void* a, int lda, std::int64_t a_stride, const void* b, int ldb,
                                 std::int64_t b_stride, const void* beta, void* c, int ldc, std::int64_t c_stride,
                                 int batch) {
  return pass_on<BatchedHgemm>(callee_of("cublasSgemmStridedBatched", __builtin_return_address(0)), kOtherTypes, handle,
                               trans_a, trans_b, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc,
                               c_stride, batch);
}

Status cublasGemmBatchedEx(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                           const void* a, int a_type, int lda, const void* b, int b_type, int ldb, const void* beta,
                           void* c, int c_type, int ldc, int batch, int compute, int algorithm) {
  return pass_on<GemmExByPointers>(callee_of("cublasGemmBatchedEx", __builtin_return_address(0)), kBatchByPointers,
                                   handle, trans_a, trans_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                                   c_type, ldc, batch, compute, algorithm);
}

Status cublasHgemmBatched(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                          int lda, const void* b, int ldb, const void* beta, void* c, int ldc, int batch) {
  return pass_on<HgemmByPointers>(callee_of("cublasHgemmBatched", __builtin_return_address(0)), kBatchByPointers,
                                  handle, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, batch);
}
// NOLINTEND(readability-identifier-naming, readability-function-size)
