// What several commands make of the same flags: the database, the shapes, the compiler and the GPU.
#pragma once

#include <filesystem>
#include <optional>

#include "tuner/cli/commands.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune {

std::filesystem::path database_path(const CommandLine& line);

std::optional<int> read_arch(const CommandLine& line);

/// The problems of `--shape` and `--shapes`; empty if there is neither.
Workload read_workload(const CommandLine& line);

/// For a command or flag that takes one problem. Throws an InputError, in its name, for none, several or a range.
Problem only_problem(const Workload& workload, std::string_view taker);

/// Which stored results `--arch`, `--family`, `--accumulate` and the shapes let through. A range lets through every
/// problem inside it.
class Selection {
 public:
  explicit Selection(const CommandLine& line);

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] bool includes(const Key& key, const Config& config) const;

  /// Whether `--family` lets it through.
  [[nodiscard]] bool admits(const Config& config) const;

  /// The problem alone, with the labels of the entry that includes it, if one does.
  [[nodiscard]] WorkloadEntry entry_for(const Problem& problem) const;

  /// In the order in which the shapes were given, if any were.
  [[nodiscard]] std::vector<Winner> winners(const Database& database) const;

 private:
  /// Where the workload names the problem, else where the first range that includes it is.
  [[nodiscard]] std::optional<std::size_t> position_of(const Problem& problem) const;

  Workload workload_;
  std::map<Problem, std::size_t> singles_;
  std::vector<std::size_t> ranges_;
  std::optional<int> arch_;
  std::optional<Accumulate> accumulate_;
  std::vector<std::string> families_;
};

Builder make_builder(const CommandLine& line);

/// This machine's GPUs. A worker asks the driver, since this process must never start it.
class Machine {
 public:
  /// cuBLAS is looked for in `toolkit_libraries` first.
  explicit Machine(const std::filesystem::path& toolkit_libraries = {});

  /// The GPU that `device` names, else the first, else the first of architecture `arch`. Throws an InputError if
  /// `device` names none, or one of another architecture.
  std::optional<Site> find(std::optional<int> device, std::optional<int> arch = {});

  /// The same, for a command that is nothing without a GPU.
  Site require(std::optional<int> device, std::optional<int> arch = {});

  /// The same, or else a typical GPU of the architecture, with no worker.
  Site find_or_imagine(std::optional<int> device, std::optional<int> arch);

  /// What there is instead of the GPU that was wanted.
  [[nodiscard]] std::string what_is_here() const;

 private:
  RemoteGpu worker_;
  Inventory inventory_;
};

/// The program run as `gemmtune --worker ROLE PATH`.
int run_worker(std::string_view role, const std::string& path);

}  // namespace gemmtune
