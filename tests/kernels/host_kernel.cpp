#include "tests/kernels/host_kernel.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "kernel_templates/render.hpp"
#include "runtime/launch/placement.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tests/kernels/emulator/launch.hpp"
#include "tests/kernels/emulator/tma.hpp"

namespace gemmtune::kernel_tests {
namespace {

namespace fs = std::filesystem;

bool succeeds(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

/// Tests that run side by side share these files, so each appears whole or not at all.
fs::path compiled(const std::string& source, int arch) {
  const fs::path stem = fs::path(GEMMTUNE_HOST_KERNELS) / content_hash({source, to_text(arch)});
  fs::path library = stem.string() + ".so";
  if (fs::exists(library)) return library;

  fs::create_directories(stem.parent_path());
  const std::string input = concat(stem.string(), '.', getpid(), ".cpp");
  const std::string output = input + ".so";
  std::ofstream(input) << source;
  // The sanitizer's traps stand in for the GPU's fault on a misaligned access, which the host would allow.
  if (!succeeds({GEMMTUNE_HOST_COMPILER,
                 "-std=c++20",
                 "-O1",
                 "-w",
                 "-Wno-psabi",
                 "-pipe",
                 "-shared",
                 "-fPIC",
                 "-nostdlib",
                 "-fvisibility=hidden",
                 "-fno-exceptions",
                 "-fno-strict-aliasing",
                 "-fsanitize=alignment,bounds",
                 "-fsanitize-undefined-trap-on-error",
                 concat("-DEMULATED_ARCH=", arch),
                 "-I",
                 GEMMTUNE_STAND_INS,
                 "-I",
                 GEMMTUNE_SOURCE_ROOT,
                 input,
                 "-o",
                 output})) {
    throw Error(concat("the host compiler failed on ", input));
  }
  fs::rename(output, library);
  fs::remove(input);
  return library;
}

}  // namespace

HostModule::HostModule(const std::string& source, int arch)
    : library_(dlopen(compiled(source, arch).c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
  if (!library_) throw Error(dlerror());
}

HostModule::Entry HostModule::entry(const std::string& name) const {
  void* symbol = dlsym(library_.get(), name.c_str());
  if (symbol == nullptr) throw Error(concat("the kernel has no entry point ", name));
  return reinterpret_cast<Entry>(symbol);
}

HostKernel::HostKernel(const Candidate& candidate, const Task& task, bool sized)
    : candidate_(candidate),
      problem_(task.problem),
      recipe_(candidate.recipe(task)),
      module_(render(candidate, task.problem.kind()), task.gpu.arch) {
  if (!sized) return;
  recipe_.sizes = sizes_to_compile(recipe_, problem_, task.gpu.sm_count);
  sized_.emplace(render(candidate, problem_.kind(), recipe_.sizes), task.gpu.arch);
}

HostKernel::Launches HostKernel::run(const BlasArguments& call, const Buffers& buffers, int at_once,
                                     std::mt19937& random) const {
  const Plan plan(recipe_, call);
  const emulator::GlobalBuffer scratch(plan.scratch_bytes(), 256);
  std::fill_n(scratch.data(), plan.scratch_bytes(), emulator::kNanByte);
  // So few that each takes several jobs; under stream-K, now and then so many that a tile is in many pieces.
  if (at_once == 0) at_once = std::uniform_int_distribution(1, recipe_.stream_depth > 0 ? 7 : 3)(random);
  Arguments args = plan.arguments(scratch.data(), at_once);
  args.starts_early = 1;
  Placement({4, 8}, 2).renumber(args, plan.grid(recipe_.multiply_step(), at_once));
  plan.for_each_map(args, [](TensorMap& map, const void* data, const MatrixShape& shape, const Stack& stack,
                             const Box& box) { map = emulator::encode_tensor_map(data, shape, stack, box); });

  Launches launched{.sized = plan.runs_sized(args, at_once)};
  const HostModule& module = launched.sized && sized_ ? *sized_ : module_;
  for (const Step& step : recipe_.steps) {
    const int clusters = static_cast<int>(plan.grid(step, at_once));
    if (clusters == 0) continue;
    try {
      emulator::run({.kernel = [&args, entry = module.entry(step.entry)] { entry(args); },
                     .clusters = clusters,
                     .cluster_size = step.cluster,
                     .threads = step.threads,
                     .shared_bytes = step.shared_bytes,
                     .inputs = buffers.inputs,
                     .outputs = {&buffers.c, &scratch}},
                    random);
    } catch (const emulator::Fault& fault) {
      throw emulator::Fault(concat(step.entry, ", ", fault.what()));
    }
    ++launched.count;
  }
  return launched;
}

}  // namespace gemmtune::kernel_tests
