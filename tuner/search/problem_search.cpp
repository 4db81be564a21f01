#include "tuner/search/problem_search.hpp"

#include <algorithm>
#include <utility>

#include "tuner/measure/checks.hpp"
#include "tuner/search/races.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kRetimed = 12;
constexpr std::size_t kNearWinners = 4;
constexpr std::size_t kExhaustiveWave = 32;
constexpr std::size_t kEstimatedWave = 4;

constexpr int kFewestFinalRounds = 4;

bool has_failed(const CompiledCandidate& built) { return built.trial.status != Status::ok; }

bool was_disturbed(const Trial& trial) { return trial.timing && trial.timing->gpu_was_shared(); }

/// A compile that was killed or ran out of time may work today. A success never stands: today's kernel is screened and
/// checked all the same, since NVRTC needn't build one source the same way twice.
bool failure_stands(const Trial& earlier, const Trial& today) {
  return earlier.status != Status::ok && (earlier.driver != 0 || earlier.status == today.status);
}

/// The configs that led when the trials ended, of those that today's search allows. Times from separate races can't
/// be compared, so the last final's field comes first; only what room is left goes by the times of the screening
/// rounds.
std::vector<Candidate> last_leaders(const std::vector<Trial>& trials, const Explorer& explorer) {
  std::map<Candidate, std::pair<bool, double>> ranks;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto candidate = find_candidate(trials[i].config);
    const std::optional<Timing>& timing = trials[i].timing;
    if (!candidate || !timing || was_disturbed(trials[i]) || !explorer.allows(*candidate)) continue;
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

}  // namespace

ProblemSearch::ProblemSearch(const SearchContext& context, SharedKernels& shared, const Problem& problem, bool retime)
    : context_(context), shared_(shared), task_(context.task_of(problem)), explorer_(task_, context.options) {
  funnel_.census = explorer_.census();
  if (context.options.retune) return;
  const Key key = context.key_of(problem);
  const std::vector<Trial> trials = context.database.trials(key);
  for (const Trial& trial : trials) {
    const bool same_tools =
        trial.compiler == context.builder.nvrtc().name() && (trial.driver == 0 || trial.driver == context.driver);
    if (same_tools && !was_disturbed(trial) && has_current_source(key, trial))
      earlier_.insert_or_assign(trial.config, trial);
  }
  if (retime) old_leaders_ = last_leaders(trials, explorer_);
  retiming_ = !old_leaders_.empty();
}

std::size_t ProblemSearch::most() const {
  if (retiming_) return kRetimed;
  if (context_.options.strategy == Strategy::exhaustive)
    return static_cast<std::size_t>(funnel_.census.enumerated - funnel_.census.pruned_total());
  return context_.measures() ? kMostTries : kEstimatedWave;
}

double ProblemSearch::share_done() const {
  const std::size_t likely =
      context_.options.strategy == Strategy::guided ? std::min(most(), explorer_.usual_tries()) : most();
  return static_cast<double>(raced_) / (static_cast<double>(std::max(likely, ordered_)) + kSearchOverhead);
}

bool ProblemSearch::wants_more() const {
  if (exhausted_) return false;
  if (retiming_) return !old_leaders_.empty();
  if (context_.options.strategy == Strategy::exhaustive) return true;
  if (context_.measures()) return explorer_.wants_more(ordered_);
  return waves_.empty() && leaders_.empty() && ordered_ < kUsualTries;
}

std::vector<Candidate> ProblemSearch::choose(std::size_t count) {
  if (retiming_) {
    old_leaders_.resize(std::min(count, old_leaders_.size()));
    for (const Candidate& leader : old_leaders_) explorer_.insist(leader);
    return std::exchange(old_leaders_, {});
  }
  if (context_.options.strategy == Strategy::exhaustive) return explorer_.favourites(std::min(count, kExhaustiveWave));
  // An estimate owes nothing to other problems, so that it comes out the same in any company.
  if (!context_.measures()) return explorer_.favourites(std::min(count, kEstimatedWave));

  count = std::min(count, kWave);
  std::vector<Candidate> wave = explorer_.most_promising(ordered_ == 0 ? 1 : 0);
  for (const Candidate& winner : shared_.winners_near(task_.problem, kNearWinners)) {
    if (wave.size() < count && explorer_.suggest(winner) && explorer_.insist(winner)) wave.push_back(winner);
  }
  std::ranges::copy(explorer_.most_promising(count - wave.size()), std::back_inserter(wave));
  return wave;
}

/// Racing a kernel takes a tenth of the time that compiling it does.
std::vector<Candidate> ProblemSearch::free_riders(std::size_t count) {
  if (retiming_ || context_.options.strategy == Strategy::exhaustive || !context_.measures()) return {};
  const std::set<Candidate>& compiled = shared_.kernels_for(task_.problem);
  std::set<Candidate> fit;
  for (const Candidate& candidate : compiled) {
    if (explorer_.suggest(candidate)) fit.insert(fit.end(), candidate);
  }
  return explorer_.most_promising(count, [&](const Candidate& candidate) { return fit.contains(candidate); });
}

