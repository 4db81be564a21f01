// Finding twins, and what they show.
#include "tuner/report/comparisons.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/text.hpp"

namespace gemmtune::report {
namespace {

using Basis = ValueEffect::Basis;

/// What is known of one setting within one family.
struct Tally {
  std::size_t timed = 0;
  std::size_t rejected = 0;
  double best_us = std::numeric_limits<double>::infinity();
  Setting reference;
  std::vector<double> over_twins;
};

using Tallies = std::map<Setting, Tally>;
using Members = std::vector<const Entry*>;

Tallies tally_settings(const Members& members) {
  Tallies tallies;
  for (const Entry* entry : members) {
    if (entry->status == Status::ok && !entry->is_timed()) continue;
    for (const Setting& setting : entry->config.settings) {
      Tally& tally = tallies[setting];
      ++(entry->is_timed() ? tally.timed : tally.rejected);
      if (entry->is_timed()) tally.best_us = std::min(tally.best_us, entry->microseconds);
    }
  }
  return tallies;
}

/// Each parameter's values, in the order in which they are shown.
std::map<std::string_view, std::vector<Setting>> values_by_name(const Tallies& tallies) {
  std::map<std::string_view, std::vector<Setting>> parameters;
  for (const auto& [setting, tally] : tallies) parameters[setting.name].push_back(setting);
  for (auto& [name, values] : parameters) {
    std::ranges::stable_sort(values, {}, [](const Setting& one) {
      return parse_integer(one.value).value_or(std::numeric_limits<std::int64_t>::max());
    });
  }
  return parameters;
}

/// A template that was searched twice may have parameters that its best config lacks.
Setting reference_among(const std::vector<Setting>& values, const Entry& best, const Tallies& tallies) {
  const auto own = std::ranges::find_first_of(values, best.config.settings);
  return own != values.end()
             ? *own
             : std::ranges::min(values, {}, [&](const Setting& one) { return tallies.at(one).best_us; });
}

void compare_twins(const Members& members, const EntryIndex& index, Tallies& tallies) {
  for (const Entry* entry : members) {
    if (!entry->is_timed()) continue;
    for (const Setting& setting : entry->config.settings) {
      Tally& tally = tallies.at(setting);
      const auto twin = setting == tally.reference ? index.end() : index.find(entry->twin(setting, tally.reference));
      if (twin != index.end() && twin->second->is_timed())
        tally.over_twins.push_back(twin->second->microseconds / entry->microseconds);
    }
  }
}

ValueEffect value_effect(const Setting& setting, const Tally& tally, const Tally& reference) {
  ValueEffect value{.setting = setting, .timed = tally.timed, .rejected = tally.rejected};
  if (tally.timed == 0) return value;
  if (setting == tally.reference) {
    value.basis = Basis::reference;
  } else if (tally.over_twins.empty()) {
    value.basis = Basis::best;
    value.speed = ratios_of({reference.best_us / tally.best_us});
  } else {
    value.basis = Basis::twins;
    value.speed = ratios_of(tally.over_twins);
  }
  return value;
}

Effect effect_of(const std::vector<Setting>& values, const Tallies& tallies) {
  Effect effect{tallies.at(values.front()).reference};
  for (const Setting& setting : values) {
    effect.values.push_back(value_effect(setting, tallies.at(setting), tallies.at(effect.reference)));
  }
  effect.has_twins = std::ranges::count(effect.values, Basis::twins, &ValueEffect::basis) > 0;
  for (const ValueEffect& value : effect.values) {
    if (value.basis == (effect.has_twins ? Basis::twins : Basis::best))
      effect.size = std::max(effect.size, std::abs(std::log(value.speed.median)));
  }
  return effect;
}

std::vector<Effect> effects_in(const Members& members, const Entry& best, const EntryIndex& index) {
  Tallies tallies = tally_settings(members);
  const auto parameters = values_by_name(tallies);
  for (const auto& [name, values] : parameters) {
    const Setting reference = reference_among(values, best, tallies);
    for (const Setting& value : values) tallies.at(value).reference = reference;
  }
  compare_twins(members, index, tallies);

  std::vector<Effect> effects;
  for (const auto& [name, values] : parameters) {
    if (values.size() > 1) effects.push_back(effect_of(values, tallies));
  }
  std::ranges::stable_sort(effects, std::greater{},
                           [](const Effect& one) { return std::pair(one.has_twins, one.size); });
  return effects;
}

}  // namespace

std::vector<FamilyEffects> parameter_effects(std::span<const Entry> entries, const Entry* winner) {
  std::map<std::string_view, Members> families;
  for (const Entry& entry : entries) families[entry.config.family].push_back(&entry);
  const EntryIndex index = index_of(entries);
  const auto rank = [winner](const Entry* one) {
    return std::tuple(!one->is_timed(), !winner || one->fingerprint != winner->fingerprint, one->microseconds);
  };

  std::vector<FamilyEffects> found;
  for (const auto& [family, members] : families) {
    const Entry* best = std::ranges::min(members, {}, rank);
    if (best->is_timed()) found.push_back({best, effects_in(members, *best, index)});
  }
  std::ranges::stable_sort(found, {}, [&rank](const FamilyEffects& one) { return rank(one.best); });
  return found;
}

Ratios PaddingPairs::summary(double noise) const {
  std::vector<double> ratios(timed.size());
  std::ranges::transform(timed, ratios.begin(), &PaddingPair::ratio);
  return ratios_of(std::move(ratios), noise);
}

PaddingPairs padding_pairs(std::span<const Entry> entries) {
  const EntryIndex index = index_of(entries);
  const auto swizzled_twin = [&](const Entry& entry, const Setting& own) -> const Entry* {
    const auto twin = own.value == "pad" ? index.find(entry.twin(own, {own.name, "swizzle"})) : index.end();
    return twin == index.end() ? nullptr : twin->second;
  };
  PaddingPairs pairs;
  for (const Entry& entry : entries) {
    for (const Setting& setting : entry.config.settings) {
      const Entry* twin = swizzled_twin(entry, setting);
      if (!twin) continue;
      if (entry.is_timed() && twin->is_timed())
        pairs.timed.push_back({&entry, twin, entry.microseconds / twin->microseconds});
      if (entry.status == Status::ok && twin->status != Status::ok) ++pairs.only_padded_passed;
      if (entry.status != Status::ok && twin->status == Status::ok) ++pairs.only_swizzled_passed;
    }
  }
  return pairs;
}

PaddingByShape padding_by_shape(const Section& section) {
  PaddingByShape padding;
  std::vector<double> all;
  for (const Shape& shape : section.shapes) {
    std::vector<double> own;
    for (const auto& [tools, entries] : shape.runs) {
      for (const PaddingPair& pair : padding_pairs(entries).timed) own.push_back(pair.ratio);
    }
    all.insert(all.end(), own.begin(), own.end());
    if (!own.empty()) padding.shapes[&shape] = ratios_of(std::move(own), shape.noise());
  }
  padding.all = ratios_of(std::move(all));
  padding.all.faster = padding.all.slower = 0;
  for (const auto& [shape, own] : padding.shapes) {
    padding.all.faster += own.faster;
    padding.all.slower += own.slower;
  }
  return padding;
}

}  // namespace gemmtune::report
