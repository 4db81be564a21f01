#include "tuner/search/contest.hpp"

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

bool has_failed(const Entrant& entrant) { return entrant.trial.status != Status::ok; }

bool was_disturbed(const Trial& trial) { return trial.timing && trial.timing->gpu_was_shared(); }

/// A compile that was killed or ran out of time may work today. A success never stands: today's kernel is screened and
/// checked all the same, since NVRTC needn't build one source the same way twice.
bool failure_stands(const Trial& earlier, const Trial& today) {
  return earlier.status != Status::ok && (earlier.driver != 0 || earlier.status == today.status);
}

/// The configs that led when the trials ended, of those that today's search allows. Times from separate races can't
/// be compared, so the last final's field comes first; only what room is left goes by the times of the heats.
std::vector<Candidate> last_leaders(const std::vector<Trial>& trials, const Explorer& explorer) {
  std::map<Candidate, std::pair<bool, double>> ranks;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto candidate = find_candidate(trials[i].config);
    const std::optional<Timing>& timing = trials[i].timing;
    if (!candidate || !timing || was_disturbed(trials[i]) || !explorer.allows(*candidate)) continue;
    const bool in_final = ranks.contains(*candidate) && i + kLeaders + 1 >= trials.size();  // as it had a heat before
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

Contest::Contest(const Venue& venue, Commons& commons, const Problem& problem, bool retime)
    : venue_(venue), commons_(commons), task_(venue.task_of(problem)), explorer_(task_, venue.options) {
  funnel_.census = explorer_.census();
  if (venue.options.retune) return;
  const Key key = venue.key_of(problem);
  const std::vector<Trial> trials = venue.database.trials(key);
  for (const Trial& trial : trials) {
    const bool same_tools =
        trial.compiler == venue.builder.nvrtc().name() && (trial.driver == 0 || trial.driver == venue.driver);
    if (same_tools && !was_disturbed(trial) && has_current_source(key, trial))
      earlier_.insert_or_assign(trial.config, trial);
  }
  if (retime) old_leaders_ = last_leaders(trials, explorer_);
  retiming_ = !old_leaders_.empty();
}

std::size_t Contest::most() const {
  if (retiming_) return kRetimed;
  if (venue_.options.strategy == Strategy::exhaustive)
    return static_cast<std::size_t>(funnel_.census.enumerated - funnel_.census.pruned_total());
  return venue_.measures() ? kMostTries : kEstimatedWave;
}

double Contest::share_done() const {
  const std::size_t likely =
      venue_.options.strategy == Strategy::guided ? std::min(most(), explorer_.usual_tries()) : most();
  return static_cast<double>(raced_) / (static_cast<double>(std::max(likely, ordered_)) + kContestOverhead);
}

bool Contest::wants_more() const {
  if (exhausted_) return false;
  if (retiming_) return !old_leaders_.empty();
  if (venue_.options.strategy == Strategy::exhaustive) return true;
  if (venue_.measures()) return explorer_.wants_more(ordered_);
  return waves_.empty() && leaders_.empty() && ordered_ < kUsualTries;
}

std::vector<Candidate> Contest::choose(std::size_t count) {
  if (retiming_) {
    old_leaders_.resize(std::min(count, old_leaders_.size()));
    for (const Candidate& leader : old_leaders_) explorer_.insist(leader);
    return std::exchange(old_leaders_, {});
  }
  if (venue_.options.strategy == Strategy::exhaustive) return explorer_.favourites(std::min(count, kExhaustiveWave));
  // An estimate owes nothing to other problems, so that it comes out the same in any company.
  if (!venue_.measures()) return explorer_.favourites(std::min(count, kEstimatedWave));

  count = std::min(count, kWave);
  std::vector<Candidate> wave = explorer_.most_promising(ordered_ == 0 ? 1 : 0);
  for (const Candidate& winner : commons_.winners_near(task_.problem, kNearWinners)) {
    if (wave.size() < count && explorer_.suggest(winner) && explorer_.insist(winner)) wave.push_back(winner);
  }
  std::ranges::copy(explorer_.most_promising(count - wave.size()), std::back_inserter(wave));
  return wave;
}

/// Racing a kernel takes a tenth of the time that compiling it does.
std::vector<Candidate> Contest::free_riders(std::size_t count) {
  if (retiming_ || venue_.options.strategy == Strategy::exhaustive || !venue_.measures()) return {};
  const std::set<Candidate>& compiled = commons_.kernels_for(task_.problem);
  std::set<Candidate> fit;
  for (const Candidate& candidate : compiled) {
    if (explorer_.suggest(candidate)) fit.insert(fit.end(), candidate);
  }
  return explorer_.most_promising(count, [&](const Candidate& candidate) { return fit.contains(candidate); });
}

void Contest::order_waves(std::size_t quota) {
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
      wave.entrants.push_back(venue_.builder.build(candidate, task_));
      if (venue_.measures()) commons_.add_kernel(task_.problem, candidate);
    }
    ordered_ += counted;
    cut_short_ = cut_short_ || hurried;
  }
  if (waves_.empty() && wants_more()) cut_short_ = true;
}

