// Which checks a kernel must pass, and when.
#pragma once

#include <random>
#include <vector>

#include "tuner/measure/service.hpp"

namespace gemmtune {

/// Before it is timed: the problem itself, as it will be timed and again with other scalars.
std::vector<Check> entry_checks(const Problem& problem);

/// Before it may win: the problem with sums that cancel, repeated runs, and the awkward problems.
std::vector<Check> winner_checks(const Problem& problem);

/// The same two for any kernel. A user's has a grid that fits one problem, and no alpha or beta, so it gets that
/// problem alone, between guard pages. A problem without sizes gets the checks of its kind.
std::vector<Check> checks_to_enter(const Problem& problem, const Kernel& kernel);
std::vector<Check> checks_to_win(const Problem& problem, const Kernel& kernel);

/// Small problems of the kinds that break GEMM kernels: ragged edges, padding, unaligned data, empty sizes.
std::vector<Check> awkward_checks(const Kind& kind);

/// Problems of random sizes, strides and alignment, up to several tiles a side.
std::vector<Check> random_checks(const Kind& kind, int count, std::mt19937& random);

}  // namespace gemmtune
