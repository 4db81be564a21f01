// One shape in full: its leader, the spread of its candidates, and the comparisons among them.
#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "kernel_templates/family.hpp"
#include "support/text.hpp"
#include "tuner/measure/yardstick.hpp"
#include "tuner/report/plot.hpp"
#include "tuner/report/prediction.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

constexpr std::size_t kMostDots = 120;
constexpr std::size_t kMostRuns = 3;
constexpr std::size_t kMostSurvivors = 24;
constexpr double kNearTheBest = 1.05;

/// A built-in family has the same colour everywhere.
std::string family_style(const Section& section, std::string_view family) {
  const auto known = std::ranges::find(families(), family, &Family::name);
  return fmt::format("{}{}", known == families().end() ? "gain" : fmt::format("family{}", known - families().begin()),
                     section.is_estimate() ? " predicted" : "");
}

/// What differs from the leader is shorter than a whole config, and says more.
std::string describe(const Entry& entry, const Entry& leader) {
  if (entry.config.family != leader.config.family || entry.fingerprint == leader.fingerprint)
    return to_string(entry.config);
  Config difference;
  for (const Setting& setting : entry.config.settings) {
    if (std::ranges::count(leader.config.settings, setting) == 0) difference.settings.push_back(setting);
  }
  return "unlike the ringed one: " + settings_text(difference);
}

Html spread_caption(const Section& section, const Shape& shape, std::span<const Entry* const> ranked) {
  const double best = ranked.front()->microseconds;
  const auto near =
      std::ranges::count_if(ranked, [best](auto* one) { return one->microseconds <= best * kNearTheBest; });
  Html caption("<b>{} of {} {} within 5% of the fastest.</b> The middle one has {} its speed, and the slowest {}.",
               grouped(near), counted(ranked.size(), section.is_estimate() ? "predicted config" : "timed config"),
               near == 1 ? "is" : "are", times(best / ranked[ranked.size() / 2]->microseconds),
               times(best / ranked.back()->microseconds));
  if (!section.is_estimate()) {
    if (section.is_built_in()) caption += Html(" A guided search favours good configs, so these are no fair sample.");
    caption += Html(" Each has the time of its last race, and races drift, so the winner need not be first.");
    if (shape.retimed > 0) {
      caption += Html(" In {}, {} by at most {}.", counted(shape.retimed, "repeated timing"),
                      shape.retimed < 10 ? "a config’s time moved" : "nine in ten moved", percent(shape.drift));
    }
  } else {
    caption +=
        Html(" Hollow dots are the cost model’s predictions, for up to {} configs; none was run.", kMostPredictions);
  }
  if (ranked.size() > kMostDots) caption += Html(" The dots are {} of them, at even steps.", kMostDots);
  return caption;
}

/// `winner` is null unless these entries are of the run that it came from.
Html spread_card(const Section& section, const Shape& shape, std::span<const Entry> entries, const Entry* winner) {
  const std::vector<const Entry*> ranked = ranking(entries);
  if (ranked.empty()) return {};
  const auto rate = [&shape](double microseconds) { return teraflops(shape.problem, microseconds); };
  const double cublas = winner && shape.cublas_ratio ? rate(winner->microseconds * *shape.cublas_ratio) : 0;
  Plot plot(rank_scale(ranked.size()), linear_scale(std::max(rate(ranked.front()->microseconds), cublas)));
  if (cublas > 0) plot.line("rival", plot.across().low, cublas, plot.across().high, cublas);

  const auto stored =
      std::ranges::find_if(ranked, [&](auto* one) { return winner && one->fingerprint == winner->fingerprint; });
  const auto ringed = static_cast<std::size_t>(stored == ranked.end() ? 0 : stored - ranked.begin());
  std::vector<std::size_t> places;
  const std::size_t dots = std::min(ranked.size(), kMostDots);
  places.reserve(dots + 1);
  for (std::size_t i = 0; i < dots; ++i) places.push_back(i * (ranked.size() - 1) / std::max<std::size_t>(dots - 1, 1));
  std::erase(places, ringed);
  places.push_back(ringed);  // last, so that it lies on top

  std::map<std::string, std::string> legend;
  for (const std::size_t place : places) {
    const Entry& entry = *ranked[place];
    const std::string style = family_style(section, entry.config.family);
    legend.try_emplace(style, clip(entry.config.family));
    plot.dot(place == ringed ? style + " ringed" : style, static_cast<double>(place + 1), rate(entry.microseconds),
             fmt::format("{}{} µs, {} registers\n{}", section.is_estimate() ? "predicted " : "",
                         figure(entry.microseconds), entry.registers, describe(entry, *ranked[ringed])));
  }
  if (cublas > 0) plot.label(cublas, fmt::format("cuBLAS: {}", figure(cublas)));

  Html keys;
  for (const auto& [style, family] : legend) keys += key(style, family);
  keys += key("ringed blank", stored == ranked.end() ? "fastest" : "winner");
  const Html chart =
      plot.html("configs, from the fastest", section.is_estimate() ? "predicted TFLOP/s" : "TFLOP/s", keys);
  return card("Spread of candidates", chart, spread_caption(section, shape, ranked));
}

