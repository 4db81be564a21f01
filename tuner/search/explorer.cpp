#include "tuner/search/explorer.hpp"

#include <algorithm>
#include <future>
#include <queue>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kSlices = 7;
constexpr std::size_t kKeptPerKind = 48;
constexpr std::size_t kFirstProspects = 2500;
constexpr std::size_t kLeadersWithNeighbours = 4;

/// A config that is predicted to be this much slower than the model's best isn't worth a thought.
constexpr double kNoChance = 1.2;

/// A lead that grows by less than this is no reason to go on.
constexpr double kGain = 0.01;

template <class Ranked>
void keep_best(std::vector<Ranked>& all, std::size_t count) {
  if (all.size() <= count) return;
  std::nth_element(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count), all.end());
  all.resize(count);
}

}  // namespace

Explorer::Explorer(Task task, const SearchOptions& options)
    : task_(std::move(task)),
      strategy_(options.strategy),
      narrowing_(options.narrowing),
      spaces_(spaces_of(options.families, task_, narrowing_)) {
  survey();
  if (by_model_.empty()) {
    for (Space& space : spaces_) space = space.without_advice();
    survey();
  }
  std::sort(by_model_.rbegin(), by_model_.rend());
  if (!by_model_.empty()) best_predicted_us_ = by_model_.back().first;
  if (strategy_ == Strategy::exhaustive) return;

  std::for_each(by_model_.rbegin(), by_model_.rend(), [this](const Ranked& one) { add_prospect(one.second); });
  // The survey leaves out many values, and the model's own best may lie a step away.
  if (!by_model_.empty()) suggest_neighbours(by_model_.back().second, false);
}

std::vector<int> Explorer::narrowed_values(const Candidate& candidate) const {
  std::vector<int> values;
  for (const auto& [name, allowed] : narrowing_)
    values.push_back(candidate.values[candidate.family->find_parameter(name)->id]);
  return values;
}

const Space* Explorer::space_of(const Candidate& candidate) const {
  const auto found = std::ranges::find_if(spaces_, [&](const Space& space) { return space.contains(candidate); });
  return found == spaces_.end() ? nullptr : &*found;
}

/// A guided search keeps only the best few configs of each tile and split of K, which keeps them varied.
Explorer::Findings Explorer::survey_slice(const Space& slice, Space::Breadth breadth) const {
  const bool guided = strategy_ == Strategy::guided;
  std::map<std::pair<std::array<int, 6>, std::vector<int>>, std::priority_queue<Ranked>> by_kind;
  std::int64_t count = 0;
  Findings findings;
  findings.census = slice.enumerate(breadth, [&](const Candidate& candidate) {
    const KernelProfile kernel = slice.family().profile(candidate.values, task_);
    const Ranked ranked{predict_microseconds(kernel, task_.problem, task_.gpu), candidate};
    const std::array kind{kernel.tile_m,    kernel.tile_n,  kernel.depth,
                          kernel.cluster_k, kernel.split_k, kernel.streams ? 1 : 0};
    auto& best = by_kind[{kind, narrowed_values(candidate)}];
    if (!guided || best.size() < kKeptPerKind || ranked < best.top()) best.push(ranked);
    if (guided && best.size() > kKeptPerKind) best.pop();
    return guided || ++count <= kMostExhaustive;
  });
  for (auto& [kind, best] : by_kind) {
    for (; !best.empty(); best.pop()) findings.best.push_back(best.top());
  }
  if (guided) keep_best(findings.best, kFirstProspects);
  return findings;
}

/// Nothing can be compiled before this is done, so it takes several cores.
Explorer::Findings Explorer::survey(const Space& space, Space::Breadth breadth) const {
  std::vector<std::future<Findings>> slices;
  slices.reserve(kSlices);
  for (std::size_t i = 0; i < kSlices; ++i)
    slices.push_back(std::async(std::launch::async, [&, i] { return survey_slice(space.slice(i, kSlices), breadth); }));
  Findings all;
  for (auto& slice : slices) {
    const Findings findings = slice.get();
    all.census += findings.census;
    std::ranges::copy(findings.best, std::back_inserter(all.best));
  }
  return all;
}

