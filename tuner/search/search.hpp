// A search over a whole workload.
#pragma once

#include <functional>
#include <optional>

#include "db/database.hpp"
#include "tuner/measure/remote.hpp"
#include "tuner/measure/supervisor.hpp"
#include "tuner/search/candidate_source.hpp"
#include "tuner/search/context.hpp"
#include "tuner/search/options.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// The GPU that a command works on: one of this machine's, or for estimates a card that is assumed.
struct Device {
  Gpu gpu;
  RemoteGpu* worker = nullptr;  ///< null for estimates
  int index = 0;
  int driver = 0;
};

/// Opens the device. Throws an Error if its driver can't load what the builder's compiler makes. `meanwhile` runs
/// once the kernels that this needs are with the compiler, so that it can queue more behind them.
Supervisor supervise(const Device& device, Builder& builder, const std::function<void()>& meanwhile = [] {});

struct Outcome {
  WorkloadEntry entry;
  std::optional<Winner> winner;  ///< as stored now; empty if this search failed
  bool searched = false;         ///< false if an earlier run had finished it
  std::string remark;            ///< why it failed, or what else the user should know
  Funnel funnel;
  int device = 0;
  bool cut_short = false;  ///< by the budget
  bool retimed = false;    ///< only the leaders of an earlier search raced
  bool disturbed = false;  ///< by other work on the GPU
  std::vector<Trial>
      trials;  ///< of a template, the first of each config. Without a GPU, those that are `ok` are unchecked
};

struct SearchEvents {
  std::function<void(const WorkloadEntry&, double share_of_all)> on_progress = [](const auto&, double) {};
  std::function<void(const Outcome&)> on_outcome = [](const auto&) {};
  std::function<void(std::string_view)> on_warning = [](auto) {};
};

/// Throws an InputError if the search can't be done as asked, so that a caller can find out before it changes anything.
void vet_search(const Workload& workload, const SearchOptions& options, const Gpu& gpu);

/// Stores a winner for each problem: of the user's `own` template, or else of the built-in families, with the general
/// kernels. Problems that the same search has finished are skipped, or only re-timed if the driver, compiler or
/// templates have changed since. A range has an outcome for each point.
std::vector<Outcome> search(const Workload& workload, const SearchOptions& options, const Device& device,
                            Builder& builder, Database& database, const SearchEvents& events = {},
                            const TemplateToTune* own = nullptr);

}  // namespace gemmtune
