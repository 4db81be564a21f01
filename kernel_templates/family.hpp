// What a kernel family declares: its parameters, the rules among them, and what a config means for a launch.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_templates/arch.hpp"
#include "kernel_templates/config.hpp"
#include "kernel_templates/cost_model.hpp"
#include "kernel_templates/problem.hpp"
#include "kernel_templates/recipe.hpp"

namespace gemmtune {

/// A config as numbers, indexed by its family's parameter ids.
using Values = std::array<int, 24>;

/// The ids of the parameters that every family has. Its own go on from kFirstOwnParameter.
enum CommonParameter : std::uint8_t { BM, BN, BK, TM, TN, STAGES, SMEM, UNROLL, UNROLL_K, kFirstOwnParameter };

struct Parameter {
  struct Word {
    int value;
    std::string_view text;
  };

  std::size_t id;
  std::string_view name;
  std::string_view meaning;
  std::vector<int> values;  ///< in order, so that neighbours are alike
  std::vector<int> starts;  ///< those that a guided search starts from; empty: all
  std::vector<Word> words;  ///< the values that users know by a word

  [[nodiscard]] std::string spell(int value) const;
  [[nodiscard]] std::optional<int> read(std::string_view text) const;
};

/// A problem to tune, and what for.
struct Task {
  Problem problem;
  Gpu gpu;
  int shared_limit = 0;  ///< bytes in a block
  bool is_timed = true;  ///< false where the cost model alone chooses

  [[nodiscard]] const Arch& arch() const { return arch_of(gpu.arch); }
};

/// The task with all the shared memory that the GPU has, or `shared_limit` if that is less.
Task make_task(const Problem& problem, const Gpu& gpu, std::optional<int> shared_limit = {});

struct Rule {
  enum class Kind : std::uint8_t {
    limit,   ///< the kernel can't be built or launched otherwise
    advice,  ///< it can, but is wasted on this problem; waived if the user sets the parameter
  };

  std::size_t last;    ///< the highest parameter id that `holds` reads, so that it prunes as early as it can
  std::string reason;  ///< what is wrong with a config that breaks it
  std::function<bool(const Values&)> holds;
  Kind kind = Kind::limit;
};

struct SharedAccess;  // see shared_access.hpp

/// A family and its tables are never destroyed, since a program may multiply from an exit handler.
class Family {
 public:
  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  /// Also the name of its folder, which holds `kernel.cuh`.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Who computes a TM x TN tile: "a thread".
  [[nodiscard]] virtual std::string_view tile_owner() const = 0;

  /// Why the family has no kernels for this at all, if so.
  [[nodiscard]] virtual std::optional<std::string> refusal(const Arch& arch, const Kind& kind) const = 0;

  /// What NVRTC is to compile for: "86", or "90a" where the kernel uses instructions that only that version has.
  [[nodiscard]] virtual std::string target(const Arch& arch) const { return std::to_string(arch.version); }

  /// In the order of their ids. A new one comes last, and 0 means what was done before it, as in older configs.
  [[nodiscard]] virtual std::span<const Parameter> parameters() const = 0;

  /// Each may count on those before it.
  [[nodiscard]] virtual std::vector<Rule> rules(const Task& task) const = 0;

  [[nodiscard]] virtual Recipe recipe(const Values& values, const Task& task) const = 0;
  [[nodiscard]] virtual KernelProfile profile(const Values& values, const Task& task) const = 0;

  /// Every way in which its multiply step touches shared memory, counted over one call of the task's problem.
  [[nodiscard]] virtual std::vector<SharedAccess> shared_accesses(const Values& values, const Task& task) const;

  /// Null if it has none of that name.
  [[nodiscard]] const Parameter* find_parameter(std::string_view name) const;
};

// Each is defined in its own folder.
const Family& simt_family();
const Family& mma_family();
const Family& wgmma_family();

std::span<const Family* const> families();

/// Throws an InputError if there is none of that name.
const Family& family_named(std::string_view name);

/// One point in a family's space.
struct Candidate {
  const Family* family = nullptr;
  Values values{};

  [[nodiscard]] Config config() const;
  [[nodiscard]] Recipe recipe(const Task& task) const { return family->recipe(values, task); }
  [[nodiscard]] double predicted_us(const Task& task) const;

  bool operator==(const Candidate&) const = default;
  bool operator<(const Candidate& other) const;
};

/// The config for calls that nothing was tuned for. It runs on the tensor cores if they have the kind, and takes any
/// sizes, strides and pointers without scratch.
Candidate general_candidate(const Arch& arch, const Kind& kind);

/// Empty if today's templates have no such config.
std::optional<Candidate> find_candidate(const Config& config);

}  // namespace gemmtune
