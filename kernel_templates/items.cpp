#include "kernel_templates/items.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

// A group's share is the sum of two exponential draws. Its spread is then 0.7 of its mean, and it gets no line at all
// with a probability of (1 + mean / 2)^-2.

BusyItems busy_items(const Problem& problem) {
  const auto m = static_cast<double>(problem.m);
  const auto k = static_cast<double>(problem.k);
  const auto items = static_cast<double>(problem.items());
  if (!problem.is_grouped()) return {items, m, k};
  if (problem.groups_depth()) return {items, m, std::max(k / items, 1.0)};
  const double busy = std::max(1.0, std::min(m, items * (1 - std::pow(1 + m / items / 2, -2))));
  return {busy, m / busy, k};
}

std::int64_t rows_of_item(const Problem& problem) {
  return problem.groups_rows() ? std::max(1L, std::lround(busy_items(problem).m)) : problem.m;
}

double row_tiles(const Problem& problem, std::int64_t tile_rows) {
  if (!problem.groups_rows() || problem.groups == 1)
    return static_cast<double>(problem.count_of_c() * ceil_div(problem.m, tile_rows));
  // For sizes that are spread geometrically. That gives one tile to a small group, and half a tile's waste to a large.
  const BusyItems busy = busy_items(problem);
  return std::round(busy.count / (1 - std::pow(1 - 1 / std::max(busy.m, 1.0), tile_rows)));
}

std::vector<std::int32_t> uneven_ends(std::int64_t lines, std::int64_t groups, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto uniform = [&random] { return (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52; };
  std::vector<double> shares(static_cast<std::size_t>(groups));
  std::ranges::generate(shares, [&] { return -std::log(uniform() * uniform()); });
  std::partial_sum(shares.begin(), shares.end(), shares.begin());

  // Beyond a few for each group, lines are shared out in proportion, as chance would about do.
  const std::int64_t drawn = std::min(lines, 32 * groups);
  std::vector<std::int32_t> ends(shares.size());
  for (std::int64_t line = 0; line < drawn; ++line)
    ++ends[static_cast<std::size_t>(std::ranges::lower_bound(shares, uniform() * shares.back()) - shares.begin())];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (std::size_t group = 0; group < ends.size(); ++group)
    ends[group] += static_cast<std::int32_t>(shares[group] / shares.back() * static_cast<double>(lines - drawn));
  return ends;
}

Call part_of_group(const Call& call, std::span<const std::int32_t> ends, std::size_t group) {
  const Problem& whole = call.problem;
  const auto index = static_cast<std::int64_t>(group);
  const std::int64_t first = group == 0 ? 0 : ends[group - 1];
  const bool of_rows = whole.groups_rows();
  Problem part = whole.grouped(0);
  (of_rows ? part.m : part.k) = ends[group] - first;
  return {
      part,
      call.alpha,
      static_cast<const Half*>(call.a) + first * whole.lda,
      static_cast<const Half*>(call.b) + (of_rows ? index * call.strides.b : first * whole.ldb),
      call.beta,
      static_cast<char*>(call.c) + (of_rows ? first * whole.ldc : index * call.strides.c) * bytes_of(whole.out_dtype)};
}

}  // namespace gemmtune
