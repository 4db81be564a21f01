// A libcuda.so.1 that runs nothing and records everything. $MOCK_CUDA_VERSION and $MOCK_CUDA_GPUS, a count, set it up.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel_templates/device/arguments.hpp"

namespace gemmtune::mock {

/// Newer than any compiler, so that it refuses only the cubins that a test means it to.
constexpr int kVersion = 90000;

/// The address of a matrix that has nothing behind it. Those of different numbers lie far apart.
inline Half* nowhere(std::uintptr_t number) { return reinterpret_cast<Half*>(number << 42); }  // NOLINT(*-int-to-ptr)

/// The image of the tuner's own kernels, which take no `Arguments`.
constexpr const char* kProbes = "probes";

struct Device {
  std::string name = "Mock GPU";
  int arch = 86;
  int sm_count = 82;
  int memory_mib = 24 << 10;
};

struct Context {
  int device = 0;
  std::uint64_t id = 0;
  unsigned green_sms = 0;  ///< its share, if it is a green one; the mock is then a driver before 13.0
};

struct Graph {
  std::uint64_t id = 0;
  std::vector<std::pair<void (*)(void*), void*>> user_objects;

  void destroy() {
    for (const auto& [release, object] : user_objects) release(object);
    user_objects.clear();
  }
};

struct Node {
  std::vector<const Node*> dependencies;
};

struct Stream {
  Context* context = nullptr;
  std::uint64_t id = 0;
  Graph* capture = nullptr;
  std::vector<const Node*> last_nodes;  ///< of the capture
};

struct Kernel {
  std::string image;
  std::string entry;
  std::set<int> devices;             ///< that have been told how much shared memory it needs
  std::set<std::uint64_t> contexts;  ///< that have loaded it
};

struct Launch {
  Arguments arguments;
  const Kernel* kernel;
  const void* stream;
  const Context* context;
  unsigned blocks;
};

struct Allocation {
  std::size_t bytes;
  std::uint64_t id;
  const Context* context;
};

/// How often the driver was asked for what can stall an application.
struct Stalls {
  int libraries = 0;
  int functions = 0;  ///< loaded into a context
  int allocations = 0;
  int frees = 0;

  bool operator==(const Stalls&) const = default;
};

/// A test may read and change it while no other thread is in the driver.
struct State {
  std::vector<Device> devices;
  std::size_t largest_allocation = std::size_t{1} << 36;

  std::vector<Launch> launches;
  std::vector<std::string> probes;                          ///< that were launched
  std::vector<std::pair<const void*, const void*>> copies;  ///< from and to
  std::map<const void*, Allocation> memory;
  Stalls stalls;
  int loaded_libraries = 0;

  std::uint64_t last_id = 0;
  std::map<int, Context> primary_contexts;
  std::deque<Context> contexts;
  std::deque<Stream> streams;
  std::deque<Graph> graphs;
  std::deque<Node> nodes;
  std::deque<Kernel> kernels;

  Context* new_context(int device = 0) { return &contexts.emplace_back(Context{device, ++last_id}); }
  Stream* new_stream(Context* context) { return &streams.emplace_back(Stream{context, ++last_id}); }
  Graph* begin_capture(Stream* stream) {
    stream->last_nodes.clear();
    return stream->capture = &graphs.emplace_back(Graph{++last_id});
  }

  /// Its memory goes, and the new one has the same address.
  void destroy_and_remake(Context* context) {
    std::erase_if(memory, [context](const auto& entry) { return entry.second.context == context; });
    context->id = ++last_id;
  }
};

[[gnu::visibility("default")]] State& state();

/// This thread's stack of contexts.
[[gnu::visibility("default")]] std::vector<Context*>& contexts_of_thread();

}  // namespace gemmtune::mock
