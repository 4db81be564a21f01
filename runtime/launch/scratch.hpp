// Scratch for the calls that repack, split or stream K, such that no two that may run at once ever share any.
#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/launch/capture.hpp"
#include "runtime/launch/context.hpp"
#include "runtime/launch/launcher.hpp"

namespace gemmtune {

/// Device memory of the current context, which may be destroyed before this is.
class ScratchBuffer {
 public:
  ScratchBuffer(cuda::Handle context, std::size_t bytes) : context_(context), bytes_(bytes) {
    const CaptureRelaxed relaxed;
    cuda::driver().allocate(&data_, bytes);
    cuda::driver().pointer_attribute.attempt(&id_, cuda::kPointerBufferId, data_);
  }
  ScratchBuffer(const ScratchBuffer&) = delete;
  ScratchBuffer& operator=(const ScratchBuffer&) = delete;

  /// If the context has gone, so has the memory, and its address may be another's by now. An id is never reused.
  ~ScratchBuffer() {  // NOLINT(bugprone-exception-escape): only loading the driver throws, and that is done
    unsigned long long id = 0;
    if (driver_.pointer_attribute.attempt(&id, cuda::kPointerBufferId, data_) != 0 || id != id_) return;
    if (driver_.push_context.attempt(context_) != 0) return;
    const CaptureRelaxed relaxed;
    driver_.free.attempt(data_);
    driver_.pop_context.attempt(&context_);
  }

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  const cuda::Driver& driver_ = cuda::driver();
  cuda::Handle context_;
  std::size_t bytes_;
  void* data_ = nullptr;
  unsigned long long id_ = 0;
};

/// Each stream has scratch of its own, and so has each branch of each captured graph, since graphs from one stream may
/// be replayed side by side. A graph's goes to a later capture once the graph is destroyed. Safe for many threads.
class ScratchPool {
 public:
  /// Launches with scratch from the pool, if the plan needs any. The stream's context must be current.
  void launch(const Launcher& launcher, const Plan& plan, cuda::Handle context, cuda::Handle stream) {
    if (plan.scratch_bytes() == 0) return launcher.launch(plan, nullptr, stream);
    with_space(context, stream,
               [&](Space& space) { launcher.launch(plan, space.at_least(plan.scratch_bytes(), context), stream); });
  }

  /// After this, calls on the stream that need no more than `bytes` allocate nothing, however many streams follow.
  void reserve(std::size_t bytes, cuda::Handle context, cuda::Handle stream) {
    if (bytes == 0 || Capture::of(stream).is_active) return;  // a captured call finds its own
    with_space(context, stream, [&](Space& space) {
      space.reserved = true;
      space.at_least(bytes, context);
    });
  }

 private:
  /// The driver doesn't tell when a stream is destroyed. So of a context's streams that weren't reserved for, only
  /// this many keep their scratch: those used last.
  static constexpr std::size_t kMostStreams = 128;

  /// The ids of a context, and of a stream or a capture.
  using Owner = std::pair<unsigned long long, unsigned long long>;
  using Flag = std::shared_ptr<std::atomic<bool>>;

  struct Space {
    Owner owner;
    std::atomic<bool> reserved = false;
    std::mutex mutex;
    std::list<ScratchBuffer> buffers;
    Flag graph_gone;                   ///< these two are for a graph's
    cuda::Handle last_user = nullptr;  ///< a node

    /// Queued calls and graphs may still use the smaller buffers, so those stay. Doubling bounds their total.
    void* at_least(std::size_t bytes, cuda::Handle context) {
      const std::size_t have = buffers.empty() ? 0 : buffers.back().bytes();
      if (have < bytes) buffers.emplace_back(context, round_up(std::max(bytes, 2 * have), std::size_t{1} << 20));
      return buffers.back().data();
    }
  };

  /// A lock is held for the whole use, or two threads could interleave their steps.
  template <class Use>
  void with_space(cuda::Handle context, cuda::Handle stream, const Use& use) {
    Owner owner;
    cuda::driver().context_id(context, &owner.first);
    if (Capture::of(stream).is_active) {
      const std::scoped_lock lock(graphs_mutex_);
      Space& space = graph_space(owner.first, Capture::of(stream));
      use(space);
      space.last_user = Capture::of(stream).only_last_node();
      return;
    }
    cuda::driver().stream_id(stream, &owner.second);
    const std::shared_ptr<Space> space = stream_space(owner);
    const std::scoped_lock lock(space->mutex);
    use(*space);
  }

  std::shared_ptr<Space> stream_space(const Owner& owner) {
    const CaptureRelaxed relaxed;
    std::shared_ptr<Space> evicted;  // freeing waits for the GPU, so it comes after the lock is released
    const std::scoped_lock lock(streams_mutex_);
    const auto found =
        std::find_if(streams_.begin(), streams_.end(), [&](const auto& space) { return space->owner == owner; });
    if (found != streams_.end()) {
      streams_.splice(streams_.begin(), streams_, found);
      return streams_.front();
    }
    std::size_t kept = 0;
    const auto surplus = std::find_if(streams_.begin(), streams_.end(), [&](const auto& space) {
      return !space->reserved && space->owner.first == owner.first && ++kept == kMostStreams;
    });
    if (surplus != streams_.end()) {
      evicted = std::move(*surplus);
      streams_.erase(surplus);
    }
    streams_.push_front(std::make_shared<Space>());
    streams_.front()->owner = owner;
    return streams_.front();
  }

  /// A stream that is being captured can't be asked for its id, and its handle may have been another branch's. So a
  /// call takes the scratch of one that it is sure to follow.
  Space& graph_space(unsigned long long context_id, const Capture& capture) {
    const Owner owner{context_id, capture.id};
    std::map<cuda::Handle, Space*> by_last_user;
    Space* unused = nullptr;
    for (Space& space : graphs_) {
      if (space.owner == owner && space.last_user != nullptr) by_last_user[space.last_user] = &space;
      if (space.owner.first == context_id && *space.graph_gone) unused = &space;
    }
    if (cuda::Handle node = capture.nearest_forerunner(by_last_user)) return *by_last_user[node];

    Flag gone = flag_for_the_end_of(capture.graph);
    Space& space = unused != nullptr ? *unused : graphs_.emplace_back();
    space.owner = owner;
    space.graph_gone = std::move(gone);
    space.last_user = nullptr;
    return space;
  }

  /// The driver raises it when the graph, every copy and instance of it, and their last launches have ended.
  static Flag flag_for_the_end_of(cuda::Handle graph) {
    Flag flag = std::make_shared<std::atomic<bool>>(false);
    const auto raise = [](void* held) { **std::unique_ptr<Flag>(static_cast<Flag*>(held)) = true; };
    cuda::Handle object = nullptr;
    cuda::driver().create_user_object(&object, new Flag(flag), raise, 1, cuda::kUserObjectNoSync);
    cuda::driver().give_to_graph(graph, object, 1, cuda::kUserObjectMove);
    return flag;
  }

  std::mutex streams_mutex_;
  std::list<std::shared_ptr<Space>> streams_;  ///< most recently used first
  std::mutex graphs_mutex_;
  std::list<Space> graphs_;
};

}  // namespace gemmtune
