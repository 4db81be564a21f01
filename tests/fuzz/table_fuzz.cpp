// Fuzzes tables and recordings, and the telling of one kind of file from another.
#include "tests/fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gemmtune::fuzz::check_file("", {data, size});
  return 0;
}