void Explorer::survey() {
  const bool guided = strategy_ == Strategy::guided;
  census_ = {};
  for (const Space& space : spaces_) {
    Findings findings = survey(space, guided ? Space::Breadth::starts : Space::Breadth::all);
    // What the user has set may be legal only beside values that a guided search doesn't start from.
    if (findings.best.empty() && guided) findings = survey(space, Space::Breadth::all);
    census_ += findings.census;
    std::ranges::copy(findings.best, std::back_inserter(by_model_));
    if (!guided && std::ssize(by_model_) > kMostExhaustive) {
      throw InputError(fmt::format(
          "{} has more than {} configs, too many for --strategy exhaustive; narrow them with --family and --set",
          to_string(task_.problem), kMostExhaustive));
    }
  }
  if (guided) keep_best(by_model_, kFirstProspects);
}

std::size_t Explorer::add_prospect(const Candidate& candidate) {
  const auto [found, is_new] = prospects_.try_emplace(candidate, surrogate_.size());
  if (is_new) open_.insert(surrogate_.add(candidate, task_));
  return found->second;
}

bool Explorer::suggest(const Candidate& candidate) {
  if (!allows(candidate) || candidate.predicted_us(task_) > kNoChance * best_predicted_us_) return false;
  add_prospect(candidate);
  return true;
}

void Explorer::suggest_neighbours(const Candidate& centre, bool is_leader) {
  const Space* space = space_of(centre);
  if (space == nullptr) return;
  for (const Candidate& neighbour : space->neighbours(centre)) {
    add_prospect(neighbour);
    // Values that the user set are there to be compared, however slow they look.
    if (is_leader && narrowed_values(neighbour) != narrowed_values(centre)) asked_for_.push_back(neighbour);
  }
}

bool Explorer::insist(const Candidate& candidate) {
  if (!allows(candidate)) return false;
  const std::size_t number = add_prospect(candidate);
  if (open_.erase(number) == 0) return false;
  surrogate_.try_out(number);
  chosen_.push_back(candidate);
  return true;
}

std::vector<Candidate> Explorer::favourites(std::size_t count) {
  std::vector<Candidate> wave;
  for (; wave.size() < count && !by_model_.empty(); by_model_.pop_back()) wave.push_back(by_model_.back().second);
  return wave;
}

std::vector<Candidate> Explorer::most_promising(std::size_t count, const Filter& admits) {
  const auto passes = [&](const Candidate& candidate) { return !admits || admits(candidate); };
  std::vector<Candidate> wave;
  for (const Candidate& candidate : asked_for_) {
    if (wave.size() < count && passes(candidate) && insist(candidate)) wave.push_back(candidate);
  }
  std::vector<std::size_t> field;
  std::ranges::copy_if(open_, std::back_inserter(field),
                       [&](std::size_t i) { return passes(surrogate_.candidate(i)); });
  while (wave.size() < count && !field.empty()) {
    const auto best = std::ranges::min_element(field, {}, [this](std::size_t i) { return surrogate_.hoped_for(i); });
    wave.push_back(surrogate_.candidate(*best));
    insist(wave.back());
    field.erase(best);
  }
  return wave;
}

void Explorer::learn(std::span<const Result> results) {
  const std::vector<Candidate> before = leaders(1);
  ranking_.add_race(results);
  if (strategy_ == Strategy::exhaustive) return;

  std::vector<std::optional<double>> levels(chosen_.size());
  std::ranges::transform(chosen_, levels.begin(), [this](const Candidate& candidate) { return level(candidate); });
  surrogate_.update(levels);

  const std::vector<Candidate> now = leaders(kLeadersWithNeighbours);
  for (const Candidate& leader : now) {
    if (centres_.insert(leader).second || leader == now.front()) suggest_neighbours(leader, leader == now.front());
  }
  const auto old_lead = before.empty() ? std::nullopt : ranking_.level(before.front());
  const bool gained = !now.empty() && (!old_lead || *old_lead - kGain > ranking_.level(now.front()));
  races_without_gain_ = gained ? 0 : races_without_gain_ + 1;
}

std::size_t Explorer::usual_tries() const {
  return kUsualTries + (is_power_hungry(task_.problem, task_.gpu) ? kWave * kWavesAhead : 0);
}

bool Explorer::wants_more(std::size_t tries, std::size_t usual) const {
  const bool still_asked =
      std::ranges::any_of(asked_for_, [this](const Candidate& one) { return open_.contains(prospects_.at(one)); });
  return tries < usual || (tries < kMostTries && (races_without_gain_ == 0 || still_asked));
}

}  // namespace gemmtune
