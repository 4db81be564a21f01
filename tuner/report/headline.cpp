// What a section says before any chart: whose results they are, whether they were measured, and how good they are.
#include <algorithm>

#include <fmt/core.h>
#include "tuner/report/views.hpp"

namespace gemmtune::report {
namespace {

Html tile(std::string_view value, std::string_view unit, std::string_view meaning) {
  return Html("<div><dt>{}</dt><dd>{} <small>{}</small></dd></div>", meaning, value, unit);
}

Html tiles(const Section& section) {
  Html all;
  if (const Ratios ratios = against_cublas(section.shapes); ratios.count > 1) {
    all += tile(times(ratios.geometric_mean), "cuBLAS", "geometric mean");
    all += tile(times(ratios.median), "cuBLAS",
                fmt::format("median; from {} to {}", times(ratios.least), times(ratios.most)));
  } else if (ratios.count == 1) {
    all += tile(times(ratios.median), "cuBLAS", "in the same race");
  }
  if (const Rates best = best_rates(section.shapes, false); best.teraflops > 0) {
    all += tile(figure(best.teraflops), "TFLOP/s", "highest of any shape");
    all += tile(figure(best.terabytes), "TB/s", "highest of any shape");
  }
  all += tile(grouped(section.trials), section.trials == 1 ? "trial" : "trials",
              "over " + counted(section.shapes.size(), "shape"));
  return Html(R"(<dl class="tiles">{}</dl>)", all);
}

}  // namespace

std::string title_of(const Section& section) {
  std::string owner = section.is_estimate() ? arch_name(section.target.arch) : clip(section.target.gpu);
  if (section.is_built_in()) return owner;
  return fmt::format("{}{}{}", clip(section.source_template), section.is_estimate() ? " for " : " on ", owner);
}

Html badge(const Section& section) {
  const Html own = section.is_built_in() ? Html() : Html(R"( <span class="badge own">your template</span>)");
  if (!section.is_estimate()) return Html(R"(<span class="badge">measured</span>{})", own);
  return Html(R"(<span class="badge unmeasured">{}</span>{})", section.is_built_in() ? "estimated" : "unchecked", own);
}

std::string verdict(const Section& section) {
  const std::string shapes = counted(section.shapes.size(), "shape");
  if (section.is_estimate()) {
    return fmt::format("Compiled and screened for {}, but never run: {}", shapes,
                       section.is_built_in()
                           ? fmt::format("every speed here is the cost model’s prediction for the {}.",
                                         clip(assumed_card(section.target)))
                           : "a config that passed may still be wrong, so none is a winner.");
  }
  const Ratios ratios = against_cublas(section.shapes);
  if (ratios.count == 0) {
    const auto winners = std::ranges::count(section.shapes, true, &Shape::has_winner);
    return winners == 0 ? fmt::format("Trials of {}, with no winner among them.", shapes)
                        : fmt::format("Winners for {}, none of which raced cuBLAS.", counted(winners, "shape"));
  }
  const std::size_t unraced = section.shapes.size() - ratios.count;
  return fmt::format("Faster than cuBLAS on {} of {}, within 1% on {} and slower on {}.{}", grouped(ratios.faster),
                     counted(ratios.count, "shape"), grouped(ratios.level()), grouped(ratios.slower),
                     unraced > 0 ? fmt::format(" No race with cuBLAS is stored for {} more.", grouped(unraced)) : "");
}

Html headline(const Section& section) {
  const Target& target = section.target;
  const std::string hardware = section.is_estimate()
                                   ? clip(assumed_card(target)) + " assumed"
                                   : fmt::format("{} · {} SMs", arch_name(target.arch), target.sm_count);
  return Html(R"(<header><h2>{}</h2> {} <span class="muted">{}</span></header><p class="verdict">{}</p>{})",
              title_of(section), badge(section), hardware, verdict(section), tiles(section));
}

}  // namespace gemmtune::report
