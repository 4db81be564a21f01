#include "tuner/search/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmtune {
namespace {

// The parts of the model's error, as standard deviations: those that best explain recorded trials. The structural part
// is shared by configs whose tiles, stages and clusters are alike; the rest of their parameters matter far less.
constexpr double kCommonError = 0.3;
constexpr double kFamilyError = 0.03;
constexpr double kStructuralError = 0.055;
constexpr double kLocalError = 0.015;
constexpr double kNoise = 0.007;

// The share of a part that is left after a difference in structure, and after one in any parameter.
constexpr double kKeptOverStructure = 0.72;
constexpr double kKeptOverParameter = 0.965;
constexpr double kLocalKept = 0.4;

/// In standard deviations.
constexpr double kLuck = 1.2;

/// A config that falls off a cliff says little about those beside it.
constexpr double kLargestSurprise = 2.5;

double square(double x) { return x * x; }

/// `share` for each place in which the arrays differ.
template <class Array>
double likeness(const Array& a, const Array& b, double share) {
  double product = 1;
  for (std::size_t i = 0; i < a.size(); ++i) product *= a[i] == b[i] ? 1 : share;
  return product;
}

}  // namespace

double Surrogate::covariance(const Point& a, const Point& b) {
  if (a.candidate.family != b.candidate.family) return square(kCommonError);
  const auto over_parameters = [&](double share) { return likeness(a.candidate.values, b.candidate.values, share); };
  const double structural =
      likeness(a.structure, b.structure, kKeptOverStructure) * over_parameters(kKeptOverParameter);
  return square(kCommonError) + square(kFamilyError) + square(kStructuralError) * structural +
         square(kLocalError) * over_parameters(kLocalKept);
}

void Surrogate::relate(Point& point) const {
  const Test& test = tests_[point.loadings.size()];
  const Point& tried = points_[test.point];
  const double explained =
      std::inner_product(point.loadings.begin(), point.loadings.end(), tried.loadings.begin(), 0.0);
  const double loading = (covariance(point, tried) - explained) / test.deviation;
  point.loadings.push_back(loading);
  point.expected += loading * test.surprise;
  point.variance -= square(loading);
}

std::size_t Surrogate::add(const Candidate& candidate, const Task& task) {
  const KernelProfile kernel = candidate.family->profile(candidate.values, task);
  const double prior = std::log(predict_microseconds(kernel, task.problem, task.gpu));
  Point point{candidate, kernel.structure(), prior, prior, 0, {}};
  point.variance = covariance(point, point);
  while (point.loadings.size() < tests_.size()) relate(point);
  points_.push_back(std::move(point));
  return points_.size() - 1;
}

void Surrogate::try_out(std::size_t number) {
  tests_.push_back({number, std::sqrt(points_[number].variance + square(kNoise))});
  for (Point& point : points_) relate(point);
}

void Surrogate::update(const std::vector<std::optional<double>>& log_times) {
  for (Point& point : points_) point.expected = point.prior;
  for (std::size_t i = 0; i < tests_.size(); ++i) {
    Test& test = tests_[i];
    const double expected = points_[test.point].expected;
    test.surprise = std::min((log_times[i].value_or(expected) - expected) / test.deviation, kLargestSurprise);
    for (Point& point : points_) point.expected += point.loadings[i] * test.surprise;
  }
}

double Surrogate::hoped_for(std::size_t number) const {
  return points_[number].expected - kLuck * std::sqrt(std::max(points_[number].variance, 0.0));
}

}  // namespace gemmtune
