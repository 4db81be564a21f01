#include "tuner/results/selection.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "tuner/results/results.hpp"

namespace gemmtune {

Selection::Selection(Criteria criteria) : criteria_(std::move(criteria)) {
  for (std::size_t position = 0; const WorkloadEntry& entry : workload()) {
    if (entry.is_range()) {
      ranges_.push_back(position++);
    } else {
      singles_.emplace(entry.problem, position++);
    }
  }
  for (std::string& name : criteria_.families) name = family_named(name).name();
}

std::optional<std::size_t> Selection::position_of(const Problem& problem) const {
  if (const auto single = singles_.find(problem); single != singles_.end()) return single->second;
  const auto range = std::ranges::find_if(ranges_, [&](std::size_t at) { return workload()[at].includes(problem); });
  return range == ranges_.end() ? std::nullopt : std::optional(*range);
}

bool Selection::includes(const Key& key, const Config& config) const {
  return (workload().empty() || position_of(key.problem)) && (!criteria_.arch || key.target.arch == *criteria_.arch) &&
         admits(with_kind_of(Kind{}, key.problem)) && admits(config) &&
         (!criteria_.template_file || criteria_.template_file->owns(key.source_template, criteria_.kernel));
}

bool Selection::admits(const Kind& kind) const {
  return criteria_.accumulate.value_or(kind.accumulate) == kind.accumulate && criteria_.types.admits(kind);
}

bool Selection::admits(const Config& config) const {
  return criteria_.families.empty() || std::ranges::count(criteria_.families, config.family) > 0;
}

WorkloadEntry Selection::entry_for(const Problem& problem) const {
  const auto position = position_of(problem);
  if (!position) return {problem, "", ""};
  const WorkloadEntry& entry = workload()[*position];
  return {problem, entry.name, entry.group, entry.count};
}

std::vector<Winner> Selection::winners(const Database& database) const {
  std::vector<Winner> all = database.winners();
  std::erase_if(all, [this](const Winner& winner) { return !includes(winner.key, winner.trial.config); });
  if (!workload().empty())
    std::ranges::stable_sort(all, {}, [this](const Winner& winner) {
      return std::pair(position_of(winner.key.problem), winner.key.problem.m);
    });
  return all;
}

std::vector<Winner> Selection::winners_to_use(const Database& database) const {
  std::vector<Winner> all = winners(database);
  if (!criteria_.template_file) {
    std::erase_if(all, [](const Winner& winner) { return !winner.key.source_template.empty(); });
  } else if (all.empty()) {
    throw Error(fmt::format("no winner of {} matches; {}", criteria_.template_file->name(),
                            what_is_stored_for(*criteria_.template_file, database)));
  }
  return all;
}

std::string what_is_stored_for(const TemplateFile& file, const Database& database) {
  std::optional<Key> other_version;
  for (const Winner& winner : database.winners()) {
    const Key& key = winner.key;
    if (file.owns(key.source_template, std::nullopt))
      return fmt::format("it has one for {} on {}, as {}", to_string(key.problem), to_string(key.target),
                         key.source_template);
    if (!key.source_template.empty() && TemplateName::read(key.source_template).file == file.name())
      other_version = key;
  }
  if (!other_version) return "a template gets a winner only from `gemmtune search --template` on a GPU";
  return fmt::format(
      "the winners under its name, such as {}, are from before it or its headers changed, or from a search with "
      "another -I",
      other_version->source_template);
}

}  // namespace gemmtune
