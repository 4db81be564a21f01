// The cards that gemmtune knows by name, for estimates and for GPUs whose rates were never measured.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "kernel_templates/arch.hpp"

namespace gemmtune {

struct Card {
  std::string_view name;
  int arch;
  int sm_count;
  int clock_mhz;  ///< boosted
  int memory_gb_per_s;
  int l2_kib;
  int tensor_rate;
  std::string_view other_names;  ///< separated by commas

  [[nodiscard]] Gpu gpu() const;
};

/// In the order of their architectures. The first of each is its typical one.
std::span<const Card> cards();

/// In any case, with or without spaces, NVIDIA, GeForce, Tesla, RTX or GTX. Null if there is none of that name.
const Card* find_card(std::string_view name);

/// Throws an InputError that lists them in place of null.
const Card& card_named(std::string_view name);

/// One with the same tensor cores as the GPU that the driver calls so: its own card, or that of which it is a variant
/// or a slice. Null if there is none.
const Card* kin_of(std::string_view driver_name, int arch);

}  // namespace gemmtune
