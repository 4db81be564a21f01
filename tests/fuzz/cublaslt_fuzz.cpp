// Fuzzes the reader of cuBLASLt logs.
#include "tests/fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gemmtune::fuzz::check_file("[Trace][cublasLtMatmul] ", {data, size});
  return 0;
}
