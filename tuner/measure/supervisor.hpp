// Runs candidates in a worker, such that one which faults or hangs costs only itself.
#pragma once

#include <optional>
#include <vector>

#include "tuner/measure/remote.hpp"

namespace gemmtune {

/// A kernel's race: a time, or the reason that it has none.
struct Measurement {
  Verdict verdict;
  std::optional<Timing> timing;
  bool outpaced = false;   ///< it was told apart from the leader
  bool throttled = false;  ///< in a sustained race, the GPU lowered its clock for it
};

struct RaceResult {
  std::vector<Measurement> measurements;
  std::optional<Timing> cublas;
  std::optional<Timing> cublas_lt;
  RaceRules rules;  ///< that it went by
};

/// What kernels are judged against has failed on one problem, on a GPU that still works.
class ReferenceFailed : public Error {
 public:
  using Error::Error;
};

class Supervisor {
 public:
  /// `known_good` is an `nn` kernel. Every new worker must get a right result from it before it judges a candidate,
  /// so that a sick GPU stops the search, with an Error, and condemns nothing.
  Supervisor(RemoteGpu& gpu, Gpu card, int device, std::string probes, Kernel known_good);

  /// As it started; empty if they couldn't be measured.
  [[nodiscard]] const std::optional<MeasuredRates>& rates() const { return rates_; }

  /// Throws a ReferenceFailed if the fault isn't the kernel's.
  Verdict check(const Kernel& kernel, const std::vector<Check>& checks);

  /// The kernel must give the bits that `general` does with the rows in other batches. So all that pass agree.
  Verdict check_invariance(const Kernel& kernel, const Problem& problem, const Kernel& general);

  RaceResult race(const Race& race) { return race_survivors(race, std::vector<Measurement>(race.kernels.size())); }

  /// Those of the kernels that fail their entry checks get that verdict, and the others race: in fewer, sustained
  /// turns if any of them reaches the power limit.
  RaceResult check_and_race(Race race, bool allow_local_memory = false);

  /// It asks the card, which takes an eighth of a second. The kernel must have passed a check.
  bool reaches_power_limit(const Problem& problem, const Kernel& kernel);

  /// A look takes 5 ms, so an answer of no stands for as long as `stands_for`.
  bool gpu_is_shared(Seconds stands_for = {});

 private:
  void start_worker();
  void prepare(const Check& check);

  /// The kernels whose `measurements` have no failure yet.
  RaceResult race_survivors(const Race& race, std::vector<Measurement> measurements);

  /// Does `work` on a healthy worker, and turns the worker's death into a verdict.
  template <class Work>
  Verdict attempt(const Work& work, bool guarded = false);

  RemoteGpu& gpu_;
  Gpu card_;
  int device_;
  std::string probes_;
  Kernel known_good_;
  std::optional<MeasuredRates> rates_;
  Clock::time_point seen_idle_;
};

}  // namespace gemmtune
