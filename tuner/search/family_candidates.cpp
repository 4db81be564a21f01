#include "tuner/search/family_candidates.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "runtime/lookup/nearest.hpp"
#include "tuner/search/explorer.hpp"
#include "tuner/search/final.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kRetimed = 12;
constexpr std::size_t kNearWinners = 4;
constexpr std::size_t kTriesAfterOtherType = 2 * kWave;
constexpr std::size_t kExhaustiveWave = 32;
constexpr std::size_t kEstimatedWave = 4;

/// The configs that led when the trials ended, of those that today's search allows. Times from separate races can't
/// be compared, so the last final's field comes first; only what room is left goes by the times of the screening
/// rounds.
std::vector<Candidate> last_leaders(const std::vector<Trial>& trials, const Explorer& explorer) {
  std::map<Candidate, std::pair<bool, double>> ranks;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto candidate = find_candidate(trials[i].config);
    const std::optional<Timing>& timing = trials[i].timing;
    if (!candidate || !timing || timing->gpu_was_shared() || !explorer.allows(*candidate)) continue;
    const bool in_final =
        ranks.contains(*candidate) && i + kLeaders + 1 >= trials.size();  // as it had a screening round before
    ranks[*candidate] = {!in_final, timing->microseconds};
  }
  std::vector<Candidate> best;
  best.reserve(ranks.size());
  for (const auto& [candidate, rank] : ranks) best.push_back(candidate);
  std::ranges::stable_sort(best, {}, [&](const Candidate& one) { return ranks.at(one); });
  best.resize(std::min(best.size(), kRetimed));
  return best;
}

/// The same in bf16 for fp16, and the reverse. The tensor cores treat the two alike.
Problem in_other_type(const Problem& problem) {
  const Dtype other = problem.reads_bf16() ? Dtype::f16 : Dtype::bf16;
  return problem.of(other, problem.writes_f32() ? Dtype::f32 : other);
}

class FamilyCandidates final : public CandidateSource {
 public:
  FamilyCandidates(const SearchContext& context, SharedKernels& shared, const Problem& problem,
                   const std::string& scope)
      : context_(context),
        shared_(shared),
        compiled_(shared.compiled[problem.kind()]),
        task_(context.task_of(problem)),
        explorer_(task_, context.options) {
    if (!context.measures() || context.options.retune) return;
    const auto leaders_of = [&](const Problem& finished) {
      const Key key = context.key_of(finished);
      if (!context.database.is_finished(key, scope)) return std::vector<Candidate>();
      // Short turns alone lead to the wrong kernels at the power limit.
      const std::vector<Trial> trials = context.database.trials(key);
      const bool misled = is_power_hungry(finished, context.gpu) && std::ranges::none_of(trials, &Trial::was_sustained);
      return misled ? std::vector<Candidate>() : last_leaders(trials, explorer_);
    };
    old_leaders_ = leaders_of(problem);
    retiming_ = !old_leaders_.empty();
    if (retiming_ || is_exhaustive()) return;
    old_leaders_ = leaders_of(in_other_type(problem));
    old_leaders_.resize(std::min(old_leaders_.size(), kWave));
    follows_other_type_ = !old_leaders_.empty();
  }

  [[nodiscard]] const Census& census() const override { return explorer_.census(); }

  [[nodiscard]] std::size_t most() const override {
    if (retiming_) return kRetimed;
    if (is_exhaustive()) return static_cast<std::size_t>(census().enumerated - census().pruned_total());
    return context_.measures() ? kMostTries : kEstimatedWave;
  }

  [[nodiscard]] std::size_t likely() const override {
    return is_exhaustive() ? most() : std::min(most(), usual_tries());
  }

  [[nodiscard]] bool only_retimes() const override { return retiming_; }

  [[nodiscard]] bool wants_more(const Progress& progress) const override {
    if (retiming_) return !old_leaders_.empty() || progress.is_stuck;
    if (is_exhaustive()) return true;
    // So few waves are each chosen by the times of the one before.
    if (follows_other_type_ && !waves_.empty()) return false;
    if (context_.measures()) return explorer_.wants_more(progress.ordered, usual_tries());
    return progress.ordered == 0 || (progress.is_stuck && progress.ordered < kUsualTries);
  }

  std::size_t order_wave(std::size_t count, const Progress& progress) override {
    if (progress.is_stuck) retiming_ = false;
    std::vector<Candidate> candidates = choose(count, progress.ordered == 0);
    const std::size_t counted = candidates.size();
    if (counted == 0) return 0;
    std::ranges::copy(free_riders(counted), std::back_inserter(candidates));
    std::vector<PendingCandidate>& wave = waves_.emplace_back();
    for (const Candidate& candidate : candidates) {
      wave.push_back(context_.builder.build(candidate, task_));
      if (context_.measures()) compiled_.insert(candidate);
    }
    return counted;
  }

  std::vector<CompiledCandidate> take_wave() override {
    std::vector<CompiledCandidate> wave;
    std::ranges::transform(waves_.front(), std::back_inserter(wave), &PendingCandidate::get);
    waves_.pop_front();
    return wave;
  }

