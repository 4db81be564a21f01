// From a candidate to a kernel that may be run: render, compile, screen.
#pragma once

#include "db/records.hpp"
#include "tuner/measure/probes.hpp"
#include "tuner/process/compile_pool.hpp"

namespace gemmtune {

/// A candidate on its way through the pipeline. The kernel is only there if the trial's status is `ok`.
struct CompiledCandidate {
  Trial trial;
  Kernel kernel;
  Candidate candidate;    ///< without a family if it came from the database
  bool outpaced = false;  ///< in its last race

  [[nodiscard]] bool has_failed() const { return trial.status != Status::ok; }
  /// 0 if it has no time.
  [[nodiscard]] double microseconds() const { return trial.timing ? trial.timing->microseconds : 0; }
};

/// A candidate that is still being compiled.
class PendingCandidate {
 public:
  PendingCandidate(CompiledCandidate built, CompilePool::Future compiled, bool screened)
      : built_(std::move(built)), compiled_(std::move(compiled)), screened_(screened) {}

  [[nodiscard]] CompiledCandidate get() const;

 private:
  friend class Builder;

  CompiledCandidate built_;
  CompilePool::Future compiled_;
  bool screened_;
  CompiledSizes sizes_{};
  CompilePool::Future sized_;  ///< if it has sizes
};

class Builder {
 public:
  /// `compile_worker` is a program that calls `serve_compiles` with the same NVRTC.
  Builder(Nvrtc nvrtc, const Command& compile_worker);

  [[nodiscard]] const Nvrtc& nvrtc() const { return nvrtc_; }
  [[nodiscard]] std::int64_t cache_misses() const { return pool_.misses(); }
  [[nodiscard]] bool is_cached(const CompileJob& job) const { return cache_.find(job).has_value(); }

  PendingCandidate build(const Candidate& candidate, const Task& task);

  /// The same, with a second cubin for the sizes of the task's problem, if that passes the screen too. The trial is the
  /// first one's, so they go stale together, and a wrong result from either bars both.
  PendingCandidate build_sized(const Candidate& candidate, const Task& task);

  /// As PTX, for a GPU newer than the task's. PTX comes with no report, so it isn't screened.
  PendingCandidate build_ptx(const Candidate& candidate, const Task& task);

  /// The general kernel (see `general_candidate`).
  PendingCandidate build_general(const Gpu& gpu, const Kind& kind);

  CompilePool::Future compile(const CompileJob& job) { return pool_.submit(job); }

  /// The probe kernels.
  CompilePool::Future build_probes(const Gpu& gpu) { return pool_.submit(probes_job(gpu.arch)); }

 private:
  PendingCandidate start(const Candidate& candidate, const Task& task, const CompileJob& job);

  Nvrtc nvrtc_;
  CubinCache cache_;
  CompilePool pool_;
};

/// Whether today's templates would give the trial's config the very source that it had.
bool has_current_source(const Key& key, const Trial& trial);

}  // namespace gemmtune
