// What the host's files for the mma kernel share.
#pragma once

#include "kernel_templates/shared_access.hpp"

namespace gemmtune::mma {

enum OwnParameter : std::uint8_t { SLICES = kFirstOwnParameter, SPLIT_K, BAND, UNALIGNED, STREAM_K };

constexpr int kSide = 16;  // of a fragment

inline int warps(const Values& v) { return (v[BM] / v[TM]) * (v[BN] / v[TN]) * v[SLICES]; }

inline bool can_write_halves(const Values& v, const Problem& problem) {
  return !problem.writes_f32() && v[SLICES] == 1 && v[SPLIT_K] == 1 &&
         v[BM] * v[BN] / problem.products() <= v[STAGES] * (v[BM] + v[BN]) * v[BK];
}

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task);

}  // namespace gemmtune::mma
