// The first GPU and a compiler, for the tools that time far more configs than a search does.
#pragma once

#include <map>

#include "tests/model/recording.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune::study {

class Harness {
 public:
  Harness();

  [[nodiscard]] const Gpu& gpu() const { return device_.gpu; }

  /// Starts compiling those that aren't compiled yet.
  void order(const std::vector<Candidate>& candidates, const Problem& problem);

  /// All that were ever ordered for the layout.
  [[nodiscard]] std::vector<Candidate> stock(Layout layout) const;

  bool reaches_power_limit(const Candidate& candidate, const Problem& problem);

  /// Checks the candidates, and times them in one race. Those that are rejected get no time.
  Times race(const std::vector<Candidate>& candidates, const Problem& problem, const RaceRules& rules);

 private:
  Nvrtc nvrtc_;
  Builder builder_;
  RemoteGpu worker_;
  Device device_;
  Supervisor supervisor_;
  std::map<std::pair<Layout, Candidate>, PendingCandidate> ordered_;
};

}  // namespace gemmtune::study
