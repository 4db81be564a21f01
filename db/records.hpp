// What the database holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <cmath>
#include "kernel_templates/cards.hpp"
#include "kernel_templates/config.hpp"
#include "kernel_templates/problem.hpp"

namespace gemmtune {

/// Whom results belong to: a GPU, known by its name, architecture and SM count; or, for estimates, an assumed card.
struct Target {
  int arch = 0;
  std::string gpu;  ///< empty for estimates
  int sm_count = 0;
  std::string card;  ///< of estimates; empty for the architecture's typical one

  [[nodiscard]] bool is_estimate() const { return gpu.empty(); }
  auto operator<=>(const Target&) const = default;
};

Target target_of(const Gpu& gpu);

/// With the rates that were measured on it, if any were.
Gpu as_measured(const Gpu& gpu, const std::map<Target, MeasuredRates>& rates);

/// As far as the table of cards can tell, without the GPU at hand. Empty for an architecture that can't be.
std::optional<Gpu> gpu_of(const Target& target);

/// The name of the card that an estimate assumes.
std::string assumed_card(const Target& target);

struct Key {
  Target target;
  Problem problem;
  std::string source_template;  ///< empty for the built-in families

  auto operator<=>(const Key&) const = default;
};

enum class Status : std::uint8_t { ok, compile_error, local_memory, wrong_result, fault, timeout };

std::string to_string(Status status);

/// Throws an Error for an unknown name.
Status parse_status(std::string_view name);

/// How the method of a time ends if another process had turns on the GPU.
constexpr std::string_view kOnSharedGpu = ", on a shared GPU";

/// In the method of a time that was taken at the power limit, on the clock that the kernel itself had led to.
constexpr std::string_view kSustainedTurns = "sustained turns";

/// In the method of a winner that has also raced the best of cuBLASLt, and beaten it by more than the noise.
constexpr std::string_view kAheadOfLt = ", ahead of the best of cuBLASLt";

/// A winner's spread gives away what no probe sees, as under MPS, where processes don't take turns.
constexpr int kWidestIdleSpreadPercent = 15;

struct Timing {
  double microseconds = 0;
  double spread = 0;  ///< the half-width of its 95% confidence interval, as a share of it
  int samples = 0;
  std::string method;

  [[nodiscard]] bool gpu_was_shared() const { return method.ends_with(kOnSharedGpu); }
  [[nodiscard]] bool is_sustained() const { return method.find(kSustainedTurns) != std::string::npos; }

  /// The ratio that a rival's time in the same race must exceed, for the lead to be more than noise.
  /// The few sustained turns of a final don't show their noise: the clock moves in steps of 1 or 2%.
  [[nodiscard]] double least_lead() const {
    return 1 + std::max(is_sustained() ? 0.06 / std::sqrt(std::max(samples, 1)) : 0.01, 1.5 * spread);
  }
  bool operator==(const Timing&) const = default;
};

/// One candidate, and what became of it. Without a GPU, `ok` means that it compiled and passed the screen.
struct Trial {
  Config config;
  Status status = Status::ok;
  std::string reason;
  std::string source_hash;  ///< if this or the compiler isn't today's, the trial is stale
  std::string compiler;     ///< "NVRTC 13.0"
  int driver = 0;           ///< 13000 for CUDA 13.0; 0 if it never ran
  int registers = 0;
  int stack_bytes = 0;
  int spill_bytes = 0;
  std::optional<Timing> timing;

  /// Spills live in the stack frame.
  [[nodiscard]] int local_bytes() const { return stack_bytes > spill_bytes ? stack_bytes : spill_bytes; }
  [[nodiscard]] bool was_sustained() const { return timing && timing->is_sustained(); }
  bool operator==(const Trial&) const = default;
};

/// Whether an earlier failure of a config spares it today's try, which has got as far as the compiler. It must have
/// been of the same source and compiler. A wrong result stands for good, and any other failure on a GPU until the
/// driver changes; `driver` is 0 where there is no GPU to ask again. One of the compiler stands only if it recurs,
/// since the compiler may have been killed.
bool failure_stands(const Trial& earlier, const Trial& today, int driver);

/// All it takes to run a config.
struct Kernel {
  std::string image;   ///< a cubin, and after it any sized one
  std::string recipe;  ///< see `write_recipe`
  int oldest_driver = 0;

  /// Its name in the database, and its checksum.
  [[nodiscard]] std::string hash() const;

  /// Whether it is a user's.
  [[nodiscard]] bool is_direct() const { return read_recipe(recipe).value_or(Recipe{}).is_direct(); }

  bool operator==(const Kernel&) const = default;
};

/// The best config for a key.
struct Winner {
  Key key;
  Trial trial;                         ///< as of its last race
  std::optional<double> cublas_ratio;  ///< cuBLAS's time over its own, in that race
  std::string kernel_hash;

  /// Whether it may have won by luck: the GPU was shared, or its time spreads as none does on an idle one.
  [[nodiscard]] bool was_disturbed() const;
  bool operator==(const Winner&) const = default;
};

/// A kernel that takes any call of its kind without scratch, for problems that were never tuned.
struct GeneralKernel {
  int arch = 0;
  Kind kind;
  Config config;
  std::string source_hash;
  int registers = 0;
  std::string kernel_hash;
  std::string compiler;  ///< empty if it was stored in format 1
  bool checked = false;  ///< on a GPU

  bool operator==(const GeneralKernel&) const = default;
};

}  // namespace gemmtune
