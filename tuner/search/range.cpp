#include "tuner/search/range.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "runtime/lookup/nearest.hpp"

namespace gemmtune {
namespace {

// Losses are logarithms of ratios of time, so 0.02 is about 2%.
constexpr double kTolerableLoss = 0.02;
constexpr double kTooCloseToTell = 0.03;

/// What a winner may lose in ways that the model doesn't see, for each doubling away from where it won.
constexpr double kDrift = 0.05;

constexpr std::size_t kPointsAtOnce = 6;
constexpr std::size_t kSparePoints = 8;
constexpr std::size_t kPoolSize = 300;
constexpr std::int64_t kStepsInADoubling = 64;
constexpr std::int64_t kSmallestTile = 8;

/// With this many rows a GPU runs so many waves that more rows call for no other configs.
constexpr std::int64_t kManyRows = 16384;

using Points = std::set<std::int64_t>;

/// With these tuned, every M lies between two winners that are near enough for the library never to compile.
Points skeleton(const WorkloadEntry& range) {
  Points points{range.is_range() ? range.first_m : range.problem.m, range.problem.m};
  for (std::int64_t m = kSmallestTile; m < range.problem.m; m *= 2) {
    if (m > *points.begin()) points.insert(m);
  }
  return points;
}

std::size_t most_refinements(const Points& skeleton) {
  const auto doublings = static_cast<std::size_t>(std::distance(skeleton.upper_bound(kFewestRows), skeleton.end()));
  return doublings == 0 || skeleton.size() == 1 ? 0 : kSparePoints + doublings;
}

/// For each way to lay tiles over the problem, the config that the model likes best. These are all that can take the
/// lead at a nearby M, where what changes is how the tiles fill the GPU.
std::vector<Candidate> pool_at(const Task& task, const SearchOptions& options) {
  const auto tiling = [&task](const Candidate& candidate) {
    const KernelProfile kernel = candidate.family->profile(candidate.values, task);
    return Tiling{kernel.tile_m,    kernel.tile_n,    kernel.cluster_m,
                  kernel.cluster_n, kernel.cluster_k, kernel.streams ? 0 : kernel.split_k};
  };
  return best_by_tiling(spaces_of(options.families, task, options.narrowing), tiling, kPoolSize);
}

/// One value of M, standing for those since the one before.
struct Sample {
  Task task;
  double weight = 0;
  Candidate favourite;
  double favourite_us = std::numeric_limits<double>::infinity();
  double loss = 0;  ///< of the library's choice, against tuning this M

  [[nodiscard]] std::int64_t m() const { return task.problem.m; }
  [[nodiscard]] double behind_favourite(double microseconds) const { return std::log(microseconds / favourite_us); }

  void consider(const std::vector<Candidate>& pool) {
    for (const Candidate& candidate : pool) {
      if (const double us = candidate.predicted_us(task); us < favourite_us) {
        favourite = candidate;
        favourite_us = us;
      }
    }
  }
};

/// The model's favourite all along the range and at each tuned M; nothing if the options allow no config.
std::vector<Sample> survey(const WorkloadEntry& range, Points grid, const Gpu& gpu, const SearchOptions& options) {
  const auto top_bit = [](std::int64_t m) {
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(m)));
  };
  for (std::int64_t m = range.first_m; m < range.problem.m;) {
    grid.insert(m);
    m = round_up(m + 1, std::max(kSmallestTile, top_bit(m) / kStepsInADoubling));
  }

  const auto task_at = [&](std::int64_t m) { return make_task(range.at(m), gpu, options.shared_limit); };
  std::map<std::int64_t, std::vector<Candidate>> pools;
  std::vector<Sample> samples;
  for (const std::int64_t m : grid) {
    // Some callers draw M evenly, and others mostly small values; this is half way.
    const std::int64_t width = samples.empty() ? 1 : m - samples.back().m();
    Sample sample{task_at(m), static_cast<double>(width) / std::sqrt(static_cast<double>(m)), {}};
    const auto within_reason = [&](std::int64_t rows) {
      return std::min(std::clamp(rows, kFewestRows, kManyRows), range.problem.m);
    };
    for (const std::int64_t anchor : Points{within_reason(top_bit(m)), within_reason(2 * top_bit(m))}) {
      if (!pools.contains(anchor)) pools[anchor] = pool_at(task_at(anchor), options);
      sample.consider(pools[anchor]);
    }
    if (sample.favourite.family != nullptr) samples.push_back(std::move(sample));
  }
  return samples;
}

