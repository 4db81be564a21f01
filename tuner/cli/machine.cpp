#include "tuner/cli/machine.hpp"

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/measure/service.hpp"

namespace gemmtune {
namespace {

/// How long a candidate may take beyond what its work explains, before it counts as hung.
constexpr Seconds kPatience(10);

/// Through /proc, it is this very build even if the file has been replaced since.
Command worker_command(const std::string& role, const std::filesystem::path& path) {
  return {"/proc/self/exe", "--worker", role, path};
}

}  // namespace

Builder make_builder(const CommonFlags& line) {
  const Nvrtc nvrtc(line.nvrtc);
  return {nvrtc, worker_command("compile", nvrtc.path())};
}

Machine::Machine(const std::filesystem::path& toolkit_libraries)
    : gpu_worker_(worker_command("gpu", toolkit_libraries)),
      worker_(gpu_worker_, kPatience),
      inventory_(worker_.inventory()) {}

std::optional<Device> Machine::find(std::optional<int> index, std::optional<int> arch) {
  for (int each = 0; const Gpu& gpu : inventory_.gpus) {
    if (index.value_or(each) == each && arch.value_or(gpu.arch) == gpu.arch)
      return Device{gpu, &worker_, each, inventory_.driver};
    ++each;
  }
  if (index)
    throw InputError(
        fmt::format("there is no {}GPU {}: {}", arch ? arch_name(*arch) + ' ' : "", *index, what_is_here()));
  return std::nullopt;
}

Device Machine::require(std::optional<int> index, std::optional<int> arch) {
  if (auto device = find(index, arch)) return *device;
  throw Error(fmt::format("this needs {} GPU, but {}", arch ? "an " + arch_name(*arch) : "a", what_is_here()));
}

Device Machine::find_or_imagine(std::optional<int> index, std::optional<int> arch) {
  if (const auto device = find(index, arch)) return *device;
  if (!arch)
    throw InputError(what_is_here() +
                     "; to go on without a GPU, name an architecture, as in --arch sm_86, or a card, as in --gpu A10");
  return {arch_of(*arch).typical_gpu()};
}

Device Machine::find_or_imagine(const Gpu& named) {
  for (int index = 0; const Gpu& gpu : inventory_.gpus) {
    const Card* card = find_card(gpu.name);
    if (named.name.empty() ? card != nullptr && card->name == named.card : gpu.name == named.name)
      return {gpu, &worker_, index, inventory_.driver};
    ++index;
  }
  return {named};
}

std::vector<Device> Machine::find_all(std::optional<int> arch) {
  std::vector<Device> devices;
  for (int index = 0; const Gpu& gpu : inventory_.gpus) {
    if (arch.value_or(gpu.arch) == gpu.arch) {
      RemoteGpu& worker = devices.empty() ? worker_ : more_workers_.emplace_back(gpu_worker_, kPatience);
      devices.push_back({gpu, &worker, index, inventory_.driver});
    }
    ++index;
  }
  return devices;
}

std::string Machine::what_is_here() const {
  if (inventory_.gpus.empty()) return inventory_.why_none.empty() ? "the driver finds no GPU" : inventory_.why_none;
  int index = 0;
  return join(inventory_.gpus, ", ",
              [&](const Gpu& gpu) { return fmt::format("GPU {} is {} ({})", index++, gpu.name, arch_name(gpu.arch)); });
}

int run_worker(std::string_view role, const std::string& path) {
  if (role == "compile") {
    serve_compiles(Nvrtc(path));
  } else {
    serve_gpu(*make_cuda_service(path));
  }
  return 0;
}

}  // namespace gemmtune
