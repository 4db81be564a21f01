// Fuzzes the reader of TunableOp files.
#include "tests/fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gemmtune::fuzz::check_file("Validator,PT_VERSION,2.6.0\n", {data, size});
  return 0;
}
