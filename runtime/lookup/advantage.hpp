// Whether gemmtune was measured to beat cuBLAS on a problem. Every route that takes over a program's calls goes by
// this.
#pragma once

#include "runtime/lookup/nearest.hpp"

namespace gemmtune {

/// The values are those of `gemmtune_rival`.
enum class Rival : std::uint8_t { cublas, best_of_lt };

struct Advantage {
  const char* why_not = nullptr;  ///< a literal; null if gemmtune is faster
  double saved_us = 0;            ///< by the stored ratios
};

/// `points` are the stored winners of the problem's kind. Only those count that were measured on this GPU: for the
/// problem itself, or on both sides of it in a tuned range.
Advantage advantage_on(const Problem& problem, Rival rival, std::span<const TunedPoint> points, const Gpu& gpu);

}  // namespace gemmtune
