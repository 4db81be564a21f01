// Matches the parameters of a user's kernel to the parts of a GEMM.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel_templates/recipe.hpp"

namespace gemmtune {

/// As the compiler classes a parameter.
enum class ParameterType : std::uint8_t {
  other,
  integer,
  f16,
  bf16,
  f32,
  f64,
  to_f16,
  to_bf16,
  to_two_bytes,
  to_four_bytes,
  to_void
};

/// C++ that defines `gemmtune_parameters<F>` for a kernel's type: a pointer whose symbol has a number for each
/// parameter.
std::string parameter_classifier();

class Signature {
 public:
  /// `names` are the source's, and may be missing. `roles` is --arguments, if that was given. Throws an InputError that
  /// names the parameter which can't be placed.
  Signature(std::span<const std::int64_t> numbers, std::span<const std::string> names,
            std::span<const std::string> roles);

  /// `M, N, K, A, B, C`
  [[nodiscard]] std::string roles() const;

  /// Those that its pointers name.
  [[nodiscard]] std::optional<Dtype> dtype() const;
  [[nodiscard]] std::optional<Dtype> out_dtype() const;

  /// Throws an InputError if the kernel has other types.
  [[nodiscard]] std::vector<Argument> arguments(const Kind& kind) const;

 private:
  struct Parameter {
    std::string name;
    ParameterType type;
    bool is_const;
    std::string role;
  };

  void place_matrices();
  void place_sizes();
  [[nodiscard]] const Parameter& with_role(std::string_view role) const;
  [[noreturn]] void refuse(const Parameter& parameter, std::string_view trouble) const;

  std::vector<Parameter> parameters_;
};

/// What a parameter's name says that it is: `M` for `m`, `dim_m` or `sizeM`. Empty if it says nothing.
std::string role_by_name(std::string_view name);

/// Throws an InputError for a word that is no role.
std::vector<std::string> read_roles(std::string_view flag);

/// As --arguments would give them.
std::string roles_text(std::span<const Argument> arguments);

}  // namespace gemmtune
