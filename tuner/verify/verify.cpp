#include "tuner/verify/verify.hpp"

#include <algorithm>
#include <deque>
#include <functional>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/results/console.hpp"

namespace gemmtune {
namespace {

constexpr int kRandomProblems = 6;

/// PTX runs on anything newer, unless it is tied to one version.
bool runs_through_ptx(const Family& family, int arch, const Gpu& gpu) {
  return arch < gpu.arch && family.target(arch_of(arch)) == fmt::to_string(arch);
}

bool is_plain(const Kind& kind) { return kind.epilogue == Epilogue::none; }

class Sampler {
 public:
  Sampler(const Sampling& sampling, const Selection& selection, const Gpu& gpu, Builder& builder)
      : gpu_(gpu),
        arch_(arch_of(sampling.arch)),
        builder_(builder),
        random_(sampling.seed),
        shared_limit_(make_task({}, gpu, sampling.shared_limit).shared_limit),
        families_(parse_families(sampling.families, arch_, sampling.kind)),
        narrowing_(parse_narrowing(sampling.sets, families_)) {
    for (Kind kind : all_kinds()) {
      for (const Epilogue epilogue : all_epilogues()) {
        kind.epilogue = epilogue;
        const Problem single = dense_problem(0, 0, 0, kind);
        for (const Problem& problem : {single, single.batched(2), single.grouped(1)}) {
          const Kind drawn = with_kind_of(Kind{}, problem);
          if (drawn.flaw() == nullptr && selection.admits(drawn)) kinds_.push_back(drawn);
        }
      }
    }
    builder.nvrtc().require(arch_);
    std::erase_if(families_, [&](const Family* family) {
      return (arch_.version != gpu.arch && !runs_through_ptx(*family, arch_.version, gpu)) || !has_configs(*family);
    });
    if (families_.empty())
      throw InputError(
          fmt::format("no such config for {} exists that can run on {}", arch_name(arch_.version), gpu.name));
  }

  std::vector<Subject> sample(std::size_t count) {
    std::deque<Draw> compiling;
    for (std::size_t i = 0; i < count; ++i) start(*families_[i % families_.size()], compiling);
    std::vector<Subject> subjects;
    for (std::size_t replacements = 20 * count; !compiling.empty(); compiling.pop_front()) {
      const Draw& next = compiling.front();
      CompiledCandidate built = next.built.get();
      // Local memory and a serialised pipeline come with a resource report. A config with none failed to compile.
      if (built.trial.status == Status::ok || built.trial.registers == 0) {
        subjects.push_back({next.key, std::move(built), {}});
      } else if (replacements-- > 0) {
        start(*next.family, compiling);
      } else {
        throw Error("nearly all such configs are rejected before they run; the last for: " + built.trial.reason);
      }
    }
    return subjects;
  }

 private:
  struct Draw {
    const Family* family;
    Key key;
    PendingCandidate built;
  };

  std::optional<std::pair<Candidate, Task>> draw(const Family& family) {
    std::vector<Kind> kinds = kinds_;
    std::erase_if(kinds, [&](const Kind& kind) { return family.refusal(arch_, kind).has_value(); });
    if (kinds.empty()) return std::nullopt;
    // Plain products are few among the kinds, but many among the calls.
    if (is_plain(kinds.front()) && random_() % 4 == 0) std::erase_if(kinds, std::not_fn(is_plain));
    const Problem problem = dense_problem(0, 0, 0, kinds[random_() % kinds.size()]);
    const Task task = make_task(problem, arch_.typical_gpu(), shared_limit_);
    const auto candidate = Space(family, task, narrowing_).without_advice().sample(random_);
    return candidate ? std::optional(std::pair(*candidate, task)) : std::nullopt;
  }

  /// What the user has set may suit only some kinds.
  bool has_configs(const Family& family) {
    constexpr int kKindsTried = 40;
    for (int tries = 0; tries < kKindsTried; ++tries) {
      if (draw(family)) return true;
    }
    return false;
  }

  void start(const Family& family, std::deque<Draw>& compiling) {
    auto drawn = draw(family);
    while (!drawn) drawn = draw(family);  // some kind has a config, as the constructor found
    auto& [candidate, task] = *drawn;
    auto build = arch_.version == gpu_.arch ? &Builder::build : &Builder::build_ptx;
    if (build == &Builder::build && !task.problem.is_grouped() && random_() % 2 == 0) {
      const std::vector<Check> checks = random_checks(task.problem.kind(), kRandomProblems, random_);
      task.problem = checks[random_() % checks.size()].problem;
      build = &Builder::build_sized;
    }
    compiling.push_back({&family, {target_of(task.gpu), task.problem, ""}, (builder_.*build)(candidate, task)});
  }

  const Gpu& gpu_;
  const Arch& arch_;
  Builder& builder_;
  std::mt19937 random_;
  int shared_limit_;
  std::vector<Kind> kinds_;
  std::vector<const Family*> families_;
  Narrowing narrowing_;
};

std::vector<Check> checks_for(const Problem& problem, const Kernel& kernel, std::mt19937& random) {
  if (kernel.is_direct()) return checks_to_win(problem, kernel);
  std::vector<Check> checks = random_checks(problem.kind(), kRandomProblems, random);
  std::ranges::copy(checks_to_win(problem, kernel), std::back_inserter(checks));
  return checks;
}

}  // namespace

std::string Subject::description() const {
  const std::string what = key.problem.m > 0 ? to_string(key.problem) : to_string(key.problem.kind());
  return fmt::format("{} {} {}", arch_name(key.target.arch), what, to_string(built.trial.config));
}

std::vector<Subject> stored_subjects(const Database& database, const Selection& selection, const Gpu& gpu,
                                     Builder& builder) {
  std::vector<Subject> subjects;
  for (const Winner& winner : selection.winners_to_use(database)) {
    const int arch = winner.key.target.arch;
    const auto candidate = winner.key.source_template.empty() ? find_candidate(winner.trial.config) : std::nullopt;
    Subject subject{winner.key, {winner.trial, {}}, {}};
    if (subject.runs_natively(gpu)) {
      subject.built.kernel = database.kernel(winner.kernel_hash);
    } else if (candidate && runs_through_ptx(*candidate->family, arch, gpu)) {
      subject.built = builder.build_ptx(*candidate, make_task(winner.key.problem, arch_of(arch).typical_gpu())).get();
    } else {
      log_warning(fmt::format("{} can't run on this GPU", subject.description()));
      continue;
    }
    subjects.push_back(std::move(subject));
  }
  if (subjects.empty())
    throw Error("no stored winner matches and can run here; run `gemmtune search`, or verify --samples 100");
  return subjects;
}

std::vector<Subject> sampled_subjects(const Sampling& sampling, const Selection& selection, const Gpu& gpu,
                                      Builder& builder) {
  return Sampler(sampling, selection, gpu, builder).sample(sampling.count);
}

Verdict judge(Supervisor& supervisor, const Subject& subject, std::mt19937& random) {
  const Trial& trial = subject.built.trial;
  const Kernel& kernel = subject.built.kernel;
  if (trial.status != Status::ok) return {trial.status, trial.reason};
  try {
    return supervisor.check(kernel, checks_for(subject.key.problem, kernel, random));
  } catch (const OutOfGpuMemory& error) {
    return {Status::fault, fmt::format("it is too large to check: {}", error.what())};
  } catch (const ReferenceFailed& error) {
    return {Status::fault, fmt::format("it wasn't checked: {}", error.what())};
  }
}

}  // namespace gemmtune
