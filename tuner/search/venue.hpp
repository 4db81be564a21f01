// Where contests are held, and what all their stages do there.
#pragma once

#include <optional>

#include "db/database.hpp"
#include "tuner/measure/supervisor.hpp"
#include "tuner/search/builder.hpp"
#include "tuner/search/options.hpp"

namespace gemmtune {

struct Venue {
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
  [[nodiscard]] Task task_of(const Problem& problem) const { return make_task(problem, gpu, options.shared_limit); }

  /// An entrant that fails gets the verdict. Without a GPU, only one that is known to be wrong does.
  bool passes(Entrant& entrant, const std::vector<Check>& checks) const;

  /// Gives each entrant its time or its failure. Returns cuBLAS's time.
  std::optional<Timing> race(const Problem& problem, std::vector<Entrant>& entrants, const RaceRules& rules) const;

  void record(const Problem& problem, const std::vector<Trial>& trials) const;
};

/// For a key that `Database::add_trials` returned.
std::string withdrawal_notice(const Key& key);

}  // namespace gemmtune
