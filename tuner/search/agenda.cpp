#include "tuner/search/agenda.hpp"

#include <algorithm>
#include <set>

#include "tuner/search/range.hpp"

namespace gemmtune {

Agenda::Agenda(const Workload& workload, const SearchOptions& options, Gpu gpu, Finished finished)
    : options_(options), gpu_(std::move(gpu)), finished_(std::move(finished)) {
  for (const WorkloadEntry& entry : workload) {
    Item& item = items_.emplace_back(Item{entry, {}, !entry.is_range()});
    entry.is_range() ? extend(item) : add_point(item, entry.problem.m);
  }
  if (options.budget) std::ranges::stable_sort(waiting_, std::greater{}, [this](Outcome* one) { return weight(*one); });
}

void Agenda::add_point(Item& item, std::int64_t m) {
  WorkloadEntry point{item.entry.at(m), item.entry.name, item.entry.group, item.entry.count};
  const auto [found, is_new] = outcomes_.try_emplace(point.problem, Outcome{point, {}, false, "", {}});
  Outcome& outcome = found->second;
  item.points[m] = &outcome;
  if (!is_new) return;
  outcome.winner = finished_(point.problem);
  if (outcome.winner) return;
  const auto points = static_cast<double>(item.entry.is_range() ? most_points(item.entry) : 1);
  open_weights_[&outcome] = static_cast<double>(point.count) / points * ideal_microseconds(point.problem, gpu_);
  waiting_.push_back(&outcome);
}

/// Only the range's own winners place its points, so it gets the same ones whatever else is in the workload.
void Agenda::extend(Item& item) {
  const auto is_open = [this](const auto& point) { return open_weights_.contains(point.second); };
  while (!item.complete && std::ranges::none_of(item.points, is_open)) {
    std::vector<Winner> tuned;
    for (const auto& [m, outcome] : item.points) {
      if (outcome->winner) tuned.push_back(*outcome->winner);
    }
    const std::size_t before = item.points.size();
    for (const std::int64_t m : next_points(item.entry, tuned, gpu_, options_)) add_point(item, m);
    item.complete = item.points.size() == before;
  }
}

Outcome& Agenda::start_next() {
  Outcome& next = *waiting_.front();
  waiting_.pop_front();
  return next;
}

void Agenda::conclude(const Outcome& outcome, bool out_of_time) {
  open_weights_.erase(&outcome);
  for (Item& item : items_) {
    item.complete = item.complete || out_of_time;
    extend(item);
  }
}

double Agenda::weight(const Outcome& outcome) const { return open_weights_.at(&outcome); }

std::size_t Agenda::to_come() const {
  std::size_t count = waiting_.size();
  for (const Item& item : items_) {
    if (!item.complete) count += std::max(most_points(item.entry), item.points.size()) - item.points.size();
  }
  return count;
}

std::vector<Outcome> Agenda::outcomes() const {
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
