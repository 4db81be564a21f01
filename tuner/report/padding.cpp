// Padding against swizzle, for one shape and for all of a GPU's.
#include <algorithm>

#include <fmt/core.h>
#include "kernel_templates/family.hpp"
#include "tuner/report/comparisons.hpp"
#include "tuner/report/plot.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

constexpr std::string_view kTitle = "Padding against swizzle";
constexpr std::size_t kMostPairRows = 12;
constexpr std::size_t kMostShapeRows = 20;

/// The shape's fastest `mma` config, or failing that one that runs anywhere. Its text is fit for a command, since
/// every name and value in it is one that the family declares.
Candidate base_for_pairs(const Section& section, const Kind& kind, std::span<const Entry> entries) {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.is_timed() && entry.config.family == mma_family().name() &&
        (!best || entry.microseconds < best->microseconds))
      best = &entry;
  }
  const Arch* arch = section.arch();
  return (best ? find_candidate(best->config) : std::nullopt)
      .value_or(general_candidate(arch ? *arch : architectures().back(), kind));
}

/// Padding takes more shared memory, so fewer stages are tried too.
std::string command_for_pairs(const Section& section, const Problem& problem, std::span<const Entry> entries) {
  const Config base = base_for_pairs(section, problem.kind(), entries).config();
  std::string command = fmt::format(
      "gemmtune search --shape {}x{}x{}:{}{}{}{}{}{}{} --arch {} --family {} --strategy exhaustive --set "
      "SMEM=pad,swizzle "
      "--set STAGES=2,3,4",
      problem.m, problem.n, problem.k, to_string(problem.layout), problem.sums_in_f16() ? " --accumulate f16" : "",
      problem.reads_bf16() ? " --dtype bf16" : "", problem.writes_f32() ? " --out-dtype f32" : "",
      problem.epilogue == Epilogue::none ? "" : " --epilogue " + to_string(problem.epilogue),
      problem.is_batched() ? fmt::format(" --batch {}", problem.batch) : "",
      problem.is_grouped() ? fmt::format(" --groups {}", problem.groups) : "", arch_name(section.target.arch),
      base.family);
  for (const auto& [name, value] : base.settings) {
    if (name != "SMEM" && name != "STAGES") command += fmt::format(" --set {}={}", name, value);
  }
  return command;
}

Html no_pairs(const Section& section, const Problem& problem, std::span<const Entry> entries, const Html& rejected) {
  Html text = section.is_estimate() ? Html("Only a GPU can tell, and nothing here was timed.{}", rejected)
                                    : Html("No two timed configs differ only in pad against swizzle.{}", rejected);
  if (!section.is_built_in()) {
    text += Html(
        " Pairs are found wherever a parameter has the values <code>pad</code> and <code>swizzle</code>; "
        "any other switch shows among the effects of the parameters.");
    return card(kTitle, {}, text);
  }
  const Problem dense = dense_problem(problem.m, problem.n, problem.k, with_kind_of(Kind{}, problem));
  text += Html(
      " A guided search seldom tries both, and <code>wgmma</code> can’t pad. On the GPU, this makes pairs{}:"
      "<pre>{}</pre>",
      dense == problem ? Html()
                       : Html(", given a <code>--shapes</code> file with the strides and alignment in "
                              "place of <code>--shape</code>"),
      command_for_pairs(section, problem, entries));
  return card(kTitle, {}, text);
}

Html rejected_twins(const PaddingPairs& pairs) {
  Html text;
  if (pairs.only_swizzled_passed > 0)
    text += Html(" In {}, only the padded one was rejected.", counted(pairs.only_swizzled_passed, "other pair"));
  if (pairs.only_padded_passed > 0)
    text += Html(" In {}, only the swizzled one was rejected.", counted(pairs.only_padded_passed, "other pair"));
  return text;
}

Html finding(const Ratios& ratios) {
  return Html(
      "<b>Over {} that differ in nothing else, swizzle has a median of {} the speed of padding.</b> Swizzle is "
      "ahead in {}, padding in {}, and {} within the shaded noise between races.",
      counted(ratios.count, "pair"), times(ratios.median), grouped(ratios.faster), grouped(ratios.slower),
      fmt::format("{}{}", grouped(ratios.level()), ratios.level() == 1 ? " is" : " are"));
}

