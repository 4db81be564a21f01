// Which kernel is likely fastest on a problem that nobody tuned: the cost model's view, corrected by near winners.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "db/records.hpp"
#include "kernel_templates/family.hpp"
#include "runtime/launch/nearest_gpu.hpp"

namespace gemmtune {

/// Tensor cores take this many rows at once, so any fewer cost much the same.
inline constexpr std::int64_t kFewestRows = 16;

/// How unlike two problems are, in doublings of M. A doubling of N counts for less, and one of K for less again.
/// An f32 C adds 1, another layout 2, and another alignment or type of sums 3. Beyond 4, a winner says nothing of the
/// other problem.
double distance(const Problem& a, const Problem& b);

/// A problem's coordinates, so that measuring against thousands of others takes no logarithms.
using Position = std::array<double, 7>;

/// A tuned problem, to go by at others. The winner must outlive it.
struct TunedPoint {
  TunedPoint(const Winner& stored, const std::optional<Candidate>& config, const Gpu& gpu);

  const Winner* winner;
  std::optional<Candidate> candidate;  ///< empty if today's model doesn't know its config
  double trust;                        ///< 1 if it won on this GPU, less on another, 0 for an estimate
  Position position;

  [[nodiscard]] const Problem& problem() const { return winner->key.problem; }
};

/// The tuned values of M on either side of a problem.
struct Bracket {
  const TunedPoint* below;
  const TunedPoint* above;
};

/// Empty unless the problem lies in a tuned range: between two tuned points of its N, K and items, the one's M at most
/// twice the other's. The tuned points are all of its kind.
std::optional<Bracket> bracket_of(const Problem& problem, std::span<const TunedPoint> points);

/// The winners near one problem, and what they say of the model.
///
/// A winner beat everything on its own problem. So where the model has another config faster there, it overrates that
/// config by at least as much, and probably does so nearby too. Times aren't used: those of separate runs don't
/// compare.
class Neighbourhood {
 public:
  struct Neighbour {
    const TunedPoint* point;
    double share;  ///< of the say; what all of them leave is the uncorrected model's
    Task task;
    double predicted_us;  ///< for its winner
  };

  struct Choice {
    std::size_t option;
    double expected_us;
  };

  Neighbourhood(const Task& task, std::span<const TunedPoint> points);

  /// The few that count, the weightiest first.
  [[nodiscard]] const std::vector<Neighbour>& neighbours() const { return neighbours_; }

  /// The corrected prediction, which is never below the model's own. It serves to compare configs, and is no time.
  [[nodiscard]] double expected_us(const Candidate& candidate) const;

  /// Options that the model doesn't know come last. `usable` is asked only about one that would take the lead.
  [[nodiscard]] std::optional<Choice> fastest(
      std::span<const std::optional<Candidate>> options,
      const std::function<bool(std::size_t)>& usable = [](std::size_t) { return true; }) const;

 private:
  [[nodiscard]] double correction(const Candidate& candidate) const;

  Task task_;
  std::vector<Neighbour> neighbours_;
};

/// Whether the card that an estimate assumes has the GPU's size and, within a fifth, its rates.
bool is_alike(const Target& estimate, const Gpu& gpu);

/// The order in which a GPU takes the stored winners of one problem: the least is the best. Of estimates, those for a
/// card like it come first. Ties go as they would for a typical card, which is how exported headers order their rows,
/// and then by the order of the targets.
std::pair<std::int64_t, std::int64_t> preference(const Target& source, const Gpu& gpu);

}  // namespace gemmtune
