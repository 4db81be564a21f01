#include "kernel_templates/space.hpp"

#include <algorithm>
#include <limits>

namespace gemmtune {

std::int64_t Census::pruned_total() const {
  std::int64_t total = 0;
  for (const auto& [reason, count] : pruned) total += count;
  return total;
}

Census& Census::operator+=(const Census& other) {
  enumerated += other.enumerated;
  for (const auto& [reason, count] : other.pruned) pruned[reason] += count;
  return *this;
}

const Rule* Space::Axis::broken_rule(const Values& config) const {
  const auto broken = std::ranges::find_if(rules, [&](const Rule& rule) { return !rule.holds(config); });
  return broken == rules.end() ? nullptr : &*broken;
}

/// Goes depth first through the parameters. A broken rule prunes, and counts, everything below it at once.
class Space::Walk {
 public:
  Walk(const Space& space, Breadth breadth, const Visitor& visit)
      : axes_(space.axes_), breadth_(breadth), visit_(visit), candidate_{space.family_} {}

  Census run() {
    descend(0);
    Census census{visited_, {}};
    std::int64_t below = 1;
    for (std::size_t depth = axes_.size(); depth-- > 0; below *= std::ssize(choices(depth))) {
      for (const Rule& rule : axes_[depth].rules) {
        if (breaches_.contains(&rule)) census.pruned[rule.reason] += breaches_[&rule] * below;
      }
    }
    census.enumerated += census.pruned_total();
    return census;
  }

 private:
  [[nodiscard]] const std::vector<int>& choices(std::size_t depth) const {
    return breadth_ == Breadth::all ? axes_[depth].values : axes_[depth].starts;
  }

  bool descend(std::size_t depth) {
    if (depth == axes_.size()) {
      ++visited_;
      return visit_(candidate_);
    }
    return std::ranges::all_of(choices(depth), [&](int value) {
      candidate_.values[depth] = value;
      const Rule* broken = axes_[depth].broken_rule(candidate_.values);
      if (broken != nullptr) ++breaches_[broken];
      return broken != nullptr || descend(depth + 1);
    });
  }

