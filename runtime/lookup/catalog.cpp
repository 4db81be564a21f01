#include "runtime/lookup/catalog.hpp"

#include <algorithm>
#include <array>

#include "kernel_templates/space.hpp"
#include "runtime/lookup/defaults.hpp"
#include "runtime/lookup/nearest.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

// Choices are forgotten past these counts, and made again when needed. A kernel can't be: a graph may be using it.
// So once there are that many default kernels, new problems make do with them.
constexpr std::size_t kMostRemembered = 65536;
constexpr std::size_t kMostRepresentatives = 4096;
constexpr std::size_t kMostDefaults = 1024;

/// A default stalls its first call and was never timed, so it must promise to be this much faster than what is stored.
constexpr double kWorthACompile = 1.04;

/// A thread's own copy of its last choices, since even a shared lock makes cores pass a cache line to and fro.
struct Recent {
  std::uint64_t catalog = 0;
  Problem problem;
  Pick pick{};
};
constexpr std::size_t kRecent = 61;  // a prime, as sizes are mostly multiples of powers of two
thread_local std::array<Recent, kRecent> recent;
std::atomic<std::uint64_t> catalogs_made = 0;

Match match_of(const Target& target, const Gpu& gpu) {
  if (target.is_estimate()) return Match::estimated;
  return target == target_of(gpu) ? Match::exact : Match::same_arch;
}

bool is_for_another_card(const Bracket& bracket, const Gpu& gpu) {
  const Target& target = bracket.above->winner->key.target;
  return target.is_estimate() && !is_alike(target, gpu);
}

}  // namespace

std::string to_string(Match match) {
  constexpr const char* kNames[] = {"exact", "same_arch", "estimated", "nearest", "default"};
  return kNames[static_cast<int>(match)];
}

std::size_t ProblemHash::operator()(const Problem& problem) const {
  std::size_t hash = 0;
  const Problem spelled = canonical(problem);
  Problem::fields(
      [&hash](const char* /*name*/, auto value) { hash = hash * 1'000'003 + static_cast<std::size_t>(value); },
      spelled);
  return hash;
}

bool SameProblem::operator()(const Problem& a, const Problem& b) const { return canonical(a) == canonical(b); }

Catalog::Catalog(Sources& sources, const Gpu& gpu, int driver)
    : sources_(sources), gpu_(as_measured(gpu, sources.rates())), driver_(driver), serial_(++catalogs_made) {
  const auto slot_for = [this](const Kind& kind, const Config& config, const std::string& hash, int registers) {
    const auto [found, is_new] = stored_.try_emplace(hash, sources_, config, hash, registers, driver_);
    if (is_new) stored_by_kind_[kind].push_back(&found->second);
    return &found->second;
  };
  for (const GeneralKernel& general : sources.general_kernels()) {
    if (general.arch != gpu_.arch) continue;
    general_slots_.insert(slot_for(general.kind, general.config, general.kernel_hash, general.registers));
  }
  const auto add_winner = [&](const Winner& winner) {
    const auto& [target, problem, source_template] = winner.key;
    if (target.arch != gpu_.arch || !source_template.empty()) return;
    Slot* slot = slot_for(problem.kind(), winner.trial.config, winner.kernel_hash, winner.trial.registers);
    tuned_[problem].push_back({slot, match_of(target, gpu_), &winner});
  };
  std::ranges::for_each(sources.winners(), add_winner);
  if (driver_ != 0) std::ranges::for_each(sources.winners_for_older_drivers(), add_winner);

  const auto rank = [this](const Pick& pick) { return preference(pick.winner->key.target, gpu_); };
  for (auto& [problem, picks] : tuned_) {
    if (picks.size() > 1) std::ranges::stable_sort(picks, {}, rank);
  }
}

const Pick* Catalog::own_winner(const Problem& problem) {
  const auto found = tuned_.find(problem);
  if (found == tuned_.end()) return nullptr;
  const auto pick = std::ranges::find_if(found->second, [](const Pick& one) { return one.slot->usable(); });
  return pick == found->second.end() ? nullptr : &*pick;
}

Pick Catalog::choose(const Problem& problem) {
  const Pick* own = own_winner(problem);
  if (own != nullptr && own->match != Match::estimated) return *own;
  Recent& last = recent[ProblemHash{}(problem) % kRecent];
  if (last.catalog != serial_ || !SameProblem{}(last.problem, problem) || !last.pick.slot->usable())
    last = {serial_, problem, recall_untuned(problem)};
  return last.pick;
}

