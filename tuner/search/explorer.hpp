// Decides which configs a search tries next, and when it has tried enough. It sees no GPU, compiler or database.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "tuner/search/options.hpp"
#include "tuner/search/ranking.hpp"
#include "tuner/search/surrogate.hpp"

namespace gemmtune {

/// An exhaustive search of more than this would take days, and is refused.
constexpr std::int64_t kMostExhaustive = 100'000;

/// A guided search chooses this many configs at a time, and has two such waves under way.
constexpr std::size_t kWave = 8;
constexpr std::size_t kWavesAhead = 2;

/// It tries the usual number, and goes on towards the most while the lead keeps growing.
constexpr std::size_t kUsualTries = 32;
constexpr std::size_t kMostTries = 72;

class Explorer {
 public:
  using Filter = std::function<bool(const Candidate&)>;

  /// Enumerates and prunes. Throws an InputError if an exhaustive search would be too large.
  Explorer(Task task, const SearchOptions& options);

  [[nodiscard]] const Census& census() const { return census_; }
  [[nodiscard]] bool allows(const Candidate& candidate) const { return space_of(candidate) != nullptr; }

  /// Makes it a prospect, if the search allows it and the model gives it a chance. Returns whether it is one.
  bool suggest(const Candidate& candidate);

  /// Chooses it whatever the model thinks. Returns false if it is chosen already, or isn't allowed.
  bool insist(const Candidate& candidate);

  /// The next configs in the model's own order, for an exhaustive search or an estimate.
  std::vector<Candidate> favourites(std::size_t count);

  /// The prospects with the best hope of winning, of those that `admits` lets through. At first these are the model's
  /// favourites, kept varied; with times to go by, mostly the neighbours of the leaders.
  std::vector<Candidate> most_promising(std::size_t count, const Filter& admits = {});

  /// Takes the results of one race.
  void learn(std::span<const Result> results);

  /// The fastest first.
  [[nodiscard]] std::vector<Candidate> leaders(std::size_t count) const { return ranking_.leaders(count); }

  /// See `Ranking::level`.
  [[nodiscard]] std::optional<double> level(const Candidate& candidate) const { return ranking_.level(candidate); }

  /// More at the power limit, where both the model and the screening rounds are less sure.
  [[nodiscard]] std::size_t usual_tries() const;

  /// Whether a guided search that has chosen so many should choose more, if it makes the `usual` tries in any case.
  [[nodiscard]] bool wants_more(std::size_t tries, std::size_t usual) const;

 private:
  using Ranked = std::pair<double, Candidate>;

  struct Findings {
    Census census;
    std::vector<Ranked> best;
  };

  void survey();
  [[nodiscard]] Findings survey(const Space& space, Space::Breadth breadth) const;
  [[nodiscard]] Findings survey_slice(const Space& slice, Space::Breadth breadth) const;
  void suggest_neighbours(const Candidate& centre, bool is_leader);
  std::size_t add_prospect(const Candidate& candidate);
  [[nodiscard]] const Space* space_of(const Candidate& candidate) const;
  [[nodiscard]] std::vector<int> narrowed_values(const Candidate& candidate) const;

  Task task_;
  Strategy strategy_;
  Narrowing narrowing_;
  std::vector<Space> spaces_;
  Census census_;
  std::vector<Ranked> by_model_;  ///< the slowest first
  double best_predicted_us_ = 0;

  Surrogate surrogate_;
  std::map<Candidate, std::size_t> prospects_;  ///< with their numbers in the surrogate
  std::set<std::size_t> open_;                  ///< those not chosen yet
  std::vector<Candidate> chosen_;
  std::vector<Candidate> asked_for_;
  std::set<Candidate> centres_;
  Ranking ranking_;
  int races_without_gain_ = 0;
};

}  // namespace gemmtune
