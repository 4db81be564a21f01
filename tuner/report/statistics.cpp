// Means, rates and counts over shapes.
#include "tuner/report/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "kernel_templates/family.hpp"

namespace gemmtune::report {
namespace {

std::string without_digits(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

Hurdle hurdle_of(const Entry& rejected) {
  switch (rejected.status) {
    case Status::local_memory:
      return Hurdle::screen;
    case Status::wrong_result:
      return Hurdle::check;
    case Status::fault:
      return Hurdle::run;
    case Status::timeout:
      return rejected.ran ? Hurdle::run : Hurdle::compile;
    default:
      return Hurdle::compile;
  }
}

}  // namespace

Ratios against_cublas(std::span<const Shape> shapes) {
  std::vector<double> ratios;
  for (const Shape& shape : shapes) {
    if (shape.cublas_ratio) ratios.push_back(*shape.cublas_ratio);
  }
  return ratios_of(std::move(ratios), kLevelInARace);
}

double intensity(const Problem& problem) { return problem.flops() / problem.bytes(); }

void Rates::raise_to(const Rates& other) {
  teraflops = std::max(teraflops, other.teraflops);
  terabytes = std::max(terabytes, other.terabytes);
}

Rates best_rates(std::span<const Shape> shapes, bool cublas_too) {
  Rates best;
  for (const Shape& shape : shapes) {
    const auto own = shape.microseconds();
    if (!own) continue;
    const double share = cublas_too ? std::min(1.0, shape.cublas_ratio.value_or(1)) : 1;
    const double rate = teraflops(shape.problem, *own * share);
    best.raise_to({rate, rate / intensity(shape.problem)});
  }
  return best;
}

std::optional<Rates> nominal_rates(const Section& section) {
  std::optional<Gpu> gpu = gpu_of(section.target);
  if (!gpu) return std::nullopt;
  if (section.rates) {
    gpu = with_rates(*gpu, *section.rates);
    gpu->clock_mhz = section.rates->clock_mhz;
    gpu->memory_gb_per_s = section.rates->memory_gb_per_s;
  }
  const bool in_f16 =
      std::ranges::any_of(section.shapes, [](const Shape& one) { return one.problem.accumulate == Accumulate::f16; });
  return Rates{2e-6 * gpu->peak_rate(in_f16) * gpu->sm_count * gpu->clock_mhz, 1e-3 * gpu->memory_gb_per_s};
}

void Rejections::count(const Entry& entry) {
  ++tried;
  if (entry.is_timed()) ++timed;
  if (entry.status == Status::ok) return;
  Causes& at_hurdle = causes.at(static_cast<std::size_t>(hurdle_of(entry)));
  ++at_hurdle.try_emplace(without_digits(entry.cause), Cause{entry.cause}).first->second.count;
}

std::int64_t Rejections::fell_at(Hurdle hurdle) const {
  std::int64_t fallen = 0;
  for (const auto& [words, cause] : causes.at(static_cast<std::size_t>(hurdle))) fallen += cause.count;
  return fallen;
}

std::int64_t Rejections::cleared(Hurdle hurdle) const {
  std::int64_t left = tried;
  for (int earlier = 0; earlier <= static_cast<int>(hurdle); ++earlier) left -= fell_at(static_cast<Hurdle>(earlier));
  return left;
}

std::map<Tools, Rejections> rejections(std::span<const Shape> shapes) {
  std::map<Tools, Rejections> funnels;
  for (const Shape& shape : shapes) {
    for (const auto& [tools, entries] : shape.runs) {
      Rejections& funnel = funnels[tools];
      for (const Entry& entry : entries) funnel.count(entry);
    }
  }
  return funnels;
}

std::vector<std::size_t> spread_order(std::size_t count, std::size_t most) {
  std::vector<std::size_t> order = {0, count - 1};
  order.resize(std::min({order.size(), count, most}));
  for (std::deque<std::pair<std::size_t, std::size_t>> gaps = {{0, count - 1}}; order.size() < std::min(count, most);
       gaps.pop_front()) {
    const auto [low, high] = gaps.front();
    if (high - low < 2) continue;
    const std::size_t middle = order.emplace_back((low + high) / 2);
    gaps.emplace_back(low, middle);
    gaps.emplace_back(middle, high);
  }
  return order;
}

std::vector<const Entry*> ranking(std::span<const Entry> entries) {
  std::vector<const Entry*> ranked;
  for (const Entry& entry : entries) {
    if (entry.is_timed()) ranked.push_back(&entry);
  }
  std::ranges::stable_sort(ranked, {}, &Entry::microseconds);
  return ranked;
}

}  // namespace gemmtune::report
