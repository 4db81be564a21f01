// fit_model RECORDING...: fits the cost model's coefficients on the recordings' `fit` shapes, scores it on the others,
// and writes the new values into the sources.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <regex>

#include "kernel_templates/fitted.hpp"
#include "support/error.hpp"
#include "tests/model/scores.hpp"

namespace gemmtune {
namespace {

using study::Field;
using Numbers = std::vector<double>;

/// Gaussian elimination, for a positive definite matrix whose rows end in the right-hand side.
Numbers solve(std::vector<Numbers> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t other = 0; other < rows.size(); ++other) {
      const double factor = other == i ? 0 : rows[other][i] / rows[i][i];
      for (std::size_t j = i; j <= rows.size(); ++j) rows[other][j] -= factor * rows[i][j];
    }
  }
  Numbers solution;
  for (std::size_t i = 0; i < rows.size(); ++i) solution.push_back(rows[i].back() / rows[i][i]);
  return solution;
}

double dot(const Numbers& a, const Numbers& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// One shape's trials. The model is there to pick winners, so those count most that are fast, or that it takes for
/// fast.
class Sample {
 public:
  explicit Sample(const Field& field) : field_(field) {
    for (const auto& [candidate, us] : field.times) {
      const bool modelled = candidate.family->profile(candidate.values, field.task).doubt == 1;
      if (modelled && us && *us < 2.5 * field.best_us) trials_.push_back({candidate, std::log(*us)});
    }
  }

  /// Large errors count less than in proportion, as they may be the timer's.
  void reweigh() {
    const Numbers errors = log_errors();
    double favourite = HUGE_VAL;
    for (std::size_t i = 0; i < trials_.size(); ++i) favourite = std::min(favourite, trials_[i].log_us + errors[i]);
    double total = 0;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      Trial& trial = trials_[i];
      const double interest = 0.03 + std::exp((std::log(field_.best_us) - trial.log_us) / 0.08) +
                              std::exp((favourite - trial.log_us - errors[i]) / 0.05);
      total += trial.weight = interest;
    }
    for (Trial& trial : trials_) trial.weight /= total;
    const double common = common_error(errors);
    for (std::size_t i = 0; i < trials_.size(); ++i) trials_[i].trust = 1 / std::hypot(0.02, errors[i] - common);
  }

  /// An error that all configs share changes no ranking, so it counts for little.
  void add_residuals(Numbers& residuals) const {
    const Numbers errors = log_errors();
    const double common = common_error(errors);
    for (std::size_t i = 0; i < trials_.size(); ++i)
      residuals.push_back(std::sqrt(trials_[i].weight * trials_[i].trust) * (errors[i] - common));
    residuals.push_back(common);
  }

 private:
  struct Trial {
    Candidate candidate;
    double log_us;
    double weight = 0;
    double trust = 0;
  };

  [[nodiscard]] Numbers log_errors() const {
    Numbers errors(trials_.size());
    std::ranges::transform(trials_, errors.begin(), [this](const Trial& trial) {
      return std::log(trial.candidate.predicted_us(field_.task)) - trial.log_us;
    });
    return errors;
  }

  [[nodiscard]] double common_error(const Numbers& errors) const {
    double mean = 0;
    for (std::size_t i = 0; i < trials_.size(); ++i) mean += trials_[i].weight * errors[i];
    return mean;
  }

  Field field_;
  std::vector<Trial> trials_;
};

void print_scores(const study::Recording& recording) {
  for (const bool held_out : {false, true}) {
    for (const auto& [scope, name] : {std::pair(study::Scope::whole, "all"),
                                      {study::Scope::small_mma, "small mma"},
                                      {study::Scope::sustained, "sustained"}}) {
      Numbers scores;
      for (const Field& field : study::fields(recording, scope, held_out))
        scores.push_back(study::first_choice_score(field));
      if (scores.empty()) continue;
      fmt::print("  {} shapes, {}: the first choice scores {:.3f}, at worst {:.3f}, on {} shapes\n",
                 held_out ? "held-out" : "fitted", name, study::geometric_mean(scores), std::ranges::min(scores),
                 scores.size());
    }
  }
}

}  // namespace

