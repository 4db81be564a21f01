#include "tuner/search/belief.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmtune {
namespace {

// The parts of the model's error, as standard deviations.
constexpr double kCommonError = 0.3;
constexpr double kFamilyError = 0.03;
constexpr double kBroadError = 0.05;
constexpr double kLocalError = 0.02;
constexpr double kNoise = 0.01;

// The number of differing parameters over which the broad and the local part are forgotten.
constexpr double kBroadReach = 8;
constexpr double kLocalReach = 1.5;

constexpr double kLuck = 1.5;

/// A config that falls off a cliff says little about those beside it.
constexpr double kLargestSurprise = 2.5;

double square(double x) { return x * x; }

double covariance(const Candidate& a, const Candidate& b) {
  static const auto within_family = [] {
    std::array<double, Values{}.size() + 1> table{};
    for (double differences = 0; double& entry : table) {
      entry = square(kFamilyError) + square(kBroadError) * std::exp(-differences / kBroadReach) +
              square(kLocalError) * std::exp(-differences / kLocalReach);
      ++differences;
    }
    return table;
  }();
  std::size_t differences = 0;
  for (std::size_t id = 0; id < a.values.size(); ++id) differences += a.values[id] == b.values[id] ? 0 : 1;
  return square(kCommonError) + (a.family == b.family ? within_family[differences] : 0);
}

}  // namespace

void Belief::relate(Point& point) const {
  const Test& test = tests_[point.loadings.size()];
  const Point& tried = points_[test.point];
  const double explained =
      std::inner_product(point.loadings.begin(), point.loadings.end(), tried.loadings.begin(), 0.0);
  const double loading = (covariance(point.candidate, tried.candidate) - explained) / test.deviation;
  point.loadings.push_back(loading);
  point.expected += loading * test.surprise;
  point.variance -= square(loading);
}

std::size_t Belief::add(const Candidate& candidate, double log_predicted) {
  Point point{candidate, log_predicted, log_predicted, covariance(candidate, candidate), {}};
  while (point.loadings.size() < tests_.size()) relate(point);
  points_.push_back(std::move(point));
  return points_.size() - 1;
}

void Belief::try_out(std::size_t number) {
  tests_.push_back({number, std::sqrt(points_[number].variance + square(kNoise))});
  for (Point& point : points_) relate(point);
}

void Belief::update(const std::vector<std::optional<double>>& log_times) {
  for (Point& point : points_) point.expected = point.prior;
  for (std::size_t i = 0; i < tests_.size(); ++i) {
    Test& test = tests_[i];
    const double expected = points_[test.point].expected;
    test.surprise = std::min((log_times[i].value_or(expected) - expected) / test.deviation, kLargestSurprise);
    for (Point& point : points_) point.expected += point.loadings[i] * test.surprise;
  }
}

double Belief::hoped_for(std::size_t number) const {
  return points_[number].expected - kLuck * std::sqrt(std::max(points_[number].variance, 0.0));
}

}  // namespace gemmtune
