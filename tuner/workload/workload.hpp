// The problems that a user wants tuned.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include <limits>
#include <map>
#include "kernel_templates/problem.hpp"

namespace gemmtune {

/// One problem, or a range of problems that differ only in M.
struct WorkloadEntry {
  Problem problem;           ///< of a range, the one with the largest M
  std::string name;          ///< may be empty
  std::string group;         ///< the table's `class`; may be empty
  std::int64_t count = 1;    ///< how often it is called
  std::int64_t first_m = 0;  ///< the smallest M of a range; 0 for a single problem

  [[nodiscard]] bool is_range() const { return first_m != 0; }

  /// The same problem with another M. A transposed A without padding stays so, and a padded one keeps its stride.
  [[nodiscard]] Problem at(std::int64_t m) const;

  /// Whether that is its problem, or one of its range.
  [[nodiscard]] bool includes(const Problem& other) const;

  /// Makes it the range from `m` to its own M. Throws an InputError if that runs backwards or starts below 1.
  void start_at(std::int64_t m);
};

/// As its problem is written, with `1..4096` for the M of a range.
std::string to_string(const WorkloadEntry& entry);

using Workload = std::vector<WorkloadEntry>;

/// What stands between the ends of a range.
inline constexpr std::string_view kRangeMark = "..";

/// Reads `MxNxK[:layout]`, where M may be a range `FIRST..LAST`. Throws an InputError that names the cause.
WorkloadEntry parse_entry(std::string_view text, const Kind& defaults = {});

/// A workload under construction, in which repeats of a problem merge as they arrive.
class Tally {
 public:
  static constexpr std::int64_t kLargestCount = std::numeric_limits<std::int64_t>::max();

  void add(WorkloadEntry entry) {
    const auto [place, is_new] = places_.try_emplace({entry.problem, entry.first_m}, entries_.size());
    if (is_new) {
      entries_.push_back(std::move(entry));
    } else {
      // A count is only a weight, so a sum that would overflow may stop at the largest.
      std::int64_t& count = entries_[place->second].count;
      count += std::min(entry.count, kLargestCount - count);
    }
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  Workload take() && { return std::move(entries_); }

 private:
  Workload entries_;
  std::map<std::pair<Problem, std::int64_t>, std::size_t> places_;
};

/// Entries for the same problem or range become one, in the place and with the name of the first, and their counts add
/// up.
Workload merge_repeats(const Workload& workload);

/// Where more than eight problems differ only in M, as a server's do, one range takes their place and their counts.
Workload with_ranges(const Workload& workload);

/// What `search` tunes when it is given no shape: a large square, and a language model's prefill and decode.
Workload builtin_workload(const Kind& kind);

}  // namespace gemmtune
