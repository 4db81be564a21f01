// gemmtune bench
#include "tuner/bench/bench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/cli/machine.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

struct BenchFlags : SelectionFlags {
  std::optional<int> device;
  std::optional<std::string> against;
  int rounds = Bench::Options{}.rounds;
  bool back_to_back = false;
};

void print_text(const BenchFlags& line, const std::vector<Comparison>& comparisons, const Target& target) {
  print(fmt::format("Measured on {}, {}; a ratio above 1 means that gemmtune is faster{}\n{}", to_string(target),
                    line.back_to_back ? "back to back" : "with an empty kernel before each call",
                    line.against ? ", or this database than " + *line.against : "", comparisons_text(comparisons)));
  if (std::ranges::none_of(comparisons, [](const Comparison& one) { return one.cublas_us.has_value(); }))
    log_warning("cuBLAS was not found, so there is no ratio to it");
}

int run_bench(const BenchFlags& line) {
  if (line.against && line.against->empty()) throw InputError("--against needs a file name");
  Bench bench(read_selection(line), {database_path(line), line.against, line.nvrtc, line.rounds, line.back_to_back});
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = machine.require(line.device, read_arch(line.arch));
  const std::vector<Comparison> comparisons = bench.run(device, builder);
  const std::string total = total_text(comparisons, bench.shapes());

  if (line.json) {
    JsonArray array;
    for (const Comparison& comparison : comparisons) array.print(comparison_record(comparison));
    array.close();
    if (!comparisons.empty()) log_info(total);
  } else if (!comparisons.empty()) {
    print_text(line, comparisons, target_of(device.gpu));
    print(fmt::format("\n{}\n", total));
  }
  return bench.is_complete() ? 0 : 1;
}

}  // namespace

Subcommand bench_command() {
  Subcommand command{"bench", "Race the library's kernels, tuned or not, against cuBLAS or another database's",
                     "  gemmtune bench\n  gemmtune bench --shapes benchmarks/suite.csv --back-to-back\n"
                     "  gemmtune bench --shape 1000x6144x4096:nt --db range.db --against exact.db"};
  BenchFlags& line = command.runs(run_bench);
  command.takes_selection(line, "Use a GPU of this architecture");
  command.takes_device(line.device);
  command.takes_template(line);
  command
      .option("--rounds", &line.rounds, "N",
              "Turns that each contender gets; at the power limit, a sixth as many long ones [24]")
      .range = {2, 1000};
  command.flag("--back-to-back", line.back_to_back, "Leave out the empty kernel that runs before each call");
  command.option("--against", &line.against, "FILE",
                 "Race this database's kernels too, in place of the best of cuBLASLt");
  return command;
}

}  // namespace gemmtune
