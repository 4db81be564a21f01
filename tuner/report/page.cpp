// Puts the page together, and shares out its size among the sections.
#include "tuner/report/page.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/report/prediction.hpp"
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

constexpr std::size_t kMostSections = 48;
constexpr std::size_t kMostListed = 200;
constexpr std::size_t kMostRows = 200;

/// Any prefix is spread from the worst shape to the best: beside cuBLAS, or where that wasn't raced by size.
std::vector<Row> rows_by_priority(const Section& section) {
  std::vector<const Shape*> sorted;
  sorted.reserve(section.shapes.size());
  for (const Shape& shape : section.shapes) sorted.push_back(&shape);
  // Shapes without a ratio go in the middle, which leaves the ends to the extremes.
  const double middle = against_cublas(section.shapes).median;
  std::ranges::stable_sort(sorted, {}, [middle](const Shape* one) {
    return std::pair(one->cublas_ratio.value_or(middle), one->problem.flops());
  });
  std::vector<Row> rows;
  for (const std::size_t place : spread_order(sorted.size(), kMostRows)) {
    rows.push_back({sorted[place], leader_microseconds(section, *sorted[place])});
  }
  return rows;
}

/// A user's kernel is held to the roofs that the built-in ones reached, but never moves theirs.
Rates roofs_for(const Section& section, std::span<const Section> sections) {
  Rates roofs;
  for (const Section& other : sections) {
    if (&other == &section || (other.is_built_in() && other.target == section.target))
      roofs.raise_to(best_rates(other.shapes, true));
  }
  return roofs;
}

Html left_out(std::size_t shapes, std::size_t charted, std::size_t detailed) {
  if (detailed == shapes) return {};
  return Html(
      R"(<p class="note limit">To keep the page small, {} of the {} are in the charts and {} in detail, spread )"
      "evenly from the worst to the best. The figures above, the roofs and the funnel count them all. For "
      "others, narrow the report: <code>gemmtune report --shape MxNxK -o shape.html</code>.</p>",
      grouped(charted), counted(shapes, "shape"), grouped(detailed));
}

/// The charts get up to half of the bytes, and the shapes' details what is left.
Html section_html(const Section& section, std::string_view id, const Rates& roofs, std::size_t bytes) {
  const Html head = headline(section);
  const Html funnel = funnel_card(section, section.shapes);
  const PaddingByShape padding = padding_by_shape(section);
  const auto charts = [&](std::vector<Row> rows) {
    std::ranges::sort(rows, {}, &Row::shape);
    return Html(R"(<div class="columns"><div>{}</div><div>{}{}</div></div>{})", speed_card(section, rows),
                roofline_card(section, rows, roofs), funnel, padding_overview(section, rows, padding));
  };

  std::vector<Row> rows = rows_by_priority(section);
  for (Row& row : rows) row.link = fmt::format("{}-{}", id, row.shape - section.shapes.data() + 1);
  while (!rows.empty() && head.size() + charts(rows).size() > bytes / 2) rows.resize(rows.size() * 3 / 4);

  std::size_t spent = head.size() + charts(rows).size();
  std::map<const Shape*, Html> details;
  for (Row& row : rows) {
    Html one = spent < bytes ? shape_details(section, row) : Html();
    spent += one.size();
    if (spent < bytes) {
      details[row.shape] = std::move(one);
    } else {
      row.link.clear();
    }
  }
  Html list = details.empty() ? Html() : Html(R"(<h3 class="shapes">Shapes in detail</h3>)");
  for (const auto& [shape, one] : details) list += one;
  return Html("<section id=\"{}\"{}>{}{}{}{}</section>\n", id,
              section.is_estimate() ? Html(R"( class="unmeasured")") : Html(), head,
              left_out(section.shapes.size(), rows.size(), details.size()), charts(rows), list);
}

std::string id_of(std::size_t place) { return fmt::format("s{}", place + 1); }

Html contents(std::span<const Section> sections) {
  if (sections.size() < 2) return {};
  Html items;
  for (std::size_t i = 0; i < std::min(sections.size(), kMostListed); ++i) {
    const Section& section = sections[i];
    const Ratios ratios = against_cublas(section.shapes);
    const std::string title = title_of(section);
    items += Html(R"(<li>{} {} <span class="muted">{}{}</span></li>)",
                  i < kMostSections ? Html(R"(<a href="#{}">{}</a>)", id_of(i), title) : Html("{}", title),
                  badge(section), counted(section.shapes.size(), "shape"),
                  ratios.count > 0 ? fmt::format(", {} cuBLAS", times(ratios.geometric_mean)) : "");
  }
  Html note;
  if (sections.size() > kMostSections) {
    note = Html(R"(<p class="note limit">To keep the page small, only the first {} of {} GPUs and templates are )"
                "charted. For others, narrow the report with <code>--arch</code>, <code>--template</code> or "
                "<code>--shape</code>.</p>",
                kMostSections, grouped(sections.size()));
  }
  return Html(R"(<nav aria-label="GPUs and templates"><ul>{}</ul>{}</nav>)", items, note);
}

/// The smallest go first, so that what they don't need is left for the others.
Html all_sections(std::span<const Section> sections, std::size_t bytes) {
  std::vector<std::size_t> order(std::min(sections.size(), kMostSections));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&sections](std::size_t i) { return sections[i].shapes.size(); });
  std::vector<Html> drawn(order.size());
  std::size_t waiting = order.size();
  for (const std::size_t i : order) {
    drawn[i] = section_html(sections[i], id_of(i), roofs_for(sections[i], sections), bytes / waiting--);
    bytes -= std::min(bytes, drawn[i].size());
  }
  Html all;
  for (const Html& one : drawn) all += one;
  return all;
}

}  // namespace

std::string page(std::span<const Section> sections, std::span<const std::string> families, std::size_t bytes) {
  Html list = contents(sections);
  if (!families.empty()) {
    list += Html(R"(<p class="note limit">Only the results of {} are here, so a shape that another family won shows )"
                 "no winner.</p>",
                 join(families, " and "));
  }
  return Html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; )"
              R"(script-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gemmtune report</title>
<link rel="icon" href="data:,">
<style>
{}</style>
</head>
<body>
<h1>gemmtune <span class="muted">report</span></h1>
{}
<main>
{}</main>
<footer>Made by gemmtune {}. Point at a mark or a row for its figures, or focus its chart and use ← and →.</footer>
<div id="tip" role="status"></div>
<script>
{}</script>
</body>
</html>
)",
              Html::embedded("page.css"), list, all_sections(sections, bytes - std::min(bytes, list.size())),
              GEMMTUNE_VERSION, Html::embedded("page.js"))
      .markup();
}

}  // namespace gemmtune::report
