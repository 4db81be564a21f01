// Fuzzes the syntax of --shape. What it accepts must print as text that reads back the same.
#include "tests/fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gemmtune;
  const fuzz::Input input(data, size);
  Workload accepted;
  fuzz::check([&] { return accepted = {parse_entry(input.text, {layout_of(input.flag(0), input.flag(1))})}; });
  for (const WorkloadEntry& entry : accepted) {
    const WorkloadEntry again = parse_entry(to_string(entry));
    fuzz::require(again.problem == entry.problem && again.first_m == entry.first_m, "a shape reads back");
  }
  return 0;
}
