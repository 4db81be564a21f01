// What one parameter does to speed, judged where possible from twins: configs that differ in nothing else.
#pragma once

#include "tuner/report/statistics.hpp"

namespace gemmtune::report {

/// One value of a parameter, beside the value that the family's best config has.
struct ValueEffect {
  enum class Basis : std::uint8_t {
    reference,  ///< it is that value
    twins,      ///< `speed` is over pairs of twins
    best,       ///< there are none, so `speed` compares the fastest config with each value, whatever else differs
    untimed,
  };

  Setting setting;
  Basis basis = Basis::untimed;
  Ratios speed;
  std::size_t timed = 0;  ///< configs with this value
  std::size_t rejected = 0;
};

struct Effect {
  Setting reference;
  std::vector<ValueEffect> values;  ///< numbers in their order, then words
  bool has_twins = false;
  double size = 0;  ///< the largest |log speed| of a value; by twins alone, if there are any
};

struct FamilyEffects {
  const Entry* best = nullptr;
  std::vector<Effect> effects;  ///< of the parameters that vary: those with twins first, then by size
};

/// For each family that has a time, from the fastest. The `winner` is its family's best even if a screening round's
/// time is lower.
std::vector<FamilyEffects> parameter_effects(std::span<const Entry> entries, const Entry* winner);

/// Twins of which one has the value `pad` where the other has `swizzle`.
struct PaddingPair {
  const Entry* padded = nullptr;
  const Entry* swizzled = nullptr;
  double ratio = 1;  ///< above 1 if the swizzle is faster
};

struct PaddingPairs {
  std::vector<PaddingPair> timed;
  std::size_t only_padded_passed = 0;
  std::size_t only_swizzled_passed = 0;

  [[nodiscard]] Ratios summary(double noise) const;
};

PaddingPairs padding_pairs(std::span<const Entry> entries);

struct PaddingByShape {
  Ratios all;                             ///< each pair is held to the noise of its own shape
  std::map<const Shape*, Ratios> shapes;  ///< those that have timed pairs
};

PaddingByShape padding_by_shape(const Section& section);

}  // namespace gemmtune::report
