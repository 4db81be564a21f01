#include "tuner/inspect/config/choice.hpp"

#include <algorithm>
#include <map>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// In the order in which a search applies them.
std::vector<Rule> ordered_rules(const Family& family, const Task& task) {
  std::vector<Rule> rules = family.rules(task);
  std::ranges::stable_sort(rules, {}, &Rule::last);
  return rules;
}

bool has_values(const Family& family, const Narrowing& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& set) {
    const Parameter* parameter = family.find_parameter(set.first);
    return parameter != nullptr && parameter->read(set.second.front());
  });
}

/// No rule reads the pragmas, so trying more than the best would only multiply the work.
Narrowing with_usual_pragmas(const Family& family, Narrowing wanted) {
  for (const CommonParameter id : {UNROLL, UNROLL_K}) {
    const Parameter& pragma = family.parameters()[id];
    wanted.try_emplace(std::string(pragma.name), std::vector{pragma.spell(pragma.starts.front())});
  }
  return wanted;
}

/// Looks for any config within the limits, and remembers the one that has passed the most.
class Probe {
 public:
  Probe(const Family& family, const Task& task, const Narrowing& wanted) : limits_(ordered_rules(family, task)) {
    std::erase_if(limits_, [](const Rule& rule) { return rule.kind != Rule::Kind::limit; });
    furthest.family = &family;
    for (const Parameter& parameter : family.parameters()) {
      std::vector<int>& values = choices_.emplace_back(parameter.values);
      if (const auto set = wanted.find(parameter.name); set != wanted.end())
        std::erase_if(values, [&](int value) { return parameter.spell(value) != set->second.front(); });
      if (parameter.starts.size() == 1)
        std::ranges::stable_partition(values, [&](int value) { return value == parameter.starts.front(); });
      furthest.values[parameter.id] = values.front();
    }
    is_legal = descend(furthest.values, 0, 0);
  }

  Candidate furthest;
  bool is_legal = false;

 private:
  bool descend(Values values, std::size_t id, std::size_t passed) {
    if (id == choices_.size()) return true;
    return std::ranges::any_of(choices_[id], [&](int value) {
      values[id] = value;
      std::size_t next = passed;
      const auto is_due = [&] { return next < limits_.size() && limits_[next].last == id; };
      while (is_due() && limits_[next].holds(values)) ++next;
      if (next > most_passed_) {
        most_passed_ = next;
        furthest.values = values;
      }
      return !is_due() && descend(values, id + 1, next);
    });
  }

  std::vector<Rule> limits_;
  std::vector<std::vector<int>> choices_;
  std::size_t most_passed_ = 0;
};

std::vector<Candidate> completions_in(const Family& family, const Task& task, const Narrowing& wanted) {
  const Narrowing narrowed = with_usual_pragmas(family, wanted);
  const Probe probe(family, task, narrowed);
  if (!probe.is_legal) return {probe.furthest};
  const auto tile = [](const Candidate& one) {
    return Tiling{one.values[BM], one.values[BN], one.values[TM], one.values[TN]};
  };
  const Space advised(family, task, narrowed);
  for (const Space& space : {advised, advised.without_advice()}) {
    for (const Space::Breadth breadth : {Space::Breadth::starts, Space::Breadth::all}) {
      if (auto best = best_by_tiling({&space, 1}, tile, SIZE_MAX, breadth); !best.empty()) return best;
    }
  }
  return {probe.furthest};
}

std::ptrdiff_t broken_limits(const Candidate& candidate, const Task& task) {
  return std::ranges::count(broken_rules(candidate, task), Rule::Kind::limit, &BrokenRule::kind);
}

}  // namespace

std::vector<Candidate> completions(const std::vector<const Family*>& families, const Task& task,
                                   const Narrowing& wanted) {
  std::multimap<std::tuple<bool, std::ptrdiff_t, bool, double>, Candidate> ranked;
  for (const Family* family : families) {
    if (!has_values(*family, wanted)) continue;
    for (const Candidate& one : completions_in(*family, task, wanted)) {
      const std::ptrdiff_t limits = broken_limits(one, task);
      const bool pruned = std::ranges::count(broken_rules(one, task, wanted), false, &BrokenRule::waived) > 0;
      ranked.insert({{!has_sound_tile(one, task), limits, pruned, limits > 0 ? 0 : one.predicted_us(task)}, one});
    }
  }
  if (ranked.empty())
    throw InputError("no one family has all of these values; `gemmtune search --help` lists each family's");
  std::vector<Candidate> candidates;
  for (const auto& [rank, one] : ranked) {
    if (candidates.empty() || is_within_limits(one, task)) candidates.push_back(one);
  }
  return candidates;
}

std::vector<BrokenRule> broken_rules(const Candidate& candidate, const Task& task, const Narrowing& wanted) {
  std::vector<BrokenRule> broken;
  for (const Rule& rule : ordered_rules(*candidate.family, task)) {
    if (rule.holds(candidate.values)) continue;
    const std::string_view parameter = candidate.family->parameters()[rule.last].name;
    const bool is_advice = rule.kind == Rule::Kind::advice;
    broken.push_back({rule.kind, rule.reason, std::string(parameter), is_advice && wanted.contains(parameter)});
    if (!is_advice && rule.last <= TN) break;
  }
  return broken;
}

bool is_within_limits(const Candidate& candidate, const Task& task) { return broken_limits(candidate, task) == 0; }

bool has_sound_tile(const Candidate& candidate, const Task& task) {
  return std::ranges::all_of(ordered_rules(*candidate.family, task), [&](const Rule& rule) {
    return rule.kind == Rule::Kind::advice || rule.last > TN || rule.holds(candidate.values);
  });
}

std::vector<Candidate> unrolled_twins(const Candidate& candidate) {
  std::vector<Candidate> twins;
  Candidate twin = candidate;
  twin.values[UNROLL] = kUnrollFull;
  for (const int unroll_k : {candidate.values[UNROLL_K], candidate.family->parameters()[UNROLL_K].starts.front()}) {
    twin.values[UNROLL_K] = unroll_k;
    if (twin != candidate && std::ranges::count(twins, twin) == 0) twins.push_back(twin);
  }
  return twins;
}

std::string changed_settings(const Config& config, const Config& other) {
  Config changes = other;
  std::erase_if(changes.settings,
                [&](const Setting& setting) { return std::ranges::count(config.settings, setting) > 0; });
  return settings_text(changes);
}

}  // namespace gemmtune
