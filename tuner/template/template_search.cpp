#include "tuner/template/template_search.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "support/hash.hpp"
#include "support/text.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/search/final.hpp"
#include "tuner/search/races.hpp"
#include "tuner/template/diagnosis.hpp"
#include "tuner/template/launch_check.hpp"

namespace gemmtune {
namespace {

/// One compile of a config serves this many problems.
constexpr std::size_t kProblemsAtOnce = 64;
constexpr std::size_t kRoundSize = 16;

/// The rest of a budget is for the finals.
constexpr double kShareForScreening = 0.8;

/// One problem's way through the configs.
class TemplateSearch {
 public:
  TemplateSearch(const SearchContext& context, const UserTemplate& source, TemplateOutcome& result)
      : context_(context), source_(source), result_(result), problem_(result.outcome.entry.problem) {
    if (context.options.retune) return;
    for (const Trial& trial : context.database.trials(context.key_of(problem_))) {
      if (trial.compiler == context.builder.nvrtc().name()) earlier_.insert_or_assign(trial.source_hash, trial);
    }
  }

  [[nodiscard]] bool has_leader() const { return !leaders_.empty(); }

  void enter(std::variant<CompiledCandidate, Pruned> checked) try {
    if (given_up_) return;
    ++funnel().census.enumerated;
    if (const auto* pruned = std::get_if<Pruned>(&checked)) {
      ++funnel().census.pruned[pruned->reason];
      return;
    }
    auto& built = std::get<CompiledCandidate>(checked);
    if (is_recalled_failure(built.trial)) return count(built.trial);
    if (built.trial.status == Status::ok && context_.measures() && passes(built))
      return waiting_.push_back(std::move(built));
    count(built.trial);
    if (const auto known = earlier_.find(built.trial.source_hash);
        known == earlier_.end() || known->second != built.trial)
      context_.record(problem_, {built.trial});
  } catch (const OutOfGpuMemory& error) {
    give_up(error);
  }

  /// Those that have entered since the last screening round race the leaders.
  void run_screening_round() try {
    if (waiting_.empty() || given_up_) return;
    std::vector<CompiledCandidate> field = std::exchange(waiting_, {});
    const std::size_t newcomers = field.size();
    std::ranges::move(std::exchange(leaders_, {}), std::back_inserter(field));
    context_.race(problem_, field, kScreeningRound);

    std::vector<Trial> news;
    for (std::size_t i = 0; i < field.size(); ++i) {
      const Trial& trial = field[i].trial;
      if (trial.timing && trial.timing->gpu_was_shared()) result_.outcome.disturbed = true;
      if (i < newcomers) count(trial);
      if (i < newcomers || !trial.timing) news.push_back(trial);
      if (trial.timing) leaders_.push_back(std::move(field[i]));
    }
    context_.record(problem_, news);
    std::ranges::stable_sort(
        leaders_, {}, [](const CompiledCandidate& one) { return one.trial.timing.value_or(Timing{}).microseconds; });
    leaders_.resize(std::min(leaders_.size(), kLeaders));
  } catch (const OutOfGpuMemory& error) {
    give_up(error);
  }

  void finish() try {
    Outcome& outcome = result_.outcome;
    outcome.searched = true;
    if (given_up_) return;
    const Decision decision =
        has_leader() ? run_final(context_, problem_, leaders_, kFinal.rounds, funnel()) : Decision{};
    outcome.disturbed = outcome.disturbed || decision.disturbed;
    if (decision.has_winner) outcome.winner = context_.database.winner(context_.key_of(problem_));
    outcome.remark = decision.has_winner ? decision.remark : why_no_winner(funnel());
  } catch (const OutOfGpuMemory& error) {
    give_up(error);
  } catch (const NoWinner& error) {
    result_.outcome.remark = error.what();
  }

 private:
  [[nodiscard]] Funnel& funnel() const { return result_.outcome.funnel; }

  void count(const Trial& trial) {
    funnel().count(trial);
    result_.trials.push_back(trial);
  }

  /// A config that hung an earlier run would cost as long again.
  bool is_recalled_failure(Trial& trial) {
    const auto known = earlier_.find(trial.source_hash);
    if (known == earlier_.end() || known->second.status == Status::ok || known->second.driver == 0 ||
        known->second.driver != context_.driver)
      return false;
    trial = known->second;
    ++funnel().recalled;
    return true;
  }

  bool passes(CompiledCandidate& built) const {
    const std::vector<Check> checks = checks_to_enter(problem_, context_.source_template);
    if (context_.passes(built, checks)) return true;
    Trial& trial = built.trial;
    trial.reason = diagnose({trial.status, trial.reason}, source_, trial.config, built.kernel, checks.front(),
                            *context_.supervisor);
    return false;
  }

  void give_up(const OutOfGpuMemory& error) {
    given_up_ = true;
    result_.outcome.remark = concat("it is too large: ", error.what());
  }

  const SearchContext& context_;
  const UserTemplate& source_;
  TemplateOutcome& result_;
  Problem problem_;
  std::map<std::string, Trial> earlier_;  ///< by the hash of their source
  std::vector<CompiledCandidate> waiting_;
  std::vector<CompiledCandidate> leaders_;
  bool given_up_ = false;
};

class TemplateWorkload {
 public:
  TemplateWorkload(const UserTemplate& source, const SearchOptions& options, const Device& device, Builder& builder,
                   Database& database, const SearchEvents& events)
      : source_(source),
        device_(device),
        events_(events),
        context_{database, builder, options, device.gpu, device.driver, nullptr, source.name(), events.on_warning},
        configs_(combinations(source.knobs())),
        shared_limit_(context_.task_of({}).shared_limit) {}

