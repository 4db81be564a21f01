// Where a problem's search gets its candidates: from the built-in families, or from a user's template.
#pragma once

#include <memory>

#include "tuner/search/context.hpp"

namespace gemmtune {

/// The candidates of one problem, in waves. Several waves may be with the compiler at once.
class CandidateSource {
 public:
  /// How far the search has come.
  struct Progress {
    std::size_t ordered;
    bool is_stuck;  ///< all that it ordered have raced, and none works
  };

  CandidateSource() = default;
  CandidateSource(const CandidateSource&) = delete;
  CandidateSource& operator=(const CandidateSource&) = delete;
  virtual ~CandidateSource() = default;

  /// What has been enumerated and pruned so far.
  [[nodiscard]] virtual const Census& census() const = 0;

  /// How many candidates it orders at most, and how many it expects to.
  [[nodiscard]] virtual std::size_t most() const = 0;
  [[nodiscard]] virtual std::size_t likely() const { return most(); }

  /// Whether it offers only the leaders of an earlier search.
  [[nodiscard]] virtual bool only_retimes() const { return false; }

  [[nodiscard]] virtual bool wants_more(const Progress& progress) const = 0;

  /// Sends a wave of up to `count` to the compiler, and returns how many; 0 if none is left. The wave may also have
  /// some that cost no compiling, which don't count.
  virtual std::size_t order_wave(std::size_t count, const Progress& progress) = 0;

  /// Waits for the oldest wave.
  virtual std::vector<CompiledCandidate> take_wave() = 0;

  /// It failed before its first race. The source may add to the trial's reason.
  virtual void on_rejected(CompiledCandidate& built) = 0;

  /// Learns from a screening round, and returns those that didn't fail, the most deserving of another first.
  virtual std::vector<CompiledCandidate> rank(std::vector<CompiledCandidate> field, bool at_power_limit) = 0;
};

/// What a search tunes in place of the built-in families.
struct TemplateToTune {
  std::string name;   ///< as in a Key
  std::string scope;  ///< its source, and the values that the user asked for
  std::function<std::unique_ptr<CandidateSource>(const SearchContext&, const Problem&)> candidates_for;
};

}  // namespace gemmtune
