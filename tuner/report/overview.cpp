// The charts that set a GPU's shapes side by side: speed beside cuBLAS, and the roofline.
#include <algorithm>

#include <fmt/core.h>
#include "tuner/report/plot.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

double rate_of(const Row& row) { return row.microseconds ? teraflops(row.shape->problem, *row.microseconds) : 0; }

Html time_cells(const Section& section, const Row& row) {
  if (!row.microseconds) return Html(R"(<td class="wide">–</td><td>–</td>)");
  return Html(R"(<td class="wide">{0}{1}</td><td>{0}{2}</td>)", section.is_estimate() ? "≈" : "",
              figure(*row.microseconds), figure(rate_of(row)));
}

Html table_row(const Section& section, const Row& row, const Html& more_cells) {
  return Html("<tr data-tip=\"{}\"><th scope=\"row\">{}</th>{}{}</tr>\n", shape_tip(section, row), shape_label(row),
              time_cells(section, row), more_cells);
}

Html cublas_cells(const Row& row, const Scale& scale) {
  if (!row.shape->cublas_ratio) {
    return Html(R"(<td class="wide">–</td><td colspan="2" class="muted">{}</td>)",
                row.shape->has_winner ? "not raced" : "no winner");
  }
  const double ratio = *row.shape->cublas_ratio;
  return Html(R"(<td class="wide">{}</td><td class="chart">{}</td><td><b>{}</b></td>)", figure(rate_of(row) / ratio),
              strip(scale, strip_bar(scale, style_of(ratio, kLevelInARace), 1, ratio)), times(ratio));
}

Html beside_cublas(const Section& section, std::span<const Row> rows, const Ratios& ratios) {
  const Scale scale = ratio_scale(ratios.least, ratios.most);
  Html body;
  for (const Row& row : rows) body += table_row(section, row, cublas_cells(row, scale));
  return card(
      "Speed beside cuBLAS",
      Html(R"(<table><thead><tr><th>M×N×K</th><th class="wide">µs</th><th>TFLOP/s</th>)"
           R"(<th class="wide">cuBLAS<br>TFLOP/s</th><th class="chart">{}</th><th>speed</th></tr></thead>)"
           "<tbody>{}</tbody></table>",
           strip_axis(scale), body),
      Html("Each winner’s speed over that of cuBLAS’s default choice, timed in the same race, on a log scale. "
           "Bars to the right of 1× are faster than cuBLAS. Both times include an empty kernel before each call."));
}

Html rates_alone(const Section& section, std::span<const Row> rows) {
  const bool predicted = section.is_estimate();
  const Scale scale = linear_scale(rate_of(std::ranges::max(rows, {}, rate_of)));
  Html body;
  for (const Row& row : rows) {
    const Html bar = strip(scale, strip_bar(scale, predicted ? "gain predicted" : "gain", 0, rate_of(row)));
    body += table_row(
        section, row,
        Html(R"(<td class="chart">{}</td><td class="muted">{}</td>)", bar, row.shape->has_winner ? "" : "no winner"));
  }
  return card(predicted ? "Predicted speed" : "Speed",
              Html(R"(<table><thead><tr><th>M×N×K</th><th class="wide">µs</th><th>TFLOP/s</th>)"
                   R"(<th class="chart">{}</th><td></td></tr></thead><tbody>{}</tbody></table>)",
                   strip_axis(scale), body),
              predicted ? Html("Hollow bars and ≈ mark the cost model’s predictions for the {}. Nothing was "
                               "timed, so nothing stands beside cuBLAS; a search on such a GPU measures both.",
                               assumed_card(section.target))
                        : Html("Each shape’s winner or, where it has none, its fastest trial. None raced cuBLAS."));
}

struct Roof {
  Rates rates;
  std::string_view style;
  std::string name;

  /// The intensity from which on arithmetic is the limit.
  [[nodiscard]] double ridge() const { return rates.teraflops / rates.terabytes; }
};

