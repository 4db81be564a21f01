#include "tuner/search/options.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

void add_once(std::vector<std::string>& words, std::string word) {
  if (std::ranges::count(words, word) == 0) words.push_back(std::move(word));
}

/// A positive number followed by one of the units, whose names are in lower case.
std::optional<double> read_quantity(std::string_view text, const std::map<std::string, double>& units) {
  text = trim(text);
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  const auto unit = units.find(lowercase(trim({rest, text.data() + text.size()})));
  if (unit == units.end() || !(number > 0) || number * unit->second > 1e9) return std::nullopt;
  return number * unit->second;
}

/// Every parameter of the families, with every value that it has in any of them.
struct Choices {
  std::vector<std::string> names;
  std::map<std::string, std::vector<std::string>> values;

  explicit Choices(const std::vector<const Family*>& families) {
    std::map<std::string, std::map<int, std::string>> spellings;
    for (const Family* family : families) {
      for (const Parameter& parameter : family->parameters()) {
        add_once(names, std::string(parameter.name));
        for (const int value : parameter.values) spellings[std::string(parameter.name)][value] = parameter.spell(value);
      }
    }
    for (const auto& [name, by_value] : spellings) {
      for (const auto& [value, spelling] : by_value) values[name].push_back(spelling);
    }
  }
};

}  // namespace

std::vector<const Family*> parse_families(const std::vector<std::string>& names, const Arch& arch, const Kind& kind) {
  std::vector<const Family*> usable;
  std::ranges::copy_if(families(), std::back_inserter(usable),
                       [&](const Family* family) { return !family->refusal(arch, kind); });
  for (const std::string& name : names) {
    if (const auto refusal = family_named(name).refusal(arch, kind)) {
      throw InputError(fmt::format("{}; choose from {}", *refusal, join(usable, ", ", &Family::name)));
    }
  }
  std::erase_if(usable, [&](const Family* family) {
    return !names.empty() && std::ranges::count(names, family->name(), lowercase) == 0;
  });
  return usable;
}

Narrowing parse_narrowing(const std::vector<std::string>& assignments, const std::vector<const Family*>& families) {
  const Choices choices(families);
  const std::string scope = join(families, " or ", &Family::name);
  Narrowing narrowing;
  for (const std::string& assignment : assignments) {
    const auto sides = split(assignment, '=');
    if (sides.size() != 2)
      throw InputError(fmt::format("bad --set {}: write NAME=V,V, as in BM=64,128", quote(assignment)));
    const auto name = std::ranges::find(choices.names, lowercase(trim(sides[0])), lowercase);
    if (name == choices.names.end()) {
      throw InputError(fmt::format("unknown parameter {} for {}; choose from {}", quote(sides[0]), scope,
                                   join(choices.names, ", ")));
    }
    const std::vector<std::string>& valid = choices.values.at(*name);
    for (const std::string_view value : split(sides[1], ',')) {
      if (std::ranges::count(valid, lowercase(trim(value))) == 0) {
        throw InputError(fmt::format("unknown value {} of {} for {}; choose from {}", quote(value), *name, scope,
                                     join(valid, ", ")));
      }
      add_once(narrowing[*name], lowercase(trim(value)));
    }
    std::ranges::sort(narrowing[*name]);
  }
  return narrowing;
}

Strategy parse_strategy(std::string_view text) {
  if (text == "guided") return Strategy::guided;
  if (text == "exhaustive") return Strategy::exhaustive;
  throw InputError(fmt::format("unknown strategy {}; choose guided or exhaustive", quote(text)));
}

int parse_shared_limit(std::string_view text) {
  const auto bytes = read_quantity(text, {{"", 1}, {"b", 1}, {"k", 1024}, {"kb", 1024}, {"kib", 1024}});
  if (!bytes || *bytes < 1024)
    throw InputError(fmt::format("bad --max-smem {}: give 1 KiB or more, as in 99KiB or 101376", quote(text)));
  return static_cast<int>(*bytes);
}

Seconds parse_budget(std::string_view text) {
  const auto seconds = read_quantity(text, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}});
  if (!seconds) throw InputError(fmt::format("bad --budget {}: give a time such as 30s, 5m or 1h", quote(text)));
  return Seconds(*seconds);
}

}  // namespace gemmtune
