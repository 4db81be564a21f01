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

/// So many matrices in the emulator's global memory, and their values as they were at first.
class Matrix {
 public:
  Matrix(std::int64_t count, std::int64_t rows, std::int64_t columns, bool transposed, Dtype dtype,
         const Storage& storage, const Fill& otherwise)
      : shape_(padded(stored_shape(rows, columns, transposed, storage.ld))),
        stride_(count > 1 ? storage.stride.value_or(shape_.lines * ld()) : 0),
        count_(stride_ != 0 ? count : 1),
        dtype_(dtype),
        buffer_(bytes(), kChunkBytes, static_cast<std::size_t>(bytes_of(dtype)) * storage.offset) {
    if (data() == nullptr) return;
    for (const std::span<std::byte> gap : gaps()) std::ranges::fill(gap, kPadding);
    const Fill& fill = storage.fill ? storage.fill : otherwise;
    for (std::int64_t line = 0; line < count_ * rows; ++line) {
      const std::int64_t row = line % rows;
      for (std::int64_t column = 0; column < columns; ++column)
        write(line / rows * stride_ + (transposed ? column * ld() + row : row * ld() + column),
              values_.emplace_back(fill(row, column)));
    }
  }

  [[nodiscard]] void* data() const { return buffer_.data(); }
  [[nodiscard]] void* data(std::int64_t item) const {
    return data() == nullptr ? nullptr : buffer_.data() + item * stride_ * bytes_of(dtype_);
  }
  [[nodiscard]] std::int64_t ld() const { return shape_.ld; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] const emulator::GlobalBuffer& buffer() const { return buffer_; }

  /// An item's, row by row.
  [[nodiscard]] const float* values(std::int64_t item) const {
    return values_.data() + item % count_ * shape_.lines * shape_.width;
  }

  /// The lines as they are now. Throws if anything beside them has changed.
  [[nodiscard]] std::vector<float> read_back() const {
    if (data() == nullptr) return {};
    const auto holds_only = [](auto span, auto value) { return std::ranges::count(span, value) == std::ssize(span); };
    if (!holds_only(buffer_.slack_before(), emulator::kNanByte)) throw Error("memory before C was written");
    if (!holds_only(buffer_.slack_after(), emulator::kNanByte)) throw Error("memory after C was written");
    for (const std::span<std::byte> gap : gaps()) {
      if (!holds_only(gap, kPadding)) throw Error("C's padding was written");
    }
    std::vector<float> elements;
    for (const std::int64_t start : starts_of_lines()) {
      for (std::int64_t place = 0; place < shape_.width; ++place) elements.push_back(read(start + place));
    }
    return elements;
  }

 private:
  static MatrixShape padded(MatrixShape shape) { return {shape.lines, shape.width, std::max(shape.ld, shape.width)}; }

  [[nodiscard]] std::size_t bytes() const {
    if (shape_.lines == 0 || shape_.width == 0) return 0;
    return ((count_ - 1) * stride_ + (shape_.lines - 1) * ld() + shape_.width) * bytes_of(dtype_);
  }

