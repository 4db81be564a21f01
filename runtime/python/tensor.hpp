// PyTorch's tensors, as the matrices that BLAS takes.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/python/torch.hpp"

namespace gemmtune::torch {

using Sizes = std::span<const std::int64_t>;

/// As Python writes a shape: `[2, 3]`.
std::string to_string(Sizes sizes);

/// How a tensor lies in memory, if all its dimensions but the last count as rows.
struct Matrix {
  bool transposed;
  std::int64_t ld;
  std::int64_t stride = 0;  ///< to the next, where its first dimension counts matrices instead
};

class Tensor {
 public:
  /// Throws std::invalid_argument, naming it, unless it is an ordinary tensor on a GPU.
  Tensor(OwnedTensor handle, const char* name);

  /// Contiguous, from PyTorch's allocator.
  static Tensor empty(Sizes sizes, std::int32_t dtype, std::int32_t device);

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] Sizes sizes() const { return sizes_; }
  [[nodiscard]] std::int32_t dtype() const { return dtype_; }
  [[nodiscard]] std::int32_t device() const { return device_; }
  [[nodiscard]] const char* data() const {
    return static_cast<const char*>(get<const void*>(api().data, handle_.get()));
  }
  [[nodiscard]] void* mutable_data() const { return get<void*>(api().mutable_data, handle_.get()); }

  // These need at least one dimension.

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t columns() const { return sizes_.back(); }

  /// Empty if no leading dimension describes its strides.
  [[nodiscard]] std::optional<Matrix> matrix() const { return matrix_from(0); }

  /// The same, but where that would be empty, or transposed without leave, it first becomes a contiguous copy.
  Matrix make_matrix(bool may_be_transposed = true);

  /// The same for the matrices of a tensor of three dimensions, which without leave may not all be one.
  Matrix make_matrices(bool may_be_shared = true);

  /// `source` is broadcast.
  void copy_from(const Tensor& source) const { api().copy(handle_.get(), source.handle_.get(), 0); }

  Value release() && { return reinterpret_cast<Value>(handle_.release()); }

 private:
  [[nodiscard]] std::optional<Matrix> matrix_from(std::size_t first_dimension) const;
  void make_contiguous();

  OwnedTensor handle_;
  const char* name_;
  Sizes sizes_;
  Sizes strides_;
  std::int32_t dtype_ = 0;
  std::int32_t device_ = 0;
};

}  // namespace gemmtune::torch