  std::vector<TemplateOutcome> run(const Workload& workload) {
    std::vector<TemplateOutcome> results(workload.size());
    std::vector<TemplateOutcome*> open;
    for (std::size_t i = 0; i < workload.size(); ++i) {
      Outcome& outcome = results[i].outcome;
      outcome.entry = workload[i];
      outcome.device = device_.index;
      const Key key = context_.key_of(outcome.entry.problem);
      if (!context_.options.retune && context_.database.is_finished(key, fingerprint()))
        outcome.winner = context_.database.winner(key);
      if (outcome.winner && outcome.winner->was_disturbed()) outcome.winner.reset();
      if (!outcome.winner) open.push_back(&results[i]);
    }
    for (std::size_t first = 0; first < open.size(); first += kProblemsAtOnce) {
      const auto group = std::span(open).subspan(first, std::min(kProblemsAtOnce, open.size() - first));
      const auto share = [&](std::size_t count) {
        return static_cast<double>(count) / static_cast<double>(open.size());
      };
      run_group(group, share(first), share(first + group.size()));
    }
    return results;
  }

 private:
  /// Everything but the key that decides what the search finds.
  [[nodiscard]] std::string fingerprint() const {
    const auto assignment = [](const Knob& knob) { return concat(knob.name, '=', join(knob.values, ",")); };
    return content_hash({join(source_.knobs(), " ", assignment), source_.job({}, device_.gpu.arch, {}).hash(),
                         to_text(shared_limit_), GEMMTUNE_VERSION, context_.builder.nvrtc().identity(),
                         to_text(device_.driver)});
  }

  [[nodiscard]] bool is_out_of_time(double share_of_budget) const {
    const auto& budget = context_.options.budget;
    return budget && context_.options.now() - started_ > *budget * kShareForScreening * share_of_budget;
  }

  /// The group takes the search from one share of its work to another.
  void run_group(std::span<TemplateOutcome*> group, double from, double to) {
    std::vector<Problem> problems;
    std::deque<TemplateSearch> searches;
    for (TemplateOutcome* result : group) {
      problems.push_back(result->outcome.entry.problem);
      searches.emplace_back(context_, source_, *result);
    }
    std::deque<TemplateBuild> builds;
    std::size_t done = 0;
    const auto order_builds = [&] {
      const std::size_t ahead = kRoundSize + 2 * static_cast<std::size_t>(usable_cores());
      while (builds.size() < ahead && done + builds.size() < configs_.size())
        builds.emplace_back(source_, configs_[done + builds.size()], device_.gpu.arch, problems, context_.builder);
    };
    if (context_.measures() && !supervisor_)
      context_.supervisor = &supervisor_.emplace(supervise(device_, context_.builder, order_builds));

    for (order_builds(); !builds.empty(); order_builds()) {
      events_.on_progress(group.front()->outcome.entry,
                          from + (to - from) * static_cast<double>(done) / static_cast<double>(configs_.size() + 1));
      for (std::size_t i = 0; i < searches.size(); ++i)
        searches[i].enter(builds.front().check_launch(i, shared_limit_));
      builds.pop_front();
      const bool late = is_out_of_time(to);
      ++done;
      if (done % kRoundSize == 0 || done == configs_.size() || late)
        std::ranges::for_each(searches, &TemplateSearch::run_screening_round);
      if (late && (!context_.measures() || std::ranges::all_of(searches, &TemplateSearch::has_leader))) break;
    }
    for (std::size_t i = 0; i < searches.size(); ++i) {
      searches[i].finish();
      conclude(group[i]->outcome, done < configs_.size());
    }
  }

  void conclude(Outcome& outcome, bool cut_short) {
    outcome.cut_short = cut_short;
    if (outcome.disturbed && !std::exchange(warned_of_sharing_, true)) events_.on_warning(sharing_warning(device_));
    if (outcome.winner && !cut_short && !outcome.disturbed) {
      const InterruptsHeld held;
      context_.database.mark_finished(outcome.winner->key, fingerprint());
    }
    events_.on_outcome(outcome);
  }

  const UserTemplate& source_;
  const Device& device_;
  const SearchEvents& events_;
  SearchContext context_;
  Clock::time_point started_ = context_.options.now();
  std::vector<std::vector<Setting>> configs_;
  int shared_limit_;
  std::optional<Supervisor> supervisor_;
  bool warned_of_sharing_ = false;
};

}  // namespace

void vet_template_workload(const Workload& workload) {
  for (const WorkloadEntry& entry : workload) {
    const Problem& problem = entry.problem;
    if (entry.is_range())
      throw InputError(concat("a template is tuned for single shapes; name values of M for ", to_string(entry)));
    if (problem.a().ld != problem.a().width || problem.b().ld != problem.b().width || problem.ldc != problem.n)
      throw InputError(
          concat("a template's kernel is told no leading dimensions, so it can't run ", to_string(problem)));
  }
}

std::vector<TemplateOutcome> search_template(const UserTemplate& source, const Workload& workload,
                                             const SearchOptions& options, const Device& device, Builder& builder,
                                             Database& database, const SearchEvents& events) {
  return TemplateWorkload(source, options, device, builder, database, events).run(workload);
}

}  // namespace gemmtune
