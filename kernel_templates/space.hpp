// The configs of one family that a task and the user's `--set` values allow.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "kernel_templates/family.hpp"

namespace gemmtune {

/// The values to which the user has narrowed parameters, by name and as they are spelt.
using Narrowing = std::map<std::string, std::vector<std::string>, std::less<>>;

/// What became of the configs that were enumerated.
struct Census {
  std::int64_t enumerated = 0;
  std::map<std::string, std::int64_t> pruned;  ///< by reason

  [[nodiscard]] std::int64_t pruned_total() const;
  Census& operator+=(const Census& other);
};

class Space {
 public:
  enum class Breadth : std::uint8_t {
    starts,  ///< where a guided search starts
    all,
  };

  /// Returns whether to go on.
  using Visitor = std::function<bool(const Candidate&)>;

  /// The space is empty if the family lacks a narrowed parameter, or all of its values.
  Space(const Family& family, const Task& task, const Narrowing& narrowing = {});

  /// The same, with only the hardware's limits and no advice.
  [[nodiscard]] Space without_advice() const;

  /// One of `count` parts that together make the space, each with its own values of the first parameter.
  [[nodiscard]] Space slice(std::size_t index, std::size_t count) const;

  [[nodiscard]] const Family& family() const { return *family_; }
  [[nodiscard]] const Task& task() const { return task_; }

  /// Visits every config that breaks no rule.
  Census enumerate(Breadth breadth, const Visitor& visit) const;

  [[nodiscard]] bool contains(const Candidate& candidate) const;

  /// For each parameter, the configs with the next value up or down. Where that alone breaks a rule, a second
  /// parameter changes with it, in the way that the cost model likes best.
  [[nodiscard]] std::vector<Candidate> neighbours(const Candidate& centre) const;

  /// A random config, unless many tries find none.
  [[nodiscard]] std::optional<Candidate> sample(std::mt19937& random) const;

 private:
  struct Axis {
    std::vector<int> values;
    std::vector<int> starts;
    std::vector<Rule> rules;  ///< those that can be decided once this parameter has its value

    [[nodiscard]] const Rule* broken_rule(const Values& config) const;
  };
  class Walk;

  [[nodiscard]] bool breaks_no_rule(const Values& values) const;
  [[nodiscard]] std::optional<Candidate> repaired(Candidate broken, std::size_t keep) const;

  const Family* family_;
  Task task_;
  std::vector<Axis> axes_;
};

/// The spaces of those of the families that have kernels for the task.
std::vector<Space> spaces_of(std::span<const Family* const> wanted, const Task& task, const Narrowing& narrowing = {});

/// Whatever numbers tell apart the ways in which a caller wants tiles laid over a problem.
using Tiling = std::array<int, 6>;

/// For each family and tiling, the config that the cost model likes best: the `count` best of those, best first.
std::vector<Candidate> best_by_tiling(std::span<const Space> spaces,
                                      const std::function<Tiling(const Candidate&)>& tiling_of, std::size_t count,
                                      Space::Breadth breadth = Space::Breadth::starts);

}  // namespace gemmtune
