// Sorts winners and trials by GPU and template, then by shape, then by the tools that made them.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>

#include <span>
#include <unordered_map>
#include "db/records.hpp"

namespace gemmtune::report {

/// What is allowed for the drift between races, however little of it a shape's few finalists show.
constexpr double kLeastNoise = 0.03;

/// A config, and what became of it.
struct Entry {
  explicit Entry(const Trial& trial);

  Config config;
  std::uint64_t fingerprint;  ///< the sum of the hashes of its family and its settings, so their order doesn't matter
  std::string source_hash;
  Status status;
  bool ran;           ///< it got as far as a GPU
  std::string cause;  ///< of its rejection
  int registers;
  double microseconds;  ///< 0 if it has no time

  [[nodiscard]] bool is_timed() const { return microseconds > 0; }

  /// The fingerprint of the config that has `other` in place of `own`, and differs in nothing else.
  [[nodiscard]] std::uint64_t twin(const Setting& own, const Setting& other) const;
};

/// By their fingerprints. Of several with one fingerprint, it has the last.
using EntryIndex = std::unordered_map<std::uint64_t, const Entry*>;
EntryIndex index_of(std::span<const Entry> entries);

/// Null if none has a time.
const Entry* fastest(std::span<const Entry> entries);

struct Tools {
  std::string compiler;
  int driver = 0;  ///< 0 if nothing ran

  auto operator<=>(const Tools&) const = default;
};

/// `NVRTC 13.0, CUDA 13.0 driver`
std::string to_string(const Tools& tools);

struct Shape {
  Problem problem;
  std::string name;
  std::map<Tools, std::vector<Entry>> runs;  ///< times are only ever compared within one of these

  std::optional<Entry> leader;  ///< the winner, or failing that the fastest of the largest run that has times
  Tools leader_tools;
  bool has_winner = false;
  std::optional<double> cublas_ratio;

  /// Finalists race twice, which shows how far races differ: nine in ten of these times moved by no more than `drift`.
  std::size_t retimed = 0;
  double drift = 0;

  /// Times from two races count as level unless one exceeds the other by more than this share.
  [[nodiscard]] double noise() const { return std::max(kLeastNoise, drift); }

  /// The leader's; empty for an estimate.
  [[nodiscard]] std::optional<double> microseconds() const;
};

/// The results of the built-in kernels, or of one user's template, on one GPU or for one architecture.
struct Section {
  Target target;
  std::string source_template;
  std::vector<Shape> shapes;  ///< in the order in which they were first met
  std::int64_t trials = 0;
  std::optional<MeasuredRates> rates;

  [[nodiscard]] bool is_estimate() const { return target.is_estimate(); }
  [[nodiscard]] bool is_built_in() const { return source_template.empty(); }

  /// Null if there can be none of its version.
  [[nodiscard]] const Arch* arch() const;
};

class Survey {
 public:
  void add(const Winner& winner);

  /// A key's trials must come oldest first.
  void add(const Key& key, const Trial& trial);

  /// Measured built-in kernels first, then their estimates, then users' templates. Each config is in a run once.
  [[nodiscard]] std::vector<Section> finish() &&;

 private:
  struct Draft {
    Section section;
    std::map<Problem, std::size_t> places;
  };

  std::pair<Section&, Shape&> place_of(const Key& key);

  std::map<std::tuple<Target, std::string>, Draft, std::less<>> drafts_;
};

}  // namespace gemmtune::report
