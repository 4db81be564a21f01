// Whose winner a GPU runs when it has none of its own. The library, `inspect` and exported headers all go by this.
#pragma once

#include <cstdint>
#include <string_view>

namespace gemmtune {

/// A GPU as results know it.
struct GpuId {
  int arch = 0;           ///< 86 for sm_86
  const char* name = "";  ///< as the driver has it; empty for a card that is only assumed
  int sm_count = 0;       ///< 0 if it isn't known

  [[nodiscard]] constexpr bool is_named() const { return name[0] != '\0'; }
};

/// How little a result from `source` says about `gpu`, which is of the same architecture. The GPU that is closest in
/// size comes first, and of one size the GPU's own model; estimates come last. So a slice of a card prefers another
/// model of its own size to the whole card.
constexpr std::int64_t remoteness(const GpuId& source, const GpuId& gpu) {
  const std::int64_t gap = gpu.sm_count == 0 ? 0 : std::int64_t{source.sm_count} - gpu.sm_count;
  return (source.is_named() ? 0 : INT64_MAX / 2) + 4 * (gap < 0 ? -gap : gap) +
         (source.is_named() && std::string_view(source.name) == gpu.name ? 0 : 1);
}

}  // namespace gemmtune
