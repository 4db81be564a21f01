#include "tuner/cli/common.hpp"

#include <algorithm>

#include "support/environment.hpp"
#include "support/text.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/search/context.hpp"

namespace gemmtune {

std::filesystem::path database_path(const CommandLine& line) {
  if (line.db && line.db->empty()) throw InputError("--db needs a file name");
  const auto path = line.db ? std::filesystem::path(*line.db) : default_database_path();
  if (!path) throw InputError("this account has no home to keep a database in; name one with --db or GEMMTUNE_DB");
  return *path;
}

Database database_to_write(const CommandLine& line) {
  std::vector<Key> withdrawn;
  Database database = Database::open_to_write(database_path(line), &withdrawn);
  for (const Key& key : withdrawn) log_warning(withdrawal_notice(key));
  return database;
}

std::optional<Database> database_if_present(const CommandLine& line) {
  return line.db || default_database_path() ? Database::open_if_present(database_path(line)) : std::nullopt;
}

void check_output(const CommandLine& line, bool writes_the_template) {
  std::vector<InputFile> inputs{
      {line.db.value_or(default_database_path().value_or("")), "the database"},
      {line.nvrtc.value_or(environment_variable("GEMMTUNE_NVRTC").value_or("")), "the compiler"},
      {"/proc/self/exe", "this program"}};
  for (const std::string& file : line.shape_files)
    inputs.push_back({file == "-" ? "/dev/stdin" : file, "a file of shapes"});
  if (line.model) {
    for (const char* inside : {"", "/config.json"}) inputs.push_back({*line.model + inside, "the model's config"});
  }
  if (const std::optional<TemplateFile> file = read_template_file(line)) {
    if (!writes_the_template) inputs.push_back({line.source_template.value_or(""), "the template"});
    for (const SourceHeader& header : file->headers()) inputs.push_back({header.path, "a header of the template"});
  }
  refuse_to_overwrite(line.output, inputs);
}

std::optional<int> read_arch(const CommandLine& line) {
  return line.arch ? std::optional(parse_arch(*line.arch).version) : std::nullopt;
}

Selection::Selection(const CommandLine& line)
    : workload_(read_workload(line)),
      arch_(read_arch(line)),
      template_file_(read_template_file(line)),
      kernel_(line.kernel) {
  for (std::size_t position = 0; position < workload_.size(); ++position) {
    if (workload_[position].is_range()) {
      ranges_.push_back(position);
    } else {
      singles_.emplace(workload_[position].problem, position);
    }
  }
  if (line.accumulate) accumulate_ = parse_accumulate(*line.accumulate);
  for (const std::string& name : line.families) families_.emplace_back(family_named(name).name());
}

std::optional<std::size_t> Selection::position_of(const Problem& problem) const {
  if (const auto single = singles_.find(problem); single != singles_.end()) return single->second;
  const auto range = std::ranges::find_if(ranges_, [&](std::size_t at) { return workload_[at].includes(problem); });
  return range == ranges_.end() ? std::nullopt : std::optional(*range);
}

bool Selection::includes(const Key& key, const Config& config) const {
  return (workload_.empty() || position_of(key.problem)) && (!arch_ || key.target.arch == *arch_) &&
         (!accumulate_ || key.problem.accumulate == *accumulate_) && admits(config) &&
         (!template_file_ || template_file_->owns(key.source_template, kernel_));
}

bool Selection::admits(const Config& config) const {
  return families_.empty() || std::ranges::count(families_, config.family) > 0;
}

WorkloadEntry Selection::entry_for(const Problem& problem) const {
  const auto position = position_of(problem);
  if (!position) return {problem, "", ""};
  const WorkloadEntry& entry = workload_[*position];
  return {problem, entry.name, entry.group, entry.count};
}

std::vector<Winner> Selection::winners(const Database& database) const {
  std::vector<Winner> all = database.winners();
  std::erase_if(all, [this](const Winner& winner) { return !includes(winner.key, winner.trial.config); });
  if (!workload_.empty())
    std::ranges::stable_sort(all, {}, [this](const Winner& winner) {
      return std::pair(position_of(winner.key.problem), winner.key.problem.m);
    });
  return all;
}

std::vector<Winner> Selection::winners_to_use(const Database& database) const {
  std::vector<Winner> all = winners(database);
  if (!template_file_) {
    std::erase_if(all, [](const Winner& winner) { return !winner.key.source_template.empty(); });
  } else if (all.empty()) {
    throw Error(
        concat("no winner of ", template_file_->name(), " matches; ", what_is_stored_for(*template_file_, database)));
  }
  return all;
}

}  // namespace gemmtune
