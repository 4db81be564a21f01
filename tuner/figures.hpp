// Figures as every command and the report work them out and write them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "kernel_templates/gemm.hpp"

namespace gemmtune {

inline double teraflops(const Problem& problem, double microseconds) { return problem.flops() / microseconds / 1e6; }

/// `1,234,567`
std::string grouped(std::integral auto count) { return fmt::format("{}", fmt::group_digits(count)); }

/// With `digits` after the point; blank if there is no number.
inline std::string fixed(std::optional<double> number, int digits) {
  return number ? fmt::format("{:.{}f}", *number, digits) : "";
}

/// Speeds relative to something else: above 1 is faster.
struct Ratios {
  std::size_t count = 0;
  double least = 1;
  double median = 1;
  double most = 1;
  double geometric_mean = 1;
  std::size_t faster = 0;
  std::size_t slower = 0;

  [[nodiscard]] std::size_t level() const { return count - faster - slower; }
};

/// Those within `margin` of 1 are neither faster nor slower.
inline Ratios ratios_of(std::vector<double> ratios, double margin = 0) {
  if (ratios.empty()) return {};
  const std::size_t count = ratios.size();
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::ranges::nth_element(ratios, middle);
  // The middle two are averaged geometrically, so that swapping the sides gives the reciprocal.
  const double median = count % 2 == 1 ? *middle : std::sqrt(*middle * *std::max_element(ratios.begin(), middle));
  Ratios summary{count, std::ranges::min(ratios), median, std::ranges::max(ratios)};
  double logs = 0;
  for (const double ratio : ratios) {
    logs += std::log(ratio);
    summary.faster += ratio > 1 + margin ? 1 : 0;
    summary.slower += ratio < 1 / (1 + margin) ? 1 : 0;
  }
  summary.geometric_mean = std::exp(logs / static_cast<double>(count));
  return summary;
}

}  // namespace gemmtune
