// A winner as constants, which can serve as template arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "tuner/export/embedded/table.hpp"

namespace gemmtune::exported {

// None is constexpr, so in a constant expression a call is an error, and the compiler's message shows the name.
[[noreturn]] inline void no_config_was_exported_for_this_problem_and_gpu() { std::abort(); }
[[noreturn]] inline void the_config_has_no_such_parameter() { std::abort(); }
[[noreturn]] inline void the_templates_no_longer_have_this_value() { std::abort(); }

struct Setting {
  const char* name;
  const char* text;  ///< "128", or a word such as "swizzle"
  int value;         ///< the number that the kernel templates take for it
  bool has_value;
};

/// The launch of the multiply step.
struct Geometry {
  std::int64_t blocks;  ///< if `persistent`, only as many of them as fit on the GPU at once are launched
  int threads;
  int cluster;
  int shared_bytes;
  bool persistent;
  std::size_t scratch_bytes;  ///< for the steps on either side of it
};

struct Config {
  GpuId gpu;
  Problem problem;
  bool estimated;       ///< chosen by the cost model, and never run
  double time_us;       ///< 0 for an estimate
  double cublas_ratio;  ///< cuBLAS's time over that; 0 if it wasn't measured
  int registers;
  Geometry launch;
  const char* family;
  const Setting* settings;
  std::size_t setting_count;
  const char* recipe;  ///< all of its steps, for `gemmtune::read_recipe`

  [[nodiscard]] constexpr bool is(std::string_view family_name) const { return family_name == family; }
  [[nodiscard]] constexpr bool has(std::string_view name) const { return index_of(name) < setting_count; }

  [[nodiscard]] constexpr const Setting& setting(std::string_view name) const {
    if (!has(name)) the_config_has_no_such_parameter();
    return settings[index_of(name)];
  }

  constexpr int operator[](std::string_view name) const {
    if (!setting(name).has_value) the_templates_no_longer_have_this_value();
    return setting(name).value;
  }

 private:
  [[nodiscard]] constexpr std::size_t index_of(std::string_view name) const {
    std::size_t index = 0;
    while (index < setting_count && name != settings[index].name) ++index;
    return index;
  }
};

template <std::size_t N>
constexpr std::size_t index_in(const Config (&configs)[N], const Problem& problem, const GpuId& gpu) {
  return best_row(&configs[0], N, problem, gpu, [](const Config& /*config*/) { return true; });
}

template <std::size_t N>
constexpr bool is_in(const Config (&configs)[N], const Problem& problem, const GpuId& gpu) {
  return index_in(configs, problem, gpu) < N;
}

template <std::size_t N>
constexpr const Config& lookup_in(const Config (&configs)[N], const Problem& problem, const GpuId& gpu) {
  const std::size_t index = index_in(configs, problem, gpu);
  if (index == N) no_config_was_exported_for_this_problem_and_gpu();
  return configs[index];
}

}  // namespace gemmtune::exported
