// Asking the cost model and the templates about stored configs.
#include "tuner/report/prediction.hpp"

#include "kernel_templates/space.hpp"
#include "runtime/compile/job.hpp"

namespace gemmtune::report {

std::vector<Entry> with_predictions(std::span<const Entry> entries, const Section& section, const Problem& problem) {
  std::vector<Entry> predicted(entries.begin(), entries.end());
  const std::optional<Gpu> gpu = gpu_of(section.target);
  if (!gpu || !section.is_built_in()) return predicted;

  const Task task = make_task(problem, section.rates ? with_rates(*gpu, *section.rates) : *gpu);
  std::map<const Family*, Space> spaces;
  std::size_t asked = 0;
  for (Entry& entry : predicted) {
    if (entry.status != Status::ok) continue;
    if (++asked > kMostPredictions) break;
    const auto candidate = find_candidate(entry.config);
    if (!candidate || candidate->family->refusal(task.arch(), problem.kind())) continue;
    // The model counts on a config's rules, and divides by zero without them.
    const Family* family = candidate->family;
    if (!spaces.contains(family)) spaces.emplace(family, Space(*family, task).without_advice());
    if (spaces.at(family).contains(*candidate)) entry.microseconds = candidate->predicted_us(task);
  }
  return predicted;
}

std::optional<double> leader_microseconds(const Section& section, const Shape& shape) {
  if (!section.is_estimate() || !shape.leader) return shape.microseconds();
  const Entry leader = with_predictions({&*shape.leader, 1}, section, shape.problem).front();
  return leader.is_timed() ? std::optional(leader.microseconds) : std::nullopt;
}

bool is_stale(const Entry& entry, const Section& section, const Problem& problem) {
  if (!section.is_built_in()) return false;  // a template's name holds its hash
  const auto candidate = find_candidate(entry.config);
  return !candidate || section.arch() == nullptr ||
         cubin_job(*candidate, problem.kind(), *section.arch()).hash() != entry.source_hash;
}

}  // namespace gemmtune::report
