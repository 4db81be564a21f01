// The problems of a search, in the order of their turns. A range adds its points as the winners of earlier ones come
// in.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "tuner/search/search.hpp"

namespace gemmtune {

class WorkQueue {
 public:
  /// The stored winner, if the same search has finished the problem.
  using Finished = std::function<std::optional<Winner>(const Problem&)>;

  /// Under a budget the weightiest problems come first, so that a misjudged pace costs the lightest.
  WorkQueue(const Workload& workload, const SearchOptions& options, Gpu gpu, Finished finished);

  [[nodiscard]] const std::deque<Outcome*>& waiting() const { return waiting_; }
  Outcome& start_next();

  /// With `out_of_time`, a range that is due more points gets none.
  void conclude(const Outcome& outcome, bool out_of_time);

  /// Count × time: what the user's program spends in it. A range's calls are spread over its points.
  [[nodiscard]] double weight(const Outcome& outcome) const;

  /// The weights of the problems that are still to start, with a guess at the points that ranges will add.
  [[nodiscard]] std::vector<double> to_come() const;
  [[nodiscard]] std::size_t count_to_come() const;

  /// In the workload's order, with the points of a range by M.
  [[nodiscard]] std::vector<Outcome> outcomes() const;

 private:
  struct Item {
    WorkloadEntry entry;
    std::map<std::int64_t, Outcome*> points;  ///< by M; a single problem has one
    bool complete = false;

    /// How many it may yet add.
    [[nodiscard]] std::size_t points_to_add() const;
  };

  void add_point(Item& item, std::int64_t m);
  void extend(Item& item, bool out_of_time = false);
  void put_in_order();
  [[nodiscard]] double weight_at(const WorkloadEntry& entry, std::int64_t m) const;

  const SearchOptions& options_;
  Gpu gpu_;
  Finished finished_;
  std::vector<Item> items_;
  std::map<Problem, Outcome> outcomes_;
  std::map<const Outcome*, double> open_weights_;  ///< of those that are waiting or running
  std::deque<Outcome*> waiting_;
};

}  // namespace gemmtune