/// Levenberg and Marquardt's least squares, over the coefficients' logarithms.
class Fitter {
 public:
  explicit Fitter(const std::vector<study::Recording>& recordings) {
    for (const Fitted* one = Fitted::last; one != nullptr; one = one->previous_) {
      coefficients_.push_back(one);
      starts_.push_back(*one);
    }
    for (const study::Recording& recording : recordings) {
      for (const study::Scope scope : {study::Scope::whole, study::Scope::small_mma, study::Scope::sustained}) {
        for (const Field& field : study::fields(recording, scope, false)) samples_.emplace_back(field);
      }
    }
  }

  /// Returns the loss that is left.
  double step() {
    std::ranges::for_each(samples_, &Sample::reweigh);
    const Numbers now = residuals();
    const std::vector<Numbers> equations = normal_equations(now);
    for (int power = -3; power < 4; ++power) {
      std::vector<Numbers> damped = equations;
      for (std::size_t i = 0; i < damped.size(); ++i) damped[i][i] += std::pow(10, power);
      const Numbers change = solve(damped);
      move(change, -1);
      if (const Numbers next = residuals(); dot(next, next) < dot(now, now)) return dot(next, next);
      move(change, 1);
    }
    return dot(now, now);
  }

  void write_back() const {
    for (const Fitted* coefficient : coefficients_) {
      std::ifstream in(coefficient->place_.file_name());
      std::string text;
      unsigned number = 0;
      for (std::string line; std::getline(in, line); text += line + '\n') {
        if (++number != coefficient->place_.line()) continue;
        const double rounded = std::stod(fmt::format("{:.3g}", within_range(*coefficient)));
        line = std::regex_replace(line, std::regex("[{][^,}]+"), fmt::format("{{{:g}", rounded),
                                  std::regex_constants::format_first_only);
      }
      std::ofstream(coefficient->place_.file_name()) << text;
    }
  }

 private:
  static double within_range(const Fitted& one) { return std::clamp(one.value_, one.range_.least, one.range_.most); }

  /// The last ones hold each coefficient firmly to its range, and loosely to where it started, for those that the
  /// trials say little about.
  [[nodiscard]] Numbers residuals() const {
    Numbers all;
    for (const Sample& sample : samples_) sample.add_residuals(all);
    for (std::size_t i = 0; i < starts_.size(); ++i) all.push_back(0.03 * std::log(*coefficients_[i] / starts_[i]));
    for (const Fitted* one : coefficients_) all.push_back(5 * std::log(*one / within_range(*one)));
    return all;
  }

  [[nodiscard]] std::vector<Numbers> normal_equations(const Numbers& now) const {
    constexpr double kNudge = 0.002;
    std::vector<Numbers> slopes;
    for (const Fitted* coefficient : coefficients_) {
      coefficient->value_ *= std::exp(kNudge);
      Numbers& slope = slopes.emplace_back(residuals());
      coefficient->value_ /= std::exp(kNudge);
      std::ranges::transform(slope, now, slope.begin(),
                             [](double nudged, double was) { return (nudged - was) / kNudge; });
    }
    std::vector<Numbers> rows;
    for (const Numbers& slope : slopes) {
      Numbers& row = rows.emplace_back();
      for (const Numbers& other : slopes) row.push_back(dot(slope, other));
      row.push_back(dot(slope, now));
    }
    return rows;
  }

  void move(const Numbers& change, double sign) const {
    for (std::size_t i = 0; i < change.size(); ++i) coefficients_[i]->value_ *= std::exp(sign * change[i]);
  }

  std::vector<const Fitted*> coefficients_;
  Numbers starts_;
  std::vector<Sample> samples_;
};

}  // namespace gemmtune

int main(int argc, char** argv) try {
  using namespace gemmtune;
  constexpr int kSteps = 30;
  if (argc < 2) throw Error("usage: fit_model RECORDING...");
  std::vector<study::Recording> recordings;
  std::transform(argv + 1, argv + argc, std::back_inserter(recordings), study::read_recording);
  Fitter fitter(recordings);
  double loss = 0;
  for (int step = 0; step < kSteps; ++step) loss = fitter.step();
  fmt::print("loss {:.3f}\n", loss);
  for (int i = 1; i < argc; ++i) {
    fmt::print("{}\n", argv[i]);
    print_scores(recordings[i - 1]);
  }
  fitter.write_back();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
