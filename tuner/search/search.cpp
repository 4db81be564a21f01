#include "tuner/search/search.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <set>
#include <utility>

#include <fmt/format.h>
#include "runtime/compile/screen.hpp"
#include "runtime/launch/driver.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tuner/measure/limits.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/search/budget.hpp"
#include "tuner/search/family_candidates.hpp"
#include "tuner/search/general_kernels.hpp"
#include "tuner/search/problem_search.hpp"
#include "tuner/search/work_queue.hpp"

namespace gemmtune {
namespace {

/// Searches take turns, a screening round at a time. Enough of them run at once to keep the cores busy through
/// another's final.
constexpr std::size_t kCandidatesAhead = 96;

/// What the user asked of a search.
std::string scope_of(const SearchOptions& options, const Gpu& gpu, const TemplateToTune* own) {
  const std::string shared_limit = fmt::to_string(make_task({}, gpu, options.shared_limit).shared_limit);
  if (own != nullptr) return content_hash({own->scope, shared_limit});
  const auto assignment = [](const auto& set) { return fmt::format("{}={}", set.first, join(set.second, ",")); };
  return content_hash({join(options.families, " ", &Family::name), join(options.narrowing, " ", assignment),
                       shared_limit, fmt::to_string(static_cast<int>(options.strategy))});
}

/// Everything but the key that decides what it finds.
std::string fingerprint(const std::string& scope, const Device& device, const Nvrtc& nvrtc) {
  return content_hash({scope, GEMMTUNE_VERSION, CompileJob{}.hash(), nvrtc.identity(), fmt::to_string(device.driver)});
}

/// In candidates. One that an earlier run had tried comes from the cache, and compiling is most of the work.
double work_of(const ProblemSearch& tuning) {
  const auto raced = static_cast<double>(tuning.raced());
  return raced - 0.9 * std::min(raced, static_cast<double>(tuning.funnel().recalled));
}

std::string why_no_winner(const Funnel& funnel) {
  if (funnel.census.enumerated == 0) return "no one family has all that --set asks for";
  if (funnel.compiled == 0) return "every config was pruned";
  return fmt::format("all {} configs that were tried were rejected; `show --trials` says why", funnel.compiled);
}

std::string sharing_warning(const Device& device) {
  return fmt::format(
      "another process is using GPU {}, or its speed is unsteady. Such times replace none from an idle GPU, and the "
      "same command measures them again",
      device.index);
}

class Search {
 public:
  Search(const Workload& workload, const SearchOptions& options, const Device& device, Builder& builder,
         Database& database, const SearchEvents& events, const TemplateToTune* own)
      : context_{database,
                 builder,
                 options,
                 as_measured(device.gpu, database.rates()),
                 device.driver,
                 nullptr,
                 own != nullptr ? own->name : "",
                 events.on_warning},
        own_(own),
        device_(device),
        events_(events),
        budget_(options.budget.value_or(Seconds::max()), usable_cores()),
        scope_(scope_of(options, device.gpu, own)),
        fingerprint_(fingerprint(scope_ + (options.against_lt ? "Lt" : ""), device, builder.nvrtc())),
        queue_(workload, options, context_.gpu, [this](const Problem& problem) { return finished_winner(problem); }),
        kinds_(own != nullptr ? std::set<Kind>() : general_kinds(workload)) {}

  std::vector<Outcome> run() {
    if (queue_.waiting().empty()) return queue_.outcomes();
    // The general kernels queue behind the first waves, where they fill cores that would wait for the first race.
    const auto order_first_kernels = [this] {
      start_searches();
      general_kernels_.emplace(context_, kinds_);
    };
    if (context_.measures()) {
      for (const Winner& winner : context_.database.winners()) {
        if (winner.key == context_.key_of(winner.key.problem)) shared_.add_winner(winner);
      }
      // Kernels are compiled while the GPU starts, unless too little is known of it to choose them.
      const bool is_known = context_.database.rates().contains(target_of(device_.gpu)) || device_.gpu.tensor_rate > 0;
      Device measured = device_;  // whose deadlines must hold if a busy GPU's rates can't be measured today
      measured.gpu = context_.gpu;
      context_.supervisor = &supervisor_.emplace(
          supervise(measured, context_.builder, [&] { is_known ? order_first_kernels() : void(); }));
      if (const auto& rates = supervisor_->rates()) context_.database.store_rates(target_of(device_.gpu), *rates);
      context_.gpu = as_measured(device_.gpu, context_.database.rates());
    }
    if (!general_kernels_) order_first_kernels();
    budget_.note_start_up(elapsed());
    for (start_searches(); !running_.empty(); start_searches()) take_turn();
    return outcomes_as_stored();
  }

