#include "runtime/python/tensor.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "kernel_templates/gemm.hpp"
#include "support/text.hpp"

namespace gemmtune::torch {

std::string to_string(Sizes sizes) {
  return concat('[', join(sizes, ", ", [](std::int64_t size) { return std::to_string(size); }), ']');
}

Tensor::Tensor(OwnedTensor handle, const char* name) : handle_(std::move(handle)), name_(name) {
  if (!get<bool>(api().is_defined, handle_.get()))
    throw std::invalid_argument(concat(name, " must be a tensor, not None"));
  if (get<std::int32_t>(api().device_type, handle_.get()) != api().cuda)
    throw std::invalid_argument(concat(name, " must be on a CUDA device"));
  if (get<std::int32_t>(api().layout, handle_.get()) != api().strided)
    throw std::invalid_argument(concat(name, " must be a dense tensor"));
  dtype_ = get<std::int32_t>(api().dtype, handle_.get());
  device_ = get<std::int32_t>(api().device_index, handle_.get());
  const auto dimensions = static_cast<std::size_t>(get<std::int64_t>(api().dimensions, handle_.get()));
  sizes_ = {get<const std::int64_t*>(api().sizes, handle_.get()), dimensions};
  strides_ = {get<const std::int64_t*>(api().strides, handle_.get()), dimensions};
}

Tensor Tensor::empty(Sizes sizes, std::int32_t dtype, std::int32_t device) {
  std::vector<std::int64_t> strides(sizes.size());
  const auto times = [](std::int64_t stride, std::int64_t size) { return stride * std::max<std::int64_t>(size, 1); };
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), std::int64_t{1}, times);
  Handle made = nullptr;
  if (!api().empty.attempt(std::ssize(sizes), sizes.data(), strides.data(), dtype, api().cuda, device, &made))
    throw std::runtime_error(
        concat("CUDA out of memory: PyTorch couldn't allocate a tensor of shape ", to_string(sizes)));
  return {OwnedTensor(made), "the result"};
}

std::int64_t Tensor::rows() const {
  return std::accumulate(sizes_.begin(), sizes_.end() - 1, std::int64_t{1}, std::multiplies());
}

/// The stride of a dimension of size 1 is never used, and may be anything.
std::optional<Matrix> Tensor::matrix_from(std::size_t first_dimension) const {
  std::int64_t count = 1;
  std::int64_t down = 0;
  for (std::size_t i = sizes_.size() - 1; i-- > first_dimension;) {
    if (sizes_[i] == 1) continue;
    if (count == 1) down = strides_[i];
    if (strides_[i] != down * count) return std::nullopt;
    count *= sizes_[i];
  }
  if (count == 1) down = columns();
  const std::int64_t across = columns() == 1 ? 1 : strides_.back();
  if (across == 1 && down >= columns() && down <= kLargestSize) return Matrix{false, down};
  if ((down == 1 || count == 1) && across >= count && across <= kLargestSize) return Matrix{true, across};
  return std::nullopt;
}

Matrix Tensor::make_matrix(bool may_be_transposed) {
  if (const auto found = matrix(); found && (may_be_transposed || !found->transposed)) return *found;
  make_contiguous();
  return {false, columns()};
}

Matrix Tensor::make_matrices(bool may_be_shared) {
  const auto found = matrix_from(1);
  if (found && (may_be_shared || strides_[0] != 0))
    return {found->transposed, found->ld, sizes_[0] > 1 ? strides_[0] : 0};
  make_contiguous();
  return {false, columns(), strides_[0]};
}

void Tensor::make_contiguous() {
  Tensor copy = empty(sizes_, dtype_, device_);
  copy.copy_from(*this);
  *this = std::move(copy);
}

}  // namespace gemmtune::torch
