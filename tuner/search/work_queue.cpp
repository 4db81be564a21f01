#include "tuner/search/work_queue.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "tuner/search/range.hpp"

namespace gemmtune {

WorkQueue::WorkQueue(const Workload& workload, const SearchOptions& options, Gpu gpu, Finished finished)
    : options_(options), gpu_(std::move(gpu)), finished_(std::move(finished)) {
  for (const WorkloadEntry& entry : workload) {
    Item& item = items_.emplace_back(Item{entry, {}, !entry.is_range()});
    entry.is_range() ? extend(item) : add_point(item, entry.problem.m);
  }
  put_in_order();
}

void WorkQueue::put_in_order() {
  if (options_.budget)
    std::ranges::stable_sort(waiting_, std::greater{}, [this](Outcome* one) { return weight(*one); });
}

double WorkQueue::weight_at(const WorkloadEntry& entry, std::int64_t m) const {
  const auto points = static_cast<double>(entry.is_range() ? most_points(entry) : 1);
  return static_cast<double>(entry.count) / points * ideal_microseconds(entry.at(m), gpu_);
}

void WorkQueue::add_point(Item& item, std::int64_t m) {
  WorkloadEntry point{item.entry.at(m), item.entry.name, item.entry.group, item.entry.count};
  const auto [found, is_new] = outcomes_.try_emplace(point.problem, Outcome{point, {}, false, "", {}});
  Outcome& outcome = found->second;
  if (!item.points.emplace(m, &outcome).second) return;
  if (is_new) outcome.winner = finished_(point.problem);
  if (is_new && !outcome.winner) {
    open_weights_[&outcome] = 0;
    waiting_.push_back(&outcome);
  }
  // A problem that several entries share has the calls of them all.
  if (open_weights_.contains(&outcome)) open_weights_[&outcome] += weight_at(item.entry, m);
}

/// Only the range's own winners place its points, so it gets the same ones whatever else is in the workload.
void WorkQueue::extend(Item& item, bool out_of_time) {
  const auto is_open = [this](const auto& point) { return open_weights_.contains(point.second); };
  while (!item.complete && std::ranges::none_of(item.points, is_open)) {
    std::vector<Winner> tuned;
    for (const auto& [m, outcome] : item.points) {
      if (outcome->winner) tuned.push_back(*outcome->winner);
    }
    const std::size_t before = item.points.size();
    if (out_of_time) {
      item.points.rbegin()->second->cut_short = true;  // so that the user hears of it
    } else {
      for (const std::int64_t m : next_points(item.entry, tuned, gpu_, options_)) add_point(item, m);
    }
    item.complete = item.points.size() == before;
  }
}

Outcome& WorkQueue::start_next() {
  Outcome& next = *waiting_.front();
  waiting_.pop_front();
  return next;
}

void WorkQueue::conclude(const Outcome& outcome, bool out_of_time) {
  open_weights_.erase(&outcome);
  for (Item& item : items_) extend(item, out_of_time);
  put_in_order();
}

double WorkQueue::weight(const Outcome& outcome) const { return open_weights_.at(&outcome); }

std::vector<double> WorkQueue::to_come() const {
  std::vector<double> weights(waiting_.size());
  std::ranges::transform(waiting_, weights.begin(), [this](const Outcome* one) { return weight(*one); });
  for (const Item& item : items_) {
    if (item.complete) continue;
    weights.insert(weights.end(), item.points_to_add(),
                   weight_at(item.entry, std::midpoint(item.entry.first_m, item.entry.problem.m)));
  }
  return weights;
}

std::size_t WorkQueue::count_to_come() const {
  return std::transform_reduce(items_.begin(), items_.end(), waiting_.size(), std::plus{},
                               std::mem_fn(&Item::points_to_add));
}

std::size_t WorkQueue::Item::points_to_add() const {
  return complete ? 0 : std::max(most_points(entry), points.size()) - points.size();
}

std::vector<Outcome> WorkQueue::outcomes() const {
  std::vector<Outcome> all;
  std::set<const Outcome*> listed;
  for (const Item& item : items_) {
    for (const auto& [m, outcome] : item.points) {
      if (listed.insert(outcome).second) all.push_back(*outcome);
    }
  }
  return all;
}

}  // namespace gemmtune
