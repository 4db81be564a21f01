// Finds the config that `gemmtune inspect` was asked about, compiles it, and gathers what is known of it.
#include <algorithm>
#include <set>

#include <fmt/core.h>
#include "runtime/compile/screen.hpp"
#include "runtime/launch/plan.hpp"
#include "runtime/lookup/nearest.hpp"
#include "support/text.hpp"
#include "tuner/inspect/config/inspection.hpp"
#include "tuner/inspect/file/explain.hpp"
#include "tuner/results/console.hpp"

namespace gemmtune {
namespace {

Footprint launch_footprint(const Recipe& recipe, const Task& task) {
  const Step& step = recipe.multiply_step();
  return {.gpu = task.gpu,
          .threads = step.threads,
          .shared_bytes = step.shared_bytes,
          .blocks = Plan(recipe, example_call(task.problem)).clusters(step) * step.cluster,
          .cluster = step.cluster,
          .persistent = step.persistent != 0};
}

/// As a search would, but it keeps the cubin of a kernel with local memory.
InspectedKernel compile_to_inspect(const Candidate& candidate, const Task& task, Builder& builder) {
  InspectedKernel inspected{candidate.config(), candidate, broken_rules(candidate, task)};
  if (inspected.breaks_a_limit()) return inspected;
  const auto [compiled, timed_out] = builder.compile(cubin_job(candidate, task.problem.kind(), task.arch())).get();
  const Screening screening = timed_out ? Screening{Status::timeout, compiled.log} : screen(compiled);
  inspected.screening = {screening.status, screening.reason};
  inspected.compiler = builder.nvrtc().name();
  if (compiled.image.empty()) return inspected;

  const Recipe recipe = candidate.recipe(task);
  inspected.kernel = {compiled.image, write_recipe(recipe), builder.nvrtc().oldest_driver()};
  Footprint& footprint = inspected.footprint.emplace(launch_footprint(recipe, task));
  for (const KernelResources& kernel : read_resources(compiled.log)) {
    if (kernel.symbol != recipe.multiply_step().entry) continue;
    footprint.registers = kernel.registers;
    footprint.local = kernel.largest();
  }
  return inspected;
}

/// The model only guesses at registers, so its favourite may spill. A search would then go on to smaller tiles.
InspectedKernel first_without_spills(const std::vector<Candidate>& candidates, const Task& task, Builder& builder) {
  const auto sums_of = [](const Candidate& one) { return one.values[TM] * one.values[TN]; };
  InspectedKernel favourite = compile_to_inspect(candidates.front(), task, builder);
  if (!favourite.footprint || favourite.footprint->local.spill_store_bytes == 0) return favourite;
  for (int too_many = sums_of(candidates.front()); const Candidate& candidate : candidates) {
    if (sums_of(candidate) >= too_many) continue;
    if (InspectedKernel next = compile_to_inspect(candidate, task, builder); next.is_clean()) return next;
    too_many = sums_of(candidate);
  }
  return favourite;
}

Candidate with_smem(Candidate candidate, int value) {
  candidate.values[SMEM] = value;
  return candidate;
}

SmemVariant variant_of(InspectedKernel inspected, const Candidate& candidate, const Task& task) {
  SmemVariant variant{std::move(inspected), {}, 1};
  if (variant.inspected.breaks_a_limit()) return variant;
  const std::vector<SharedAccess> accesses = candidate.family->shared_accesses(candidate.values, task);
  variant.traffic = total_traffic(accesses);
  variant.fetches = total_fetches(accesses);
  for (const SharedAccess& access : accesses) {
    if (!access.is_for_residual) variant.ways = std::max(variant.ways, access.ways);
  }
  return variant;
}

}  // namespace

bool InspectedKernel::breaks_a_limit() const {
  return std::ranges::count(broken, Rule::Kind::limit, &BrokenRule::kind) > 0;
}

std::pair<std::string, std::string> Inspection::verdict() const {
  std::vector<BrokenRule> pruning = subject.broken;
  std::erase_if(pruning, [](const BrokenRule& rule) { return rule.waived; });
  if (!pruning.empty()) return {"pruned", join(pruning, "; ", &BrokenRule::reason)};
  if (!subject.screening.ok()) return {to_string(subject.screening.status), subject.screening.reason};
  if (race && !race->measurements.front().verdict.ok())
    return {to_string(race->measurements.front().verdict.status), race->measurements.front().verdict.reason};
  if (!subject.candidate) return {"ok", ""};
  const Trial today{.source_hash = cubin_job(*subject.candidate, task.problem.kind(), task.arch()).hash(),
                    .compiler = subject.compiler};
  // A check that has just passed doesn't clear it, since a search makes more of them.
  for (const PastTrial& one : past) {
    if (failure_stands(one.trial, today, 0)) return {to_string(one.trial.status), one.trial.reason};
  }
  return {"ok", ""};
}

Inspector::Inspector(Request request, std::optional<Database> database)
    : request_(std::move(request)), database_(std::move(database)) {
  for (std::string& name : request_.families) name = family_named(name).name();
  if (!database_) return;
  winners_ = database_->winners();
  std::erase_if(winners_, [&](const Winner& winner) {
    return winner.key.problem != request_.problem || !winner.key.source_template.empty();
  });
}

std::optional<int> Inspector::stored_arch() const {
  std::set<int> versions;
  for (const Winner& winner : winners_) versions.insert(winner.key.target.arch);
  return versions.size() == 1 ? std::optional(*versions.begin()) : std::nullopt;
}

std::optional<Winner> Inspector::winner_for(const Gpu& gpu) const {
  const auto distance = [&](const Winner& winner) {
    return std::pair(winner.key.target.arch != gpu.arch, preference(winner.key.target, gpu));
  };
  const auto nearest = std::ranges::min_element(winners_, {}, distance);
  if (nearest == winners_.end() || nearest->key.target.arch != gpu.arch) return std::nullopt;
  return *nearest;
}

Inspection Inspector::examine(const Gpu& gpu, Builder& builder) const {
  const std::optional<Winner> winner = winner_for(gpu);
  const std::vector<std::string>& families = request_.families;
  if (wants_stored() && winner && (families.empty() || std::ranges::count(families, winner->trial.config.family) > 0))
    return examine_stored(*winner, gpu);
  return examine_named(gpu, builder);
}

Inspection Inspector::examine_stored(const Winner& winner, Gpu gpu) const {
  if (const Target& target = winner.key.target; gpu.name.empty() && !target.is_estimate()) {
    gpu.name = target.gpu;
    gpu.sm_count = target.sm_count;
  }
  const Trial& trial = winner.trial;
  Inspection inspection{.task = make_task(request_.problem, gpu),
                        .subject = {.config = trial.config, .candidate = find_candidate(trial.config)},
                        .stored = winner,
                        .stale = !has_current_source(winner.key, trial)};
  InspectedKernel& subject = inspection.subject;
  if (subject.candidate && !is_within_limits(*subject.candidate, inspection.task)) subject.candidate.reset();
  subject.compiler = trial.compiler;
  subject.kernel = database_.value().kernel(winner.kernel_hash);  // NOLINT(bugprone-unchecked-optional-access)
  const Recipe recipe = read_recipe(subject.kernel.recipe).value_or(Recipe{});
  if (recipe.version > kRecipeVersion) throw Error("the stored winner needs a newer gemmtune");
  subject.footprint.emplace(launch_footprint(recipe, inspection.task)).registers = trial.registers;
  return inspection;
}

Inspection Inspector::examine_named(const Gpu& gpu, Builder& builder) const {
  const std::vector<const Family*> families =
      parse_families(request_.families, arch_of(gpu.arch), request_.problem.kind());
  const Narrowing wanted = parse_narrowing(request_.sets, families);
  for (const auto& [name, values] : wanted) {
    if (values.size() > 1)
      throw InputError(
          fmt::format("inspect takes one value of {}, not {}; search takes several", name, join(values, ",")));
  }
  const Task task = make_task(request_.problem, gpu, request_.shared_limit);

  Inspection inspection{task, first_without_spills(completions(families, task, wanted), task, builder)};
  InspectedKernel& subject = inspection.subject;
  inspection.past = past_trials(subject.config, gpu);
  for (const Setting& setting : subject.config.settings) {
    if (!wanted.contains(setting.name)) inspection.chosen.push_back(setting.name);
  }
  for (BrokenRule& rule : subject.broken)
    rule.waived = rule.kind == Rule::Kind::advice && wanted.contains(rule.parameter);
  if (subject.breaks_a_limit()) {
    // Advice is moot then, and beyond the first obstacle the values that were filled in are arbitrary.
    std::erase_if(subject.broken, [](const BrokenRule& rule) { return rule.kind == Rule::Kind::advice; });
    if (!inspection.chosen.empty()) subject.broken.resize(1);
  }
  return inspection;
}

std::vector<PastTrial> Inspector::past_trials(const Config& config, const Gpu& gpu) const {
  if (!database_) return {};
  std::set<Target> targets{target_of(gpu)};
  for (const Winner& winner : database_->winners()) {
    if (winner.key.target.arch == gpu.arch) targets.insert(winner.key.target);
  }
  std::vector<PastTrial> past;
  for (const Target& target : targets) {
    const Key key{target, request_.problem, ""};
    const std::vector<Trial> trials = database_->trials(key);
    const auto last = std::ranges::find(trials.rbegin(), trials.rend(), config, &Trial::config);
    if (last != trials.rend()) past.push_back({target, *last, !has_current_source(key, *last)});
  }
  return past;
}

void Inspector::time(Inspection& inspection, const Device& device, Builder& builder) const {
  const InspectedKernel& subject = inspection.subject;
  // A kernel that ptxas has tampered with can hang, so of the rejected only those with local memory run.
  if (subject.kernel.image.empty() || subject.screening.status == Status::compile_error) {
    return log_warning("the config can't be run, so it was not timed");
  }
  std::vector<Runner> runners{{"this config", subject.kernel}};
  const auto enter = [&](const InspectedKernel& kin) {
    if (kin.is_clean() && kin.config != subject.config)
      runners.push_back({"with " + changed_settings(subject.config, kin.config), kin.kernel});
  };
  if (inspection.clean_twin) enter(*inspection.clean_twin);
  for (const SmemVariant& variant : inspection.variants) enter(variant.inspected);
  if (const std::optional<Winner> winner = winner_for(device.gpu); winner && database_ && !inspection.stored)
    runners.push_back({"the stored winner", database_->kernel(winner->kernel_hash)});
  Supervisor supervisor = supervise(device, builder);
  inspection.race = time_trial(supervisor, request_.problem, runners);
}

void compare_with_kin(Inspection& inspection, Builder& builder) {
  const InspectedKernel& subject = inspection.subject;
  if (!subject.candidate || subject.breaks_a_limit()) return;
  const Candidate& candidate = *subject.candidate;
  const Task& task = inspection.task;
  inspection.accesses = candidate.family->shared_accesses(candidate.values, task);
  if (!subject.footprint) return;

  const std::vector<int>& modes = candidate.family->parameters()[SMEM].values;
  for (const int mode : modes) {  // so that they compile side by side
    const Candidate other = with_smem(candidate, mode);
    if (other != candidate && is_within_limits(other, task))
      builder.compile(cubin_job(other, task.problem.kind(), task.arch()));
  }
  for (const int mode : modes) {
    const Candidate other = with_smem(candidate, mode);
    inspection.variants.push_back(
        variant_of(other == candidate ? subject : compile_to_inspect(other, task, builder), other, task));
  }

  if (subject.screening.status != Status::local_memory) return;
  inspection.local_memory_causes =
      explain_local_memory(builder.nvrtc(), cubin_job(candidate, task.problem.kind(), task.arch()),
                           candidate.recipe(task).multiply_step().entry);
  for (const Candidate& other : unrolled_twins(candidate)) {
    if (InspectedKernel twin = compile_to_inspect(other, task, builder); twin.screening.ok()) {
      inspection.clean_twin = std::move(twin);
      return;
    }
  }
}

}  // namespace gemmtune
