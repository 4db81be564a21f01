#include "tuner/search/search.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <set>
#include <utility>

#include "runtime/compile/screen.hpp"
#include "runtime/launch/driver.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/search/agenda.hpp"
#include "tuner/search/contest.hpp"
#include "tuner/search/general_kernels.hpp"

namespace gemmtune {
namespace {

/// Contests take turns, a heat at a time. Enough of them run at once to keep the cores busy through another's final.
constexpr std::size_t kCandidatesAhead = 96;

/// What the user asked of a search.
std::string scope_of(const SearchOptions& options, const Gpu& gpu) {
  const auto assignment = [](const auto& set) { return concat(set.first, '=', join(set.second, ",")); };
  return content_hash({join(options.families, " ", &Family::name), join(options.narrowing, " ", assignment),
                       to_text(make_task({}, gpu, options.shared_limit).shared_limit),
                       to_text(static_cast<int>(options.strategy))});
}

/// Everything but the key that decides what it finds.
std::string fingerprint(const std::string& scope, const Site& site, const Nvrtc& nvrtc) {
  return content_hash({scope, GEMMTUNE_VERSION, CompileJob{}.hash(), nvrtc.identity(), to_text(site.driver)});
}

/// In candidates. One that an earlier run had tried comes from the cache, and compiling is most of the work.
double work_of(const Contest& contest) {
  const auto raced = static_cast<double>(contest.raced());
  return raced - 0.9 * std::min(raced, static_cast<double>(contest.funnel().recalled));
}

class Search {
 public:
  Search(const Workload& workload, const SearchOptions& options, const Site& site, Builder& builder, Database& database,
         const SearchEvents& events)
      : venue_{database, builder, options, site.gpu, site.driver, nullptr, "", events.on_warning},
        site_(site),
        events_(events),
        budget_(options.budget.value_or(Seconds::max()), usable_cores()),
        scope_(scope_of(options, site.gpu)),
        fingerprint_(fingerprint(scope_, site, builder.nvrtc())),
        agenda_(workload, options, site.gpu, [this](const Problem& problem) { return finished_winner(problem); }) {
    for (const WorkloadEntry& entry : workload) types_.insert(entry.problem.accumulate);
  }

  std::vector<Outcome> run() {
    if (agenda_.waiting().empty()) return agenda_.outcomes();
    // The general kernels queue behind the first waves, where they fill cores that would wait for the first race.
    const auto order_first_kernels = [this] {
      start_contests();
      general_kernels_.emplace(venue_, types_);
    };
    if (venue_.measures()) {
      for (const Winner& winner : venue_.database.winners()) {
        if (winner.key == venue_.key_of(winner.key.problem)) commons_.add_winner(winner);
      }
      venue_.supervisor = &supervisor_.emplace(supervise(site_, venue_.builder, order_first_kernels));
    } else {
      order_first_kernels();
    }
    budget_.note_start_up(elapsed());
    for (start_contests(); !running_.empty(); start_contests()) take_turn();
    return outcomes_as_stored();
  }

 private:
  struct Running {
    Outcome& outcome;
    Contest contest;
  };

  [[nodiscard]] std::optional<Winner> finished_winner(const Problem& problem) const {
    const Key key = venue_.key_of(problem);
    const auto stored = venue_.options.retune ? std::nullopt : venue_.database.winner(key);
    if (stored) runnable_kernel(venue_.database, *stored, venue_.driver);
    return stored && !stored->was_disturbed() && venue_.database.is_finished(key, fingerprint_) ? stored : std::nullopt;
  }

  [[nodiscard]] Seconds elapsed() const { return venue_.options.now() - started_; }

  /// How many more candidates the budget can pay for, if so many contests are yet to start.
  [[nodiscard]] double affordable(std::size_t to_start) const {
    double done = work_of_concluded_;
    for (const auto& [outcome, contest] : running_) done += work_of(contest);
    return budget_.affordable(elapsed(), done, to_start);
  }

