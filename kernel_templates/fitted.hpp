// The cost model's coefficients.
#pragma once

#include <cmath>
#include <source_location>

namespace gemmtune {

/// A number that is fitted to recorded trials. Each knows where it is declared, so that `fit_model` (tests/model) can
/// vary it and write the best value back. Nothing else changes one.
class Fitted {
 public:
  /// What a coefficient can be and still mean what its name says. All are positive.
  struct Range {
    double least;
    double most;
  };
  static constexpr Range kShare{0, 1};

  explicit Fitted(double value, Range range = {0, HUGE_VAL},
                  std::source_location place = std::source_location::current()) noexcept
      : value_(value), range_(range), place_(place) {
    last = this;
  }
  Fitted(const Fitted&) = delete;
  Fitted& operator=(const Fitted&) = delete;

  operator double() const { return value_; }

 private:
  friend class Fitter;

  static inline const Fitted* last = nullptr;
  mutable double value_;
  Range range_;
  std::source_location place_;
  const Fitted* previous_ = last;
};

}  // namespace gemmtune