/// All that can be shown of a user's kernel that never ran.
Html survivors_card(const Section& section, std::span<const Entry> entries) {
  if (!section.is_estimate() || section.is_built_in()) return {};
  Html rows;
  std::size_t survivors = 0;
  for (const Entry& entry : entries) {
    if (entry.status != Status::ok || ++survivors > kMostSurvivors) continue;
    rows += Html(R"(<tr><th scope="row" class="config">{}</th><td>{}</td></tr>)", settings_text(entry.config),
                 entry.registers);
  }
  if (survivors == 0) return {};
  Html caption("{} compiled without local memory. Only a GPU can tell which are right, and which is fastest.",
               counted(survivors, "config"));
  if (survivors > kMostSurvivors) caption += Html(" These are the first {}.", kMostSurvivors);
  return card("Unchecked configs",
              Html("<table><thead><tr><th>config</th><th>registers</th></tr></thead><tbody>{}</tbody></table>", rows),
              caption);
}

/// A run's oldest trial is the first to go stale.
Html staleness_note(const Section& section, const Shape& shape) {
  const auto stale = [&](const Entry& entry) { return is_stale(entry, section, shape.problem); };
  const auto starts_stale = [&](const auto& run) { return stale(run.second.front()); };
  if (!(shape.leader && stale(*shape.leader)) && std::ranges::none_of(shape.runs, starts_stale)) return {};
  return Html(R"(<p class="note limit">Some or all of these results are from other kernel templates than this )"
              "version’s, so they may not hold today, nor compare with newer ones.</p>");
}

Html run_cards(const Section& section, const Shape& shape, const Tools& tools, const Html& funnel) {
  const std::vector<Entry>& stored = shape.runs.at(tools);
  const auto predicted =
      section.is_estimate() ? with_predictions(stored, section, shape.problem) : std::vector<Entry>();
  const std::span<const Entry> entries = section.is_estimate() ? predicted : stored;
  const Entry* winner = shape.leader && shape.has_winner && tools == shape.leader_tools ? &*shape.leader : nullptr;
  // The model has a fixed penalty for padding, so pairs of its predictions would show nothing but that.
  return Html(R"(<div class="columns"><div>{}{}</div><div>{}{}</div></div>{})",
              spread_card(section, shape, entries, winner), survivors_card(section, entries),
              padding_card(section, shape, stored), funnel, effect_cards(section, shape, entries, winner));
}

Html all_runs(const Section& section, const Shape& shape) {
  if (shape.runs.empty()) return Html(R"(<p class="note">The database holds none of this shape’s trials.</p>)");
  std::vector<Tools> order;
  order.reserve(shape.runs.size());
  for (const auto& [tools, entries] : shape.runs) order.push_back(tools);
  std::ranges::stable_sort(order, std::greater{}, [&shape](const Tools& tools) {
    return std::pair(tools == shape.leader_tools, shape.runs.at(tools).size());
  });

  const bool has_rejections = std::ranges::any_of(rejections({&shape, 1}), [](const auto& funnel) {
    return funnel.second.cleared(Hurdle::check) < funnel.second.tried;
  });
  Html funnel = has_rejections && section.shapes.size() > 1 ? funnel_card(section, {&shape, 1}) : Html();
  Html runs;
  for (std::size_t i = 0; i < std::min(order.size(), kMostRuns); ++i) {
    if (order.size() > 1) {
      runs += Html(R"(<p class="note">With <b>{}</b>. Other compilers and drivers are charted apart.</p>)",
                   clip(to_string(order[i])));
    }
    runs += run_cards(section, shape, order[i], std::exchange(funnel, {}));
  }
  if (order.size() > kMostRuns) {
    runs += Html(R"(<p class="note">Left out: {} of compiler and driver.</p>)",
                 counted(order.size() - kMostRuns, "more pairing"));
  }
  return runs;
}

std::string outcome(const Section& section, const Row& row) {
  const Shape& shape = *row.shape;
  std::vector<std::string> parts;
  if (!shape.has_winner) parts.emplace_back("no winner");
  if (row.microseconds)
    parts.push_back(fmt::format("{}{} µs", section.is_estimate() ? "predicted ≈" : "", figure(*row.microseconds)));
  if (const std::string_view note = cublas_note(shape.problem); shape.cublas_ratio)
    parts.push_back(times(*shape.cublas_ratio) + (note.empty() ? " cuBLAS" : fmt::format(" cuBLAS ({})", note)));
  std::size_t configs = 0;
  for (const auto& [tools, entries] : shape.runs) configs += entries.size();
  parts.push_back(counted(configs, "config"));
  return join(parts, " · ");
}

}  // namespace

Html shape_details(const Section& section, const Row& row) {
  const Shape& shape = *row.shape;
  Html leader;
  if (shape.leader) {
    const std::string_view role = section.is_estimate() ? "The model’s choice" : "Winner";
    leader = Html(R"(<p class="note">{}, with {}: <code>{}</code></p>)", shape.has_winner ? role : "Fastest trial",
                  counted(std::int64_t{shape.leader->registers}, "register"), to_string(shape.leader->config));
  }
  return Html(
      "<details id=\"{}\"{}><summary><span>{}</span> <span class=\"muted\">{}</span></summary>{}{}{}</details>\n",
      row.link, section.shapes.size() == 1 ? " open" : "", shape_label({&shape}), outcome(section, row), leader,
      staleness_note(section, shape), all_runs(section, shape));
}

}  // namespace gemmtune::report
