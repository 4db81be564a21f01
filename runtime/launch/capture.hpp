// Where a stream stands in the graph that it is being captured into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

#include "runtime/launch/driver.hpp"

namespace gemmtune {

/// Valid until the stream gets more work.
struct Capture {
  bool is_active = false;
  std::uint64_t id = 0;
  cuda::Handle graph = nullptr;
  const cuda::Handle* last_nodes = nullptr;  ///< those that the stream's next kernel will follow
  std::size_t last_count = 0;

  static Capture of(cuda::Handle stream) {
    Capture capture;
    int status = 0;
    const void* edges = nullptr;  // the driver refuses a query that would leave them out
    cuda::driver().capture_info(stream, &status, &capture.id, &capture.graph, &capture.last_nodes, &edges,
                                &capture.last_count);
    capture.is_active = status == cuda::kCaptureActive;
    return capture;
  }

  [[nodiscard]] cuda::Handle only_last_node() const { return is_active && last_count == 1 ? *last_nodes : nullptr; }

  /// A node in `wanted` that the stream's next kernel will follow, directly or not; null if there is none.
  template <class Nodes>
  [[nodiscard]] cuda::Handle nearest_forerunner(const Nodes& wanted) const {
    if (wanted.empty()) return nullptr;
    std::vector<cuda::Handle> queue(last_nodes, last_nodes + last_count);
    std::set<cuda::Handle> seen;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      cuda::Handle node = queue[next];
      if (wanted.count(node) != 0) return node;
      if (!seen.insert(node).second) continue;
      std::size_t count = 0;
      cuda::driver().node_dependencies(node, nullptr, nullptr, &count);
      if (count == 0) continue;
      std::vector<cuda::EdgeData> edges(count);
      queue.resize(queue.size() + count);
      cuda::driver().node_dependencies(node, &queue[queue.size() - count], edges.data(), &count);
    }
    return nullptr;
  }
};

}  // namespace gemmtune