Pick Catalog::recall_untuned(const Problem& problem) {
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = untuned_.find(problem); found != untuned_.end() && found->second.slot->usable())
      return found->second;
  }
  const Pick pick = choose_unmeasured(canonical(problem));
  const std::scoped_lock lock(mutex_);
  if (untuned_.size() >= kMostRemembered) untuned_.clear();
  untuned_.insert_or_assign(problem, pick);
  return pick;
}

const Launcher& Catalog::launcher_for(const Problem& problem) {
  while (true) {
    if (const Launcher* launcher = choose(problem).slot->launcher()) return *launcher;
  }
}

const Launcher& Catalog::any_launcher_for(const Problem& problem) {
  const Kind kind = problem.kind();
  const std::vector<Slot*>& stored = kernels_of(kind).options.slots;
  {
    const std::shared_lock lock(mutex_);
    for (Slot* slot : stored) {
      if (const Launcher* launcher = slot->loaded()) return *launcher;
    }
    for (const auto& [key, slot] : defaults_) {
      if (const Launcher* launcher = slot.loaded(); launcher != nullptr && key.first == kind) return *launcher;
    }
  }
  for (Slot* slot : stored) {
    if (const Launcher* launcher = slot->usable() ? slot->launcher() : nullptr) return *launcher;
  }
  return launcher_for(problem);
}

Advantage Catalog::advantage(const Problem& problem, Rival rival) {
  const Advantage found = advantage_on(problem, rival, kernels_of(problem.kind()).points, gpu_);
  if (problem.invariant) return {nullptr, found.saved_us};
  if (problem.m == 0) return found;
  const Pick* own = own_winner(problem);
  const bool can_run = found.why_not != nullptr || (own != nullptr && own->match == Match::exact) ||
                       (!tuned_.contains(problem) && evidence_for(problem).bracket);
  return can_run ? found : Advantage{"its kernel can't run here"};
}

Evidence Catalog::evidence_for(const Problem& problem) {
  return evidence_among(kernels_of(problem.kind()).points, problem);
}

Evidence Catalog::evidence_among(std::span<const TunedPoint> points, const Problem& problem) {
  std::optional<Bracket> bracket = bracket_of(problem, points);
  if (bracket && !(slot_of(*bracket->below).usable() && slot_of(*bracket->above).usable())) bracket.reset();
  return {bracket, Neighbourhood(make_task(canonical(problem), gpu_), points)};
}

/// An estimate is the model's choice among what one search allowed. So near a measured winner, or if it was for another
/// card, it is just one more kernel.
Pick Catalog::choose_unmeasured(const Problem& problem) {
  const Pick* estimate = own_winner(problem);
  if (estimate == nullptr && problem.has(Epilogue::residual)) return choose_for_residual(problem);
  const Evidence evidence = evidence_for(problem);
  const bool was_searched = estimate != nullptr && is_alike(estimate->winner->key.target, gpu_);
  if (was_searched && evidence.neighbourhood.neighbours().empty()) return *estimate;
  const Pick pick = choose_untuned(problem, evidence, was_searched);
  return estimate != nullptr && pick.slot == estimate->slot ? *estimate : pick;
}

/// It gets its plain twin's kernel, so that beta never costs a compile; but in a range that this GPU tuned with
/// residuals, the twin's winner may be one that was never timed with any.
Pick Catalog::choose_for_residual(const Problem& problem) {
  std::vector<TunedPoint> points = kernels_of(problem.kind()).points;
  std::erase_if(points, [this](const TunedPoint& point) {
    return !point.problem().has(Epilogue::residual) || point.winner->key.target != target_of(gpu_);
  });
  if (const Evidence evidence = evidence_among(points, problem); evidence.bracket)
    return choose_untuned(problem, evidence, true);
  const Pick twins = choose(problem.without_residual());
  return {twins.slot, std::max(twins.match, Match::nearest), nullptr};
}

