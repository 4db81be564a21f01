// cuBLAS and cuBLASLt, as yardsticks only: no result ever comes from them. Loaded at run time, if installed.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "tuner/measure/timer.hpp"

namespace gemmtune {

/// Lives as long as the worker.
class Cublas {
 public:
  /// Looks in `folder`, then where the system does. Null if cuBLAS is in neither.
  static std::unique_ptr<Cublas> load(const std::filesystem::path& folder, const CudaDevice& device);

  Cublas(void* library, const CudaDevice& device);

  // Both end in an elementwise kernel where `cublas_way` says so.

  /// cuBLAS's own choice of kernel; empty if it refuses the problem. Groups get a product each, as if the host knew
  /// their sizes.
  [[nodiscard]] Contender standard(const Timer& timer) const;

  /// The fastest of cuBLASLt's suggestions, found by racing them: what a user who autotunes it gets. Empty if none.
  [[nodiscard]] Contender autotuned(Timer& timer, const RaceRules& rules) const;

 private:
  template <class... Arguments>
  [[nodiscard]] int attempt(const char* name, Arguments... arguments) const;

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  /// A product or a batch. Returns cuBLAS's status.
  [[nodiscard]] int multiply_by_default(const Call& call) const;
  [[nodiscard]] std::vector<Contender> suggestions(const Problem& problem, int most) const;
  [[nodiscard]] Contender finished(const Contender& multiply, const Timer& timer) const;

  void* library_;
  const CudaDevice& device_;
  DeviceMemory<char> workspace_;
  void* handle_ = nullptr;
  void* lt_handle_ = nullptr;
};

}  // namespace gemmtune
