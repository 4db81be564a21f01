// What a call does to its product before writing it. C++17 and constexpr, since exported headers embed this file.
#pragma once

#include <cstdint>
#include <string>

namespace gemmtune {

/// Steps, joined by `|`. In row-major terms, and in fp32 up to the one rounding of C:
///
///     C = act(alpha * op(A) * op(B) + bias) + beta * residual
///     C = act(alpha * op(A) * op(B) + bias) * (alpha * op(A) * op(up) + bias_up) + beta * residual    if gated
enum class Epilogue : std::uint8_t {
  none = 0,
  bias = 1,  ///< an element for each column, of A's type
  relu = 2,
  gelu = 4,       ///< by erf
  gelu_tanh = 8,  ///< the approximation, which cuBLASLt calls GELU
  silu = 16,
  gated = 32,
  residual = 64,  ///< beta isn't 0. Every kernel can add one, so this step is no part of a kind.
};

// NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): they are flags
constexpr Epilogue operator|(Epilogue a, Epilogue b) {
  return static_cast<Epilogue>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr Epilogue operator&(Epilogue a, Epilogue b) {
  return static_cast<Epilogue>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr Epilogue without(Epilogue all, Epilogue steps) {
  return static_cast<Epilogue>(static_cast<unsigned>(all) & ~static_cast<unsigned>(steps));
}
// NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)

/// Whether it has any of the steps.
constexpr bool has(Epilogue all, Epilogue steps) { return (all & steps) != Epilogue::none; }

constexpr Epilogue kActivations = Epilogue::relu | Epilogue::gelu | Epilogue::gelu_tanh | Epilogue::silu;
constexpr Epilogue kEveryStep = Epilogue::bias | kActivations | Epilogue::gated | Epilogue::residual;

struct EpilogueStep {
  Epilogue step;
  const char* name;
};

/// In the order in which they are done, and written.
inline constexpr EpilogueStep kEpilogueSteps[] = {
    {Epilogue::bias, "bias"},           {Epilogue::relu, "relu"}, {Epilogue::gelu, "gelu"},
    {Epilogue::gelu_tanh, "gelu_tanh"}, {Epilogue::silu, "silu"}, {Epilogue::gated, "gated"},
    {Epilogue::residual, "residual"},
};

/// `none`, or steps joined by `+`: `bias+gelu`.
inline std::string name_of(Epilogue epilogue) {
  std::string name;
  for (const EpilogueStep& each : kEpilogueSteps) {
    if (has(epilogue, each.step)) name += (name.empty() ? "" : "+") + std::string(each.name);
  }
  return name.empty() ? "none" : name;
}

/// Why the steps don't go together, or null.
constexpr const char* flaw_of(Epilogue epilogue) {
  const auto activations = static_cast<unsigned>(epilogue & kActivations);
  if (without(epilogue, kEveryStep) != Epilogue::none) return "the epilogue has an unknown step";
  if ((activations & (activations - 1)) != 0) return "an epilogue has at most one activation";
  if (has(epilogue, Epilogue::gated) && activations == 0) return "a gated epilogue needs an activation";
  return nullptr;
}

constexpr bool is_known(Epilogue epilogue) { return flaw_of(epilogue) == nullptr; }

/// What an epilogue reads, in device memory. In a column-major call, a bias has an element for each row, and `up` is
/// a second A.
struct EpilogueInputs {
  const void* bias = nullptr;
  const void* up = nullptr;  ///< a second B, laid out like the first
  const void* bias_up = nullptr;
  const void* residual = nullptr;  ///< of C's type and size; null: C itself, as in BLAS
  std::int64_t residual_ld = 0;    ///< 0: no padding
};

}  // namespace gemmtune
