#include "tests/library/gpu/gemm.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/text.hpp"
#include "tests/library/support.hpp"

namespace gemmtune::test {
namespace {

constexpr std::int64_t kGuard = 256;  // elements on either side of a matrix

// A's rows and B's columns repeat, which makes the reference cheap. No tile's side is a multiple of these primes.
constexpr std::int64_t kRowPeriod = 61;
constexpr std::int64_t kColumnPeriod = 59;

enum class Operand : std::uint8_t { a, b, c };

float value(const Spec& spec, Operand operand, std::int64_t line, std::int64_t place) {
  if (spec.values == Values::cancelling) return operand == Operand::b && place >= spec.problem.k / 2 ? -8 : 8;
  auto bits = static_cast<std::uint64_t>(((place * 64 + line) * 4 + static_cast<int>(operand)) * 16 + spec.seed);
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  const auto random = static_cast<int>(bits >> 40);
  return spec.values == Values::integers ? static_cast<float>(random % 5 - 2)
                                         : std::ldexp(static_cast<float>(random % 2047 - 1023), -(random >> 21) - 6);
}

/// For numbers that a normal half holds exactly.
Half to_half(float number) {
  const auto bits = std::bit_cast<std::uint32_t>(number);
  return number == 0 ? 0 : static_cast<Half>((bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - (112U << 23)) >> 13);
}

std::string half_text(Half half) {
  const int exponent = half >> 10 & 31;
  if (exponent == 31) return (half & 1023) == 0 ? "infinite" : "NaN";
  const double size = exponent == 0 ? 0 : std::ldexp(1024 + (half & 1023), exponent - 25);
  return std::to_string((half & 0x8000) == 0 ? size : -size);
}

std::int64_t room_for(const MatrixShape& shape) { return shape.lines * shape.ld + 2 * kGuard; }

/// Writes the elements from this line and place on, and leaves the rest NaN.
void fill(const Buffer& buffer, const MatrixShape& shape, int shift, std::int64_t first_line, std::int64_t first_place,
          const auto& element) {
  const std::int64_t lines_at_once = first_place == 0 ? shape.lines - first_line : 1;
  for (std::int64_t top = first_line; top < shape.lines && shape.width > 0; top += lines_at_once) {
    std::vector<Half> part(static_cast<std::size_t>((lines_at_once - 1) * shape.ld + shape.width - first_place), kNan);
    for (std::int64_t line = 0; line < lines_at_once; ++line) {
      Half* out = part.data() + line * shape.ld;
      for (std::int64_t place = first_place; place < shape.width; ++place) *out++ = to_half(element(top + line, place));
    }
    buffer.write(part, kGuard + shift + top * shape.ld + first_place);
  }
}

void fill_operands(const Spec& spec, const Buffer& a, const Buffer& b) {
  const Problem& p = spec.problem;
  const bool ta = p.trans_a();
  const bool tb = p.trans_b();
  fill(a, p.a(), spec.shift_a, ta ? 0 : spec.first_row, ta ? spec.first_row : 0, [&](auto line, auto place) {
    return value(spec, Operand::a, (ta ? place : line) % kRowPeriod, ta ? line : place);
  });
  fill(b, p.b(), spec.shift_b, 0, 0, [&](auto line, auto place) {
    return value(spec, Operand::b, (tb ? line : place) % kColumnPeriod, tb ? place : line);
  });
}

/// A * B, for one period of rows and columns.
std::vector<float> products(const Spec& spec) {
  std::vector<float> sums(kRowPeriod * kColumnPeriod);
  for (std::int64_t k = 0; k < spec.problem.k; ++k) {
    float b[kColumnPeriod];
    for (std::int64_t j = 0; j < kColumnPeriod; ++j) b[j] = value(spec, Operand::b, j, k);
    float* sum = sums.data();
    for (std::int64_t i = 0; i < kRowPeriod; ++i) {
      const float a = value(spec, Operand::a, i, k);
      for (const float each : b) *sum++ += a * each;
    }
  }
  return sums;
}

}  // namespace

std::string to_string(const Spec& spec) {
  return concat(to_string(spec.problem), spec.column_major ? " as column-major" : "", " alpha=", spec.alpha,
                " beta=", spec.beta, " shifts=", spec.shift_a, ',', spec.shift_b, ',', spec.shift_c);
}

Gemm::Gemm(const Spec& spec)
    : spec_(spec), a_(room_for(spec.problem.a())), b_(room_for(spec.problem.b())), c_(room_for(spec.problem.c())) {
  const Problem& p = spec.problem;
  for (const Buffer* buffer : {&a_, &b_, &c_}) buffer->fill(kNan);
  if (spec.alpha != 0) fill_operands(spec, a_, b_);

  const std::vector<float> sums = products(spec);
  before_.assign(static_cast<std::size_t>(c_.size() - start_of_checked()), kNan);
  after_ = before_;
  for (std::int64_t i = spec.first_row; i < p.m; ++i) {
    for (std::int64_t j = 0; j < p.n; ++j) {
      const auto at = static_cast<std::size_t>(kGuard + spec.shift_c + i * p.ldc + j - start_of_checked());
      const float old = spec.beta == 0 ? 0 : value(spec, Operand::c, i % kRowPeriod, j);
      const float sum = sums[static_cast<std::size_t>(i % kRowPeriod * kColumnPeriod + j % kColumnPeriod)];
      if (spec.beta != 0) before_[at] = to_half(old);
      after_[at] = to_half(static_cast<float>(spec.alpha) * sum + static_cast<float>(spec.beta) * old);
    }
  }
  restore_c();
}

std::int64_t Gemm::start_of_checked() const {
  return spec_.first_row == 0 ? 0 : kGuard + spec_.shift_c + spec_.first_row * spec_.problem.ldc;
}

BlasCall Gemm::call() const {
  const Problem& p = spec_.problem;
  BlasCall call{GEMMTUNE_ROW_MAJOR,
                trans_of(p.trans_a()),
                trans_of(p.trans_b()),
                p.m,
                p.n,
                p.k,
                static_cast<float>(spec_.alpha),
                a_.data() + kGuard + spec_.shift_a,
                p.lda,
                b_.data() + kGuard + spec_.shift_b,
                p.ldb,
                static_cast<float>(spec_.beta),
                c_.data() + kGuard + spec_.shift_c,
                p.ldc};
  if (spec_.column_major) {
    call.order = GEMMTUNE_COL_MAJOR;
    std::swap(call.trans_a, call.trans_b);
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.lda, call.ldb);
  }
  return call;
}

