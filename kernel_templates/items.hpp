// What to expect of a problem's items. The sizes of groups are unknown to the host, so they are taken to be as uneven
// as a router makes them.
#pragma once

#include <cstdint>
#include <vector>

#include <span>
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// Several matrices that follow each other, as one.
constexpr MatrixShape stacked(const MatrixShape& shape, std::int64_t count) {
  return {shape.lines * count, shape.width, shape.ld};
}
constexpr MatrixShape all_of_a(const Problem& problem) { return stacked(problem.a(), problem.count_of_a()); }
constexpr MatrixShape all_of_b(const Problem& problem) { return stacked(problem.b(), problem.count_of_b()); }
constexpr MatrixShape all_of_c(const Problem& problem) { return stacked(problem.c(), problem.count_of_c()); }

/// The items that have work to do, and their mean sizes.
struct BusyItems {
  double count;
  double m;
  double k;
};

BusyItems busy_items(const Problem& problem);

/// The rows of a typical item, at least 1.
std::int64_t rows_of_item(const Problem& problem);

/// How many tiles of so many rows all items together are expected to need.
double row_tiles(const Problem& problem, std::int64_t tile_rows);

/// Where groups end that share `lines` at random, some being several times as busy as others. It is the same for one
/// seed everywhere.
std::vector<std::int32_t> uneven_ends(std::int64_t lines, std::int64_t groups, std::uint64_t seed);

/// The single product that one of a call's groups is, without its epilogue's inputs. `ends` are in order.
Call part_of_group(const Call& call, std::span<const std::int32_t> ends, std::size_t group);

}  // namespace gemmtune
