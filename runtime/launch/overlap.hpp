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

/// Matrices that start `step` bytes apart.
struct Regions {
  Region first;
  std::uint64_t count;
  std::uint64_t step;

  Regions(const void* data, const MatrixShape& shape, Dtype dtype, std::int64_t matrices = 1, std::int64_t stride = 0)
      : first(data, shape, dtype),
        count(stride != 0 ? static_cast<std::uint64_t>(matrices) : 1),
        step(static_cast<std::uint64_t>(stride * bytes_of(dtype))) {}

  [[nodiscard]] Region at(std::uint64_t index) const {
    Region region = first;
    region.start += index * step;
    return region;
  }
  [[nodiscard]] std::uint64_t end() const { return at(count - 1).start + first.length(); }
};

inline bool overlap(const Region& one, const Regions& others) {
  const std::uint64_t first_end = others.first.start + others.first.length();
  std::uint64_t index = one.start > first_end && others.step > 0 ? (one.start - first_end) / others.step : 0;
  for (; index < others.count && others.at(index).start < one.start + one.length(); ++index) {
    if (overlap(one, others.at(index))) return true;
  }
  return false;
}

inline bool overlap(const Regions& some, const Regions& others) {
  if (some.first.start >= others.end() || others.first.start >= some.end()) return false;
  // With equal steps, every pair lies as one does that has a first matrix in it.
  if (some.step == others.step) return overlap(some.first, others) || overlap(others.first, some);
  for (std::uint64_t index = 0; index < some.count; ++index) {
    if (overlap(some.at(index), others)) return true;
  }
  return false;
}

inline bool overlap_each_other(Regions all) {
  const Region first = all.first;
  all.first = all.at(1);
  return --all.count > 0 && overlap(first, all);
}

}  // namespace gemmtune
