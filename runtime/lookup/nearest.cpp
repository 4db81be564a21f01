#include "runtime/lookup/nearest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include "kernel_templates/items.hpp"

namespace gemmtune {
namespace {

// What a difference counts for, against a doubling of M. K changes no tile's share of the GPU, so it counts least.
constexpr double kScaleN = 0.75;
constexpr double kScaleK = 0.5;
constexpr double kScaleBelowFewestRows = 0.1;
constexpr double kOtherAlignment = 3;
constexpr double kOtherLayout = 2;
constexpr double kOtherSums = 3;
constexpr double kOtherOutputSize = 1;
constexpr double kOtherInputs = 0.01;  // fp16 and bf16 take the same instructions
constexpr double kOtherEpilogue = 0.02;
constexpr double kOtherGating = 0.5;
constexpr double kOtherInvariance = 0.5;
constexpr double kOtherGrouping = 1;

constexpr double kReach = 4;
constexpr std::size_t kMostNeighbours = 4;
constexpr double kTrustInOtherGpus = 0.25;

/// The uncorrected model has the say of a winner that is about one and a half doublings away.
constexpr double kModelsWeight = 0.15;

/// The model's usual error between two good configs, as a logarithm.
constexpr double kUsualError = 0.02;

/// A winner is among the configs that run better than predicted, and any other need not be.
constexpr double kLosersMargin = 0.01;

double doublings(std::int64_t side) {
  const double all = std::log2(static_cast<double>(side));
  const double few = std::log2(static_cast<double>(kFewestRows));
  return all >= few ? all : few - kScaleBelowFewestRows * (few - all);
}

Position position_of(const Problem& problem) {
  const auto unaligned = [&](const MatrixShape& shape) {
    return needs_repacking(OperandNeeds::whole_chunks, shape, problem.aligned) ? kOtherAlignment : 0;
  };
  return {doublings(rows_of_item(problem)),
          kScaleN * std::log2(busy_items(problem).count),
          kScaleN * doublings(problem.columns()),
          kScaleK * doublings(problem.k),
          unaligned(problem.a()),
          unaligned(problem.b()),
          unaligned(problem.c())};
}

double separation(const Position& a, const Position& b) {
  double squares = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) squares += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return std::sqrt(squares);
}

/// Grows without bound as a winner comes close, so that the choice there becomes that winner, and is 0 out of reach.
double weight_at(double distance) {
  constexpr double kTouching = 1e-3;
  const double closeness = std::max(0.0, 1 / (distance + kTouching) - 1 / kReach);
  return closeness * closeness;
}

/// By how much the model overrates a config that lost, though it was predicted to lead by `lead`; both are logarithms.
/// This is max(lead, 0) with the corner rounded: losing says a little even of one that was predicted to lose narrowly.
double overrating(double lead) {
  return kLosersMargin + std::max(lead, 0.0) + kUsualError * std::log1p(std::exp(-std::abs(lead) / kUsualError));
}

double trust_in(const Target& target, const Gpu& gpu) {
  if (target.is_estimate()) return 0;
  return target == target_of(gpu) ? 1 : kTrustInOtherGpus;
}

}  // namespace

double distance(const Problem& a, const Problem& b) {
  return separation(position_of(a), position_of(b)) + (a.layout == b.layout ? 0 : kOtherLayout) +
         (a.accumulate == b.accumulate ? 0 : kOtherSums) + (a.writes_f32() == b.writes_f32() ? 0 : kOtherOutputSize) +
         (a.dtype == b.dtype ? 0 : kOtherInputs) + (a.epilogue == b.epilogue ? 0 : kOtherEpilogue) +
         (a.invariant == b.invariant ? 0 : kOtherInvariance) + (a.products() == b.products() ? 0 : kOtherGating) +
         (a.is_grouped() == b.is_grouped() ? 0 : kOtherGrouping);
}

bool is_alike(const Target& estimate, const Gpu& gpu) {
  const Gpu card = gpu_of(estimate).value_or(gpu);
  const auto is_near = [](double one, double other) { return std::abs(one - other) <= 0.2 * other; };
  return card.sm_count == gpu.sm_count && is_near(card.mma_rate(), gpu.mma_rate()) &&
         is_near(card.memory_gb_per_s, gpu.memory_gb_per_s);
}

