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