  const std::vector<Axis>& axes_;
  Breadth breadth_;
  const Visitor& visit_;
  Candidate candidate_;
  std::int64_t visited_ = 0;
  std::map<const Rule*, std::int64_t> breaches_;
};

Space::Space(const Family& family, const Task& task, const Narrowing& narrowing) : family_(&family), task_(task) {
  for (const Parameter& parameter : family.parameters()) {
    Axis axis{parameter.values, parameter.starts.empty() ? parameter.values : parameter.starts, {}};
    if (const auto wanted = narrowing.find(parameter.name); wanted != narrowing.end()) {
      std::erase_if(axis.values,
                    [&](int value) { return std::ranges::count(wanted->second, parameter.spell(value)) == 0; });
      axis.starts = axis.values;
    }
    axes_.push_back(std::move(axis));
  }
  if (std::ranges::any_of(narrowing, [&](const auto& set) { return family.find_parameter(set.first) == nullptr; })) {
    axes_.front() = {};
  }
  for (Rule& rule : family.rules(task)) {
    const bool waived = rule.kind == Rule::Kind::advice && narrowing.contains(family.parameters()[rule.last].name);
    if (!waived) axes_[rule.last].rules.push_back(std::move(rule));
  }
}

Space Space::without_advice() const {
  Space lenient = *this;
  for (Axis& axis : lenient.axes_) {
    std::erase_if(axis.rules, [](const Rule& rule) { return rule.kind == Rule::Kind::advice; });
  }
  return lenient;
}

Space Space::slice(std::size_t index, std::size_t count) const {
  Space part = *this;
  for (std::vector<int>* values : {&part.axes_.front().values, &part.axes_.front().starts}) {
    std::vector<int> own;
    for (std::size_t i = index; i < values->size(); i += count) own.push_back((*values)[i]);
    *values = std::move(own);
  }
  return part;
}

Census Space::enumerate(Breadth breadth, const Visitor& visit) const { return Walk(*this, breadth, visit).run(); }

bool Space::breaks_no_rule(const Values& values) const {
  return std::ranges::none_of(axes_, [&](const Axis& axis) { return axis.broken_rule(values) != nullptr; });
}

bool Space::contains(const Candidate& candidate) const {
  if (candidate.family != family_) return false;
  for (std::size_t id = 0; id < axes_.size(); ++id) {
    if (std::ranges::count(axes_[id].values, candidate.values[id]) == 0) return false;
  }
  return breaks_no_rule(candidate.values);
}

std::optional<Candidate> Space::repaired(Candidate broken, std::size_t keep) const {
  if (breaks_no_rule(broken.values)) return broken;
  std::optional<Candidate> best;
  double best_us = std::numeric_limits<double>::infinity();
  for (std::size_t id = 0; id < axes_.size(); ++id) {
    if (id == keep) continue;
    Candidate other = broken;
    for (const int value : axes_[id].values) {
      other.values[id] = value;
      if (!breaks_no_rule(other.values)) continue;
      if (const double us = other.predicted_us(task_); us < best_us) {
        best = other;
        best_us = us;
      }
    }
  }
  return best;
}

std::vector<Candidate> Space::neighbours(const Candidate& centre) const {
  std::vector<Candidate> found;
  for (std::size_t id = 0; id < axes_.size(); ++id) {
    const std::vector<int>& values = axes_[id].values;
    const std::ptrdiff_t at = std::ranges::find(values, centre.values[id]) - values.begin();
    for (const std::ptrdiff_t direction : {-1, 1}) {
      // Values for which no config exists are stepped over.
      for (std::ptrdiff_t next = at + direction; next >= 0 && next < std::ssize(values); next += direction) {
        Candidate moved = centre;
        moved.values[id] = values[static_cast<std::size_t>(next)];
        const auto legal = repaired(moved, id);
        if (!legal) continue;
        if (std::ranges::count(found, *legal) == 0) found.push_back(*legal);
        break;
      }
    }
  }
  return found;
}

std::optional<Candidate> Space::sample(std::mt19937& random) const {
  constexpr int kTries = 10000;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    Candidate candidate{family_};
    const auto draw = [&](std::size_t id) {
      std::vector<int> legal;
      for (const int value : axes_[id].values) {
        candidate.values[id] = value;
        if (axes_[id].broken_rule(candidate.values) == nullptr) legal.push_back(value);
      }
      if (!legal.empty()) candidate.values[id] = legal[random() % legal.size()];
      return !legal.empty();
    };
    std::size_t drawn = 0;
    while (drawn < axes_.size() && draw(drawn)) ++drawn;
    if (drawn == axes_.size()) return candidate;
  }
  return std::nullopt;
}

std::vector<Space> spaces_of(std::span<const Family* const> wanted, const Task& task, const Narrowing& narrowing) {
  std::vector<Space> spaces;
  for (const Family* family : wanted) {
    if (!family->refusal(task.arch(), task.problem.kind())) spaces.emplace_back(*family, task, narrowing);
  }
  return spaces;
}

std::vector<Candidate> best_by_tiling(std::span<const Space> spaces,
                                      const std::function<Tiling(const Candidate&)>& tiling_of, std::size_t count,
                                      Space::Breadth breadth) {
  using Ranked = std::pair<double, Candidate>;
  std::vector<Ranked> ranking;
  for (const Space& space : spaces) {
    std::map<Tiling, Ranked> leaders;
    space.enumerate(breadth, [&](const Candidate& candidate) {
      const Ranked ranked{candidate.predicted_us(space.task()), candidate};
      Ranked& leader = leaders.try_emplace(tiling_of(candidate), ranked).first->second;
      if (ranked.first < leader.first) leader = ranked;
      return true;
    });
    for (const auto& [tiling, leader] : leaders) ranking.push_back(leader);
  }
  std::sort(ranking.begin(), ranking.end());
  std::vector<Candidate> best(std::min(count, ranking.size()));
  for (std::size_t i = 0; i < best.size(); ++i) best[i] = ranking[i].second;
  return best;
}

}  // namespace gemmtune
