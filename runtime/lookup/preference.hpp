// The order in which a GPU takes the stored winners of one problem.
#pragma once

#include <utility>

#include "db/records.hpp"
#include "runtime/launch/nearest_gpu.hpp"

namespace gemmtune {

/// The least is the best. Ties go as they would for a typical card, which is how exported headers order their rows,
/// and then by the order of the targets.
inline std::pair<std::int64_t, std::int64_t> preference(const Target& source, const Gpu& gpu) {
  const auto from = [&source](const Gpu& other) {
    return remoteness({source.arch, source.gpu.c_str(), source.sm_count},
                      {other.arch, other.name.c_str(), other.sm_count});
  };
  return {from(gpu), from(arch_of(gpu.arch).typical_gpu())};
}

}  // namespace gemmtune