/// Fills in what the library would lose between tuned values. Even where it won, a winner trails the model's favourite,
/// by the model's error. So only what it trails by beyond that is a loss.
void assess(std::vector<Sample>& samples, const std::vector<TunedPoint>& points) {
  std::vector<std::optional<Candidate>> winners;
  std::map<std::int64_t, double> errors;
  for (const TunedPoint& point : points) {
    const auto there = std::ranges::find(samples, point.problem().m, &Sample::m);
    winners.push_back(point.candidate);
    if (point.candidate && there != samples.end())
      errors[there->m()] = there->behind_favourite(point.candidate->predicted_us(there->task));
  }

  for (Sample& sample : samples) {
    const auto bracket = bracket_of(sample.task.problem, points);
    if (!bracket || errors.contains(sample.m())) continue;
    const TunedPoint& below = *bracket->below;
    const TunedPoint& above = *bracket->above;
    const Neighbourhood near(sample.task, points);
    const auto choice = near.fastest(winners);
    if (!choice || !below.candidate || !above.candidate) continue;

    const double down = distance(sample.task.problem, below.problem());
    const double up = distance(sample.task.problem, above.problem());
    const double error = std::lerp(errors[below.problem().m], errors[above.problem().m], down / (down + up));
    sample.loss = std::max(0.0, sample.behind_favourite(choice->expected_us) - error);

    // The winner changes somewhere in between, and only a measurement can say where.
    const double gap = std::abs(std::log(near.expected_us(*below.candidate) / near.expected_us(*above.candidate)));
    if (below.candidate != above.candidate && gap < kTooCloseToTell) sample.loss += kDrift * std::min(down, up);
  }
}

/// A kernel's time is a staircase in M. One that wins with its last row of tiles full serves the whole step below.
bool tops_a_step(const Sample& sample, const Sample& next) {
  const KernelProfile kernel = sample.favourite.family->profile(sample.favourite.values, sample.task);
  return round_up<std::int64_t>(sample.m(), kernel.tile_m) < next.m();
}

/// A value of M that might be tuned, and what each sample within a doubling of it would lose with its winner.
struct Prospect {
  std::int64_t m;
  std::vector<std::pair<Sample*, double>> losses;

  Prospect(const Sample& point, std::vector<Sample>& samples) : m(point.m()) {
    for (Sample& sample : samples) {
      if (sample.m() > 2 * m || m > 2 * sample.m()) continue;
      const double behind = std::max(0.0, sample.behind_favourite(point.favourite.predicted_us(sample.task)));
      losses.emplace_back(&sample, behind + kDrift * distance(sample.task.problem, point.task.problem));
    }
  }

  /// Losses are squared, since one deep hole is worse than many dents.
  [[nodiscard]] double worth() const {
    double sum = 0;
    double most_saved = 0;
    for (const auto& [sample, loss] : losses) {
      sum += sample->weight * std::max(0.0, sample->loss * sample->loss - loss * loss);
      most_saved = std::max(most_saved, sample->loss - loss);
    }
    return most_saved > kTolerableLoss ? sum : 0;
  }

  void take() const {
    for (const auto& [sample, loss] : losses) sample->loss = std::min(sample->loss, loss);
  }
};

Points worthiest(std::vector<Sample>& samples, const Points& tuned, std::size_t count) {
  std::vector<Prospect> prospects;
  for (std::size_t i = 0; i + 1 < samples.size(); ++i) {
    if (!tuned.contains(samples[i].m()) && tops_a_step(samples[i], samples[i + 1]))
      prospects.emplace_back(samples[i], samples);
  }
  Points points;
  while (points.size() < count) {
    const auto best = std::ranges::max_element(prospects, {}, &Prospect::worth);
    if (best == prospects.end() || best->worth() == 0) break;
    best->take();
    points.insert(best->m);
  }
  return points;
}

}  // namespace

std::vector<std::int64_t> next_points(const WorkloadEntry& range, const std::vector<Winner>& tuned, const Gpu& gpu,
                                      const SearchOptions& options) {
  std::map<std::int64_t, const Winner*> winners;
  for (const Winner& winner : tuned) {
    if (range.includes(winner.key.problem)) winners.emplace(winner.key.problem.m, &winner);
  }
  Points done;
  std::vector<TunedPoint> points;
  for (const auto& [m, winner] : winners) {
    done.insert(m);
    points.emplace_back(*winner, find_candidate(winner->trial.config), gpu);
  }

  const Points bones = skeleton(range);
  std::vector<std::int64_t> missing;
  std::ranges::set_difference(bones, done, std::back_inserter(missing));
  const auto refinements = static_cast<std::size_t>(
      std::ranges::count_if(done, [&](std::int64_t m) { return m > kFewestRows && !bones.contains(m); }));
  if (!missing.empty() || refinements >= most_refinements(bones)) return missing;

  std::vector<Sample> samples = survey(range, done, gpu, options);
  assess(samples, points);
  const Points next = worthiest(samples, done, std::min(kPointsAtOnce, most_refinements(bones) - refinements));
  return {next.begin(), next.end()};
}

std::size_t most_points(const WorkloadEntry& range) {
  const Points bones = skeleton(range);
  return bones.size() + most_refinements(bones);
}

}  // namespace gemmtune