  /// Whether one more contest would overrun the budget, however few candidates it tried.
  [[nodiscard]] bool is_out_of_time() const {
    const std::size_t to_start = agenda_.waiting().size() + 1;
    return venue_.options.budget && affordable(to_start) < static_cast<double>(to_start);
  }

  [[nodiscard]] std::size_t quota_of(const Running& asking) const {
    if (!venue_.options.budget) return std::numeric_limits<std::size_t>::max();
    const auto claim_of = [this](const Running& one, std::size_t most) {
      return Claim{agenda_.weight(one.outcome), one.contest.ordered(), one.contest.raced(), most};
    };
    const auto likely = [guided = venue_.options.strategy == Strategy::guided](const Running& one) {
      return guided ? std::min(one.contest.most(), kUsualTries) : one.contest.most();
    };
    // One over, since a contest learns that its space has run out only by asking for more.
    std::vector<Claim> claims{claim_of(asking, asking.contest.most() + 1)};
    for (const Running& other : running_) {
      if (&other != &asking) claims.push_back(claim_of(other, likely(other)));
    }
    // Those that haven't been surveyed are taken to be like this one.
    const std::vector<double> to_come = agenda_.to_come();
    for (const double weight : to_come) claims.push_back({weight, 0, 0, likely(asking)});
    return share_out(claims, affordable(to_come.size())).front();
  }

  [[nodiscard]] std::size_t candidates_ahead() const {
    std::size_t count = 0;
    for (const auto& [outcome, contest] : running_)
      count += std::max<std::size_t>(contest.ordered() - contest.raced(), 2);
    return count;
  }

  void start_contests() {
    while (!agenda_.waiting().empty() && candidates_ahead() < kCandidatesAhead) {
      Outcome& outcome = agenda_.start_next();
      const Problem& problem = outcome.entry.problem;
      const bool retime = venue_.measures() && venue_.database.is_finished(venue_.key_of(problem), scope_);
      const Seconds before = elapsed();
      Running& started = running_.emplace_back(Running{outcome, {venue_, commons_, problem, retime}});
      budget_.note_survey(elapsed() - before);
      started.contest.order_waves(quota_of(started));
    }
  }

  /// Runs a heat, if it has one, and orders more. Returns whether it is to have another turn.
  bool advance(Running& running) {
    Contest& contest = running.contest;
    const bool had_waves = contest.has_waves();
    if (had_waves) contest.run_heat();
    const std::size_t ordered = contest.ordered();
    const std::size_t quota = quota_of(running);
    // One that has used its quota waits a turn before it ends, by when the others' heats may have raised it.
    const bool waits = had_waves && quota <= ordered;
    if (!waits) contest.order_waves(quota);
    return waits || contest.has_waves();
  }

  void take_turn() {
    auto& [outcome, contest] = running_.front();
    report_progress();
    Seconds final_began = elapsed();
    try {
      if (advance(running_.front())) return running_.splice(running_.end(), running_, running_.begin());
      final_began = elapsed();
      const Decision decision = contest.finish();
      outcome.disturbed = decision.disturbed;
      if (decision.has_winner) outcome.winner = venue_.database.winner(venue_.key_of(outcome.entry.problem));
      outcome.remark = outcome.winner ? decision.remark : why_no_winner(contest.funnel());
    } catch (const OutOfGpuMemory& error) {
      outcome.remark = concat("it is too large: ", error.what());
    } catch (const NoContest& error) {
      outcome.remark = error.what();
    }
    budget_.note_final(elapsed() - final_began, contest.raced());
    conclude(outcome, contest);
    running_.pop_front();
  }

  void report_progress() const {
    auto done = static_cast<double>(concluded_);
    for (const auto& [outcome, contest] : running_) done += contest.share_done();
    const auto all = static_cast<double>(concluded_ + running_.size() + agenda_.count_to_come());
    events_.on_progress(running_.front().outcome.entry, done / all);
  }