 private:
  struct Running {
    Outcome& outcome;
    ProblemSearch tuning;
  };

  [[nodiscard]] std::optional<Winner> finished_winner(const Problem& problem) const {
    const Key key = context_.key_of(problem);
    const auto stored = context_.options.retune ? std::nullopt : context_.database.winner(key);
    if (stored) runnable_kernel(context_.database, *stored, context_.driver);
    return stored && !stored->was_disturbed() && context_.database.is_finished(key, fingerprint_) ? stored
                                                                                                  : std::nullopt;
  }

  [[nodiscard]] Seconds elapsed() const { return context_.options.now() - started_; }

  /// How many more candidates the budget can pay for, if so many searches are yet to start.
  [[nodiscard]] double affordable(std::size_t to_start) const {
    double done = work_of_concluded_;
    for (const auto& [outcome, tuning] : running_) done += work_of(tuning);
    return budget_.affordable(elapsed(), done, to_start);
  }

  /// Whether one more search would overrun the budget, however few candidates it tried.
  [[nodiscard]] bool is_out_of_time() const {
    const std::size_t to_start = queue_.waiting().size() + 1;
    return context_.options.budget && affordable(to_start) < static_cast<double>(to_start);
  }

  [[nodiscard]] std::size_t quota_of(const Running& asking) const {
    if (!context_.options.budget) return std::numeric_limits<std::size_t>::max();
    const auto claim_of = [this](const Running& one, std::size_t most) {
      return Claim{queue_.weight(one.outcome), one.tuning.ordered(), one.tuning.raced(), most};
    };
    // One over, since a search learns that its space has run out only by asking for more.
    std::vector<Claim> claims{claim_of(asking, asking.tuning.source().most() + 1)};
    for (const Running& other : running_) {
      if (&other != &asking) claims.push_back(claim_of(other, other.tuning.source().likely()));
    }
    // Those that haven't been surveyed are taken to be like this one.
    const std::vector<double> to_come = queue_.to_come();
    for (const double weight : to_come) claims.push_back({weight, 0, 0, asking.tuning.source().likely()});
    return share_out(claims, affordable(to_come.size())).front();
  }

  [[nodiscard]] std::size_t candidates_ahead() const {
    std::size_t count = 0;
    for (const auto& [outcome, tuning] : running_) count += std::max<std::size_t>(tuning.ordered() - tuning.raced(), 2);
    return count;
  }

  /// Problems whose fixtures don't fit together would have their references computed anew at every turn.
  [[nodiscard]] bool has_room_for(const Problem& problem) const {
    std::int64_t bytes = fixture_bytes(problem);
    for (const auto& [outcome, tuning] : running_) bytes += fixture_bytes(outcome.entry.problem);
    return running_.empty() || !context_.measures() || bytes <= room_for_fixtures(context_.gpu);
  }

  void start_searches() {
    while (!queue_.waiting().empty() && candidates_ahead() < kCandidatesAhead &&
           has_room_for(queue_.waiting().front()->entry.problem)) {
      Outcome& outcome = queue_.start_next();
      const Problem& problem = outcome.entry.problem;

      const Seconds before = elapsed();
      auto source = own_ != nullptr ? own_->candidates_for(context_, problem)
                                    : family_candidates(context_, shared_, problem, scope_);
      Running& started = running_.emplace_back(Running{outcome, {context_, problem, std::move(source)}});
      budget_.note_survey(elapsed() - before);
      started.tuning.order_waves(quota_of(started));
    }
  }

  /// Runs a screening round, if it has one, and orders more. Returns whether it is to have another turn.
  bool advance(Running& running) {
    ProblemSearch& tuning = running.tuning;
    const bool had_waves = tuning.has_waves();
    if (had_waves) tuning.run_screening_round();
    const std::size_t ordered = tuning.ordered();
    const std::size_t quota = quota_of(running);
    // One that has used its quota waits a turn before it ends, by when the others' screening rounds may have raised it.
    const bool waits = had_waves && quota <= ordered;
    if (!waits) tuning.order_waves(quota);
    return waits || tuning.has_waves() || tuning.order_sized_leaders();
  }

