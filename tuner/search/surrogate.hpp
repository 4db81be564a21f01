// What a search has learnt of the cost model's errors on one problem.
#pragma once

#include <optional>
#include <vector>

#include "kernel_templates/family.hpp"

namespace gemmtune {

/// The model errs alike on alike configs, so each time that is measured corrects the predictions around it, and the
/// mere choice of a config makes those like it less worth trying. This is a Gaussian process over the logarithm of
/// time, whose prior mean is the model.
class Surrogate {
 public:
  /// Returns its number here. They count up from 0.
  std::size_t add(const Candidate& candidate, const Task& task);

  /// It is going to be timed.
  void try_out(std::size_t number);

  /// Takes the times of those tried, in the order of trying; empty for one that has none, or none yet.
  void update(const std::vector<std::optional<double>>& log_times);

  [[nodiscard]] std::size_t size() const { return points_.size(); }
  [[nodiscard]] const Candidate& candidate(std::size_t number) const { return points_[number].candidate; }
  [[nodiscard]] double expected(std::size_t number) const { return points_[number].expected; }

  /// The logarithm of the time that it would have if it were lucky.
  [[nodiscard]] double hoped_for(std::size_t number) const;

 private:
  struct Point {
    Candidate candidate;
    KernelProfile::Structure structure;
    double prior;
    double expected;
    double variance;
    std::vector<double> loadings;  ///< how far each trial's surprise moves it: a row of a Cholesky factor
  };

  struct Test {
    std::size_t point;
    double deviation;     ///< of its time, given the trials before it
    double surprise = 0;  ///< in units of that
  };

  static double covariance(const Point& a, const Point& b);

  /// Relates the point to the first trial that it doesn't know of yet.
  void relate(Point& point) const;

  std::vector<Point> points_;
  std::vector<Test> tests_;
};

}  // namespace gemmtune
