// The effect of each parameter: a small chart for each, on one scale for the family.
#include <algorithm>

#include <fmt/core.h>
#include "kernel_templates/family.hpp"
#include "tuner/report/comparisons.hpp"
#include "tuner/report/plot.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

using Basis = ValueEffect::Basis;

constexpr std::size_t kMostFamilies = 3;
constexpr std::size_t kMostParameters = 24;
constexpr std::size_t kMostValues = 16;

std::string_view meaning_of(const Section& section, std::string_view family_name, std::string_view name) {
  const auto family = std::ranges::find(families(), family_name, &Family::name);
  const Parameter* parameter =
      section.is_built_in() && family != families().end() ? (*family)->find_parameter(name) : nullptr;
  return parameter ? parameter->meaning : "";
}

/// The reference always, and the others evenly.
std::vector<const ValueEffect*> values_to_show(const Effect& effect) {
  std::vector<const ValueEffect*> shown;
  for (const std::size_t place : spread_order(effect.values.size(), kMostValues))
    shown.push_back(&effect.values[place]);
  const ValueEffect* reference = &*std::ranges::find(effect.values, effect.reference, &ValueEffect::setting);
  if (std::ranges::count(shown, reference) == 0) shown.back() = reference;
  std::ranges::sort(shown);
  return shown;
}

Scale scale_for(std::span<const Effect> effects) {
  double least = 1;
  double most = 1;
  for (const Effect& effect : effects) {
    for (const ValueEffect& value : effect.values) {
      least = std::min(least, value.speed.median);
      most = std::max(most, value.speed.median);
    }
  }
  return ratio_scale(least, most);
}

Html value_row(const Section& section, const ValueEffect& value, const Scale& scale, double noise) {
  const Ratios& speed = value.speed;
  const std::string_view look = section.is_estimate() ? " predicted" : "";
  const std::string_view about = section.is_estimate() ? "≈" : "";
  std::string tip = fmt::format("{}{}{} rejected", grouped(value.timed),
                                section.is_estimate() ? " predicted, " : " timed, ", grouped(value.rejected));
  std::string basis = "all " + grouped(value.rejected) + " rejected";
  Html marks = section.is_estimate() ? Html() : strip_band(scale, noise);
  if (value.basis == Basis::reference) {
    basis = "reference";
  } else if (value.basis == Basis::best) {
    basis = "best of " + grouped(value.timed);
    marks += strip_dot(scale, fmt::format("level{}", look), speed.median);
  } else if (value.basis == Basis::twins) {
    basis = counted(speed.count, "pair");
    marks += strip_bar(scale, fmt::format("{}{}", style_of(speed.median, noise), look), 1, speed.median);
    if (speed.count > 1) marks += strip_whisker(scale, speed.least, speed.most);
    if (speed.count > 1) tip += fmt::format("\npairs from {} to {}", times(speed.least), times(speed.most));
  }
  return Html(R"(<tr{} data-tip="{}"><th scope="row">{}</th><td class="chart">{}</td><td>{}</td><td>{}</td></tr>)",
              value.basis == Basis::best ? Html(R"( class="muted")") : Html(), tip, clip(value.setting.value, 40),
              strip(scale, marks), speed.count > 0 ? fmt::format("{}{}", about, times(speed.median)) : "", basis);
}

Html effect_table(const Section& section, std::string_view family, const Effect& effect, const Scale& scale,
                  double noise) {
  const std::string& name = effect.reference.name;
  Html rows;
  for (const ValueEffect* value : values_to_show(effect)) rows += value_row(section, *value, scale, noise);
  const std::string left_out =
      effect.values.size() > kMostValues ? counted(effect.values.size() - kMostValues, "more value") : "";
  return Html(R"(<table><caption><b>{}</b> {}</caption><tbody>{}</tbody><tfoot><tr><td></td><td class="chart">{}</td>)"
              R"(<td colspan="2">{}</td></tr></tfoot></table>)",
              clip(name, 40), meaning_of(section, family, name), rows, strip_axis(scale), left_out);
}

Html family_card(const Section& section, const FamilyEffects& family, double noise) {
  const std::string name = clip(family.best->config.family);
  const auto shown = std::span(family.effects).first(std::min(family.effects.size(), kMostParameters));
  const Scale scale = scale_for(shown);
  Html tables;
  for (const Effect& effect : shown) tables += effect_table(section, name, effect, scale, noise);

  Html caption(
      "{} with each value, relative to the reference, which the best {} config has. <b>Bars</b> are medians "
      "over pairs of configs that differ in nothing else; lines give their range. <b>Grey dots</b> stand in "
      "where there is no pair: they compare the best config with each value, so other parameters differ too, "
      "and a value that was seldom tried looks worse than it is.",
      section.is_estimate() ? "The cost model’s predicted speed" : "Speed", name);
  if (!section.is_estimate()) {
    caption += Html(
        " Within the shaded {}, a difference may be noise between races. Pairs lie wherever the search "
        "looked, so an effect may not hold elsewhere.",
        percent(noise));
  }
  if (shown.size() < family.effects.size())
    caption += Html(" Left out: {}.", counted(family.effects.size() - shown.size(), "more parameter"));
  return card(fmt::format("{} of each parameter: {}", section.is_estimate() ? "Predicted effect" : "Effect", name),
              Html(R"(<div class="effects">{}</div>)", tables), caption);
}

}  // namespace

Html effect_cards(const Section& section, const Shape& shape, std::span<const Entry> entries, const Entry* winner) {
  std::vector<FamilyEffects> found = parameter_effects(entries, winner);
  std::erase_if(found, [](const FamilyEffects& family) { return family.effects.empty(); });
  Html cards;
  for (std::size_t i = 0; i < std::min(found.size(), kMostFamilies); ++i)
    cards += family_card(section, found[i], shape.noise());
  if (found.size() > kMostFamilies)
    cards +=
        Html(R"(<p class="note">The effects in slower families are left out: {}.</p>)", found.size() - kMostFamilies);
  if (found.empty() && fastest(entries))
    cards += Html(R"(<p class="note">No parameter varies within a family here, so none has an effect to show.</p>)");
  return cards;
}

}  // namespace gemmtune::report
