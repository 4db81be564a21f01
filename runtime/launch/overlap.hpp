// Whether two matrices share a byte. Their lines may interleave without that, as the halves of a wider matrix do.
#pragma once

#include <cstdint>

#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// The bytes of a matrix that isn't empty, and is within the limit on sizes.
struct Region {
  std::uint64_t start;
  std::uint64_t lines;
  std::uint64_t width;
  std::uint64_t pitch;

  Region(const void* data, const MatrixShape& shape, Dtype dtype)
      : start(reinterpret_cast<std::uintptr_t>(data)),
        lines(static_cast<std::uint64_t>(shape.lines)),
        width(static_cast<std::uint64_t>(shape.width * bytes_of(dtype))),
        pitch(static_cast<std::uint64_t>(shape.ld * bytes_of(dtype))) {}

  [[nodiscard]] std::uint64_t length() const { return (lines - 1) * pitch + width; }
};

inline bool overlap(const Region& one, const Region& other) {
  const Region& early = one.start <= other.start ? one : other;
  const Region& late = one.start <= other.start ? other : one;
  // With equal pitches, every line lies among the other's lines as the first does.
  const std::uint64_t lines = late.pitch == early.pitch ? 1 : late.lines;
  std::uint64_t at = late.start - early.start;
  for (std::uint64_t line = 0; line < lines && at < early.length(); ++line, at += late.pitch) {
    const std::uint64_t past_line = at % early.pitch;
    if (past_line < early.width || early.pitch - past_line < late.width) return true;
  }
  return false;
}

}  // namespace gemmtune
