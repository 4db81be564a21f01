// What the host's files for the wgmma kernel share.
#pragma once

#include "kernel_templates/shared_access.hpp"
#include "kernel_templates/wgmma/geometry.hpp"

namespace gemmtune::wgmma {

enum OwnParameter : std::uint8_t {
  SWAP = kFirstOwnParameter,
  TURNS,
  CLUSTER_K,
  STORE,
  CLUSTER_M,
  CLUSTER_N,
  SPLIT_K,
  BAND,
  LEAD,
  READ_ONCE,
  STREAM_K
};

inline Geometry geometry(const Values& v, const Problem& problem = {}) {
  return {v[BM],
          v[BN],
          v[BK],
          v[TM],
          v[TN],
          v[STAGES],
          v[SMEM],
          v[SWAP],
          v[TURNS],
          v[CLUSTER_K],
          v[STORE],
          problem.trans_a(),
          problem.trans_b(),
          problem.products()};
}

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task);

}  // namespace gemmtune::wgmma
