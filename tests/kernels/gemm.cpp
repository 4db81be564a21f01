#include "tests/kernels/gemm.hpp"

#include <algorithm>

#include <cmath>
#include <numbers>
#include "kernel_templates/device/ptx.cuh"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::kernel_tests {
namespace {

constexpr std::byte kPadding{0xff};  // in every type, a NaN that no arithmetic yields

float rounded(float value, Dtype dtype) {
  const bool bf16 = dtype == Dtype::bf16;
  return dtype == Dtype::f32 ? value : emulator::value_of(emulator::rounded(value, bf16), bf16);
}

/// A matrix in the emulator's global memory, and its values as they were at first.
class Matrix {
 public:
  Matrix(std::int64_t rows, std::int64_t columns, bool transposed, Dtype dtype, const Storage& storage,
         const Fill& otherwise)
      : shape_(padded(stored_shape(rows, columns, transposed, storage.ld))),
        dtype_(dtype),
        buffer_(bytes(), kChunkBytes, static_cast<std::size_t>(bytes_of(dtype)) * storage.offset) {
    if (data() == nullptr) return;
    for (std::int64_t line = 0; line < shape_.lines; ++line) std::ranges::fill(padding_after(line), kPadding);
    const Fill& fill = storage.fill ? storage.fill : otherwise;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column)
        write(transposed ? column * ld() + row : row * ld() + column, values_.emplace_back(fill(row, column)));
    }
  }

  [[nodiscard]] void* data() const { return buffer_.data(); }
  [[nodiscard]] std::int64_t ld() const { return shape_.ld; }
  [[nodiscard]] const emulator::GlobalBuffer& buffer() const { return buffer_; }

  /// Row by row.
  [[nodiscard]] const std::vector<float>& values() const { return values_; }

  /// The lines as they are now. Throws if anything beside them has changed.
  [[nodiscard]] std::vector<float> read_back() const {
    if (data() == nullptr) return {};
    const auto holds_only = [](auto span, auto value) { return std::ranges::count(span, value) == std::ssize(span); };
    if (!holds_only(buffer_.slack_before(), emulator::kNanByte)) throw Error("memory before C was written");
    if (!holds_only(buffer_.slack_after(), emulator::kNanByte)) throw Error("memory after C was written");
    std::vector<float> elements;
    for (std::int64_t line = 0; line < shape_.lines; ++line) {
      if (!holds_only(padding_after(line), kPadding)) throw Error(concat("the padding of row ", line, " was written"));
      for (std::int64_t place = 0; place < shape_.width; ++place) elements.push_back(read(line * ld() + place));
    }
    return elements;
  }

 private:
  static MatrixShape padded(MatrixShape shape) { return {shape.lines, shape.width, std::max(shape.ld, shape.width)}; }

  [[nodiscard]] std::size_t bytes() const {
    return shape_.lines == 0 || shape_.width == 0 ? 0 : ((shape_.lines - 1) * ld() + shape_.width) * bytes_of(dtype_);
  }

  [[nodiscard]] float read(std::int64_t index) const {
    if (dtype_ == Dtype::f32) return static_cast<float*>(data())[index];
    return emulator::value_of(static_cast<Half*>(data())[index], dtype_ == Dtype::bf16);
  }

  void write(std::int64_t index, float value) const {
    if (dtype_ == Dtype::f32) {
      static_cast<float*>(data())[index] = value;
    } else {
      static_cast<Half*>(data())[index] = emulator::rounded(value, dtype_ == Dtype::bf16);
    }
  }

  /// Of a vast gap only the start, so that a stride of gigabytes takes up no memory.
  [[nodiscard]] std::span<std::byte> padding_after(std::int64_t line) const {
    const std::int64_t count = line + 1 == shape_.lines ? 0 : std::min<std::int64_t>(ld() - shape_.width, 4096);
    return {static_cast<std::byte*>(data()) + (line * ld() + shape_.width) * bytes_of(dtype_),
            static_cast<std::size_t>(count * bytes_of(dtype_))};
  }

  MatrixShape shape_;
  Dtype dtype_;
  emulator::GlobalBuffer buffer_;
  std::vector<float> values_;
};

double activated(double x, Epilogue epilogue) {
  if (has(epilogue, Epilogue::relu)) return x < 0 ? 0 : x;
  if (has(epilogue, Epilogue::gelu)) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  if (has(epilogue, Epilogue::gelu_tanh))
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  return has(epilogue, Epilogue::silu) ? x / (1 + std::exp(-x)) : x;
}

/// The least and the most that an element may be. They differ only where an activation is approximated.
using Bounds = std::pair<float, float>;

