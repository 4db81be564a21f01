// Seeded random configs, and random calls that are sized to try them.
#pragma once

#include <ostream>
#include <random>

#include "kernel_templates/space.hpp"
#include "tests/kernels/gemm.hpp"

namespace gemmtune::kernel_tests {

/// What selects a kernel's code, besides its config and layout.
struct Target {
  std::string_view family;
  int arch;
  Accumulate accumulate = Accumulate::f32;
  Dtype dtype = Dtype::f16;
  Dtype out_dtype = dtype;
  Epilogue epilogue = Epilogue::none;
  bool batched = false;
  bool grouped = false;

  /// For a 512 x 512 x 512 problem, which no call in these tests is.
  [[nodiscard]] Task task(Layout layout) const;

  /// `mma_sm75_f16_f32_f16`, with the types of A and B, the sums and `C`
  [[nodiscard]] std::string name() const;
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) { return out << target.name(); }

/// A random config within the hardware's limits, if there is one with the `wanted` values. Most parameters that a
/// family adds turn something off at their first value, so that value comes up half of the time.
std::optional<Candidate> sample_config(const Target& target, Layout layout, const Narrowing& wanted,
                                       std::mt19937& random);

/// The same in a random layout, compiled. Throws if there is none.
HostKernel sample_kernel(const Target& target, const Narrowing& wanted, std::mt19937& random);

/// Up to a few tiles each way and more than a turn of the ring of stages, as far as that is quick to emulate.
/// An `aligned` call has whole chunks in every line; any other has random strides and pointers.
Gemm sample_gemm(const HostKernel& kernel, bool aligned, std::mt19937& random);

/// How often a test repeats itself, with other seeds: $GEMMTUNE_SOAK, or once.
std::int64_t rounds();

/// Tests draw different configs, and each the same ones every time.
std::mt19937 seeded_by_test();

/// On an aligned call and on an unaligned one.
void expect_right_results(const HostKernel& kernel, std::mt19937& random);

}  // namespace gemmtune::kernel_tests
