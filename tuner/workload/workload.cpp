// Ranges of M, and workloads that come from no file.
#include "tuner/workload/workload.hpp"

#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

std::int64_t parse_end(std::string_view digits) {
  if (const auto value = parse_integer(trim(digits))) return *value;
  throw InputError(fmt::format("{} is not a whole number; write a range as in 1..4096x6144x4096:nt", quote(digits)));
}

WorkloadEntry parse_range(std::string_view text, const Kind& defaults) try {
  const std::string_view rows = text.substr(0, text.find_first_of("xX"));
  if (text.find(kRangeMark, rows.size()) != std::string_view::npos)
    throw InputError("only M can be a range, as in 1..4096x6144x4096:nt");
  const std::size_t mark = rows.find(kRangeMark);
  const std::int64_t first = parse_end(rows.substr(0, mark));
  const std::int64_t last = parse_end(rows.substr(mark + kRangeMark.size()));
  WorkloadEntry entry{parse_shape(fmt::format("{}{}", last, text.substr(rows.size())), defaults), "", ""};
  entry.start_at(first);
  return entry;
} catch (const InputError& error) {
  throw InputError(fmt::format("bad range {}: {}", quote(text), error.what()));
}

}  // namespace

Problem WorkloadEntry::at(std::int64_t m) const {
  Problem other = problem;
  other.m = m;
  if (problem.trans_a() && problem.lda == problem.m) other.lda = m;
  return other;
}

bool WorkloadEntry::includes(const Problem& other) const {
  return is_range() ? other.m >= first_m && other.m <= problem.m && other == at(other.m) : other == problem;
}

void WorkloadEntry::start_at(std::int64_t m) {
  if (m < 1) throw InputError(fmt::format("M starts at {}, but must be at least 1", m));
  if (m > problem.m) throw InputError(fmt::format("M runs backwards; write {}{}{}", problem.m, kRangeMark, m));
  first_m = m == problem.m ? 0 : m;
}

std::string to_string(const WorkloadEntry& entry) {
  return fmt::format("{}{}", entry.is_range() ? fmt::format("{}{}", entry.first_m, kRangeMark) : "",
                     to_string(entry.problem));
}

WorkloadEntry parse_entry(std::string_view text, const Kind& defaults) {
  if (text.find(kRangeMark) != std::string_view::npos) return parse_range(text, defaults);
  return {parse_shape(text, defaults), "", ""};
}

Workload merge_repeats(const Workload& workload) {
  Tally tally;
  for (const WorkloadEntry& entry : workload) tally.add(entry);
  return std::move(tally).take();
}

Workload with_ranges(const Workload& workload) {
  constexpr std::size_t kMostSingles = 8;
  std::map<Problem, std::vector<const WorkloadEntry*>> layers;
  for (const WorkloadEntry& entry : workload) layers[entry.at(0)].push_back(&entry);
  Workload ranged = workload;
  for (WorkloadEntry& entry : ranged) {
    const std::vector<const WorkloadEntry*>& kin = layers.at(entry.at(0));
    if (kin.size() <= kMostSingles) continue;
    std::int64_t first = entry.problem.m;
    for (const WorkloadEntry* one : kin) {
      first = std::min(first, one->is_range() ? one->first_m : one->problem.m);
      if (one->problem.m > entry.problem.m) entry.problem = one->problem;
    }
    entry.start_at(first);
  }
  return merge_repeats(ranged);
}

Workload builtin_workload(const Kind& kind) {
  return {
      {parse_shape("4096x4096x4096:nn", kind), "square", ""},
      {parse_shape("2048x6144x4096:nt", kind), "prefill", ""},
      {parse_shape("16x4096x4096:nt", kind), "decode", ""},
  };
}

}  // namespace gemmtune
