// Operands whose product is known, on which kernels are checked.
#pragma once

#include <array>

#include "tuner/measure/cuda_device.hpp"
#include "tuner/measure/guard_pages.hpp"
#include "tuner/measure/service.hpp"

namespace gemmtune {

class Fixture {
 public:
  Fixture(CudaDevice& device, const Check& check);

  [[nodiscard]] bool suits(const Check& check) const {
    return check.problem == problem_ && check.inputs == inputs_ && check.guarded == guarded_ &&
           check.shares_b == shares_b_;
  }

  /// About how much of the GPU's memory it holds.
  [[nodiscard]] std::int64_t bytes() const;

  /// After a wrong result only a guarded fixture is to be trusted: the kernel may have written anywhere.
  Verdict check(const Launcher& launcher, const Check& check);

 private:
  /// An allocation that ends where its matrix does, so that a memory checker sees any overrun; or else a guarded one.
  struct Operand {
    DeviceMemory<void> memory;
    std::unique_ptr<GuardPages> guarded;
    void* data = nullptr;
    Guards guards{};
  };

  [[nodiscard]] Operand make_operand(const MatrixShape& shape, Dtype dtype, std::int64_t guard) const;
  void fill(const Operand& operand, const MatrixShape& shape, int index, bool k_major) const;
  void add_product(int product);
  void work_out(float* products, const Call& part) const;
  [[nodiscard]] Strides strides() const;
  [[nodiscard]] Guards guards_of_c() const;
  [[nodiscard]] MatrixShape residual_shape() const;
  [[nodiscard]] Call call_for(const Check& check) const;
  [[nodiscard]] Findings compare(const Check& check, std::int64_t explain) const;

  CudaDevice& device_;
  Problem problem_;
  Inputs inputs_;
  bool guarded_;
  bool shares_b_;
  std::vector<std::int32_t> ends_;  ///< of the groups
  std::int64_t rows_;               ///< that a call writes, in all items together
  DeviceMemory<std::int32_t> group_ends_;
  DeviceMemory<std::int32_t> items_;  ///< of each row
  Operand a_;
  std::array<Operand, 2> b_;  ///< and up
  std::array<Operand, 2> bias_;
  Operand residual_;
  Operand c_;
  DeviceMemory<float> products_;
  DeviceMemory<Findings> findings_;
};

}  // namespace gemmtune