std::pair<std::int64_t, std::int64_t> preference(const Target& source, const Gpu& gpu) {
  const int sm_count = source.is_estimate() ? gpu_of(source).value_or(gpu).sm_count : source.sm_count;
  const auto from = [&](const Gpu& other) {
    const std::int64_t far =
        remoteness({source.arch, source.gpu.c_str(), sm_count}, {other.arch, other.name.c_str(), other.sm_count});
    return source.is_estimate() && (source == target_of(other) || is_alike(source, other))
               ? far - (source == target_of(other) ? 2 : 1)
               : far;
  };
  return {from(gpu), from(arch_of(gpu.arch).typical_gpu())};
}

TunedPoint::TunedPoint(const Winner& stored, const std::optional<Candidate>& config, const Gpu& gpu)
    : winner(&stored),
      candidate(config),
      trust(trust_in(stored.key.target, gpu)),
      position(position_of(stored.key.problem)) {}

std::optional<Bracket> bracket_of(const Problem& problem, std::span<const TunedPoint> points) {
  const TunedPoint* below = nullptr;
  const TunedPoint* level = nullptr;  // of this very M, but with other strides or alignment
  const TunedPoint* above = nullptr;
  for (const TunedPoint& point : points) {
    const Problem& tuned = point.problem();
    if (tuned.n != problem.n || tuned.k != problem.k || tuned.batch != problem.batch || tuned.groups != problem.groups)
      continue;
    if (tuned.m == problem.m) level = &point;
    if (tuned.m < problem.m && (below == nullptr || tuned.m > below->problem().m)) below = &point;
    if (tuned.m > problem.m && (above == nullptr || tuned.m < above->problem().m)) above = &point;
  }
  for (const Bracket pair : {Bracket{below, level}, Bracket{level, above}, Bracket{below, above}}) {
    if (pair.below == nullptr || pair.above == nullptr) continue;
    if (pair.above->problem().m <= 2 * std::max(pair.below->problem().m, kFewestRows)) return pair;
  }
  return std::nullopt;
}

Neighbourhood::Neighbourhood(const Task& task, std::span<const TunedPoint> points) : task_(task) {
  const Position here = position_of(task.problem);
  std::vector<std::pair<double, const TunedPoint*>> weighed;
  for (const TunedPoint& point : points) {
    const double weight = point.trust * weight_at(separation(here, point.position));
    if (weight > 0 && point.candidate) weighed.emplace_back(weight, &point);
  }
  const std::size_t count = std::min(weighed.size(), kMostNeighbours);
  std::ranges::partial_sort(weighed, weighed.begin() + static_cast<std::ptrdiff_t>(count), std::greater());
  weighed.resize(count);

  double total = kModelsWeight;
  for (const auto& [weight, point] : weighed) total += weight;
  for (const auto& [weight, point] : weighed) {
    const Task there{point->problem(), task.gpu, task.shared_limit};
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only those with a candidate were weighed
    neighbours_.push_back({point, weight / total, there, point->candidate->predicted_us(there)});
  }
}

double Neighbourhood::correction(const Candidate& candidate) const {
  double sum = 0;
  for (const Neighbour& near : neighbours_) {
    if (candidate == near.point->candidate) continue;
    sum += near.share * overrating(std::log(near.predicted_us / candidate.predicted_us(near.task)));
  }
  return std::exp(sum);
}

double Neighbourhood::expected_us(const Candidate& candidate) const {
  return candidate.predicted_us(task_) * correction(candidate);
}

std::optional<Neighbourhood::Choice> Neighbourhood::fastest(std::span<const std::optional<Candidate>> options,
                                                            const std::function<bool(std::size_t)>& usable) const {
  std::vector<std::pair<double, std::size_t>> ranking;
  ranking.reserve(options.size());
  for (const std::optional<Candidate>& option : options)
    ranking.emplace_back(option ? option->predicted_us(task_) : std::numeric_limits<double>::infinity(),
                         ranking.size());
  std::ranges::sort(ranking);

  std::optional<Choice> best;
  for (const auto& [predicted_us, index] : ranking) {
    if (best && predicted_us >= best->expected_us) break;  // a correction only ever adds
    const std::optional<Candidate>& option = options[index];
    const double expected = option ? predicted_us * correction(*option) : predicted_us;
    if ((!best || expected < best->expected_us) && usable(index)) best = {index, expected};
  }
  return best;
}

}  // namespace gemmtune