void Contest::run_heat() {
  std::vector<Entrant> newcomers;
  std::vector<Entrant> veterans;
  for (const PendingEntrant& pending : waves_.front().entrants) {
    Entrant entrant = pending.get();
    const auto earlier = earlier_.find(entrant.trial.config);
    const bool is_known = earlier != earlier_.end();
    if (is_known && failure_stands(earlier->second, entrant.trial)) {
      ++funnel_.recalled;
      funnel_.count(earlier->second);
    } else if (has_failed(entrant) || !venue_.passes(entrant, entry_checks(task_.problem))) {
      funnel_.count(entrant.trial);
      commons_.drop_kernel(task_.problem, entrant.candidate);
      venue_.record(task_.problem, {entrant.trial});
    } else if (is_known && earlier->second.status == Status::ok) {
      ++funnel_.recalled;
      funnel_.count(earlier->second);
      entrant.trial.timing = earlier->second.timing;
      veterans.push_back(std::move(entrant));
    } else {
      newcomers.push_back(std::move(entrant));
    }
  }
  raced_ += waves_.front().counted;
  waves_.pop_front();
  race_heat(std::move(newcomers), std::move(veterans));
}

/// Veterans have times from an earlier run. Those are good enough to choose which of them race again, but no more.
void Contest::race_heat(std::vector<Entrant> newcomers, std::vector<Entrant> veterans) {
  const std::size_t new_count = newcomers.size();
  std::vector<Entrant> field = std::move(newcomers);
  std::ranges::stable_sort(veterans, {},
                           [](const Entrant& one) { return one.trial.timing.value_or(Timing{}).microseconds; });
  veterans.resize(std::min(veterans.size(), kWave));
  std::ranges::move(veterans, std::back_inserter(field));
  if (field.empty()) return;
  std::ranges::move(std::exchange(leaders_, {}), std::back_inserter(field));
  if (venue_.measures()) venue_.race(task_.problem, field, kHeat);

  std::vector<Trial> news;
  std::vector<Result> results;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const Trial& trial = field[i].trial;
    disturbed_ = disturbed_ || was_disturbed(trial);
    if (i < new_count) funnel_.count(trial);
    if (i < new_count || has_failed(field[i])) news.push_back(trial);
    const Candidate& candidate = field[i].candidate;
    results.push_back({candidate, venue_.measures() ? trial.timing : Timing{candidate.predicted_us(task_), 0, 1, ""}});
  }
  venue_.record(task_.problem, news);

  explorer_.learn(results);
  keep_leaders(std::move(field));
}

/// A heat is too short to be sure of its order, so no one structure may take all the places while another wants one.
void Contest::keep_leaders(std::vector<Entrant> field) {
  constexpr int kPlacesForAStructure = 3;
  std::erase_if(field, has_failed);
  std::ranges::stable_sort(field, {}, [this](const Entrant& entrant) { return explorer_.level(entrant.candidate); });
  std::map<KernelProfile::Structure, int> places;
  std::vector<Entrant> reserves;
  for (Entrant& entrant : field) {
    const auto& [family, values] = entrant.candidate;
    const bool has_place = ++places[family->profile(values, task_).structure()] <= kPlacesForAStructure;
    (has_place ? leaders_ : reserves).push_back(std::move(entrant));
  }
  std::ranges::move(reserves, std::back_inserter(leaders_));
  leaders_.resize(std::min(leaders_.size(), kLeaders));
}

Decision Contest::finish() {
  if (leaders_.empty()) return {};
  if (!venue_.measures()) return crown_estimate(venue_, task_.problem, leaders_.front());
  // A contest that had to hurry has a final to match.
  const double share = cut_short_ ? std::min(1.0, static_cast<double>(ordered_) / kMostTries) : 1;
  Decision decision = run_final(venue_, task_.problem, leaders_,
                                std::max(kFewestFinalRounds, static_cast<int>(share * kFinal.rounds)), funnel_);
  decision.disturbed = decision.disturbed || disturbed_;
  return decision;
}

}  // namespace gemmtune
