// The funnel: how many configs cleared each hurdle, and why the others didn't.
#include <algorithm>

#include <fmt/core.h>
#include "tuner/report/plot.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

constexpr std::size_t kMostCauses = 3;
constexpr std::size_t kMostFunnels = 3;

constexpr std::array<std::string_view, kHurdles> kCleared = {"compiled", "no local memory", "ran to the end",
                                                             "right result"};

Html stage(const Rejections& funnel, std::string_view name, std::int64_t left, std::int64_t fallen, bool measured) {
  const Scale scale{0, static_cast<double>(funnel.tried)};
  const auto edge = static_cast<double>(left);
  Html bars = strip_bar(scale, measured ? "gain" : "gain predicted", 0, edge);
  if (fallen > 0) bars += strip_bar(scale, "loss", edge, edge + static_cast<double>(fallen));
  return Html(R"(<tr data-tip="{0}: {4:.1f}% of the configs tried"><th scope="row">{0}</th><td class="chart">{1}</td>)"
              R"(<td>{2}</td><td class="fallen">{3}</td></tr>)",
              name, strip(scale, bars), grouped(left), fallen > 0 ? "−" + grouped(fallen) : "", scale.at(edge));
}

Html cause_rows(const Causes& counts) {
  std::vector<Cause> causes;
  for (const auto& [words, cause] : counts) causes.push_back(cause);
  std::ranges::stable_sort(causes, std::greater{}, &Cause::count);
  Html rows;
  const auto add = [&rows](std::int64_t count, std::string_view text) {
    rows += Html(R"(<tr class="cause"><td colspan="3"><bdi>{}</bdi></td><td>{}</td></tr>)", text, grouped(count));
  };
  std::int64_t others = 0;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const auto& [text, count] = causes[i];
    const bool is_example = count > 1 && text.find_first_of("0123456789") != std::string::npos;
    if (i < kMostCauses) {
      add(count,
          fmt::format("{}{}", is_example ? "such as: " : "", text.empty() ? "no reason is stored" : clip(text, 240)));
    } else {
      others += count;
    }
  }
  if (others > 0) add(others, counted(causes.size() - kMostCauses, "other reason"));
  return rows;
}

Html funnel_table(const Section& section, const Tools& tools, const Rejections& funnel) {
  const bool measured = !section.is_estimate();
  Html rows = stage(funnel, "tried", funnel.tried, 0, measured);
  for (std::size_t i = 0; i < kHurdles; ++i) {
    const auto hurdle = static_cast<Hurdle>(i);
    if (!measured && hurdle > Hurdle::screen && funnel.fell_at(hurdle) == 0) continue;
    rows += stage(funnel, kCleared.at(i), funnel.cleared(hurdle), funnel.fell_at(hurdle), measured);
    rows += cause_rows(funnel.causes.at(i));
  }
  rows += stage(funnel, "timed", funnel.timed, 0, measured);
  return Html(R"(<table class="funnel"><caption>{}</caption><tbody>{}</tbody></table>)", clip(to_string(tools)), rows);
}

}  // namespace

Html funnel_card(const Section& section, std::span<const Shape> shapes) {
  constexpr std::string_view kTitle = "Funnel of rejections";
  const std::map<Tools, Rejections> funnels = rejections(shapes);
  if (funnels.empty()) return card(kTitle, {}, Html("The database holds winners here, but none of their trials."));

  std::vector<const std::pair<const Tools, Rejections>*> largest;
  largest.reserve(funnels.size());
  for (const auto& funnel : funnels) largest.push_back(&funnel);
  std::ranges::stable_sort(largest, std::greater{}, [](const auto* one) { return one->second.tried; });
  largest.resize(std::min(largest.size(), kMostFunnels));
  Html tables;
  for (const auto* funnel : largest) tables += funnel_table(section, funnel->first, funnel->second);

  Html caption(
      "The configs left after each step, each counted once for a shape, by its last trial. Those that were "
      "pruned before compiling aren’t stored.");
  if (section.is_estimate()) caption += Html(" Without a GPU, the survivors were neither checked nor timed.");
  if (funnels.size() > largest.size()) {
    caption += Html(" Left out: {} of compiler and driver.", counted(funnels.size() - largest.size(), "more pairing"));
  }
  return card(kTitle, tables, caption);
}

}  // namespace gemmtune::report
