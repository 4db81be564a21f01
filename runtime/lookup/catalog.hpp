// Chooses the kernel for a problem on one GPU.
#pragma once

#include <map>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "runtime/lookup/advantage.hpp"
#include "runtime/lookup/slot.hpp"
#include "support/error.hpp"

namespace gemmtune {

/// From best to worst. The values are those of `gemmtune_match`.
enum class Match : std::uint8_t { exact, same_arch, estimated, nearest, model_default };

std::string to_string(Match match);

struct Pick {
  Slot* slot;
  Match match;
  const Winner* winner;  ///< if it was stored for this very problem

  /// Two configs can compile to one cubin, and then share a slot.
  [[nodiscard]] const Config& config() const { return winner != nullptr ? winner->trial.config : slot->config(); }
};

/// What the choice for an untuned problem goes by.
struct Evidence {
  std::optional<Bracket> bracket;  ///< if it lies in a tuned range, whose kernels can run here
  Neighbourhood neighbourhood;
};

struct ProblemHash {
  std::size_t operator()(const Problem& problem) const;
};

/// Whether one kernel is best for both.
struct SameProblem {
  bool operator()(const Problem& a, const Problem& b) const;
};

template <class Value>
using ProblemMap = std::unordered_map<Problem, Value, ProblemHash, SameProblem>;

/// Safe for many threads. A problem that was measured, or that the thread met lately, takes no lock and allocates
/// nothing. What is kept of untuned ones is bounded.
class Catalog {
 public:
  /// For a card that is only assumed, `driver` may be 0.
  Catalog(Sources& sources, const Gpu& gpu, int driver);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }

  /// Unlike its address, never another catalog's; and never 0.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// The problem's sizes are at least 1. One with a residual and no winner gets the kernel that it would without.
  /// Throws NoKernel if none is stored and none can be compiled.
  Pick choose(const Problem& problem);

  /// The launcher of the best choice that can be loaded. The GPU's context must be current.
  const Launcher& launcher_for(const Problem& problem);

  /// For a call that multiplies nothing, which all kernels of a kind do alike: one that is loaded already, else one
  /// that is stored.
  const Launcher& any_launcher_for(const Problem& problem);

  /// Where it has one, `choose` gives a stored kernel. But an invariant problem always has one.
  Advantage advantage(const Problem& problem, Rival rival);

  /// For a problem that has no winner. It is valid as long as the catalog.
  Evidence evidence_for(const Problem& problem);

 private:
  /// Kernels to choose among.
  struct Options {
    std::vector<Slot*> slots;
    std::vector<std::optional<Candidate>> candidates;  ///< one for each slot; empty if today's model doesn't know it

    void add(Slot* slot, const std::optional<Candidate>& candidate) {
      slots.push_back(slot);
      candidates.push_back(candidate);
    }
  };

  /// What is stored for one kind.
  struct KernelsOfKind {
    Options options;
    std::vector<TunedPoint> points;
  };

  Pick recall_untuned(const Problem& problem);
  const Pick* own_winner(const Problem& problem);
  Pick choose_unmeasured(const Problem& problem);
  Pick choose_for_residual(const Problem& problem);
  Evidence evidence_among(std::span<const TunedPoint> points, const Problem& problem);
  Pick choose_untuned(const Problem& problem, const Evidence& evidence, bool was_searched);
  Slot& slot_of(const TunedPoint& point) { return stored_.at(point.winner->kernel_hash); }
  const KernelsOfKind& kernels_of(const Kind& kind);
  KernelsOfKind gather(const Kind& kind);
  Options default_options(const Problem& problem);

  Sources& sources_;
  Gpu gpu_;
  int driver_;
  std::uint64_t serial_;

  // Fixed once it is constructed.
  std::unordered_map<std::string_view, Slot> stored_;
  ProblemMap<std::vector<Pick>> tuned_;
  std::map<Kind, std::vector<Slot*>> stored_by_kind_;
  std::set<const Slot*> general_slots_;

  std::shared_mutex mutex_;
  std::map<Kind, KernelsOfKind> kinds_;
  std::map<std::pair<Kind, Candidate>, Slot> defaults_;
  ProblemMap<Options> default_options_;
  ProblemMap<Pick> untuned_;
};

}  // namespace gemmtune
