// gemmtune verify
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "support/text.hpp"
#include "tuner/cli/common.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/search/context.hpp"

namespace gemmtune {
namespace {

constexpr int kRandomProblems = 6;

/// A kernel to verify. A sampled one has a problem with no sizes.
struct Subject {
  Key key;
  CompiledCandidate built;
  Verdict verdict;

  [[nodiscard]] std::string description() const {
    const Problem& problem = key.problem;
    const std::string what =
        problem.m > 0 ? to_string(problem) : concat(to_string(problem.layout), ' ', to_string(problem.accumulate));
    return concat(arch_name(key.target.arch), ' ', what, ' ', to_string(built.trial.config));
  }
};

/// A cubin runs on its own major version alone; PTX runs on anything newer, unless it is tied to one version.
bool runs_natively(int arch, const Gpu& gpu) { return arch == gpu.arch; }

bool runs_through_ptx(const Family& family, int arch, const Gpu& gpu) {
  return arch < gpu.arch && family.target(arch_of(arch)) == to_text(arch);
}

std::vector<Subject> stored_subjects(const CommandLine& line, const Selection& selection, const Gpu& gpu,
                                     Builder& builder) {
  const Database database = Database::open_to_read(database_path(line));
  std::vector<Subject> subjects;
  for (const Winner& winner : selection.winners_to_use(database)) {
    const int arch = winner.key.target.arch;
    const auto candidate = winner.key.source_template.empty() ? find_candidate(winner.trial.config) : std::nullopt;
    Subject subject{winner.key, {winner.trial, {}}, {}};
    if (runs_natively(arch, gpu)) {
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

/// Random configs, the families taking turns. Those that the screen rejects are replaced.
class Sampler {
 public:
  Sampler(const CommandLine& line, const Gpu& gpu, Builder& builder)
      : line_(line),
        gpu_(gpu),
        arch_(line.arch ? parse_arch(*line.arch) : arch_of(gpu.arch)),
        builder_(builder),
        random_(line.seed),
        families_(
            parse_families(line.families, arch_, {.accumulate = parse_accumulate(line.accumulate.value_or("f32"))})),
        narrowing_(parse_narrowing(line.sets, families_)) {
    builder.nvrtc().require(arch_);
    std::erase_if(families_, [&](const Family* family) {
      return !(runs_natively(arch_.version, gpu) || runs_through_ptx(*family, arch_.version, gpu)) || !draw(*family);
    });
    if (families_.empty())
      throw InputError(concat("no such config for ", arch_name(arch_.version), " exists that can run on ", gpu.name));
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
    Problem problem{.layout = kLayouts[random_() % std::size(kLayouts)]};
    const bool half = random_() % 3 == 0 && !family.refusal(arch_, {.accumulate = Accumulate::f16});
    problem.accumulate = parse_accumulate(line_.accumulate.value_or(half ? "f16" : "f32"));
    const int limit =
        std::min(arch_of(gpu_.arch).shared_bytes_per_block(), parse_shared_limit(line_.max_smem.value_or("1000KiB")));
    const Task task = make_task(problem, arch_.typical_gpu(), limit);
    const auto candidate = Space(family, task, narrowing_).without_advice().sample(random_);
    return candidate ? std::optional(std::pair(*candidate, task)) : std::nullopt;
  }

  void start(const Family& family, std::deque<Draw>& compiling) {
    auto drawn = draw(family);
    while (!drawn) drawn = draw(family);  // some layout has a config, as the constructor found
    const auto& [candidate, task] = *drawn;
    compiling.push_back(
        {&family,
         {target_of(task.gpu), task.problem, ""},
         runs_natively(arch_.version, gpu_) ? builder_.build(candidate, task) : builder_.build_ptx(candidate, task)});
  }

  const CommandLine& line_;
  const Gpu& gpu_;
  const Arch& arch_;
  Builder& builder_;
  std::mt19937 random_;
  std::vector<const Family*> families_;
  Narrowing narrowing_;
};

std::vector<Check> checks_for(const Problem& problem, const Kernel& kernel, std::mt19937& random) {
  if (kernel.is_direct()) return checks_to_win(problem, kernel);
  std::vector<Check> checks = random_checks(problem.kind(), kRandomProblems, random);
  std::ranges::copy(problem.m > 0 ? winner_checks(problem) : awkward_checks(problem.kind()),
                    std::back_inserter(checks));
  return checks;
}

Verdict judge(Supervisor& supervisor, const Subject& subject, std::mt19937& random) {
  const Trial& trial = subject.built.trial;
  const Kernel& kernel = subject.built.kernel;
  if (trial.status != Status::ok) return {trial.status, trial.reason};
  try {
    return supervisor.check(kernel, checks_for(subject.key.problem, kernel, random));
  } catch (const OutOfGpuMemory& error) {
    return {Status::fault, concat("it is too large to check: ", error.what())};
  }
}

/// Or the library would go on running it. One that went through PTX isn't the stored cubin.
void withdraw_if_wrong(const CommandLine& line, const Subject& subject, const Device& device) try {
  if (subject.verdict.status != Status::wrong_result || !runs_natively(subject.key.target.arch, device.gpu)) return;
  Trial trial = subject.built.trial;
  trial.status = subject.verdict.status;
  trial.reason = subject.verdict.reason;
  trial.driver = device.driver;
  trial.timing.reset();
  for (const Key& key : database_to_write(line).add_trials(subject.key, {&trial, 1}))
    log_warning(withdrawal_notice(key));
} catch (const InputError& error) {
  log_error(concat("it can't be withdrawn: ", error.what()));
}

void print_json(const std::vector<Subject>& subjects) {
  JsonArray array;
  for (const auto& [key, built, verdict] : subjects) {
    const auto size = [](std::int64_t value) { return value > 0 ? std::optional(value) : std::nullopt; };
    Record record;
    record.add("m", size(key.problem.m)).add("n", size(key.problem.n)).add("k", size(key.problem.k));
    record.add("layout", to_string(key.problem.layout)).add("accumulate", to_string(key.problem.accumulate));
    record.add("arch", arch_name(key.target.arch))
        .add("family", built.trial.config.family)
        .add("config", built.trial.config);
    array.print(record.add("status", to_string(verdict.status)).add("reason", verdict.reason));
  }
  array.close();
}

void print_text(const std::vector<Subject>& subjects, const Gpu& gpu) {
  std::map<std::pair<int, std::string>, std::pair<int, int>> counts;
  for (const auto& [key, built, verdict] : subjects) {
    auto& [right, failed] = counts[{key.target.arch, built.trial.config.family}];
    ++(verdict.ok() ? right : failed);
  }
  Table table({"arch", "family", ">right", ">failed", "run"});
  for (const auto& [group, count] : counts) {
    table.add({arch_name(group.first), group.second, to_text(count.first), to_text(count.second),
               runs_natively(group.first, gpu) ? "" : "through PTX"});
  }
  print(concat("Verified on ", to_string(target_of(gpu)), '\n', table.text()));
}

}  // namespace

int run_verify(const CommandLine& line) {
  if (!line.samples && (!line.sets.empty() || line.max_smem))
    throw InputError("--set and --max-smem narrow --samples, which is missing");
  if (line.samples && line.source_template)
    throw InputError("--samples draws built-in configs; a search checks all of a template's");
  const Selection selection(line);  // a typing error shouldn't wait for the driver
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = machine.require(line.device);
  Supervisor supervisor = supervise(device, builder);

  if (line.samples) log_info(fmt::format("Compiling {} random configs", *line.samples));
  std::vector<Subject> subjects =
      line.samples ? Sampler(line, device.gpu, builder).sample(static_cast<std::size_t>(*line.samples))
                   : stored_subjects(line, selection, device.gpu, builder);
  {
    ProgressBar bar;
    std::mt19937 random(line.seed);
    for (double done = 0; Subject & subject : subjects) {
      bar.update(done++ / static_cast<double>(subjects.size()), subject.built.trial.config.family);
      subject.verdict = judge(supervisor, subject, random);
      if (!subject.verdict.ok()) log_error(fmt::format("{}: {}", subject.description(), subject.verdict.reason));
      if (!line.samples) withdraw_if_wrong(line, subject, device);
    }
  }
  line.json ? print_json(subjects) : print_text(subjects, device.gpu);
  return std::ranges::all_of(subjects, &Verdict::ok, &Subject::verdict) ? 0 : 1;
}

}  // namespace gemmtune
