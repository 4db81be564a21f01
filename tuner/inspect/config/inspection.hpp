// What `gemmtune inspect` finds out about a config, apart from finding a GPU and printing.
#pragma once

#include "kernel_templates/shared_access.hpp"
#include "tuner/inspect/config/choice.hpp"
#include "tuner/inspect/footprint.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune {

/// A config, and what the rules and the compiler make of it.
struct InspectedKernel {
  Config config;
  std::optional<Candidate> candidate;  ///< empty for a stored winner that today's templates don't have
  std::vector<BrokenRule> broken;
  Verdict screening;
  std::string compiler;
  Kernel kernel;                       ///< it has an image even with local memory
  std::optional<Footprint> footprint;  ///< if it has an image

  [[nodiscard]] bool breaks_a_limit() const;
  [[nodiscard]] bool is_clean() const { return footprint && screening.ok(); }
};

/// What became of the config in the last search that tried it on some target.
struct PastTrial {
  Target target;
  Trial trial;
  bool stale;  ///< the templates have changed since
};

/// The same config with one value of SMEM.
struct SmemVariant {
  InspectedKernel inspected;
  SharedTraffic traffic;
  int ways;
  Fetches fetches = {};
};

struct Inspection {
  Task task;
  InspectedKernel subject;
  std::optional<Winner> stored;     ///< if the subject is a stored winner
  bool stale = false;               ///< and the templates have changed since
  std::vector<std::string> chosen;  ///< the parameters that the cost model filled in
  std::vector<PastTrial> past;

  std::vector<SharedAccess> accesses;
  std::vector<SmemVariant> variants;
  std::string local_memory_causes;
  std::optional<InspectedKernel> clean_twin;
  std::optional<TimeTrial> race;

  /// `ok`, `pruned` or a trial's status, and why.
  [[nodiscard]] std::pair<std::string, std::string> verdict() const;
};

class Inspector {
 public:
  struct Request {
    Problem problem;
    bool shape_was_named;
    std::vector<std::string> families;
    std::vector<std::string> sets;
    std::optional<int> shared_limit;
  };

  /// Reads the database, so that a damaged one needn't wait for the driver.
  Inspector(Request request, std::optional<Database> database);

  /// Whether it has asked for a stored winner, if there is one.
  [[nodiscard]] bool wants_stored() const {
    return request_.shape_was_named && request_.sets.empty() && !request_.shared_limit;
  }

  /// The architecture of the shape's stored winners, if there is just one.
  [[nodiscard]] std::optional<int> stored_arch() const;

  /// The stored winner, unless the flags ask for another config or there is none.
  [[nodiscard]] Inspection examine(const Gpu& gpu, Builder& builder) const;

  /// Races the config against its clean kin, the stored winner and cuBLAS, unless it can't be run.
  void time(Inspection& inspection, const Device& device, Builder& builder) const;

 private:
  /// The one that the library would run.
  [[nodiscard]] std::optional<Winner> winner_for(const Gpu& gpu) const;
  [[nodiscard]] Inspection examine_stored(const Winner& winner, Gpu gpu) const;
  [[nodiscard]] Inspection examine_named(const Gpu& gpu, Builder& builder) const;
  [[nodiscard]] std::vector<PastTrial> past_trials(const Config& config, const Gpu& gpu) const;

  Request request_;
  std::optional<Database> database_;
  std::vector<Winner> winners_;  ///< of the problem
};

/// Adds what takes more compiles: the conflicts under each value of SMEM, and for local memory its causes and a
/// twin that has none.
void compare_with_kin(Inspection& inspection, Builder& builder);

/// The kernel as `cuda`, `ptx` or `cubin`. Throws an Error if there is none.
std::string emitted(std::string_view form, const Inspection& inspection, Builder& builder);

std::string inspection_text(const Inspection& inspection);
std::string inspection_json(const Inspection& inspection);

}  // namespace gemmtune
