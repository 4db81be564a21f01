// A rendered kernel, compiled for the host against the stand-ins and run on the emulator.
#pragma once

#include <memory>
#include <optional>
#include <random>
#include <string>

#include <vector>
#include "kernel_templates/family.hpp"
#include "runtime/launch/plan.hpp"
#include "tests/kernels/emulator/global_memory.hpp"

namespace gemmtune::kernel_tests {

/// Source that is compiled as a kernel is, into a shared object that is kept until the tests are built again.
class HostModule {
 public:
  using Entry = void (*)(Arguments);

  /// Throws if it doesn't compile; the compiler's messages go to standard error.
  HostModule(const std::string& source, int arch);

  [[nodiscard]] Entry entry(const std::string& name) const;

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
};

class HostKernel {
 public:
  /// Where a call's matrices lie.
  struct Buffers {
    std::vector<const emulator::GlobalBuffer*> inputs;
    const emulator::GlobalBuffer& c;
  };

  HostKernel(const Candidate& candidate, const Task& task, bool sized = false);

  [[nodiscard]] const Candidate& candidate() const { return candidate_; }
  [[nodiscard]] const Problem& tuned_for() const { return problem_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  struct Launches {
    int count = 0;  ///< of the steps that had work
    bool sized = false;
  };

  /// Runs the recipe's steps. Throws an emulator::Fault if one breaks a rule.
  /// `at_once` is how many clusters the GPU has room for, or 0 for a random few.
  Launches run(const BlasArguments& call, const Buffers& buffers, int at_once, std::mt19937& random) const;

 private:
  Candidate candidate_;
  Problem problem_;
  Recipe recipe_;
  HostModule module_;
  std::optional<HostModule> sized_;
};

}  // namespace gemmtune::kernel_tests
