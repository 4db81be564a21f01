#include "tuner/search/problem_search.hpp"

#include <algorithm>
#include <utility>

#include "kernel_templates/common_space.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/measure/power_limit.hpp"
#include "tuner/search/budget.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune {
namespace {

/// How many more a search tries at a time, once its quota is spent on candidates that all failed.
constexpr std::size_t kOverQuota = 4;

constexpr std::size_t kSizedLeaders = 4;

/// Sizes spare a kernel the arithmetic on addresses and bounds. Where TMA does that, little is left but at the kernel's
/// start and end, which don't show in a long one. Constants may change how the epilogue rounds, so invariance has none.
bool gains_from_sizes(const Candidate& candidate, const Task& task) {
  constexpr double kLongUs = 100;
  if (candidate.family == nullptr || task.problem.is_grouped() || task.problem.invariant) return false;
  const bool is_all_tma = candidate.family->profile(candidate.values, task).loads_boxes && has_aligned_c(task.problem);
  return !is_all_tma || candidate.predicted_us(task) < kLongUs;
}

bool was_disturbed(const Trial& trial) { return trial.timing && trial.timing->gpu_was_shared(); }

}  // namespace

ProblemSearch::ProblemSearch(const SearchContext& context, const Problem& problem,
                             std::unique_ptr<CandidateSource> source)
    : context_(context), problem_(problem), source_(std::move(source)), funnel_{source_->census()} {
  if (context.options.retune) return;
  for (const Trial& trial : context.database.trials(context.key_of(problem))) {
    const bool same_tools =
        trial.compiler == context.builder.nvrtc().name() && (trial.driver == 0 || trial.driver == context.driver);
    // A sustained time can't be set beside those of screening rounds.
    if (same_tools && !was_disturbed(trial) && !trial.was_sustained())
      earlier_.insert_or_assign(trial.source_hash, trial);
  }
}

double ProblemSearch::share_done() const {
  return static_cast<double>(raced_) / (static_cast<double>(std::max(source_->likely(), ordered_)) + kSearchOverhead);
}

void ProblemSearch::order_waves(std::size_t quota) {
  if (progress().is_stuck) quota = std::max(quota, ordered_ + kOverQuota);
  while (waves_.size() < kWavesAhead && wants_more() && ordered_ < quota) {
    const std::size_t counted = source_->order_wave(quota - ordered_, progress());
    exhausted_ = counted == 0;
    if (!exhausted_) waves_.push_back(counted);
    ordered_ += counted;
  }
}

void ProblemSearch::count(const Trial& trial) {
  funnel_.count(trial);
  if (!context_.source_template.empty()) trials_.push_back(trial);
}

// A success never stands: today's kernel is checked all the same, since NVRTC needn't build one source alike twice.
void ProblemSearch::run_screening_round() {
  std::vector<CompiledCandidate> newcomers;
  std::vector<CompiledCandidate> veterans;
  for (CompiledCandidate& built : source_->take_wave()) {
    const auto found = earlier_.find(built.trial.source_hash);
    const Trial* earlier = found == earlier_.end() ? nullptr : &found->second;
    if (earlier != nullptr && failure_stands(*earlier, built.trial, context_.driver)) {
      ++funnel_.recalled;
      count(*earlier);
    } else if (built.has_failed() || !context_.passes(built, checks_to_enter(problem_, built.kernel))) {
      source_->on_rejected(built);
      count(built.trial);
      context_.record(problem_, {built.trial});
    } else if (earlier != nullptr && earlier->status == Status::ok) {
      ++funnel_.recalled;
      count(*earlier);
      built.trial.timing = earlier->timing;
      veterans.push_back(std::move(built));
    } else {
      newcomers.push_back(std::move(built));
    }
  }
  funnel_.census = source_->census();
  raced_ += waves_.front();
  waves_.pop_front();
  race(std::move(newcomers), std::move(veterans));
}

/// Veterans have times from an earlier run. Those are good enough to choose which of them race again, but no more.
void ProblemSearch::race(std::vector<CompiledCandidate> newcomers, std::vector<CompiledCandidate> veterans) {
  const std::size_t new_count = newcomers.size();
  std::vector<CompiledCandidate> field = std::move(newcomers);
  std::ranges::stable_sort(veterans, {}, &CompiledCandidate::microseconds);
  veterans.resize(std::min(veterans.size(), kWave));
  std::ranges::move(veterans, std::back_inserter(field));
  if (field.empty()) return;
  std::ranges::move(std::exchange(leaders_, {}), std::back_inserter(field));
  if (context_.measures()) {
    if (!tested_for_limit_) test_for_limit(field.front());
    context_.race(problem_, field, at_power_limit_ ? preheated(kScreeningRound) : kScreeningRound);
  }

  std::vector<Trial> news;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const Trial& trial = field[i].trial;
    disturbed_ = disturbed_ || was_disturbed(trial);
    if (i < new_count) count(trial);
    if (i < new_count || field[i].has_failed()) news.push_back(trial);
  }
  context_.record(problem_, news);
  leaders_ = source_->rank(std::move(field), at_power_limit_);
  leaders_.resize(std::min(leaders_.size(), kLeaders));
}

void ProblemSearch::test_for_limit(const CompiledCandidate& built) {
  if (at_power_limit_ || tested_for_limit_ == built.kernel.hash()) return;
  tested_for_limit_ = built.kernel.hash();
  at_power_limit_ = context_.supervisor->reaches_power_limit(problem_, built.kernel);
}

bool ProblemSearch::order_sized_leaders() {
  if (!context_.measures() || wants_more()) return false;  // which it does only if a budget has cut it short
  const Task task = context_.task_of(problem_);
  const std::size_t before = sized_.size();
  for (const CompiledCandidate& leader : std::span(leaders_).first(std::min(leaders_.size(), kSizedLeaders))) {
    if (!sized_.contains(leader.candidate) && gains_from_sizes(leader.candidate, task))
      sized_.emplace(leader.candidate, context_.builder.build_sized(leader.candidate, task));
  }
  return sized_.size() > before;
}

void ProblemSearch::take_sized_leaders() {
  for (CompiledCandidate& leader : leaders_) {
    const auto found = sized_.find(leader.candidate);
    if (found == sized_.end()) continue;
    CompiledCandidate sized = found->second.get();
    if (sized.has_failed()) continue;
    if (context_.passes(sized, checks_to_enter(problem_, sized.kernel))) {
      leader = std::move(sized);
    } else {
      context_.record(problem_, {sized.trial});
    }
  }
}

Decision ProblemSearch::finish() {
  cut_short_ = wants_more();
  if (leaders_.empty()) return {};
  // A user's broken kernel compiles as cleanly as a right one, so without a GPU none of them wins.
  if (!context_.measures())
    return context_.source_template.empty() ? store_estimate(context_, problem_, leaders_.front()) : Decision{};
  test_for_limit(leaders_.front());  // the first candidate may have been too slow to get there
  take_sized_leaders();
  const double effort = cut_short_ ? std::min(1.0, static_cast<double>(ordered_) / kMostTries) : 1;
  FinalFormat format = final_format(at_power_limit_, effort);
  format.rules.with_cublas_lt = context_.options.against_lt;
  Decision decision = run_final(context_, problem_, leaders_, format, funnel_);
  decision.disturbed = decision.disturbed || disturbed_;
  return decision;
}

}  // namespace gemmtune
