// Where each winner and trial is filed.
#include "tuner/report/survey.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <limits>

namespace gemmtune::report {
namespace {

std::uint64_t hash_of(const Setting& setting) { return std::hash<std::string>{}(setting.name + '=' + setting.value); }

std::string cause_of(const Trial& trial) {
  if (trial.status != Status::local_memory || trial.local_bytes() == 0) return trial.reason;
  if (trial.spill_bytes == 0) return "a stack frame without spills: an array indexed at run time, or a call";
  if (trial.stack_bytes > trial.spill_bytes) return "spills, in a stack frame that is larger than they are";
  return "spills: more live values than registers";
}

/// Leaves each config's last entry: a final overrules a screening round, and a wrong result overrules a time. Returns
/// by what share each time that gave way to another of the same kernel differs from it.
std::vector<double> keep_last_of_each(std::vector<Entry>& entries) {
  const EntryIndex index = index_of(entries);
  std::vector<double> changes;
  // An entry's last trial lies after it, so it hasn't been moved yet.
  std::erase_if(entries, [&](const Entry& entry) {
    const Entry& last = *index.at(entry.fingerprint);
    if (&last == &entry) return false;
    const auto [low, high] = std::minmax(entry.microseconds, last.microseconds);
    if (low > 0 && entry.source_hash == last.source_hash) changes.push_back(high / low - 1);
    return true;
  });
  return changes;
}

/// A trial that never ran owes nothing to a driver, so it goes with the newest one that its compiler was used with.
std::vector<Entry>& run_for(std::map<Tools, std::vector<Entry>>& runs, const Tools& tools) {
  const auto after = runs.upper_bound({tools.compiler, std::numeric_limits<int>::max()});
  if (after == runs.begin() || std::prev(after)->first.compiler != tools.compiler) return runs[tools];
  const auto newest = std::prev(after);
  if (tools.driver == 0) return newest->second;
  if (newest->first.driver != 0) return runs[tools];
  auto adopted = runs.extract(newest);
  adopted.key() = tools;
  return runs.insert(std::move(adopted)).position->second;
}

void settle(Shape& shape) {
  std::size_t largest = 0;
  std::vector<double> changes;
  for (auto& [tools, entries] : shape.runs) {
    std::ranges::copy(keep_last_of_each(entries), std::back_inserter(changes));
    const Entry* best = shape.has_winner ? nullptr : fastest(entries);
    if (!best || entries.size() < largest) continue;
    largest = entries.size();
    shape.leader = *best;
    shape.leader_tools = tools;
  }
  std::ranges::sort(changes);
  shape.retimed = changes.size();
  if (!changes.empty()) shape.drift = changes[changes.size() - 1 - changes.size() / 10];
}

}  // namespace

Entry::Entry(const Trial& trial)
    : config(trial.config),
      fingerprint(hash_of({"", config.family})),
      source_hash(trial.source_hash),
      status(trial.status),
      ran(trial.driver != 0),
      cause(cause_of(trial)),
      registers(trial.registers),
      microseconds(trial.status == Status::ok && trial.timing ? trial.timing->microseconds : 0) {
  for (const Setting& setting : config.settings) fingerprint += hash_of(setting);
}

std::uint64_t Entry::twin(const Setting& own, const Setting& other) const {
  return fingerprint - hash_of(own) + hash_of(other);
}

EntryIndex index_of(std::span<const Entry> entries) {
  EntryIndex index;
  for (const Entry& entry : entries) index[entry.fingerprint] = &entry;
  return index;
}

const Entry* fastest(std::span<const Entry> entries) {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.is_timed() && (!best || entry.microseconds < best->microseconds)) best = &entry;
  }
  return best;
}

std::string to_string(const Tools& tools) {
  if (tools.driver == 0) return tools.compiler;
  return fmt::format("{}, CUDA {}.{} driver", tools.compiler, tools.driver / 1000, tools.driver % 1000 / 10);
}

std::optional<double> Shape::microseconds() const {
  return leader && leader->is_timed() ? std::optional(leader->microseconds) : std::nullopt;
}

const Arch* Section::arch() const { return find_arch(target.arch); }

std::pair<Section&, Shape&> Survey::place_of(const Key& key) {
  const auto owner = std::tie(key.target, key.source_template);
  auto draft = drafts_.find(owner);
  if (draft == drafts_.end()) draft = drafts_.emplace(owner, Draft{{key.target, key.source_template}}).first;
  auto& [section, places] = draft->second;
  const auto [place, is_new] = places.try_emplace(key.problem, section.shapes.size());
  if (is_new) section.shapes.push_back({key.problem});
  return {section, section.shapes[place->second]};
}

void Survey::add(const Winner& winner) {
  Shape& shape = place_of(winner.key).second;
  shape.leader.emplace(winner.trial);
  shape.leader_tools = {winner.trial.compiler, winner.trial.driver};
  shape.has_winner = true;
  shape.cublas_ratio = winner.cublas_ratio;
}

void Survey::add(const Key& key, const Trial& trial) {
  const auto [section, shape] = place_of(key);
  ++section.trials;
  // At the power limit only the finalists get long turns, whose times can't be set beside the others'.
  if (!trial.was_sustained()) run_for(shape.runs, {trial.compiler, trial.driver}).emplace_back(trial);
}

std::vector<Section> Survey::finish() && {
  std::vector<Section> sections;
  sections.reserve(drafts_.size());
  for (auto& [owner, draft] : drafts_) {
    std::ranges::for_each(draft.section.shapes, settle);
    sections.push_back(std::move(draft.section));
  }
  std::ranges::stable_sort(sections, {},
                           [](const Section& one) { return std::pair(!one.is_built_in(), one.is_estimate()); });
  return sections;
}

}  // namespace gemmtune::report
