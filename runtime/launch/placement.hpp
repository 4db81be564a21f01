// Numbers a launch's clusters so that those in one GPC, a group of up to 18 SMs, work on neighbouring tiles.
//
// Hopper's L2 serves up to four SMs of a GPC with one read, if they ask for a line while it is on its way. At the power
// limit, the reads that this saves are speed. But the GPU deals a launch's clusters out to its GPCs in turns. Any
// numbering gives the same result, so a GPU that deals otherwise loses only the saving.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "kernel_templates/device/arguments.hpp"

namespace gemmtune {

/// The SMs of each GPC, smallest first. Pairs of SMs that can't join a larger cluster count as GPCs of their own.
/// `clusters_of(size)` is how many clusters of that size the GPU holds, with one block on each SM.
template <class Count>
std::vector<int> gpc_sizes(const Count& clusters_of) {
  constexpr int kMostPairs = 9;
  std::array<int, kMostPairs + 2> with_at_least{};               // so many pairs
  with_at_least[kMostPairs] = clusters_of(9) - clusters_of(10);  // a cluster can't have 18 blocks
  for (int pairs = kMostPairs - 1; pairs > 0; --pairs) {
    with_at_least[pairs] = clusters_of(2 * pairs);
    for (int more = 2 * pairs; more <= kMostPairs; more += pairs) with_at_least[pairs] -= with_at_least[more];
  }
  std::vector<int> sizes;
  for (int pairs = 1; pairs <= kMostPairs; ++pairs)
    sizes.insert(sizes.end(), larger(0, with_at_least[pairs] - with_at_least[pairs + 1]), 2 * pairs);
  return sizes;
}

class Placement {
 public:
  /// It leaves the numbers as they are.
  Placement() = default;

  /// The lone pairs are dealt first, and make up for the smallest GPC. Each GPC's clusters beyond 16 SMs are numbered
  /// last, so that the others start on the edge of a patch of tiles.
  Placement(const std::vector<int>& gpcs, int cluster_size) {
    constexpr int kUsualSms = 16;
    const auto lone = static_cast<std::size_t>(std::count(gpcs.begin(), gpcs.end(), 2));
    std::vector<std::size_t> groups(cluster_size == 2 ? lone : 0, lone);  // of the clusters, as they are dealt
    for (int sms = cluster_size; !gpcs.empty() && sms <= gpcs.back(); sms += cluster_size) {
      for (std::size_t gpc = lone; gpc < gpcs.size(); ++gpc) {
        if (sms <= gpcs[gpc]) groups.push_back(sms <= kUsualSms ? gpc : gpcs.size());
      }
    }
    by_gpc_.resize(smaller<std::size_t>(groups.size(), kMostRenumbered));
    std::iota(by_gpc_.begin(), by_gpc_.end(), 0);
    std::stable_sort(by_gpc_.begin(), by_gpc_.end(), [&](int one, int other) { return groups[one] < groups[other]; });
  }

  void renumber(Arguments& args, std::int64_t clusters) const {
    int number = 0;
    for (const int cluster : by_gpc_) {
      if (cluster < clusters) args.renumbering[cluster] = static_cast<signed char>(number++ - cluster);
    }
  }

 private:
  std::vector<int> by_gpc_;
};

}  // namespace gemmtune
