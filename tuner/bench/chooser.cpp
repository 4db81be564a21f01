#include "tuner/bench/chooser.hpp"

#include <tuple>

namespace gemmtune {

Winner as_winner(const Pick& pick, const Problem& problem, int arch) {
  Winner winner{
      {{arch, "", 0}, problem, ""}, {.config = pick.slot->config(), .registers = pick.slot->registers()}, {}, ""};
  if (pick.winner != nullptr) winner = *pick.winner;
  winner.key.problem = problem;
  return winner;
}

void Chooser::compile_ahead(const Workload& workload, Builder& builder) {
  for (const WorkloadEntry& entry : workload) {
    try {
      const Slot* slot = catalog_.choose(entry.problem).slot;
      if (slot->is_stored() || compiling_.contains(slot)) continue;
      if (const auto candidate = find_candidate(slot->config()))
        compiling_.emplace(slot, builder.build(*candidate, make_task(entry.problem, catalog_.gpu())));
    } catch (const NoKernel&) {
      continue;  // `choose` will say why, when the problem's turn comes
    }
  }
}

Chosen Chooser::choose(const Problem& problem) {
  while (true) {
    const Pick pick = catalog_.choose(problem);
    // The pool leaves its cubin in the cache, where the slot finds it and screens it as it does in an application.
    if (const auto ahead = compiling_.extract(pick.slot)) std::ignore = ahead.mapped().get();
    if (pick.slot->fetch()) return {as_winner(pick, problem, catalog_.gpu().arch), pick.match, pick.slot->kernel()};
  }
}

}  // namespace gemmtune