class Operands {
 public:
  Operands(const Problem& problem, const Gemm& gemm)
      : problem_(problem),
        gemm_(gemm),
        random_(gemm.seed),
        a_(gemm.m, gemm.k, problem.trans_a(), problem.dtype, gemm.a, integers(problem.accumulate)),
        b_(gemm.k, gemm.n, problem.trans_b(), problem.dtype, gemm.b, integers(problem.accumulate)),
        c_(gemm.m, gemm.n, false, problem.out_dtype, gemm.c, integers(Accumulate::f32)),
        up_(problem.has(Epilogue::gated) ? gemm.k : 0, gemm.n, problem.trans_b(), problem.dtype,
            {gemm.b.ld, gemm.up.offset, gemm.up.fill}, integers(problem.accumulate)),
        bias_(bias_rows(0), gemm.n, false, problem.dtype, gemm.bias, integers(Accumulate::f32)),
        bias_up_(bias_rows(1), gemm.n, false, problem.dtype, gemm.bias, integers(Accumulate::f32)),
        residual_(gemm.residual ? gemm.m : 0, gemm.n, false, problem.out_dtype, gemm.residual.value_or(Storage{}),
                  integers(Accumulate::f32)) {}

  Outcome run(const HostKernel& kernel) {
    const EpilogueInputs inputs{bias_.data(), up_.data(), bias_up_.data(), residual_.data(), residual_.ld()};
    const BlasArguments call{gemm_.m,   gemm_.n, gemm_.k,    gemm_.alpha, a_.data(), a_.ld(),
                             b_.data(), b_.ld(), gemm_.beta, c_.data(),   c_.ld(),   inputs};
    HostKernel::Buffers buffers{{}, c_.buffer()};
    for (const Matrix* input : {&a_, &b_, &up_, &bias_, &bias_up_, &residual_})
      buffers.inputs.push_back(&input->buffer());
    const int launches = kernel.run(call, buffers, gemm_.clusters_at_once, random_);
    return {launches, c_.read_back()};
  }

  /// As in BLAS, a factor of 0 leaves its matrices unread.
  [[nodiscard]] std::vector<Bounds> expected() const {
    const bool gated = problem_.has(Epilogue::gated);
    const bool is_exact = !problem_.has(without(kActivations, Epilogue::relu));
    const std::vector<float> first = linear(b_, bias_);
    const std::vector<float> second = gated ? linear(up_, bias_up_) : std::vector<float>(first.size(), 1);
    std::vector<Bounds> c;
    for (std::size_t i = 0; i < first.size(); ++i) {
      const double active = activated(first[i], problem_.epilogue);
      const double added = gemm_.beta == 0 ? 0 : gemm_.beta * (gemm_.residual ? residual_ : c_).values()[i];
      const double slack = is_exact ? 0 : 1e-6 * ((1 + std::abs(active)) * std::abs(second[i]) + std::abs(added));
      const auto bound = [&](double off) {
        return rounded(static_cast<float>(active * second[i] + added + off), problem_.out_dtype);
      };
      c.emplace_back(bound(-slack), bound(slack));
    }
    return c;
  }

 private:
  [[nodiscard]] int bias_rows(int product) const {
    return problem_.has(Epilogue::bias) && product < problem_.products() ? 1 : 0;
  }

  [[nodiscard]] std::vector<float> linear(const Matrix& b, const Matrix& bias) const {
    std::vector<float> sums(c_.values().size());
    const std::int64_t depth = gemm_.alpha == 0 ? 0 : gemm_.k;
    for (std::int64_t row = 0; row < gemm_.m && gemm_.n > 0; ++row) {
      for (std::int64_t k = 0; k < depth; ++k) {
        const float a = a_.values()[row * gemm_.k + k];
        for (std::int64_t j = 0; j < gemm_.n; ++j) sums[row * gemm_.n + j] += a * b.values()[k * gemm_.n + j];
      }
    }
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = gemm_.alpha * sums[i] + (bias.values().empty() ? 0 : bias.values()[i % gemm_.n]);
    return sums;
  }

  /// fp16 holds every integer up to 2048, which sums of random signs stay far below.
  Fill integers(Accumulate accumulate) {
    const int most = accumulate == Accumulate::f16 ? 1 : 4;
    return [this, most](std::int64_t, std::int64_t) {
      return static_cast<float>(std::uniform_int_distribution(-most, most)(random_));
    };
  }

  const Problem& problem_;
  const Gemm& gemm_;
  std::mt19937 random_;
  Matrix a_;
  Matrix b_;
  Matrix c_;
  Matrix up_;
  Matrix bias_;
  Matrix bias_up_;
  Matrix residual_;
};

testing::AssertionResult compare(const std::vector<float>& found, const std::vector<Bounds>& expected, std::int64_t n) {
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(found[i]) || found[i] < expected[i].first || found[i] > expected[i].second) wrong.push_back(i);
  }
  if (wrong.empty()) return testing::AssertionSuccess();
  const std::size_t first = wrong.front();
  return testing::AssertionFailure() << wrong.size() << " of " << expected.size() << " elements are wrong; C["
                                     << first / n << ", " << first % n << "] is " << found[first] << ", not "
                                     << expected[first].first;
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
                << gemm.k << ':' << to_string(problem.kind()) << ", alpha " << gemm.alpha << ", beta " << gemm.beta
                << ", A " << storage(gemm.a) << ", B " << storage(gemm.b) << ", C " << storage(gemm.c) << ", up "
                << storage(gemm.up) << ", bias " << storage(gemm.bias) << ", residual "
                << (gemm.residual ? storage(*gemm.residual) : "C") << ", seed " << gemm.seed;
}

}  // namespace gemmtune::kernel_tests
