// Decides from the compiler's output whether a config of a user's template may run.
#pragma once

#include <variant>

#include "runtime/compile/resources.hpp"
#include "tuner/search/builder.hpp"
#include "tuner/template/user_template.hpp"

namespace gemmtune {

/// A config that the file itself or the hardware rules out. It is no trial.
struct Pruned {
  std::string reason;
};

/// One config on its way through the compiler, for several problems at once.
class TemplateBuild {
 public:
  /// The template and the problems must outlive it.
  TemplateBuild(const UserTemplate& source, std::vector<Setting> settings, int arch, std::span<const Problem> problems,
                Builder& builder);

  /// Waits for the compiler. A candidate with local memory keeps its kernel. Throws an InputError for a fault that no
  /// config can escape: a missing header, a flag that isn't C++, a kernel with other parameters.
  [[nodiscard]] std::variant<CompiledCandidate, Pruned> check_launch(std::size_t problem, int shared_limit) const;

  /// After `check_launch` has given a candidate with a kernel.
  [[nodiscard]] KernelResources resources() const;

 private:
  [[nodiscard]] std::variant<CompiledCandidate, Pruned> refused(const std::string& log) const;

  const UserTemplate* source_;
  const Arch* arch_;
  std::span<const Problem> problems_;
  CompiledCandidate blank_;
  CompilePool::Future compiled_;
};

/// Why the hardware can't launch a kernel so, if it can't.
std::optional<std::string> launch_obstacle(const LaunchShape& shape, const KernelResources& kernel, const Arch& arch,
                                           int shared_limit);

}  // namespace gemmtune