  void take_turn() {
    auto& [outcome, tuning] = running_.front();
    report_progress();
    Seconds final_began = elapsed();
    try {
      if (advance(running_.front())) return running_.splice(running_.end(), running_, running_.begin());
      final_began = elapsed();
      const Decision decision = tuning.finish();
      outcome.disturbed = decision.disturbed;
      if (decision.has_winner) outcome.winner = context_.database.winner(context_.key_of(outcome.entry.problem));
      outcome.remark = outcome.winner ? decision.remark : why_no_winner(tuning.funnel());
    } catch (const OutOfGpuMemory& error) {
      outcome.remark = fmt::format("it is too large: {}", error.what());
    } catch (const ReferenceFailed& error) {
      outcome.remark = error.what();
    } catch (const NoWinner& error) {
      outcome.remark = error.what();
    }
    budget_.note_final(elapsed() - final_began, tuning.raced());
    conclude(outcome, tuning);
    running_.pop_front();
  }

  void report_progress() const {
    auto done = static_cast<double>(concluded_);
    for (const auto& [outcome, tuning] : running_) done += tuning.share_done();
    const auto all = static_cast<double>(concluded_ + running_.size() + queue_.count_to_come());
    events_.on_progress(running_.front().outcome.entry, done / all);
  }

  /// A wrong result on one problem withdraws the winners of others too.
  [[nodiscard]] std::vector<Outcome> outcomes_as_stored() const {
    std::vector<Outcome> outcomes = queue_.outcomes();
    for (Outcome& outcome : outcomes) {
      if (outcome.winner) outcome.winner = context_.database.winner(outcome.winner->key);
    }
    return outcomes;
  }

  void conclude(Outcome& outcome, const ProblemSearch& tuning) {
    // Before any mark, since a run that finds every problem finished does nothing.
    if (general_kernels_) general_kernels_->store();

    outcome.searched = true;
    outcome.device = device_.index;
    outcome.funnel = tuning.funnel();
    outcome.cut_short = tuning.cut_short();
    outcome.retimed = tuning.source().only_retimes();
    outcome.trials = tuning.trials();
    if (outcome.winner) shared_.add_winner(*outcome.winner);
    if (outcome.disturbed && !std::exchange(warned_of_sharing_, true)) events_.on_warning(sharing_warning(device_));
    if (outcome.winner && !outcome.cut_short && !outcome.disturbed) {
      const InterruptsHeld held;
      for (const std::string& mark : {scope_, fingerprint_}) context_.database.mark_finished(outcome.winner->key, mark);
    }
    events_.on_outcome(outcome);
    queue_.conclude(outcome, is_out_of_time());
    ++concluded_;
    work_of_concluded_ += work_of(tuning);
  }

  SearchContext context_;
  Clock::time_point started_ = context_.options.now();
  const TemplateToTune* own_;
  const Device& device_;
  const SearchEvents& events_;
  Budget budget_;
  std::string scope_;
  std::string fingerprint_;
  WorkQueue queue_;
  std::set<Kind> kinds_;
  SharedKernels shared_;
  std::optional<Supervisor> supervisor_;
  std::optional<GeneralKernels> general_kernels_;
  std::list<Running> running_;
  std::size_t concluded_ = 0;
  double work_of_concluded_ = 0;
  bool warned_of_sharing_ = false;
};

}  // namespace

Supervisor supervise(const Device& device, Builder& builder, const std::function<void()>& meanwhile) {
  const Nvrtc& nvrtc = builder.nvrtc();
  if (nvrtc.oldest_driver() > device.driver) {
    throw Error(
        fmt::format("{}'s kernels need a driver for CUDA {}, and this one is for {}; update it, or name an older NVRTC "
                    "with --nvrtc",
                    nvrtc.name(), cuda::version_text(nvrtc.oldest_driver()), cuda::version_text(device.driver)));
  }
  const PendingCandidate known_good = builder.build_general(device.gpu, {});
  const CompilePool::Future compiling_probes = builder.build_probes(device.gpu);
  meanwhile();
  device.worker->warm_up(device.index);
  const Compiled& probes = compiling_probes.get().compiled;
  if (probes.image.empty()) throw Error("the probe kernels don't compile: " + screen(probes).reason);
  return {*device.worker, device.gpu, device.index, probes.image, known_good.get().kernel};
}

void vet_search(const Workload& workload, const SearchOptions& options, const Gpu& gpu) {
  if (options.strategy != Strategy::exhaustive) return;
  for (const WorkloadEntry& entry : workload)
    std::ignore = Explorer(make_task(entry.problem, gpu, options.shared_limit), options);
}

std::vector<Outcome> search(const Workload& workload, const SearchOptions& options, const Device& device,
                            Builder& builder, Database& database, const SearchEvents& events,
                            const TemplateToTune* own) {
  return Search(workload, options, device, builder, database, events, own).run();
}

}  // namespace gemmtune