  void on_rejected(CompiledCandidate& built) override { compiled_.erase(built.candidate); }

  /// A screening round is too short to be sure of its order, so no one structure may take all the places while another
  /// wants one. At the power limit it can't see what a kernel's energy costs either, which the model then adds.
  std::vector<CompiledCandidate> rank(std::vector<CompiledCandidate> field, bool at_power_limit) override {
    const int places_for_a_structure = at_power_limit ? 2 : 3;
    std::vector<Result> results(field.size());
    std::ranges::transform(field, results.begin(), [&](const CompiledCandidate& built) {
      const Candidate& candidate = built.candidate;
      std::optional<Timing> timing =
          context_.measures() ? built.trial.timing : Timing{candidate.predicted_us(task_), 0, 1, ""};
      if (timing && at_power_limit) {
        timing->microseconds = sustained_cost(timing->microseconds, candidate.family->profile(candidate.values, task_),
                                              task_.problem, task_.gpu);
      }
      return Result{candidate, timing};
    });
    explorer_.learn(results);

    std::erase_if(field, std::mem_fn(&CompiledCandidate::has_failed));
    std::ranges::stable_sort(field, {},
                             [this](const CompiledCandidate& built) { return explorer_.level(built.candidate); });
    std::map<KernelProfile::Structure, int> places;
    std::vector<CompiledCandidate> ranked;
    std::vector<CompiledCandidate> reserves;
    for (CompiledCandidate& built : field) {
      const auto& [family, values] = built.candidate;
      const bool has_place = ++places[family->profile(values, task_).structure()] <= places_for_a_structure;
      (has_place ? ranked : reserves).push_back(std::move(built));
    }
    std::ranges::move(reserves, std::back_inserter(ranked));
    return ranked;
  }

 private:
  [[nodiscard]] bool is_exhaustive() const { return context_.options.strategy == Strategy::exhaustive; }

  [[nodiscard]] std::size_t usual_tries() const {
    return follows_other_type_ ? kTriesAfterOtherType : explorer_.usual_tries();
  }

  std::vector<Candidate> choose(std::size_t count, bool is_first) {
    if (retiming_ || (follows_other_type_ && is_first)) {
      const auto end = old_leaders_.begin() + static_cast<std::ptrdiff_t>(std::min(count, old_leaders_.size()));
      std::vector<Candidate> wave(old_leaders_.begin(), end);
      old_leaders_.erase(old_leaders_.begin(), end);
      for (const Candidate& leader : wave) explorer_.insist(leader);
      return wave;
    }
    if (is_exhaustive()) return explorer_.favourites(std::min(count, kExhaustiveWave));
    // An estimate owes nothing to other problems, so that it comes out the same in any company.
    if (!context_.measures()) return explorer_.favourites(std::min(count, kEstimatedWave));

    count = std::min(count, kWave);
    std::vector<Candidate> wave = explorer_.most_promising(is_first ? 1 : 0);
    for (const Candidate& winner : shared_.winners_near(task_.problem, kNearWinners)) {
      if (wave.size() < count && explorer_.suggest(winner) && explorer_.insist(winner)) wave.push_back(winner);
    }
    std::ranges::copy(explorer_.most_promising(count - wave.size()), std::back_inserter(wave));
    return wave;
  }

  /// Racing a kernel takes a tenth of the time that compiling it does.
  std::vector<Candidate> free_riders(std::size_t count) {
    if (retiming_ || follows_other_type_ || is_exhaustive() || !context_.measures()) return {};
    std::set<Candidate> fit;
    for (const Candidate& candidate : compiled_) {
      if (explorer_.suggest(candidate)) fit.insert(fit.end(), candidate);
    }
    return explorer_.most_promising(count, [&](const Candidate& candidate) { return fit.contains(candidate); });
  }

  const SearchContext& context_;
  const SharedKernels& shared_;
  std::set<Candidate>& compiled_;  ///< of this kind, by any problem
  Task task_;
  Explorer explorer_;
  std::vector<Candidate> old_leaders_;  ///< that are still to order
  bool retiming_ = false;
  bool follows_other_type_ = false;
  std::deque<std::vector<PendingCandidate>> waves_;
};

}  // namespace

void SharedKernels::add_winner(const Winner& winner) {
  if (const auto candidate = find_candidate(winner.trial.config))
    winners.insert_or_assign(winner.key.problem, *candidate);
}

std::vector<Candidate> SharedKernels::winners_near(const Problem& problem, std::size_t count) const {
  constexpr double kTooFar = 4;
  std::set<std::pair<double, Candidate>> nearby;
  for (const auto& [other, winner] : winners) {
    if (const double far = distance(problem, other); other != problem && far < kTooFar) nearby.emplace(far, winner);
  }
  std::vector<Candidate> found;
  for (const auto& [far, winner] : nearby) {
    if (found.size() < count && std::ranges::count(found, winner) == 0) found.push_back(winner);
  }
  return found;
}

std::unique_ptr<CandidateSource> family_candidates(const SearchContext& context, SharedKernels& shared,
                                                   const Problem& problem, const std::string& scope) {
  return std::make_unique<FamilyCandidates>(context, shared, problem, scope);
}

}  // namespace gemmtune
