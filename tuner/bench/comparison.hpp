// One shape's race in `bench`, and the report of them all.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/bench/chooser.hpp"
#include "tuner/measure/supervisor.hpp"
#include "tuner/results/output.hpp"

namespace gemmtune {

/// The kernel that another database gives for the same problem.
struct OtherChoice {
  Config config;
  Match match;
  double microseconds;
};

struct Comparison {
  WorkloadEntry entry;
  Winner winner;  ///< with this race's time and ratio
  Match match;
  std::optional<double> cublas_us;
  std::optional<double> best_lt_us;  ///< cuBLAS's own choice is one of those that a user could pick
  std::optional<OtherChoice> rival;
  double calls = 1;  ///< in the workload; a point's share of a range's calls needn't be whole

  /// Another's time over ours.
  [[nodiscard]] std::optional<double> ratio_to(std::optional<double> other_us) const;
  [[nodiscard]] std::optional<double> rival_us() const {
    return rival ? std::optional(rival->microseconds) : std::nullopt;
  }
};

/// Races `ours` on the target's GPU, beside `theirs` even if that is the same kernel. Throws an Error if either can't
/// be timed; above all, if its results are wrong.
Comparison compare(Supervisor& supervisor, const Target& target, const WorkloadEntry& entry, const Chosen& ours,
                   const std::optional<Chosen>& theirs, const RaceRules& rules);

/// A table of the shapes, then one of the ratios' means for each class of shapes.
std::string comparisons_text(const std::vector<Comparison>& comparisons);

/// One line on the time of all the calls together, beside each yardstick's. It says so if the sums leave out any of the
/// workload's `shapes`: one that wasn't timed, or lacks a yardstick that the others have.
std::string total_text(const std::vector<Comparison>& comparisons, std::size_t shapes);

Record comparison_record(const Comparison& comparison);

}  // namespace gemmtune
