// What the drop-in knows of cuBLAS: its numbers, and how to find the copy that a caller was linked with.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gemmtune::cublas {

using Status = int;
constexpr Status kSuccess = 0;
constexpr Status kNotInitialized = 1;

// cudaDataType and cublasComputeType_t
constexpr int kF32 = 0;
constexpr int kF16 = 2;
constexpr int kBf16 = 14;
constexpr int kComputeF16 = 64;
constexpr int kComputeF32 = 68;

using GemmEx = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                      int a_type, int lda, const void* b, int b_type, int ldb, const void* beta, void* c, int c_type,
                      int ldc, int compute, int algorithm);
using BatchedGemmEx = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                             const void* a, int a_type, int lda, std::int64_t a_stride, const void* b, int b_type,
                             int ldb, std::int64_t b_stride, const void* beta, void* c, int c_type, int ldc,
                             std::int64_t c_stride, int batch, int compute, int algorithm);
using Hgemm = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                     int lda, const void* b, int ldb, const void* beta, void* c, int ldc);
using BatchedHgemm = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                            const void* a, int lda, std::int64_t a_stride, const void* b, int ldb,
                            std::int64_t b_stride, const void* beta, void* c, int ldc, std::int64_t c_stride,
                            int batch);
using GemmExByPointers = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                                const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                                const void* beta, void* c, int c_type, int ldc, int batch, int compute, int algorithm);
using HgemmByPointers = Status(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                               const void* a, int lda, const void* b, int ldb, const void* beta, void* c, int ldc,
                               int batch);
using LtMatmul = Status(void* handle, void* product, const void* alpha, const void* a, void* a_layout, const void* b,
                        void* b_layout, const void* beta, const void* c, void* c_layout, void* d, void* d_layout,
                        const void* algorithm, void* workspace, std::size_t workspace_bytes, void* stream);
using GetAttribute = Status(void* descriptor, int attribute, void* value, std::size_t bytes, std::size_t* written);

/// A function of one copy of cuBLAS or cuBLASLt, and those beside it that read back what a program has set.
struct Callee {
  void* function = nullptr;    ///< null if no cuBLAS is loaded
  bool is_inner_call = false;  ///< from cuBLAS itself
  Status (*get_stream)(void* handle, void** stream) = nullptr;
  Status (*get_pointer_mode)(void* handle, int* mode) = nullptr;
  Status (*get_math_mode)(void* handle, int* mode) = nullptr;
  GetAttribute* get_of_product = nullptr;
  GetAttribute* get_of_layout = nullptr;
};

/// What a call of `name` from the code at `caller` would have reached without the drop-in. `name` is a literal.
Callee callee_of(const char* name, const void* caller);

}  // namespace gemmtune::cublas

// NOLINTBEGIN(readability-identifier-naming): calls.cpp and passing_on.cpp stand in for these
#pragma GCC visibility push(default)
extern "C" {
gemmtune::cublas::GemmEx cublasGemmEx;
gemmtune::cublas::BatchedGemmEx cublasGemmStridedBatchedEx;
gemmtune::cublas::Hgemm cublasHgemm;
gemmtune::cublas::BatchedHgemm cublasHgemmStridedBatched;
gemmtune::cublas::LtMatmul cublasLtMatmul;
gemmtune::cublas::Hgemm cublasSgemm_v2;
gemmtune::cublas::BatchedHgemm cublasSgemmStridedBatched;
gemmtune::cublas::GemmExByPointers cublasGemmBatchedEx;
gemmtune::cublas::HgemmByPointers cublasHgemmBatched;
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
