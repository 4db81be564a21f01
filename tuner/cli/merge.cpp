// gemmtune merge
#include "db/merge.hpp"

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/search/context.hpp"

namespace gemmtune {
namespace {

struct MergeFlags : CommonFlags {
  std::vector<std::string> inputs;
};

struct Part {
  const char* field;
  const char* label;
  TableChange MergeSummary::* change;
};

constexpr Part kParts[] = {
    {"winners", "winners", &MergeSummary::winners},
    {"trials", "trials", &MergeSummary::trials},
    {"general_kernels", "general kernels", &MergeSummary::general_kernels},
    {"kernels", "cubins", &MergeSummary::kernels},
};

std::string merge_text(const MergeSummary& summary, std::int64_t inputs, const std::string& output) {
  Table table({"table", ">added", ">replaced", ">now"});
  for (const Part& part : kParts) {
    const auto [added, replaced, total] = summary.*part.change;
    table.add({part.label, grouped(added), grouped(replaced), grouped(total)});
  }
  return fmt::format("Merged {}{} into {}\n{}", grouped(inputs), inputs == 1 ? " file" : " files", output,
                     table.text());
}

std::string merge_json(const MergeSummary& summary, std::int64_t inputs, const std::string& output) {
  Record record;
  record.add("db", output).add("inputs", inputs);
  for (const Part& part : kParts) {
    const auto [added, replaced, total] = summary.*part.change;
    record.add(part.field, total);
    record.add(fmt::format("{}_added", part.field), added).add(fmt::format("{}_replaced", part.field), replaced);
  }
  return record.json() + '\n';
}

int run_merge(const MergeFlags& line) {
  const std::vector<std::filesystem::path> inputs(line.inputs.begin(), line.inputs.end());
  const std::filesystem::path output = database_path(line);
  const MergeSummary summary = merge_databases(inputs, output);
  for (const std::filesystem::path& input : inputs) {
    if (std::filesystem::is_empty(input)) log_warning(quote(input.string()) + " is an empty file, so it added nothing");
  }
  for (const Key& key : summary.withdrawn) log_warning(withdrawal_notice(key));
  print((line.json ? merge_json : merge_text)(summary, std::ssize(inputs), output.string()));
  return 0;
}

}  // namespace

Subcommand merge_command() {
  Subcommand command{"merge", "Add the results of other databases to one", "  gemmtune merge --db all.db shard-*.db"};
  MergeFlags& line = command.runs(run_merge);
  command.option("files", &line.inputs, "FILE...", "The databases to read; they aren't changed").form =
      Flag::Form::required;
  return command;
}

}  // namespace gemmtune
