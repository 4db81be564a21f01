// fp16 and bf16 arithmetic in software, as not every host has it.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernel_templates/device/ptx.cuh"

namespace gemmtune {
namespace {

constexpr u32 kSign = 0x8000;
constexpr u32 kInfinity = 0x7c00;
constexpr u32 kNan = 0x7fff;

const auto kAllValues = [] {
  std::array<float, 1 << 16> values{};
  for (u32 bits = 0; bits < kSign; ++bits) {
    const int exponent = static_cast<int>(bits >> 10);
    const u32 significand = bits % 1024 + (exponent > 0 ? 1024 : 0);
    values[bits] = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
    if (bits == kInfinity) values[bits] = std::numeric_limits<float>::infinity();
    if (bits > kInfinity) values[bits] = std::numeric_limits<float>::quiet_NaN();
    values[kSign | bits] = -values[bits];
  }
  return values;
}();

}  // namespace

const float* const emulator::kHalfValues = kAllValues.data();

Half emulator::rounded(float value, bool bf16) {
  if (std::isnan(value)) return kNan;
  if (const u32 all = std::bit_cast<u32>(value); bf16) return (all + 0x7fff + (all >> 16) % 2) >> 16;
  const u32 sign = std::signbit(value) ? kSign : 0;
  const float magnitude = std::abs(value);
  if (magnitude < 0x1p-14F) return sign | std::lrint(magnitude * 0x1p24F);
  // Thirteen bits go, with ties to even. A carry runs on into the exponent, whose bias falls from 127 to 15.
  const u32 bits = std::bit_cast<u32>(magnitude);
  const u32 kept = (bits + 0xfff + (bits >> 13) % 2) >> 13;
  return sign | std::min(kept - ((127 - 15) << 10), kInfinity);
}

u32 fma_half_pair(u32 a, u32 b, u32 sum) {
  const auto fused = [&](int i) {
    return to_float(half_of(a, i)) * to_float(half_of(b, i)) + to_float(half_of(sum, i));
  };
  return to_half_pair(fused(0), fused(1));
}

}  // namespace gemmtune
