#include "tuner/search/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tuner/measure/statistics.hpp"

namespace gemmtune {

void Ranking::add_race(std::span<const Result> results) {
  double drift = 0;
  double weight = 0;
  for (const auto& [candidate, timing] : results) {
    const auto before = level(candidate);
    if (!timing || !before) continue;
    drift += timing->samples * (std::log(timing->microseconds) - *before);
    weight += timing->samples;
  }
  for (const auto& [candidate, timing] : results) {
    if (!timing) {
      records_.erase(candidate);
      continue;
    }
    Record& record = records_[candidate];
    const double now = std::log(timing->microseconds) - drift / std::max(weight, 1.0);
    record.samples += timing->samples;
    record.level += (now - record.level) * timing->samples / record.samples;
  }
}

std::optional<double> Ranking::level(const Candidate& candidate) const {
  const auto found = records_.find(candidate);
  return found == records_.end() ? std::nullopt : std::optional(found->second.level);
}

std::vector<Candidate> Ranking::leaders(std::size_t count) const {
  std::vector<std::pair<double, Candidate>> best;
  for (const auto& [candidate, record] : records_) {
    const std::pair entry(record.level, candidate);
    best.insert(std::upper_bound(best.begin(), best.end(), entry), entry);
    if (best.size() > count) best.pop_back();
  }
  std::vector<Candidate> found(best.size());
  std::ranges::transform(best, found.begin(), &std::pair<double, Candidate>::second);
  return found;
}

std::vector<std::size_t> final_order(std::span<const Finalist> finalists) {
  if (finalists.empty()) return {};
  const double fastest = std::ranges::min(finalists, {}, &Finalist::microseconds).microseconds;
  const auto rank = [&](std::size_t i) {
    const auto& [microseconds, outpaced, holds_title, predicted_us, config] = finalists[i];
    const bool ties = microseconds * (1 - kResolution) <= fastest || (holds_title && !outpaced);
    return std::tuple(ties ? 0 : microseconds, !holds_title, predicted_us, config);
  };
  std::vector<std::size_t> order(finalists.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, rank);
  return order;
}

}  // namespace gemmtune
