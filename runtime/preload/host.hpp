// What calls.cpp needs of the library that it is built into: the preloaded one, or the Python package's.
#pragma once

#include <gemmtune/gemmtune.h>

#include <cstdlib>
#include <string_view>

namespace gemmtune::drop_in {

/// Whom a caller of cublasLtMatmul would get otherwise.
gemmtune_rival rival_of_lt_callers();

/// Whether every call that can be is taken, so that a row has the same bits in any batch.
bool is_invariant();

inline bool is_switched_on(const char* variable) noexcept {
  const char* value = std::getenv(variable);
  return value != nullptr && value != std::string_view("") && value != std::string_view("0");
}

/// A reason of `compare` and `run`, of which `last_error` tells more.
inline constexpr char kRefused[] = "gemmtune refused it";
const char* last_error() noexcept;

/// As the library's, on the host's handle. Null, or why not.
const char* compare(const gemmtune_problem& problem, gemmtune_rival rival, double& saved_us) noexcept;
const char* run(const gemmtune_problem& problem, const gemmtune_arguments& arguments) noexcept;

/// Of each call. `why_not` is null if it was taken, and else stays valid.
void note(const char* why_not, double saved_us) noexcept;

}  // namespace gemmtune::drop_in
