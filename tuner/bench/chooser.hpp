// The kernels that the library would run from a database, fetched for a race.
#pragma once

#include <map>

#include "runtime/lookup/catalog.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune {

/// The pick's kernel as a winner for the problem. Only the problem's own winner has a time that says anything of it.
Winner as_winner(const Pick& pick, const Problem& problem, int arch);

struct Chosen {
  Winner winner;
  Match match;
  Kernel kernel;
};

class Chooser {
 public:
  Chooser(Sources& sources, const Device& device) : catalog_(sources, device.gpu, device.driver) {}

  /// Starts to compile the defaults that these problems need, side by side; the library would do so one by one.
  void compile_ahead(const Workload& workload, Builder& builder);

  /// Throws an Error if no kernel can run the problem.
  Chosen choose(const Problem& problem);

 private:
  Catalog catalog_;
  std::map<const Slot*, PendingCandidate> compiling_;
};

}  // namespace gemmtune