Pick Catalog::choose_untuned(const Problem& problem, const Evidence& evidence, bool was_searched) {
  // The model can't weigh an older version's config. But the winner above has tiles enough for fewer rows.
  if (evidence.bracket && !evidence.bracket->above->candidate)
    return {&slot_of(*evidence.bracket->above), Match::nearest, nullptr};

  const auto fastest_of = [&evidence](const Options& options) {
    return evidence.neighbourhood.fastest(options.candidates,
                                          [&](std::size_t i) { return options.slots[i]->usable(); });
  };
  const Options& stored = kernels_of(problem.kind()).options;
  const auto nearest = fastest_of(stored);
  // Whoever searched this problem, or a range around it, must not wait for a compiler.
  if (nearest && (was_searched || (evidence.bracket && !is_for_another_card(*evidence.bracket, gpu_))))
    return {stored.slots[nearest->option], Match::nearest, nullptr};

  const std::optional<std::string> why_not_compile = sources_.why_not_compile(arch_of(gpu_.arch), driver_);
  const Options defaults = why_not_compile ? Options{} : default_options(problem);
  const auto fresh = fastest_of(defaults);
  if (fresh && (!nearest || fresh->expected_us * kWorthACompile < nearest->expected_us))
    return {defaults.slots[fresh->option], Match::model_default, nullptr};
  if (nearest) return {stored.slots[nearest->option], Match::nearest, nullptr};

  const std::vector<Slot*>& refused = stored.slots.empty() ? defaults.slots : stored.slots;
  throw NoKernel(concat("no kernel can run ", to_string(problem), " on ", arch_name(gpu_.arch), ": ",
                        refused.empty() ? concat("none is stored in ", sources_.database_path().string(),
                                                 " (`gemmtune search` stores some)")
                                        : refused.front()->why_unusable(),
                        why_not_compile ? ", and none can be compiled: " + *why_not_compile : ""));
}

const Catalog::KernelsOfKind& Catalog::kernels_of(const Kind& kind) {
  const std::scoped_lock lock(mutex_);
  const auto found = kinds_.find(kind);
  return found != kinds_.end() ? found->second : kinds_.emplace(kind, gather(kind)).first->second;
}

Catalog::KernelsOfKind Catalog::gather(const Kind& kind) {
  KernelsOfKind kernels;
  if (!stored_by_kind_.contains(kind)) return kernels;
  const Task task = make_task(dense_problem(0, 0, 0, kind), gpu_);
  std::map<const Family*, Space> spaces;
  for (const Family* family : families()) spaces.emplace(family, Space(*family, task).without_advice());

  std::unordered_map<const Slot*, std::optional<Candidate>> candidates;
  for (Slot* slot : stored_by_kind_.at(kind)) {
    std::optional<Candidate> candidate = find_candidate(slot->config());
    if (candidate && !spaces.at(candidate->family).contains(*candidate)) candidate.reset();
    // Whatever an older version's general kernel was called, it is about as fast as today's.
    if (!candidate && general_slots_.contains(slot)) candidate = general_candidate(task.arch(), kind);
    kernels.options.add(slot, candidate);
    candidates.emplace(slot, candidate);
  }
  for (const auto& [problem, picks] : tuned_) {
    if (problem.kind() != kind) continue;
    // Asking every winner whether it is usable would read the database once for each.
    const Pick* own = picks.size() > 1 ? own_winner(problem) : nullptr;
    const Pick& pick = own != nullptr ? *own : picks.front();
    kernels.points.emplace_back(*pick.winner, candidates[pick.slot], gpu_);
  }
  return kernels;
}

Catalog::Options Catalog::default_options(const Problem& problem) {
  const Task task = make_task(representative(problem), gpu_);
  const Kind kind = problem.kind();
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = default_options_.find(task.problem); found != default_options_.end()) return found->second;
  }
  const std::vector<Candidate> choices = model_choices(task);

  const std::scoped_lock lock(mutex_);
  Options options;
  for (const Candidate& candidate : choices) {
    if (defaults_.size() >= kMostDefaults && candidate != choices.back()) continue;
    options.add(&defaults_.try_emplace({kind, candidate}, sources_, candidate, task).first->second, candidate);
  }
  if (options.slots.size() < choices.size()) {
    for (auto& [key, slot] : defaults_) {
      if (key.first == kind) options.add(&slot, key.second);
    }
    return options;
  }
  if (default_options_.size() >= kMostRepresentatives) default_options_.clear();
  return default_options_[task.problem] = options;
}

}  // namespace gemmtune
