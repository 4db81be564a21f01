// The arithmetic between a whole sum and the residual: alpha, bias, activation and gate.
// Needs INPUT_BF16 and the EPILOGUE_ constants.
#pragma once

#include "kernel_templates/device/item.cuh"
#include "kernel_templates/device/ptx.cuh"

namespace gemmtune {

/// A gated kernel sums two products for each element of C: A * B, and A * up. BN and TN count the columns of both.
constexpr int kProducts = EPILOGUE_GATED ? 2 : 1;

[[maybe_unused]] constexpr bool kIsFused =
    EPILOGUE_BIAS || EPILOGUE_RELU || EPILOGUE_GELU || EPILOGUE_GELU_TANH || EPILOGUE_SILU;

GT_DEVICE const Half* bias_of(const Arguments& args, Item item, int product) {
  const i64 offset = item.offset<(kManyB || kManyC)>(args.items.stride_bias) + item.jump(args, args.parts.bias);
  return (product == 0 ? args.bias : args.bias_up) + offset;
}

/// x * Phi(x), as max(x, 0) - t * Phi(-t) with t = |x|, which keeps the precision of both tails. The polynomial is a
/// minimax fit to log2 Phi(-t), and leaves the result within 5e-7, in half the instructions of `erff`.
GT_DEVICE float gelu(float x) {
  const float t = smaller_magnitude(x, 16);  // the polynomial turns upwards further out
  float exponent = 3.07918308e-05F;
  exponent = exponent * t - 0.000737664988F;
  exponent = exponent * t + 0.00794222113F;
  exponent = exponent * t - 0.0531521253F;
  exponent = exponent * t - 0.458988607F;
  exponent = exponent * t - 1.15112853F;
  exponent = exponent * t - 1;
  return positive_part(x) - t * two_to_the(exponent);
}

/// x / (1 + 2^exponent). The hardware's tanh would take one instruction, but has only 11 bits.
GT_DEVICE float times_sigmoid(float x, float exponent) { return x * reciprocal(1 + two_to_the(exponent)); }

GT_DEVICE float activate(float x) {
  constexpr float kLog2E = 1.44269504F;
  constexpr float kTanhScale = -2 * 0.797884561F * kLog2E;  // (1 + tanh u) / 2 is the sigmoid of 2u
  if (EPILOGUE_RELU) return positive_part(x);
  if (EPILOGUE_GELU) return gelu(x);
  if (EPILOGUE_GELU_TANH) return times_sigmoid(x, x * (kTanhScale + kTanhScale * 0.044715F * (x * x)));
  if (EPILOGUE_SILU) return times_sigmoid(x, -kLog2E * x);
  return x;
}

/// An element of C, but for its residual. `sum` and `bias` give each product's, and `bias` is asked only if there is
/// one.
template <class Sum, class Bias>
GT_DEVICE float fuse(float alpha, const Sum& sum, const Bias& bias) {
  const auto linear = [&](int product) {
    return EPILOGUE_BIAS ? alpha * sum(product) + bias(product) : alpha * sum(product);
  };
  return EPILOGUE_GATED ? activate(linear(0)) * linear(kProducts - 1) : activate(linear(0));
}

/// Both halves of a word, as floats.
GT_DEVICE Floats<2> to_floats(u32 pair) {
  return {to_float<INPUT_BF16>(half_of(pair, 0)), to_float<INPUT_BF16>(half_of(pair, 1))};
}

}  // namespace gemmtune
