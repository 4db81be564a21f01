#include "tuner/search/precompile.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fmt/core.h>
#include "tuner/search/explorer.hpp"
#include "tuner/search/general_kernels.hpp"
#include "tuner/search/range.hpp"

namespace gemmtune {
namespace {

std::vector<WorkloadEntry> points_of(const Workload& workload, const SearchOptions& options, const Gpu& gpu) {
  std::vector<WorkloadEntry> points;
  for (const WorkloadEntry& entry : workload) {
    for (const std::int64_t m : entry.is_range() ? next_points(entry, {}, gpu, options) : std::vector{entry.problem.m})
      points.push_back({entry.at(m), entry.name, entry.group});
  }
  return points;
}

}  // namespace

std::vector<Candidate> likely_candidates(const Task& task, const SearchOptions& options) {
  constexpr std::size_t kSimulated = 128;
  Explorer explorer(task, options);
  if (options.strategy == Strategy::exhaustive) return explorer.favourites(kMostExhaustive);
  std::vector<Candidate> all;
  for (auto wave = explorer.most_promising(kWave * kWavesAhead); !wave.empty() && all.size() < kSimulated;
       wave = explorer.most_promising(kWave)) {
    std::vector<Result> results(wave.size());
    std::ranges::transform(wave, results.begin(), [&](const Candidate& candidate) {
      return Result{candidate, Timing{candidate.predicted_us(task), 0, 1, ""}};
    });
    explorer.learn(results);
    all.insert(all.end(), wave.begin(), wave.end());
  }
  return all;
}

std::int64_t compile_ahead(const Workload& workload, const SearchOptions& options, const Gpu& gpu, Builder& builder,
                           const SearchEvents& events) {
  constexpr std::size_t kMostWaiting = 512;
  std::set<std::pair<Kind, Candidate>> ordered;
  std::deque<PendingCandidate> waiting;
  std::int64_t never_built = 0;
  const auto wait_until = [&](std::size_t left) {
    for (; waiting.size() > left; waiting.pop_front()) {
      const Status status = waiting.front().get().trial.status;
      if (status == Status::timeout || status == Status::compile_error) ++never_built;
    }
  };
  const auto order = [&](const Candidate& candidate, const Task& task) {
    if (ordered.emplace(task.problem.kind(), candidate).second) waiting.push_back(builder.build(candidate, task));
    wait_until(kMostWaiting);
  };

  const CompilePool::Future probes = builder.build_probes(gpu);
  std::set<Kind> kinds = general_kinds(workload);
  kinds.insert(Kind{});  // every worker proves itself on this one
  for (const Kind& kind : kinds)
    order(general_candidate(arch_of(gpu.arch), kind), make_task(dense_problem(0, 0, 0, kind), gpu));
  const std::vector<WorkloadEntry> points = points_of(workload, options, gpu);
  for (double done = 0; const WorkloadEntry& point : points) {
    events.on_progress(point, done++ / static_cast<double>(points.size()));
    const Task task = make_task(point.problem, gpu, options.shared_limit);

    for (const Candidate& candidate : likely_candidates(task, options)) order(candidate, task);
  }
  wait_until(0);
  probes.wait();
  const auto lost = std::ranges::count_if(ordered, [&](const auto& kernel) {
    const auto& [kind, candidate] = kernel;
    return !builder.is_cached(cubin_job(candidate, kind, arch_of(gpu.arch)));
  });
  if (lost > never_built) {
    throw Error(
        fmt::format("the cache didn't keep {} of {} kernels; check that $GEMMTUNE_CACHE can be written, and raise "
                    "$GEMMTUNE_CACHE_MIB",
                    lost - never_built, ordered.size()));
  }
  return std::ssize(ordered) + 1;
}

}  // namespace gemmtune
