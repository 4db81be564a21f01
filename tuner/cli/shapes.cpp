// gemmtune shapes
#include <optional>
#include <string>

#include "support/error.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/output.hpp"

namespace gemmtune {
namespace {

struct ShapesFlags : WorkloadFlags {
  std::vector<std::string> inputs;
};

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// A range is its largest problem and `first_m`, so that `m` is always a number.
void print_json(const Workload& workload) {
  JsonArray array;
  for (const WorkloadEntry& entry : workload) {
    Record record;
    write_fields(entry.problem, [&record](const char* name, const auto& value) { record.add(name, value); });
    record.add("count", entry.count);
    record.add("first_m", entry.is_range() ? std::optional(entry.first_m) : std::nullopt);

    array.print(record.add("name", unless_empty(entry.name)).add("class", unless_empty(entry.group)));
  }
  array.close();
}

void print_table(const Workload& workload) {
  Table table({"name", "class", "shape", ">count"});
  for (const WorkloadEntry& entry : workload)
    table.add({entry.name, entry.group, to_string(entry), grouped(entry.count)});
  print(table.text());
}

int run_shapes(const ShapesFlags& line) {
  WorkloadFlags with_files = line;
  with_files.shape_files.insert(with_files.shape_files.begin(), line.inputs.begin(), line.inputs.end());
  const Workload workload = read_workload(with_files);
  if (workload.empty()) throw InputError("name a file, - for standard input, a --shape or a --model");
  line.json ? print_json(workload) : print_table(workload);
  return 0;
}

}  // namespace

Subcommand shapes_command() {
  Subcommand command{"shapes", "Print a workload as it is read",
                     "  gemmtune shapes cublaslt.log\n  gemmtune shapes --model config.json --tokens 1,16,2048 --tp 8"};
  ShapesFlags& line = command.runs(run_shapes);
  command.takes_shapes(line);
  command.option("files", &line.inputs, "FILE...", "As for --shapes");
  return command;
}

}  // namespace gemmtune
