#include "tests/kernels/gemm.hpp"

#include <algorithm>

#include "kernel_templates/device/ptx.cuh"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::kernel_tests {
namespace {

constexpr Half kPadding = 0xffff;  // a NaN that no arithmetic yields

/// A matrix in the emulator's global memory, and its values as they were at first.
class Matrix {
 public:
  Matrix(std::int64_t rows, std::int64_t columns, bool transposed, const Storage& storage, const Fill& otherwise)
      : shape_(padded(stored_shape(rows, columns, transposed, storage.ld))),
        buffer_(bytes(shape_), kChunkBytes, std::size_t{kHalfBytes} * storage.offset) {
    if (data() == nullptr) return;
    for (std::int64_t line = 0; line < shape_.lines; ++line) std::ranges::fill(padding_after(line), kPadding);
    const Fill& fill = storage.fill ? storage.fill : otherwise;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        values_.push_back(fill(row, column));
        data()[transposed ? column * ld() + row : row * ld() + column] = to_half(values_.back());
      }
    }
  }

  [[nodiscard]] Half* data() const { return reinterpret_cast<Half*>(buffer_.data()); }
  [[nodiscard]] std::int64_t ld() const { return shape_.ld; }
  [[nodiscard]] const emulator::GlobalBuffer& buffer() const { return buffer_; }

  /// Row by row.
  [[nodiscard]] const std::vector<float>& values() const { return values_; }

  /// The lines as they are now. Throws if anything beside them has changed.
  [[nodiscard]] std::vector<Half> read_back() const {
    if (data() == nullptr) return {};
    const auto holds_only = [](auto span, auto value) { return std::ranges::count(span, value) == std::ssize(span); };
    if (!holds_only(buffer_.slack_before(), emulator::kNanByte)) throw Error("memory before C was written");
    if (!holds_only(buffer_.slack_after(), emulator::kNanByte)) throw Error("memory after C was written");
    std::vector<Half> elements;
    for (std::int64_t line = 0; line < shape_.lines; ++line) {
      if (!holds_only(padding_after(line), kPadding)) throw Error(concat("the padding of row ", line, " was written"));
      elements.insert(elements.end(), data() + line * ld(), data() + line * ld() + shape_.width);
    }
    return elements;
  }

 private:
  static MatrixShape padded(MatrixShape shape) { return {shape.lines, shape.width, std::max(shape.ld, shape.width)}; }

  static std::size_t bytes(const MatrixShape& shape) {
    return shape.lines == 0 || shape.width == 0 ? 0 : ((shape.lines - 1) * shape.ld + shape.width) * kHalfBytes;
  }

  /// Of a vast gap only the start, so that a stride of gigabytes takes up no memory.
  [[nodiscard]] std::span<Half> padding_after(std::int64_t line) const {
    const std::int64_t count = line + 1 == shape_.lines ? 0 : std::min<std::int64_t>(ld() - shape_.width, 4096);
    return {data() + line * ld() + shape_.width, static_cast<std::size_t>(count)};
  }

  MatrixShape shape_;
  emulator::GlobalBuffer buffer_;
  std::vector<float> values_;
};

class Operands {
 public:
  Operands(const Problem& problem, const Gemm& gemm)
      : gemm_(gemm),
        random_(gemm.seed),
        a_(gemm.m, gemm.k, problem.trans_a(), gemm.a, integers(problem.accumulate)),
        b_(gemm.k, gemm.n, problem.trans_b(), gemm.b, integers(problem.accumulate)),
        c_(gemm.m, gemm.n, false, gemm.c, integers(Accumulate::f32)) {}

  Outcome run(const HostKernel& kernel) {
    const BlasArguments call{gemm_.m,   gemm_.n, gemm_.k,    gemm_.alpha, a_.data(), a_.ld(),
                             b_.data(), b_.ld(), gemm_.beta, c_.data(),   c_.ld()};
    const int launches = kernel.run(call, {a_.buffer(), b_.buffer(), c_.buffer()}, random_);
    return {launches, c_.read_back()};
  }

  /// As in BLAS, a factor of 0 leaves its matrices unread.
  [[nodiscard]] std::vector<float> expected() const {
    std::vector<float> c(c_.values().size());
    const std::int64_t depth = gemm_.alpha == 0 ? 0 : gemm_.k;
    for (std::int64_t row = 0; row < gemm_.m && gemm_.n > 0; ++row) {
      for (std::int64_t k = 0; k < depth; ++k) {
        const float a = a_.values()[row * gemm_.k + k];
        for (std::int64_t j = 0; j < gemm_.n; ++j) c[row * gemm_.n + j] += a * b_.values()[k * gemm_.n + j];
      }
    }
    for (std::size_t i = 0; i < c.size(); ++i) {
      c[i] = to_float(to_half(gemm_.alpha * c[i] + (gemm_.beta == 0 ? 0 : gemm_.beta * c_.values()[i])));
    }
    return c;
  }

 private:
  /// fp16 holds every integer up to 2048, which sums of random signs stay far below.
  Fill integers(Accumulate accumulate) {
    const int most = accumulate == Accumulate::f16 ? 1 : 4;
    return [this, most](std::int64_t, std::int64_t) {
      return static_cast<float>(std::uniform_int_distribution(-most, most)(random_));
    };
  }

  const Gemm& gemm_;
  std::mt19937 random_;
  Matrix a_;
  Matrix b_;
  Matrix c_;
};

testing::AssertionResult compare(const std::vector<Half>& found, const std::vector<float>& expected, std::int64_t n) {
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (to_float(found[i]) != expected[i]) wrong.push_back(i);
  }
  if (wrong.empty()) return testing::AssertionSuccess();
  const std::size_t first = wrong.front();
  return testing::AssertionFailure() << wrong.size() << " of " << expected.size() << " elements are wrong; C["
                                     << first / n << ", " << first % n << "] is " << to_float(found[first]) << ", not "
                                     << expected[first];
}

}  // namespace

Outcome run(const HostKernel& kernel, const Gemm& gemm) { return Operands(kernel.tuned_for(), gemm).run(kernel); }

testing::AssertionResult computes(const HostKernel& kernel, const Gemm& gemm) {
  const Problem& problem = kernel.tuned_for();
  Operands operands(problem, gemm);
  testing::AssertionResult result = testing::AssertionFailure();
  try {
    result = compare(operands.run(kernel).c, operands.expected(), gemm.n);
  } catch (const std::runtime_error& error) {
    result << error.what();
  }
  const auto storage = [](const Storage& of) { return concat("{ld ", of.ld, ", offset ", of.offset, '}'); };
  return result << "\n  " << to_string(kernel.candidate().config()) << "\n  " << gemm.m << 'x' << gemm.n << 'x'
                << gemm.k << ':' << to_string(problem.layout) << " in " << to_string(problem.accumulate) << ", alpha "
                << gemm.alpha << ", beta " << gemm.beta << ", A " << storage(gemm.a) << ", B " << storage(gemm.b)
                << ", C " << storage(gemm.c) << ", seed " << gemm.seed;
}

}  // namespace gemmtune::kernel_tests
