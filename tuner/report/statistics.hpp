// The figures that sum up a GPU's results: speed beside cuBLAS, roofs, and where configs dropped out.
#pragma once

#include <array>

#include "tuner/figures.hpp"
#include "tuner/report/survey.hpp"

namespace gemmtune::report {

/// Within one race, cuBLAS differs from itself by nearly this much.
constexpr double kLevelInARace = 0.01;

/// Over the shapes whose winner raced cuBLAS.
Ratios against_cublas(std::span<const Shape> shapes);

/// FLOPs for each byte, if A and B are read once and C is written once.
double intensity(const Problem& problem);

struct Rates {
  double teraflops = 0;
  double terabytes = 0;  ///< a second

  void raise_to(const Rates& other);
};

/// The highest that any shape's leader reached, or with `cublas_too` either it or cuBLAS.
Rates best_rates(std::span<const Shape> shapes, bool cublas_too);

/// Those of the tensor cores and memory of a typical card, on paper; for a GPU, with its own number of SMs. Empty for
/// an unknown architecture.
std::optional<Rates> nominal_rates(const Section& section);

/// The hurdles that a config takes, in order.
enum class Hurdle : std::uint8_t { compile, screen, run, check };
constexpr std::size_t kHurdles = 4;

/// Reasons that differ only in their numbers are one cause, in the words of the first.
struct Cause {
  std::string text;
  std::int64_t count = 0;
};
using Causes = std::map<std::string, Cause>;

struct Rejections {
  std::int64_t tried = 0;
  std::int64_t timed = 0;
  std::array<Causes, kHurdles> causes;

  void count(const Entry& entry);
  [[nodiscard]] std::int64_t fell_at(Hurdle hurdle) const;
  [[nodiscard]] std::int64_t cleared(Hurdle hurdle) const;
};

/// A config counts once for each shape and set of tools.
std::map<Tools, Rejections> rejections(std::span<const Shape> shapes);

/// Up to `most` of the numbers below `count`, both ends first, such that any prefix is spread evenly over them.
std::vector<std::size_t> spread_order(std::size_t count, std::size_t most);

/// The timed ones, from the fastest.
std::vector<const Entry*> ranking(std::span<const Entry> entries);

}  // namespace gemmtune::report