Html pairs_table(std::string_view first, std::string_view second, const Scale& scale, const Html& rows) {
  return Html(R"(<table><thead><tr><th>{}</th><th>{}</th><th class="chart"><span class="ends"><span>← pad</span>)"
              R"(<span>swizzle →</span></span>{}</th><th>speed</th></tr></thead><tbody>{}</tbody></table>)",
              first, second, strip_axis(scale), rows);
}

/// The settings in which this pair's configs differ from those of some other pair.
std::string what_sets_apart(const PaddingPair& pair, std::span<const PaddingPair> shown) {
  std::string text = pair.swizzled->config.family;
  for (const Setting& setting : pair.swizzled->config.settings) {
    const auto has_it = [&setting](const PaddingPair& one) {
      return std::ranges::count(one.swizzled->config.settings, setting) > 0;
    };
    if (!std::ranges::all_of(shown, has_it)) text += fmt::format(" {}={}", setting.name, setting.value);
  }
  return clip(text);
}

}  // namespace

Html padding_card(const Section& section, const Shape& shape, std::span<const Entry> entries) {
  PaddingPairs pairs = padding_pairs(entries);
  if (pairs.timed.empty()) return no_pairs(section, shape.problem, entries, rejected_twins(pairs));

  std::ranges::stable_sort(pairs.timed, {}, &PaddingPair::ratio);
  std::vector<std::size_t> places = spread_order(pairs.timed.size(), kMostPairRows);
  std::ranges::sort(places, std::greater{});
  std::vector<PaddingPair> shown(places.size());
  std::ranges::transform(places, shown.begin(), [&pairs](std::size_t place) { return pairs.timed[place]; });

  const Ratios ratios = pairs.summary(shape.noise());
  const Scale scale = ratio_scale(ratios.least, ratios.most);
  Html rows;
  for (const PaddingPair& pair : shown) {
    Html marks = strip_band(scale, shape.noise());
    marks += strip_bar(scale, style_of(pair.ratio, shape.noise()), 1, pair.ratio);
    rows += Html(R"(<tr data-tip="{}"><th scope="row" class="config">{}</th><td>{} / {}</td><td class="chart">{}</td>)"
                 "<td><b>{}</b></td></tr>",
                 fmt::format("registers: {} padded, {} swizzled\n{}", pair.padded->registers, pair.swizzled->registers,
                             to_string(pair.swizzled->config)),
                 what_sets_apart(pair, shown), figure(pair.padded->microseconds), figure(pair.swizzled->microseconds),
                 strip(scale, marks), times(pair.ratio));
  }
  Html caption = finding(ratios);
  caption += rejected_twins(pairs);
  if (shown.size() < ratios.count) caption += Html(" The rows are {} of them, from end to end.", shown.size());
  return card(kTitle, pairs_table("pair", "µs, pad / swizzle", scale, rows), caption);
}

Html padding_overview(const Section& section, std::span<const Row> rows, const PaddingByShape& padding) {
  if (section.is_estimate() || rows.empty()) return {};
  const auto& [ratios, by_shape] = padding;
  if (ratios.count == 0) return section.is_built_in() ? no_pairs(section, rows.front().shape->problem, {}, {}) : Html();

  const Scale scale = ratio_scale(ratios.least, ratios.most);
  Html body;
  std::size_t shown = 0;
  for (const Row& row : rows) {
    if (!by_shape.contains(row.shape) || shown == kMostShapeRows) continue;
    ++shown;
    const Ratios& own = by_shape.at(row.shape);
    Html marks = strip_band(scale, row.shape->noise());
    marks += strip_whisker(scale, own.least, own.most);
    marks += strip_dot(scale, style_of(own.median, row.shape->noise()), own.median);
    body += Html(R"(<tr data-tip="swizzle has from {} to {} the speed of padding"><th scope="row">{}</th><td>{}</td>)"
                 R"(<td class="chart">{}</td><td><b>{}</b></td></tr>)",
                 times(own.least), times(own.most), shape_label(row), grouped(own.count), strip(scale, marks),
                 times(own.median));
  }
  Html caption("{} A dot is a shape’s median, and its line their range.", finding(ratios));
  if (shown < by_shape.size())
    caption += Html(" The rows are {} of the {} with pairs.", shown, counted(by_shape.size(), "shape"));
  return card(kTitle, pairs_table("M×N×K", "pairs", scale, body), caption);
}

}  // namespace gemmtune::report