  [[nodiscard]] std::vector<std::int64_t> starts_of_lines() const {
    std::vector<std::int64_t> starts(count_ * shape_.lines);
    for (std::int64_t line = 0; line < std::ssize(starts); ++line)
      starts[line] = line / shape_.lines * stride_ + line % shape_.lines * ld();
    return starts;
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

  /// Between the lines. Of a vast gap only the start, so that a stride of gigabytes takes up no memory.
  [[nodiscard]] std::vector<std::span<std::byte>> gaps() const {
    std::vector<std::int64_t> starts = starts_of_lines();
    std::ranges::sort(starts);
    std::vector<std::span<std::byte>> all;
    for (std::size_t line = 1; line < starts.size(); ++line) {
      const std::int64_t end = starts[line - 1] + shape_.width;
      all.emplace_back(static_cast<std::byte*>(data()) + end * bytes_of(dtype_),
                       std::min<std::int64_t>(starts[line] - end, 4096) * bytes_of(dtype_));
    }
    return all;
  }

  MatrixShape shape_;
  std::int64_t stride_;
  std::int64_t count_;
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
  Operands(const Problem& tuned, const Gemm& gemm)
      : problem_(tuned.batched(gemm.batch).grouped(std::ssize(gemm.ends))),
        gemm_(gemm),
        random_(gemm.seed),
        a_(problem_.count_of_a(), gemm.m, gemm.k, tuned.trans_a(), tuned.dtype, gemm.a, integers(tuned.accumulate)),
        b_(problem_.count_of_b(), gemm.k, gemm.n, tuned.trans_b(), tuned.dtype, gemm.b, integers(tuned.accumulate)),
        c_(problem_.count_of_c(), gemm.m, gemm.n, false, tuned.out_dtype, gemm.c, integers(Accumulate::f32)),
        up_(problem_.count_of_b(), tuned.has(Epilogue::gated) ? gemm.k : 0, gemm.n, tuned.trans_b(), tuned.dtype,
            {gemm.b.ld, gemm.up.offset, gemm.up.fill, gemm.b.stride}, integers(tuned.accumulate)),
        bias_(problem_.items(), bias_rows(0), gemm.n, false, tuned.dtype, gemm.bias, integers(Accumulate::f32)),
        bias_up_(problem_.items(), bias_rows(1), gemm.n, false, tuned.dtype, gemm.bias, integers(Accumulate::f32)),
        residual_(problem_.count_of_c(), gemm.residual ? gemm.m : 0, gemm.n, false, tuned.out_dtype,
                  gemm.residual.value_or(Storage{}), integers(Accumulate::f32)),
        ends_(gemm.ends.size() * sizeof(std::int32_t), sizeof(std::int32_t)) {
    std::ranges::copy(gemm.ends, reinterpret_cast<std::int32_t*>(ends_.data()));
  }

  Outcome run(const HostKernel& kernel) {
    const EpilogueInputs inputs{bias_.data(place_of(0)), up_.data(), bias_up_.data(), residual_.data(), residual_.ld()};
    Batching batching{gemm_.batch,
                      {a_.stride(), b_.stride(), c_.stride(), residual_.stride(), bias_.stride()},
                      problem_.groups,
                      reinterpret_cast<std::int32_t*>(ends_.data())};
    for (std::size_t i = 0; i < gemm_.parts.size(); ++i) {
      const std::int64_t place = place_of(gemm_.parts[i]);
      batching.parts.at(i) = {gemm_.parts[i], b_.data(place), bias_.data(place)};
    }
    const BlasArguments call{gemm_.m, gemm_.n,    gemm_.k,   gemm_.alpha, a_.data(), a_.ld(), b_.data(place_of(0)),
                             b_.ld(), gemm_.beta, c_.data(), c_.ld(),     inputs,    batching};
    HostKernel::Buffers buffers{{&ends_}, c_.buffer()};
    for (const Matrix* input : {&a_, &b_, &up_, &bias_, &bias_up_, &residual_})
      buffers.inputs.push_back(&input->buffer());
    return {kernel.run(call, buffers, gemm_.clusters_at_once, random_), c_.read_back()};
  }

  [[nodiscard]] std::vector<Bounds> expected() const {
    std::vector<Bounds> c;
    std::int64_t begin = 0;
    for (std::int64_t item = 0; item < problem_.items() && gemm_.n > 0; ++item) {
      const std::int64_t end = gemm_.ends.empty() ? 0
                                                  : std::clamp<std::int64_t>(gemm_.ends[item], begin,
                                                                             problem_.trans_a() ? gemm_.k : gemm_.m);
      const Stretch rows = problem_.groups_rows() ? Stretch{begin, end} : Stretch{0, gemm_.m};
      for (std::int64_t row = rows.first; row < rows.second; ++row)
        expect_row(item, row, problem_.groups_depth() ? Stretch{begin, end} : Stretch{0, gemm_.k}, c);
      begin = end;
    }
    while (std::ssize(c) < gemm_.m * gemm_.n)
      c.emplace_back(c_.values(0)[c.size()], c_.values(0)[c.size()]);  // past the last group
    return c;
  }

 private:
  using Stretch = std::pair<std::int64_t, std::int64_t>;

  /// Among the matrices of B, and the biases.
  [[nodiscard]] std::int64_t place_of(std::int64_t item) const {
    const auto next = std::ranges::upper_bound(gemm_.parts, item);
    const std::int64_t after = next == gemm_.parts.end() ? 0 : gemm_.batch - *next;
    return after + item - (next == gemm_.parts.begin() ? 0 : next[-1]);
  }

  [[nodiscard]] int bias_rows(int product) const {
    return problem_.has(Epilogue::bias) && product < problem_.products() ? 1 : 0;
  }

  /// As in BLAS, a factor of 0 leaves its matrices unread.
  void expect_row(std::int64_t item, std::int64_t row, Stretch depths, std::vector<Bounds>& c) const {
    const auto linear = [&](const Matrix& b, const Matrix& bias) {
      std::vector<float> sums(gemm_.n);
      for (std::int64_t k = depths.first; k < depths.second && gemm_.alpha != 0; ++k) {
        const float a = a_.values(item)[row * gemm_.k + k];
        const float* line = b.values(place_of(item)) + k * gemm_.n;
        for (std::int64_t j = 0; j < gemm_.n; ++j) sums[j] += a * line[j];
      }
      for (std::int64_t j = 0; j < gemm_.n; ++j)
        sums[j] = gemm_.alpha * sums[j] + (bias.data() == nullptr ? 0 : bias.values(place_of(item))[j]);
      return sums;
    };
    const bool is_exact = !problem_.has(without(kActivations, Epilogue::relu));
    const std::vector<float> first = linear(b_, bias_);
    const std::vector<float> second =
        problem_.has(Epilogue::gated) ? linear(up_, bias_up_) : std::vector<float>(gemm_.n, 1);
    for (std::int64_t j = 0; j < gemm_.n; ++j) {
      const double active = activated(first[j], problem_.epilogue);
      const double added =
          gemm_.beta == 0 ? 0 : gemm_.beta * (gemm_.residual ? residual_ : c_).values(item)[row * gemm_.n + j];
      const double slack = is_exact ? 0 : 1e-6 * ((1 + std::abs(active)) * std::abs(second[j]) + std::abs(added));
      const auto bound = [&](double off) {
        return rounded(static_cast<float>(active * second[j] + added + off), problem_.out_dtype);
      };
      c.emplace_back(bound(-slack), bound(slack));
    }
  }

  /// fp16 holds every integer up to 2048, which sums of random signs stay far below.
  Fill integers(Accumulate accumulate) {
    const int most = accumulate == Accumulate::f16 ? 1 : 4;
    return [this, most](std::int64_t, std::int64_t) {
      return static_cast<float>(std::uniform_int_distribution(-most, most)(random_));
    };
  }

  Problem problem_;
  const Gemm& gemm_;
  std::mt19937 random_;
  Matrix a_;
  Matrix b_;
  Matrix c_;
  Matrix up_;
  Matrix bias_;
  Matrix bias_up_;
  Matrix residual_;
  emulator::GlobalBuffer ends_;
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
  const auto storage = [](const Storage& of) {
    return concat("{ld ", of.ld, ", offset ", of.offset, ", stride ", of.stride.value_or(-1), '}');
  };
  return result << "\n  " << to_string(kernel.candidate().config()) << "\n  " << gemm.m << 'x' << gemm.n << 'x'
                << gemm.k << ':' << to_string(problem.kind()) << ", alpha " << gemm.alpha << ", beta " << gemm.beta
                << ", A " << storage(gemm.a) << ", B " << storage(gemm.b) << ", C " << storage(gemm.c) << ", up "
                << storage(gemm.up) << ", bias " << storage(gemm.bias) << ", residual "
                << (gemm.residual ? storage(*gemm.residual) : "C") << ", seed " << gemm.seed << ", batch " << gemm.batch
                << ", ends " << testing::PrintToString(gemm.ends) << ", parts " << testing::PrintToString(gemm.parts);
}

}  // namespace gemmtune::kernel_tests
