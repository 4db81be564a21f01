#include "tuner/template/settings.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <regex>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

bool matches(std::string_view text, const std::regex& pattern) {
  constexpr std::size_t kLongest = 200;
  return text.size() <= kLongest && std::regex_match(text.begin(), text.end(), pattern);
}

}  // namespace

bool is_knob_name(std::string_view text) {
  static const std::regex pattern(R"([A-Za-z_]\w*)");
  return matches(text, pattern);
}

bool is_knob_value(std::string_view text) {
  static const std::regex pattern(R"(-?\d+(\.\d+)?\w*|[A-Za-z_]\w*(::\w+)*)");
  return matches(text, pattern);
}

std::vector<Knob> parse_knobs(const std::vector<std::string>& assignments) {
  std::map<std::string_view, std::vector<std::string>> values;
  for (const std::string& assignment : assignments) {
    const auto sides = split(assignment, '=');
    if (sides.size() != 2 || !is_knob_name(trim(sides[0])))
      throw InputError(fmt::format("bad --set {}: write NAME=V,V, as in BM=64,128", quote(assignment)));
    std::vector<std::string>& listed = values[trim(sides[0])];
    for (const std::string_view value : split(sides[1], ',')) {
      if (!is_knob_value(trim(value)))
        throw InputError(
            fmt::format("bad value {} in --set {}: list numbers or single words", quote(value), quote(assignment)));
      if (std::ranges::count(listed, trim(value)) == 0) listed.emplace_back(trim(value));
    }
  }

  std::vector<Knob> knobs;
  std::size_t count = 1;
  for (auto& [name, listed] : values) {
    count *= listed.size();
    if (count > kMostTemplateConfigs)
      throw InputError(fmt::format("--set makes more than {} configs; list fewer values", kMostTemplateConfigs));
    knobs.push_back({std::string(name), std::move(listed)});
  }
  return knobs;
}

std::vector<std::vector<Setting>> combinations(const std::vector<Knob>& knobs) {
  std::vector<std::vector<Setting>> all(1);
  for (const auto& [name, values] : knobs) {
    std::vector<std::vector<Setting>> longer;
    for (const std::vector<Setting>& start : all) {
      for (const std::string& value : values) longer.emplace_back(start).push_back({name, value});
    }
    all = std::move(longer);
  }
  std::ranges::shuffle(all, std::mt19937());  // NOLINT(bugprone-random-generator-seed): the same order each time
  return all;
}

}  // namespace gemmtune
