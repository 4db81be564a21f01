// A workload under construction, in which repeats of a problem merge as they arrive.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>

#include "tuner/workload/workload.hpp"

namespace gemmtune {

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

}  // namespace gemmtune
