// What the host and the probe kernels both know: the kinds of test data, and the report of a comparison.
#pragma once

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

enum class Inputs : unsigned char {
  normal,      ///< standard normal values, compared within the error that fp32 sums can have
  integers,    ///< -2 to 2, compared exactly
  sparse,      ///< so few ones and minus ones that even fp16 sums are exact
  cancelling,  ///< every sum climbs far past fp16's range and returns to exactly 0
  not_a_number,
};

/// A binary floating-point type, by the widths of its fields.
struct Format {
  int exponent_bits;
  int fraction_bits;
};

enum class Activation : unsigned char { none, relu, gelu, gelu_tanh, silu };

/// What a call makes of its sums.
struct Formula {
  float alpha;
  float beta;
  bool biased;
  bool gated;
  Activation activation;
};

/// An error of `relative * |C|`, and of `absolute` in each product. With neither, C must be rightly rounded.
struct Tolerance {
  float relative;
  float absolute;
};

/// The work of elementwise.cu. A gate's two products lie side by side, as do their biases.
struct Unfused {
  void* c;
  const void* products;
  const Half* bias;
  const void* residual;  ///< with C's stride
  i64 m;
  i64 n;
  i64 ldc;
  i64 products_ld;
  Formula formula;
  bool bf16;
  bool f32;  ///< of all but the bias
  bool aligned;
};

struct Span {
  i64 begin;
  i64 end;
};

/// How many elements on either side of C a kernel must leave alone.
struct Guards {
  i64 before;
  i64 after;
};

constexpr u64 kNowhere = ~u64{0};

struct Findings {
  u64 wrong = 0;
  u64 not_numbers = 0;         ///< of those
  u64 first_wrong = kNowhere;  ///< row * N + column
  u64 last_wrong = 0;
  u64 first_column = kNowhere;
  u64 last_column = 0;
  u64 stray = 0;               ///< writes to C's padding or guard bands
  u64 first_stray = kNowhere;  ///< counted from the start of the first band
  u64 checksum = 0;            ///< of C's bits
  float largest_error = 0;     ///< of the wrong elements that are numbers
  float got = 0;               ///< these two are filled in by a second pass, once `first_wrong` is known
  float expected = 0;
};

}  // namespace gemmtune
