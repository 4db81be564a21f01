// Fuzzes the reader of a model's config.json, for several ways of running the model.
#include "tests/fuzz/promises.hpp"
#include "tuner/workload/model.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gemmtune;
  const fuzz::Input input(data, size);
  const ModelRun run{{"1", input.flag(2) ? "2..4096" : "2048"}, 1 << input.flags % 4, input.flag(3)};
  fuzz::check([&] {
    std::istringstream config(input.text);
    return model_workload(config, "input", run);
  });
  return 0;
}
