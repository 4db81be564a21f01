// GPU memory for kernels that can't be trusted to stay inside it.
#pragma once

#include <cuda.h>

#include <cstddef>

namespace gemmtune {

/// Ordinary allocations lie side by side, so a stray write lands in another one unnoticed, and some later kernel gets
/// the blame. This has nothing mapped for as far as a 32-bit index reaches on either side, so the write faults.
class GuardPages {
 public:
  /// At least this large, on the current device. Throws OutOfGpuMemory.
  explicit GuardPages(double bytes);
  GuardPages(const GuardPages&) = delete;
  GuardPages& operator=(const GuardPages&) = delete;
  ~GuardPages();

  [[nodiscard]] void* data() const;
  [[nodiscard]] std::size_t size() const { return size_; }

  /// From now on a write to it faults too.
  void forbid_writing() const;

 private:
  void allow(CUmemAccess_flags access) const;

  CUmemLocation device_{};
  CUdeviceptr start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace gemmtune