std::vector<Half> Gemm::result() const { return c_.read(start_of_checked(), std::ssize(after_)); }

void Gemm::restore_c() const { c_.write(before_, start_of_checked()); }

std::string Gemm::errors(std::int64_t rows) const {
  const std::int64_t end = kGuard + spec_.shift_c + rows * spec_.problem.ldc - start_of_checked();
  std::vector<Half> found;
  try {
    found = c_.read(start_of_checked(), smaller(end + kGuard, std::ssize(after_)));
  } catch (const cuda::DriverError& error) {
    throw std::runtime_error(concat(to_string(spec_), ": ", error.what()));
  }
  const auto written = found.begin() + end;
  if (std::equal(found.begin(), written, after_.begin()) && std::equal(written, found.end(), before_.begin() + end))
    return "";

  std::int64_t wrong = 0;
  std::string examples;
  for (std::size_t at = 0; at < found.size(); ++at) {
    constexpr Half kMinusZero = 0x8000;
    const Half right = static_cast<std::int64_t>(at) < end ? after_[at] : before_[at];
    if ((found[at] == kMinusZero ? 0 : found[at]) == right || ++wrong > 3) continue;
    const std::int64_t index = start_of_checked() + static_cast<std::int64_t>(at) - kGuard - spec_.shift_c;
    examples += concat("; C[", index / spec_.problem.ldc, "][", index % spec_.problem.ldc, "] is ",
                       half_text(found[at]), ", not ", half_text(right));
  }
  return wrong == 0 ? "" : concat(to_string(spec_), ": ", wrong, " of ", found.size(), " are wrong", examples);
}

}  // namespace gemmtune::test
