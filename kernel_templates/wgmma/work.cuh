// How a wgmma kernel's work is shared out among clusters, their blocks and their warpgroups.
#pragma once

#include "kernel_templates/device/jobs.cuh"
#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/wgmma/geometry.hpp"

namespace gemmtune::wgmma {

GT_CONSTEXPR Geometry geometry() {
  return {BM, BN, BK, TM, TN, STAGES, SMEM, SWAP, TURNS, CLUSTER_K, STORE, TRANS_A, TRANS_B, kProducts};
}

constexpr int kTeam = geometry().team();
constexpr int kConsumers = geometry().consumers();
constexpr int kSlabs = geometry().slabs();
constexpr int kWidth = geometry().width();

using Place = ClusterPlace<CLUSTER_M, CLUSTER_N, CLUSTER_K>;
constexpr int kLayerSize = Place::kLayerSize;

/// A cluster that splits K adds up its sums where the stages were, so it can't load for a second job meanwhile.
constexpr bool kHasOneJob = CLUSTER_K > 1 || kCompiledSizes.one_wave != 0;
using Jobs = gemmtune::Jobs<Place, kHasOneJob ? Sharing::one_job_each
                                   : STREAM_K ? Sharing::streamed
                                              : Sharing::persistent>;

/// At least one: an empty stretch takes a step past the end of K, where TMA reads zeros.
GT_DEVICE int steps_of(const Job& job) { return larger(job.k.steps, 1); }

// Named barriers. Number 0 is the whole block's.
constexpr int kFirstTurnBarrier = 1;
constexpr int kAllConsumersBarrier = 3;
constexpr int kLeadBarrier = 4;
constexpr int kFirstWarpgroupBarrier = 5;

/// A place in C.
struct Offset {
  int row;
  int column;

  GT_DEVICE Offset operator+(Offset other) const { return {row + other.row, column + other.column}; }
};

/// Turns a place in the slabs, `down` their rows and `across` their width, into one in C.
GT_DEVICE Offset in_c(int down, int across) { return SWAP ? Offset{across, down} : Offset{down, across}; }

/// A consumer warpgroup, as one of its threads sees it.
struct Consumer {
  int index;
  u32 warp;  ///< within the warpgroup
  u32 lane;

  GT_DEVICE u32 thread() const { return warp * kWarpSize + lane; }
  GT_DEVICE int turn() const { return TURNS == 1 ? 0 : index / kTeam; }
  GT_DEVICE int first_row() const { return static_cast<u32>(index) % (BM / TM) * TM; }
  GT_DEVICE int first_column() const { return static_cast<u32>(index) / (BM / TM) % (BN / TN) * TN; }

  /// Of its part of the job's tile, in C.
  GT_DEVICE Offset corner(const Job& job) const {
    return {job.first_row + first_row(), job.first_column + first_column() / kProducts};
  }

  /// Its own corner of shared memory, through which its tiles leave while the stages fill for the next.
  GT_DEVICE u32 outbox() const {
    constexpr int kFirst = geometry().offset_of_outboxes();
    constexpr int kBytes = geometry().outbox_bytes();
    return shared_base() + kFirst + index * kBytes;
  }

  GT_DEVICE void sync() const { sync_named(kFirstWarpgroupBarrier + index, kWarpgroupSize); }
};

/// A meeting of all threads of the cluster that haven't exited. It publishes no writes.
GT_DEVICE void sync_cluster() {
  cluster_arrive_relaxed();
  cluster_wait();
}

/// A thread's sums. Of each eight columns of a slab it holds two adjacent ones, in row 16 * warp + lane / 4 and in
/// the row eight below. Under SWAP, a slab's rows are columns of C.
using Sums = float[kSlabs][kWidth / 2];

}  // namespace gemmtune::wgmma