void ProblemSearch::order_waves(std::size_t quota) {
  if (leaders_.empty() && waves_.empty() && ordered_ > 0) {
    retiming_ = false;  // none of the old leaders works today
    if (ordered_ < kUsualTries) quota = std::max(quota, ordered_ + kEstimatedWave);
  }
  while (waves_.size() < kWavesAhead && wants_more() && ordered_ < quota) {
    const bool hurried = retiming_ && quota < old_leaders_.size();
    std::vector<Candidate> candidates = choose(quota - ordered_);
    const std::size_t counted = candidates.size();
    exhausted_ = counted == 0;
    if (exhausted_) break;
    std::ranges::copy(free_riders(counted), std::back_inserter(candidates));

    Wave& wave = waves_.emplace_back(Wave{{}, counted});
    for (const Candidate& candidate : candidates) {
      wave.candidates.push_back(context_.builder.build(candidate, task_));
      if (context_.measures()) shared_.add_kernel(task_.problem, candidate);
    }
    ordered_ += counted;
    cut_short_ = cut_short_ || hurried;
  }
  if (waves_.empty() && wants_more()) cut_short_ = true;
}

void ProblemSearch::run_screening_round() {
  std::vector<CompiledCandidate> newcomers;
  std::vector<CompiledCandidate> veterans;
  for (const PendingCandidate& pending : waves_.front().candidates) {
    CompiledCandidate built = pending.get();
    const auto earlier = earlier_.find(built.trial.config);
    const bool is_known = earlier != earlier_.end();
    if (is_known && failure_stands(earlier->second, built.trial)) {
      ++funnel_.recalled;
      funnel_.count(earlier->second);
    } else if (has_failed(built) || !context_.passes(built, entry_checks(task_.problem))) {
      funnel_.count(built.trial);
      shared_.drop_kernel(task_.problem, built.candidate);
      context_.record(task_.problem, {built.trial});
    } else if (is_known && earlier->second.status == Status::ok) {
      ++funnel_.recalled;
      funnel_.count(earlier->second);
      built.trial.timing = earlier->second.timing;
      veterans.push_back(std::move(built));
    } else {
      newcomers.push_back(std::move(built));
    }
  }
  raced_ += waves_.front().counted;
  waves_.pop_front();
  race_screening_round(std::move(newcomers), std::move(veterans));
}

/// Veterans have times from an earlier run. Those are good enough to choose which of them race again, but no more.
void ProblemSearch::race_screening_round(std::vector<CompiledCandidate> newcomers,
                                         std::vector<CompiledCandidate> veterans) {
  const std::size_t new_count = newcomers.size();
  std::vector<CompiledCandidate> field = std::move(newcomers);
  std::ranges::stable_sort(
      veterans, {}, [](const CompiledCandidate& one) { return one.trial.timing.value_or(Timing{}).microseconds; });
  veterans.resize(std::min(veterans.size(), kWave));
  std::ranges::move(veterans, std::back_inserter(field));
  if (field.empty()) return;
  std::ranges::move(std::exchange(leaders_, {}), std::back_inserter(field));
  if (context_.measures()) context_.race(task_.problem, field, kScreeningRound);

  std::vector<Trial> news;
  std::vector<Result> results;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const Trial& trial = field[i].trial;
    disturbed_ = disturbed_ || was_disturbed(trial);
    if (i < new_count) funnel_.count(trial);
    if (i < new_count || has_failed(field[i])) news.push_back(trial);
    const Candidate& candidate = field[i].candidate;
    results.push_back(
        {candidate, context_.measures() ? trial.timing : Timing{candidate.predicted_us(task_), 0, 1, ""}});
  }
  context_.record(task_.problem, news);

  explorer_.learn(results);
  keep_leaders(std::move(field));
}

/// A screening round is too short to be sure of its order, so no one structure may take all the places while another
/// wants one.
void ProblemSearch::keep_leaders(std::vector<CompiledCandidate> field) {
  constexpr int kPlacesForAStructure = 3;
  std::erase_if(field, has_failed);
  std::ranges::stable_sort(field, {},
                           [this](const CompiledCandidate& built) { return explorer_.level(built.candidate); });
  std::map<KernelProfile::Structure, int> places;
  std::vector<CompiledCandidate> reserves;
  for (CompiledCandidate& built : field) {
    const auto& [family, values] = built.candidate;
    const bool has_place = ++places[family->profile(values, task_).structure()] <= kPlacesForAStructure;
    (has_place ? leaders_ : reserves).push_back(std::move(built));
  }
  std::ranges::move(reserves, std::back_inserter(leaders_));
  leaders_.resize(std::min(leaders_.size(), kLeaders));
}

Decision ProblemSearch::finish() {
  if (leaders_.empty()) return {};
  if (!context_.measures()) return store_estimate(context_, task_.problem, leaders_.front());
  // A search that had to hurry has a final to match.
  const double share = cut_short_ ? std::min(1.0, static_cast<double>(ordered_) / kMostTries) : 1;
  Decision decision = run_final(context_, task_.problem, leaders_,
                                std::max(kFewestFinalRounds, static_cast<int>(share * kFinal.rounds)), funnel_);
  decision.disturbed = decision.disturbed || disturbed_;
  return decision;
}

}  // namespace gemmtune
