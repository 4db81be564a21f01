// This machine's GPUs and cores, and the worker processes that use them.
#pragma once

#include <filesystem>
#include <list>
#include <optional>

#include "tuner/cli/flags.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune {

Builder make_builder(const CommonFlags& line);

/// This machine's GPUs. A worker asks the driver, since this process must never start it.
class Machine {
 public:
  /// cuBLAS is looked for in `toolkit_libraries` first.
  explicit Machine(const std::filesystem::path& toolkit_libraries = {});

  /// The GPU that `device` names, else the first, else the first of architecture `arch`. Throws an InputError if
  /// `device` names none, or one of another architecture.
  std::optional<Device> find(std::optional<int> index, std::optional<int> arch = {});

  /// The same, for a command that is nothing without a GPU.
  Device require(std::optional<int> index, std::optional<int> arch = {});

  /// The same, or else a typical GPU of the architecture, with no worker.
  Device find_or_imagine(std::optional<int> index, std::optional<int> arch);

  /// The first GPU that is the named one, or else that with no worker.
  Device find_or_imagine(const Gpu& named);

  /// Every GPU, or every one of architecture `arch`, each with a worker of its own.
  std::vector<Device> find_all(std::optional<int> arch);

  /// What there is instead of the GPU that was wanted.
  [[nodiscard]] std::string what_is_here() const;

 private:
  Command gpu_worker_;
  RemoteGpu worker_;
  std::list<RemoteGpu> more_workers_;
  Inventory inventory_;
};

/// The program run as `gemmtune --worker ROLE PATH`.
int run_worker(std::string_view role, const std::string& path);

}  // namespace gemmtune
