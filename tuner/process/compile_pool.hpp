// Compiles on all cores, each in a worker process, through the cache.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/compile/cache.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "tuner/process/worker.hpp"

namespace gemmtune {

struct CompileResult {
  Compiled compiled;
  bool timed_out = false;  ///< if so, the log says after how long
};

/// The cores that this process may run on, which under a batch scheduler are fewer than the machine's.
int usable_cores();

class CompilePool {
 public:
  using Future = std::shared_future<CompileResult>;

  /// `worker` is a program that calls `serve_compiles`.
  CompilePool(const Command& worker, CubinCache& cache, Seconds patience = Seconds(60));
  CompilePool(const CompilePool&) = delete;
  CompilePool& operator=(const CompilePool&) = delete;
  ~CompilePool();

  /// First come, first served. A job that is already waiting isn't compiled twice.
  Future submit(const CompileJob& job);

  /// How many jobs weren't in the cache.
  [[nodiscard]] std::int64_t misses() const { return misses_; }

 private:
  struct Order {
    CompileJob job;
    std::promise<CompileResult> promise;
  };

  void work(const Command& command);
  std::optional<Order> next_order();
  CompileResult compile(Worker& worker, const CompileJob& job);

  CubinCache& cache_;
  Seconds patience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Order> queue_;
  std::map<std::string, Future> unfinished_;  ///< by the job's hash
  std::atomic<std::int64_t> misses_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

void serve_compiles(const Nvrtc& nvrtc);

}  // namespace gemmtune
