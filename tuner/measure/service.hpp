// What the program asks of a GPU. The real one answers in a worker process; tests bring their own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <filesystem>
#include <memory>
#include "db/records.hpp"
#include "support/error.hpp"
#include "tuner/measure/inputs.hpp"

namespace gemmtune {

struct Inventory {
  std::vector<Gpu> gpus;
  int driver = 0;
  std::string why_none;
};

/// One call whose every element is compared with the reference. Sizes may be 0 here. A problem with a residual has
/// that apart from C; in any other, beta scales C itself.
struct Check {
  Problem problem;
  Inputs inputs = Inputs::normal;
  float alpha = 1;
  float beta = 0;
  int runs = 1;                     ///< which must all give the same bits
  bool guarded = false;             ///< for a user's kernel, which may write anywhere: see GuardPages
  bool allow_local_memory = false;  ///< to show what it costs
  bool in_slices = false;           ///< as several calls, each with some of the rows
  bool shares_b = false;            ///< among the products of a batch
  bool in_parts = false;            ///< a batch of three, each of which names its own B and bias
};

/// How the reason of such a wrong result ends.
constexpr const char* kUnrepeatable = "two runs gave different bits";

struct Verdict {
  Status status = Status::ok;
  std::string reason;
  std::uint64_t bits = 0;  ///< if all is well, a checksum of the results

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

/// In each round every contender has one turn, in shuffled order.
struct RaceRules {
  int rounds = 0;  ///< at most
  double turn_ms = 0;
  bool separated = true;  ///< an empty kernel runs before every call, and its time counts
  bool with_cublas = false;
  bool with_cublas_lt = false;

  // After each stage, kernels that are told apart from the leader drop out. The race ends early once a gap of
  // `tie` among the rest would have shown.
  int rounds_per_stage = 0;  ///< 0: everyone runs every round
  double tie = 0;

  /// A GPU sets its clock by the power that it drew in the last tenth of a second or so. In short turns, a wasteful
  /// kernel runs on the clock that its rivals have saved. Running this long before each turn, it pays for itself.
  double settle_ms = 0;
  double preheat_ms = 0;  ///< for which the fastest runs first, so that short turns at least share a settled clock

  [[nodiscard]] bool is_sustained() const { return settle_ms > 0; }
};

struct Race {
  Problem problem;
  std::vector<Kernel> kernels;
  RaceRules rules;
};

/// Microseconds a call, in each round until the contender dropped out.
using Samples = std::vector<double>;

struct RaceSamples {
  std::vector<Samples> kernels;
  Samples cublas;  ///< empty if it isn't installed
  Samples cublas_lt;

  // In a sustained race alone.
  std::vector<Samples> clocks_mhz;  ///< the SMs' mean clock in each of the kernels' turns
  double resting_mhz = 0;           ///< their clock when nothing holds it down
};

/// The problem itself doesn't fit on the GPU.
class OutOfGpuMemory : public Error {
 public:
  using Error::Error;
};

/// Any other exception from `check` or `race` leaves the service unusable.
class GpuService {
 public:
  GpuService() = default;
  GpuService(const GpuService&) = delete;
  GpuService& operator=(const GpuService&) = delete;
  virtual ~GpuService() = default;

  virtual Inventory inventory() = 0;

  /// Does the slow parts of `open` and of a first race that need no kernel, so that they overlap with compiling.
  virtual void warm_up(int device) = 0;

  /// Comes before any check or race. `probes` is probes.cu, compiled for the device.
  virtual void open(int device, const std::string& probes) = 0;

  /// Empty if another process is using the GPU, or it has no room.
  virtual std::optional<MeasuredRates> measure_rates() = 0;

  /// Works out a check's reference ahead of it, so that no kernel gets the blame if that fails.
  virtual void prepare(const Check& check) = 0;

  /// The verdict of the first check that fails.
  virtual Verdict check(const Kernel& kernel, const std::vector<Check>& checks) = 0;

  virtual RaceSamples race(const Race& race) = 0;

  /// Whether another process is getting turns on the GPU just now.
  virtual bool is_shared() = 0;
};

/// The real GPU, as a worker process serves it. cuBLAS is looked for in `toolkit_libraries` first.
std::unique_ptr<GpuService> make_cuda_service(const std::filesystem::path& toolkit_libraries);

}  // namespace gemmtune
