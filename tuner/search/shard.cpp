// The costliest entry first, each to the shard that has least to do so far.
#include "tuner/search/shard.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <queue>
#include <set>
#include <utility>

#include <fmt/core.h>
#include "kernel_templates/cost_model.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/search/range.hpp"

namespace gemmtune {
namespace {

// All jobs must arrive at the same shares, so costs are those of one fixed GPU, whichever they have.
constexpr int kReferenceArch = 90;

// Most races last a set time, and longer where the clock must first settle at the power limit. Those of a huge problem
// last a set number of launches instead.
constexpr double kLightMilliseconds = 1000;
constexpr double kPowerHungryMilliseconds = 2500;
constexpr double kFewestLaunches = 500;

/// What decides an entry's shard. Costs are whole numbers, so that their sums don't depend on how a machine rounds.
struct Chore {
  std::int64_t milliseconds;
  Problem problem;
  std::int64_t first_m;

  auto operator<=>(const Chore&) const = default;
};

Chore chore_of(const WorkloadEntry& entry) {
  const Gpu gpu = arch_of(kReferenceArch).typical_gpu();
  // A range's points crowd at its low end, so the typical one is at the geometric mean.
  const auto typical_m = std::llround(std::sqrt(static_cast<double>(entry.first_m * entry.problem.m)));
  const Problem typical = entry.is_range() ? entry.at(typical_m) : entry.problem;
  const auto points = static_cast<std::int64_t>(entry.is_range() ? most_points(entry) : 1);

  constexpr double kLongestMilliseconds = 1e9;  // keeps the sums of absurd shapes from overflowing
  const double milliseconds =
      std::clamp(kFewestLaunches * ideal_microseconds(typical, gpu) / 1000,
                 is_power_hungry(typical, gpu) ? kPowerHungryMilliseconds : kLightMilliseconds, kLongestMilliseconds);
  return {points * std::llround(milliseconds), entry.problem, entry.first_m};
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const auto bad = [&](std::string_view cause) {
    return InputError(fmt::format("bad --shard {}: {}", quote(text), cause));
  };
  const auto sides = split(text, '/');
  const auto index = sides.size() == 2 ? parse_integer(trim(sides[0])) : std::nullopt;
  const auto count = sides.size() == 2 ? parse_integer(trim(sides[1])) : std::nullopt;
  if (!index || !count) throw bad("write I/N, as in 2/8 for the second of eight shards");
  if (*count < 1) throw bad("there must be at least one shard");
  if (*count > std::numeric_limits<int>::max()) throw bad("that is too many shards");
  if (*index < 1 || *index > *count) throw bad(fmt::format("shards are numbered from 1 to {}", *count));
  return {static_cast<int>(*index), static_cast<int>(*count)};
}

Workload share_of(const Workload& workload, Shard shard) {
  std::set<Chore, std::greater<>> chores;
  for (const WorkloadEntry& entry : workload) chores.insert(chore_of(entry));

  using Load = std::pair<std::int64_t, int>;  // a shard's milliseconds so far, and its index
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int index = 0; index < shard.count && loads.size() < chores.size();) loads.emplace(0, ++index);

  std::set<Chore> own;
  for (const Chore& chore : chores) {
    const auto [milliseconds, index] = loads.top();
    loads.pop();
    loads.emplace(milliseconds + chore.milliseconds, index);
    if (index == shard.index) own.insert(chore);
  }

  Workload share;
  std::ranges::copy_if(workload, std::back_inserter(share),
                       [&](const WorkloadEntry& entry) { return own.contains(chore_of(entry)); });
  return share;
}

}  // namespace gemmtune
