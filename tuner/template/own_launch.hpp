// How a user's file launches its kernels, restated so that the compiler can work that out for any sizes.
//
// This reads statements, not C++. It keeps those that the wanted expression depends on; whether they make a constant
// expression is for the compiler to say.
#pragma once

#include <map>

#include "tuner/template/outline.hpp"

namespace gemmtune {

/// One `kernel<<<grid, block, smem>>>(arguments)`. Its tokens point into the source that it was found in.
struct OwnLaunch {
  std::string name;                        ///< of the kernel
  std::string kernel;                      ///< with any scope and template arguments
  std::string scope;                       ///< of the function that it is in
  std::vector<std::string> geometry;       ///< the grid, the block, and the shared memory if it is given
  std::vector<std::string> arguments;      ///< the last word of each
  std::vector<std::vector<Token>> before;  ///< the statements that lead to it
  std::vector<std::pair<std::size_t, std::size_t>>
      under_ifs;  ///< the stretches of its function that an #if may leave out

  /// The body of a function that returns `expression` as it is at the launch, with each name in `given` set so.
  [[nodiscard]] std::string body_for(std::string_view expression,
                                     const std::map<std::string, std::string>& given = {}) const;

  /// A function `name` that returns the kernel's address.
  [[nodiscard]] std::string kernel_function(std::string_view function) const;
};

/// After the launches come the other places where host code names an instance of a kernel, which have no geometry.
std::vector<OwnLaunch> launches_in(std::span<const std::string_view> sources);

/// `constexpr` copies of the functions in `sources` that `code` calls and that aren't so already, such as the usual
/// `div_ceil`. Their names are added to `copied`.
std::string constexpr_copies(std::string_view code, std::span<const std::string_view> sources, Names& copied);

}  // namespace gemmtune
