#include "tuner/cli/coverage.hpp"

#include <fmt/core.h>

#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

struct Coverage {
  std::optional<Match> match = Match::exact;  ///< empty if there is no kernel
  bool tuned = true;                          ///< on this GPU, for the problem or around it in a range
  bool faster = true;                         ///< so that `exec` and `enable()` would take it

  [[nodiscard]] std::string match_name() const { return match ? to_string(*match) : "none"; }
};

Coverage coverage_of(Catalog& catalog, const Problem& problem) try {
  const Match match = catalog.choose(problem).match;
  const std::optional<Bracket> around = match == Match::nearest ? catalog.evidence_for(problem).bracket : std::nullopt;
  return {match, match == Match::exact || (around && around->below->trust == 1 && around->above->trust == 1),
          catalog.advantage(problem, Rival::cublas).why_not == nullptr};
} catch (const NoKernel&) {
  return {std::nullopt, false, false};
}

/// A gap between tuned values of M is at least a doubling wide, so these steps miss none.
Coverage coverage_of(Catalog& catalog, const WorkloadEntry& entry) {
  Coverage worst = coverage_of(catalog, entry.problem);
  for (std::int64_t m = entry.first_m; entry.is_range() && m < entry.problem.m; m += 1 + m / 4) {
    if (worst.match == Match::model_default && !worst.tuned) break;  // none is worse, and each takes the model long
    const Coverage one = coverage_of(catalog, entry.at(m));
    worst = {worst.match && one.match ? std::max(worst.match, one.match) : std::nullopt, worst.tuned && one.tuned,
             worst.faster && one.faster};
  }
  return worst;
}

Record record_of(const WorkloadEntry& entry, const Coverage& coverage) {
  Record record;
  write_fields(entry.problem, [&record](const char* name, const auto& value) { record.add(name, value); });
  record.add("first_m", entry.is_range() ? std::optional(entry.first_m) : std::nullopt);
  record.add("name", entry.name.empty() ? std::nullopt : std::optional(entry.name)).add("count", entry.count);
  record.add("match", coverage.match_name()).add("tuned", coverage.tuned).add("faster", coverage.faster);
  return record;
}

}  // namespace

void print_coverage(Catalog& catalog, const Workload& workload, bool json) {
  if (json) {
    JsonArray array;
    for (const WorkloadEntry& entry : workload) array.print(record_of(entry, coverage_of(catalog, entry)));
    array.close();
    return;
  }
  Table table({"name", "shape", ">count", "match", "tuned", "beats cuBLAS"});
  int tuned = 0;
  for (const WorkloadEntry& entry : workload) {
    const Coverage coverage = coverage_of(catalog, entry);
    tuned += coverage.tuned ? 1 : 0;
    table.add({entry.name, to_string(entry), grouped(entry.count), coverage.match_name(), coverage.tuned ? "yes" : "no",
               !coverage.tuned || entry.problem.invariant ? "" : std::string(coverage.faster ? "yes" : "no")});
  }
  print(fmt::format("{}{} of {} are tuned on {}\n", table.text(), tuned, workload.size(),
                    to_string(target_of(catalog.gpu()))));
}

}  // namespace gemmtune
