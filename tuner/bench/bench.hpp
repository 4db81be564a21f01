// What `gemmtune bench` times, apart from finding a GPU and printing.
#pragma once

#include <map>

#include "tuner/bench/comparison.hpp"
#include "tuner/results/selection.hpp"

namespace gemmtune {

class Bench {
 public:
  struct Options {
    std::filesystem::path database;
    std::optional<std::filesystem::path> against;  ///< another database, whose kernels race too
    std::optional<std::string> nvrtc;
    int rounds = 24;
    bool back_to_back = false;
  };

  /// Opens the databases, so that a typing error needn't wait for the driver.
  Bench(Selection selection, Options options);

  /// Times what the library would run for each shape, or a template's winners. One that fails is logged, and the others
  /// are still timed.
  std::vector<Comparison> run(const Device& device, Builder& builder);

  /// Whether none failed.
  [[nodiscard]] bool is_complete() const { return complete_; }

  /// How many shapes `run` set out to time. A range without a stored point counts as one.
  [[nodiscard]] std::size_t shapes() const { return calls_.size() + empty_ranges_; }

 private:
  /// The named shapes, a range standing for its stored points; or, if none is named, every stored one. Notes
  /// each one's calls.
  Workload problems(const Target& target);
  [[nodiscard]] std::vector<Chosen> template_winners(const Target& target) const;
  void fail(const std::string& message);

  Selection selection_;
  Options options_;
  Sources ours_;
  std::optional<Sources> theirs_;
  std::map<Problem, double> calls_;
  std::size_t empty_ranges_ = 0;
  bool complete_ = true;
};

}  // namespace gemmtune
