// How an exported table is ordered and searched. C++17, and constexpr throughout.
#pragma once

#include <cstddef>

#include "kernel_templates/gemm.hpp"
#include "runtime/launch/nearest_gpu.hpp"

namespace gemmtune::exported {

/// A row's place in its table. Rows that could stand in for one another lie together, in the order of their M.
struct Place {
  int arch;
  Problem problem;

  constexpr bool operator<(const Place& other) const {
    if (arch != other.arch) return arch < other.arch;
    if (const int order = compare_fields(problem.kind(), other.problem.kind())) return order < 0;
    if (problem.n != other.problem.n) return problem.n < other.problem.n;
    if (problem.k != other.problem.k) return problem.k < other.problem.k;
    return compare_fields(problem, other.problem) < 0;
  }
};

template <class Row>
constexpr Place place_of(const Row& row) {
  return {row.gpu.arch, row.problem};
}

/// The first of the rows that isn't before `place`. std::lower_bound is constexpr only from C++20 on, and a linear
/// search of a large table would exceed a compiler's limit on constant evaluation.
template <class Row>
constexpr std::size_t first_from(const Row* rows, std::size_t count, const Place& place) {
  std::size_t first = 0;
  while (first < count) {
    const std::size_t middle = first + (count - first) / 2;
    if (place_of(rows[middle]) < place) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
}

/// Of the rows for just this problem that are `usable`, the one that suits the GPU best; `count` if there is none.
template <class Row, class Usable>
constexpr std::size_t best_row(const Row* rows, std::size_t count, const Problem& problem, const GpuId& gpu,
                               const Usable& usable) {
  const Place place{gpu.arch, canonical(problem)};
  std::size_t best = count;
  for (std::size_t i = first_from(rows, count, place); i < count && !(place < place_of(rows[i])); ++i) {
    if (usable(rows[i]) && (best == count || remoteness(rows[i].gpu, gpu) < remoteness(rows[best].gpu, gpu))) best = i;
  }
  return best;
}

}  // namespace gemmtune::exported
