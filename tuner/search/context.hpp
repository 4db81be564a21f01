// What every stage of a search works with: the database, the compiler, the GPU, and its counts.
#pragma once

#include <optional>

#include "db/database.hpp"
#include "tuner/measure/supervisor.hpp"
#include "tuner/search/builder.hpp"
#include "tuner/search/options.hpp"

namespace gemmtune {

/// How many configs reached each stage of a search, and why the others didn't.
struct Funnel {
  Census census;
  std::int64_t compiled = 0;
  std::map<Status, std::int64_t> rejected;
  std::int64_t timed = 0;
  std::int64_t recalled = 0;  ///< of all these, how many an earlier run had tried

  void count(const Trial& trial) {
    ++compiled;
    if (trial.status != Status::ok) ++rejected[trial.status];
    if (trial.timing) ++timed;
  }

  Funnel& operator+=(const Funnel& other) {
    census += other.census;
    compiled += other.compiled;
    for (const auto& [status, number] : other.rejected) rejected[status] += number;
    timed += other.timed;
    recalled += other.recalled;
    return *this;
  }
};

struct SearchContext {
  Database& database;
  Builder& builder;
  const SearchOptions& options;
  Gpu gpu;
  int driver;
  Supervisor* supervisor = nullptr;  ///< null for estimates; else there by the first race
  std::string source_template;       ///< as in a Key
  std::function<void(std::string_view)> on_warning;

  [[nodiscard]] bool measures() const { return !gpu.name.empty(); }
  [[nodiscard]] Key key_of(const Problem& problem) const { return {target_of(gpu), problem, source_template}; }
  [[nodiscard]] Task task_of(const Problem& problem) const {
    Task task = make_task(problem, gpu, options.shared_limit);
    task.is_timed = measures();
    return task;
  }

  /// A candidate that fails gets the verdict. Without a GPU, only one that is known to be wrong does.
  bool passes(CompiledCandidate& built, const std::vector<Check>& checks) const;

  /// Gives each candidate its time or its failure. Returns cuBLAS's time. Where the best of cuBLASLt races too,
  /// the times of those that beat it say so.
  std::optional<Timing> race(const Problem& problem, std::vector<CompiledCandidate>& candidates,
                             const RaceRules& rules) const;

  void record(const Problem& problem, const std::vector<Trial>& trials) const;
};

/// For a key that `Database::add_trials` returned.
std::string withdrawal_notice(const Key& key);

}  // namespace gemmtune
