// A cuBLAS and a cuBLASLt that compute nothing, and print each product that reaches them with their VERSION.
// A handle or a descriptor is an array of its attributes.
#include <cstdio>
#include <cstring>

#include "runtime/preload/cublas.hpp"

namespace {

int reached(const char* function) {
  std::printf("%s of cuBLAS %d\n", function, VERSION);
  return 0;
}

int get_attribute(void* descriptor, int attribute, void* value, std::size_t bytes) {
  std::memcpy(value, static_cast<std::int64_t*>(descriptor) + attribute, bytes);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-function-size, readability-named-parameter)
#pragma GCC visibility push(default)
extern "C" {

int cublasLtMatmul(void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*, void*,
                   void*, void*, const void*, void*, std::size_t, void*) {
  return reached("LtMatmul");
}

/// As the real one does, it goes on to cuBLASLt.
int cublasGemmEx(void*, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int, const void*,
                 void*, int, int, int, int) {
  reached("GemmEx");
  return cublasLtMatmul({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
}

int cublasGemmStridedBatchedEx(void*, int, int, int, int, int, const void*, const void*, int, int, std::int64_t,
                               const void*, int, int, std::int64_t, const void*, void*, int, int, std::int64_t, int,
                               int, int) {
  return reached("GemmStridedBatchedEx");
}

int cublasHgemm(void*, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*,
                int) {
  return reached("Hgemm");
}

int cublasSgemm_v2(void*, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*,
                   int) {
  return reached("Sgemm");
}

int cublasHgemmBatched(void*, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*,
                       void*, int, int batch) {
  return batch == 4 ? reached("HgemmBatched") : 1;
}

int cublasGetPointerMode_v2(void* handle, int* mode) { return get_attribute(handle, 0, mode, sizeof *mode); }
int cublasGetMathMode(void* handle, int* mode) { return get_attribute(handle, 1, mode, sizeof *mode); }
int cublasGetStream_v2(void* handle, void** stream) {
  return get_attribute(handle, 2, static_cast<void*>(stream), sizeof *stream);
}

int cublasLtMatmulDescGetAttribute(void* product, int attribute, void* value, std::size_t bytes, std::size_t*) {
  return get_attribute(product, attribute, value, bytes);
}

int cublasLtMatrixLayoutGetAttribute(void* layout, int attribute, void* value, std::size_t bytes, std::size_t*) {
  return get_attribute(layout, attribute, value, bytes);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-function-size, readability-named-parameter)
