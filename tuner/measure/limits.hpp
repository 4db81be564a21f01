// How much of a card the tuner's own work may take: time in one launch, and memory.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernel_templates/arch.hpp"
#include "kernel_templates/device/basics.hpp"
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// One launch of the fp64 reference: so many tiles of C, over so much of K.
struct ReferenceSlice {
  static constexpr std::int64_t kSide = 64;
  std::int64_t tiles;
  std::int64_t depth;
};

/// A display's watchdog ends a launch after two seconds. Most cards do two multiply-adds in fp64 in a cycle of an SM,
/// and at that rate this takes a tenth of a second.
constexpr ReferenceSlice reference_slice(std::int64_t k, int sm_count) {
  constexpr std::int64_t kDepthForEachSm = 1 << 16;
  const std::int64_t depth = std::clamp<std::int64_t>(k, 1, kDepthForEachSm);
  return {sm_count * (kDepthForEachSm / std::max<std::int64_t>(depth, 64)), depth};
}

/// The reference pads its tiles, and a launch of few tiles takes as long as one with a tile for every SM.
inline double reference_flops(Problem problem, int sm_count) {
  constexpr std::int64_t kSide = ReferenceSlice::kSide;
  const std::int64_t launches = problem.products() * (problem.groups_rows() ? problem.groups : 1);
  problem.m = round_up(problem.m, kSide);
  problem.n = round_up(problem.n, kSide);
  return problem.flops() + 2.0 * kSide * kSide * sm_count * static_cast<double>(problem.k * launches);
}

/// In a second, by the slowest thing that runs: the fp64 reference, at half of two multiply-adds a cycle on each SM;
/// or, with no tensor cores, a poor kernel that wants them. A Turing of unknown rate may have none.
inline double slowest_flops(const Gpu& card) {
  constexpr double kWithoutTensorCores = 7;
  const double mma_rate = card.arch == 75 && card.tensor_rate == 0 ? kWithoutTensorCores : card.mma_rate();
  return std::min(1e11, 2e6 * std::min(1.0, mma_rate / 80) * card.sm_count * card.clock_mhz);
}

/// cuBLAS uses the tensor cores' instructions even on a card that only imitates them.
inline bool outlasts_watchdog_in_cublas(const Problem& problem, const Gpu& card) {
  constexpr double kLongestSeconds = 1;
  return problem.flops() > kLongestSeconds * 2e6 * card.mma_rate() * card.sm_count * card.clock_mhz;
}

/// Its operands and its reference.
inline std::int64_t fixture_bytes(const Problem& problem) {
  return std::llround(problem.bytes()) + problem.count_of_c() * problem.m * problem.columns() * bytes_of(Dtype::f32);
}

/// For the fixtures of all problems that take turns. The rest is for timing, and for other programs.
inline std::int64_t room_for_fixtures(const Gpu& gpu) {
  constexpr std::int64_t kMostMib = 12 << 10;
  return (gpu.memory_mib > 0 ? std::min<std::int64_t>(gpu.memory_mib / 2, kMostMib) : kMostMib) << 20;
}

}  // namespace gemmtune