Html roofline(const Section& section, std::span<const Row> rows, std::span<const Roof> roofs, const Html& keys) {
  const bool predicted = section.is_estimate();
  std::vector<double> across;
  std::vector<double> up;
  for (const Roof& roof : roofs) {
    across.push_back(roof.ridge());
    up.push_back(roof.rates.teraflops);
  }
  for (const Row& row : rows) {
    if (!row.microseconds) continue;
    across.push_back(intensity(row.shape->problem));
    up.insert(up.end(), {rate_of(row), rate_of(row) / row.shape->cublas_ratio.value_or(1)});
  }
  const Scale x = log_scale(std::ranges::min(across), std::ranges::max(across));
  const Scale y = log_scale(std::ranges::min(up), std::ranges::max(up));

  Plot plot(x, y);
  for (const Roof& roof : roofs) {
    const auto [teraflops, terabytes] = roof.rates;
    const double start = std::max(x.low, y.low / terabytes);
    plot.line(roof.style, start, start * terabytes, roof.ridge(), teraflops);
    plot.line(roof.style, roof.ridge(), teraflops, x.high, teraflops);
  }
  for (const Row& row : rows) {
    const auto ratio = row.shape->cublas_ratio;
    if (!ratio) continue;
    const double at = intensity(row.shape->problem);
    plot.line("tie", at, rate_of(row), at, rate_of(row) / *ratio);
    plot.dot("cublas", at, rate_of(row) / *ratio,
             fmt::format("{}\ncuBLAS: {} TFLOP/s", to_string(row.shape->problem), figure(rate_of(row) / *ratio)),
             row.link);
  }
  for (const Row& row : rows) {
    if (!row.microseconds) continue;
    plot.dot(predicted ? "gain predicted" : "gain", intensity(row.shape->problem), rate_of(row),
             shape_tip(section, row), row.link);
  }
  return plot.html("FLOPs per byte of A, B and C", predicted ? "predicted TFLOP/s" : "TFLOP/s", keys);
}

bool has_times(std::span<const Row> rows) {
  return std::ranges::any_of(rows, [](const Row& row) { return row.microseconds.has_value(); });
}

}  // namespace

Html shape_label(const Row& row) {
  const std::string problem = to_string(row.shape->problem);
  Html label = row.link.empty() ? Html("{}", problem) : Html(R"(<a href="#{}">{}</a>)", row.link, problem);
  if (!row.shape->name.empty()) label += Html(R"( <bdi class="muted">{}</bdi>)", clip(row.shape->name));
  return label;
}

std::string shape_tip(const Section& section, const Row& row) {
  const Shape& shape = *row.shape;
  std::string tip = fmt::format("{} {}", to_string(shape.problem), clip(shape.name));
  if (row.microseconds) {
    tip +=
        fmt::format("{}{} µs, {} TFLOP/s, {} TB/s", section.is_estimate() ? "\npredicted, not measured: " : "\n",
                    figure(*row.microseconds), figure(rate_of(row)), figure(rate_of(row) / intensity(shape.problem)));
    if (shape.cublas_ratio) tip += fmt::format("\ncuBLAS: {} µs", figure(*row.microseconds * *shape.cublas_ratio));
  }
  return shape.leader ? fmt::format("{}\n{}", tip, to_string(shape.leader->config)) : tip;
}

Html speed_card(const Section& section, std::span<const Row> rows) {
  if (!has_times(rows)) return {};
  const Ratios ratios = against_cublas(section.shapes);
  return ratios.count > 0 ? beside_cublas(section, rows, ratios) : rates_alone(section, rows);
}

Html roofline_card(const Section& section, std::span<const Row> rows, const Rates& measured) {
  if (!has_times(rows)) return {};
  const bool predicted = section.is_estimate();
  std::vector<Roof> roofs;
  if (!predicted) roofs.push_back({measured, "roof", "best measured"});
  if (const auto nominal = nominal_rates(section))
    roofs.push_back({*nominal, "roof nominal",
                     section.rates ? "what the card can do" : "nominal, for the " + assumed_card(section.target)});

  Html keys;
  if (!predicted) keys += key("gain", section.is_built_in() ? "gemmtune" : "your template");
  if (against_cublas(section.shapes).count > 0) keys += key("cublas", "cuBLAS");
  for (const auto& [rates, style, name] : roofs)
    keys +=
        line_key(style, fmt::format("{}: {} TB/s, {} TFLOP/s", name, figure(rates.terabytes), figure(rates.teraflops)));
  const Html chart = roofline(section, rows, roofs, keys);
  if (predicted) {
    return card("Roofline, predicted", chart,
                Html("Nothing here was measured. The hollow dots are the cost model’s predictions, and the roofs are "
                     "figures on paper, from which your card’s may be far."));
  }
  return card(
      "Roofline", chart,
      Html("Near the slope, memory sets the limit; near the flat, arithmetic. The solid roofs are only the best "
           "rates on this page. Nominal ones are round figures for the instructions that gemmtune uses, "
           "from which this card’s may be far."));
}

}  // namespace gemmtune::report
