#include "tuner/cli/workload_flags.hpp"

#include <algorithm>
#include <iterator>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/workload/model.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune {

Workload read_workload(const CommandLine& line) {
  const TableDefaults defaults{parse_layout(line.layout), parse_accumulate(line.accumulate.value_or("f32"))};
  if (line.column_major && line.shape_files.empty())
    throw InputError("--column-major is for tables; --shape and --model are always row-major");
  if (std::ranges::count(line.shape_files, "-") > 1) throw InputError("standard input can be read only once");

  Workload workload;
  const auto append = [&](Reading reading) {
    if (!reading.notice.empty()) log_warning(reading.notice);
    std::ranges::move(reading.workload, std::back_inserter(workload));
  };
  for (const std::string& shape : line.shapes) workload.push_back(parse_entry(shape, defaults));
  for (const std::string& file : line.shape_files)
    append(read_shapes(file, {defaults, line.column_major, line.any_type}));
  if (line.model) {
    const ModelRun run{line.tokens, line.tensor_parallel.value_or(1), line.training, defaults.accumulate,
                       line.any_type};
    append(model_workload(*line.model, run));
  }
  return merge_repeats(workload);
}

Problem only_problem(const Workload& workload, std::string_view taker) {
  if (workload.size() != 1) throw InputError(concat(taker, " takes one shape, as in --shape 16x4096x4096:nt"));
  const WorkloadEntry& entry = workload.front();
  if (entry.is_range())
    throw InputError(concat(taker, " takes one value of M, not a range; try --shape ", to_string(entry.problem)));
  return entry.problem;
}

}  // namespace gemmtune