  /// A wrong result on one problem withdraws the winners of others too.
  [[nodiscard]] std::vector<Outcome> outcomes_as_stored() const {
    std::vector<Outcome> outcomes = agenda_.outcomes();
    for (Outcome& outcome : outcomes) {
      if (outcome.winner) outcome.winner = venue_.database.winner(outcome.winner->key);
    }
    return outcomes;
  }

  void conclude(Outcome& outcome, const Contest& contest) {
    // Before any mark, since a run that finds every problem finished does nothing.
    if (general_kernels_) general_kernels_->store();

    outcome.searched = true;
    outcome.device = site_.device;
    outcome.funnel = contest.funnel();
    outcome.cut_short = contest.cut_short();
    outcome.retimed = contest.only_retimed();
    if (outcome.winner) commons_.add_winner(*outcome.winner);
    if (outcome.disturbed && !std::exchange(warned_of_sharing_, true)) events_.on_warning(sharing_warning(site_));
    if (outcome.winner && !outcome.cut_short && !outcome.disturbed) {
      const InterruptsHeld held;
      for (const std::string& mark : {scope_, fingerprint_}) venue_.database.mark_finished(outcome.winner->key, mark);
    }
    events_.on_outcome(outcome);
    agenda_.conclude(outcome, is_out_of_time());
    ++concluded_;
    work_of_concluded_ += work_of(contest);
  }

  Venue venue_;
  Clock::time_point started_ = venue_.options.now();
  const Site& site_;
  const SearchEvents& events_;
  Budget budget_;
  std::string scope_;
  std::string fingerprint_;
  Agenda agenda_;
  std::set<Accumulate> types_;
  Commons commons_;
  std::optional<Supervisor> supervisor_;
  std::optional<GeneralKernels> general_kernels_;
  std::list<Running> running_;
  std::size_t concluded_ = 0;
  double work_of_concluded_ = 0;
  bool warned_of_sharing_ = false;
};

}  // namespace

std::string why_no_winner(const Funnel& funnel) {
  if (funnel.census.enumerated == 0) return "no one family has all that --set asks for";
  if (funnel.compiled == 0) return "every config was pruned";
  return concat("all ", funnel.compiled, " configs that were tried were rejected; `show --trials` says why");
}

std::string sharing_warning(const Site& site) {
  return concat(
      "another process is using GPU ", site.device,
      ", or its speed is unsteady. Such times replace none from an idle GPU, and the same command measures them again");
}

Supervisor supervise(const Site& site, Builder& builder, const std::function<void()>& meanwhile) {
  const Nvrtc& nvrtc = builder.nvrtc();
  if (nvrtc.oldest_driver() > site.driver) {
    throw Error(concat(nvrtc.name(), "'s kernels need a driver for CUDA ", cuda::version_text(nvrtc.oldest_driver()),
                       ", and this one is for ", cuda::version_text(site.driver),
                       "; update it, or name an older NVRTC with --nvrtc"));
  }
  const PendingEntrant known_good = builder.build_general(site.gpu, {}, Accumulate::f32);
  const CompilePool::Future compiling_probes = builder.build_probes(site.gpu);
  meanwhile();
  site.worker->warm_up(site.device);
  const Compiled& probes = compiling_probes.get().compiled;
  if (probes.image.empty()) throw Error("the probe kernels don't compile: " + screen(probes).reason);
  return {*site.worker, site.device, probes.image, known_good.get().kernel};
}

void vet_search(const Workload& workload, const SearchOptions& options, const Gpu& gpu) {
  if (options.strategy != Strategy::exhaustive) return;
  for (const WorkloadEntry& entry : workload)
    std::ignore = Explorer(make_task(entry.problem, gpu, options.shared_limit), options);
}

std::vector<Outcome> search(const Workload& workload, const SearchOptions& options, const Site& site, Builder& builder,
                            Database& database, const SearchEvents& events) {
  return Search(workload, options, site, builder, database, events).run();
}

}  // namespace gemmtune
