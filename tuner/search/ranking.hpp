// Puts the results of one problem's races on one scale.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "db/records.hpp"
#include "kernel_templates/family.hpp"

namespace gemmtune {

struct Result {
  Candidate candidate;
  std::optional<Timing> timing;  ///< empty if it failed
};

/// Times from different races can't be compared, since the clock drifts. But leaders race again, which shows by how
/// much.
class Ranking {
 public:
  void add_race(std::span<const Result> results);

  /// The logarithm of its time, over all its races; empty if it has none, or has failed since.
  [[nodiscard]] std::optional<double> level(const Candidate& candidate) const;

  /// The fastest first.
  [[nodiscard]] std::vector<Candidate> leaders(std::size_t count) const;

 private:
  struct Record {
    double level = 0;
    double samples = 0;
  };

  std::map<Candidate, Record> records_;
};

/// A kernel that ran in a final.
struct Finalist {
  double microseconds;
  bool outpaced;  ///< it was told apart from the fastest
  bool holds_title;
  double predicted_us;
  Config config;
};

/// The finalists' places, from the first. Among those that tie with the fastest, the stored winner comes first and the
/// rest follow in the model's order, so that chance doesn't decide. The stored winner ties until it is outpaced. Builds
/// of one config keep their order of entry.
std::vector<std::size_t> final_order(std::span<const Finalist> finalists);

}  // namespace gemmtune
