// The host's time for a call that a preloaded library passes on, beside that of a call straight into cuBLAS.
#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <vector>

#include "layer.cuh"

/// The calls are so few that the GPU's queue never fills, and the host never waits.
template <class Function, class Call>
void compare(const char* library, const char* name, const Call& call) {
  constexpr int kCalls = 64;
  const std::string soname = library + std::to_string(CUBLAS_VER_MAJOR);
  const auto microseconds = [&](void* scope) {
    auto* function = reinterpret_cast<Function*>(dlsym(scope, name));
    check(cudaDeviceSynchronize());
    const auto calls = [&] {
      for (int i = 0; i < kCalls; ++i) call(function);
    };
    return 1e6 * seconds_of(calls) / kCalls;
  };
  std::vector<double> more(301);
  for (double& one : more) one = microseconds(RTLD_DEFAULT) - microseconds(dlopen(soname.c_str(), RTLD_NOW));
  std::sort(more.begin(), more.end());
  std::printf("# %s takes %.2f us more when it is passed on\n", name, more[more.size() / 2]);
}

int main() {
  constexpr int kWidth = 256;
  const half* input = allocate<half>(kWidth * kWidth);
  half* output = allocate<half>(kWidth * kWidth);
  const Layer layer(kWidth, kWidth, input);
  compare<Layer::GemmEx>("libcublas.so.", "cublasGemmEx", [&](auto* gemm) { layer.plain(input, input, output, gemm); });
  compare<Layer::LtMatmul>("libcublasLt.so.", "cublasLtMatmul",
                           [&](auto* matmul) { layer.with_bias(input, input, output, matmul); });
}
