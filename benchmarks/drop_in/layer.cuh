// A linear layer as a C++ program has it: through cuBLAS, or with a bias through cuBLASLt.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

template <class Status>
void check(Status status) {
  if (status == 0) return;
  std::fprintf(stderr, "CUDA or cuBLAS failed with status %d\n", static_cast<int>(status));
  std::exit(1);
}

template <class T>
T* allocate(std::size_t count) {
  T* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

constexpr float kOne = 1;
constexpr float kZero = 0;

/// y = x times the transpose of a square weight.
class Layer {
 public:
  Layer(int rows, int width, const half* bias) : rows_(rows), width_(width) {
    check(cublasCreate(&blas));
    check(cublasLtCreate(&lt_));
    check(cublasLtMatrixLayoutCreate(&of_weight_, CUDA_R_16F, width, width, width));
    check(cublasLtMatrixLayoutCreate(&of_rows_, CUDA_R_16F, width, rows, width));
    check(cublasLtMatmulDescCreate(&product_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    const auto set = [this](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check(cublasLtMatmulDescSetAttribute(product_, attribute, &value, sizeof value));
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                                const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                                cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  using LtMatmul = decltype(cublasLtMatmul);

  void plain(const half* x, const half* weight, half* y, GemmEx* gemm = cublasGemmEx) const {
    check(gemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, width_, rows_, width_, &kOne, weight, CUDA_R_16F, width_, x, CUDA_R_16F,
               width_, &kZero, y, CUDA_R_16F, width_, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  }

  void with_bias(const half* x, const half* weight, half* y, LtMatmul* matmul = cublasLtMatmul) const {
    check(matmul(lt_, product_, &kOne, weight, of_weight_, x, of_rows_, &kZero, y, of_rows_, y, of_rows_, nullptr,
                 workspace_, kWorkspaceBytes, nullptr));
  }

  cublasHandle_t blas;

 private:
  static constexpr std::size_t kWorkspaceBytes = 32 << 20;

  int rows_;
  int width_;
  char* workspace_ = allocate<char>(kWorkspaceBytes);
  cublasLtHandle_t lt_;
  cublasLtMatmulDesc_t product_;
  cublasLtMatrixLayout_t of_weight_;
  cublasLtMatrixLayout_t of_rows_;
};
