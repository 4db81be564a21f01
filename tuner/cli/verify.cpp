// gemmtune verify

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmtune {
namespace {

struct VerifyFlags : BuildFlags {
  std::optional<int> device;
  std::optional<int> samples;
  unsigned seed = 1;
};

std::vector<Subject> subjects_for(const VerifyFlags& line, const Selection& selection, const Gpu& gpu,
                                  Builder& builder) {
  if (!line.samples) return stored_subjects(Database::open_to_read(database_path(line)), selection, gpu, builder);
  log_info(fmt::format("Compiling {} random configs", *line.samples));
  const Sampling sampling{static_cast<std::size_t>(*line.samples),
                          line.seed,
                          read_arch(line.arch).value_or(gpu.arch),
                          read_kind(line),
                          line.families,
                          line.sets,
                          read_shared_limit(line)};
  return sampled_subjects(sampling, selection, gpu, builder);
}

/// Or the library would go on running it. One that went through PTX isn't the stored cubin.
void withdraw_if_wrong(const VerifyFlags& line, const Subject& subject, const Device& device) try {
  if (subject.verdict.status != Status::wrong_result || !subject.runs_natively(device.gpu)) return;
  Trial trial = subject.built.trial;
  trial.status = subject.verdict.status;
  trial.reason = subject.verdict.reason;
  trial.driver = device.driver;
  trial.timing.reset();
  for (const Key& key : database_to_write(line).add_trials(subject.key, {&trial, 1}))
    log_warning(withdrawal_notice(key));
} catch (const InputError& error) {
  log_error(fmt::format("it can't be withdrawn: {}", error.what()));
}

void print_json(const std::vector<Subject>& subjects) {
  JsonArray array;
  for (const auto& [key, built, verdict] : subjects) {
    const auto size = [](std::int64_t value) { return value > 0 ? std::optional(value) : std::nullopt; };
    Record record;
    record.add("m", size(key.problem.m)).add("n", size(key.problem.n)).add("k", size(key.problem.k));
    write_fields(key.problem.kind(), [&record](const char* name, const auto& value) { record.add(name, value); });
    record.add("arch", arch_name(key.target.arch))
        .add("family", built.trial.config.family)
        .add("config", built.trial.config);
    array.print(record.add("status", to_string(verdict.status)).add("reason", verdict.reason));
  }
  array.close();
}

void print_text(const std::vector<Subject>& subjects, const Gpu& gpu) {
  std::map<std::tuple<int, std::string, Dtype, Dtype>, std::pair<int, int>> counts;
  for (const auto& [key, built, verdict] : subjects) {
    auto& [right, failed] =
        counts[{key.target.arch, built.trial.config.family, key.problem.dtype, key.problem.out_dtype}];
    ++(verdict.ok() ? right : failed);
  }
  Table table({"arch", "family", "A and B", "C", ">right", ">failed", "run"});
  for (const auto& [group, count] : counts) {
    const auto& [arch, family, dtype, out_dtype] = group;
    table.add({arch_name(arch), family, to_string(dtype), to_string(out_dtype), fmt::to_string(count.first),
               fmt::to_string(count.second), arch == gpu.arch ? "" : "through PTX"});
  }
  print(fmt::format("Verified on {}\n{}", to_string(target_of(gpu)), table.text()));
}

int run_verify(const VerifyFlags& line) {
  if (!line.samples && (!line.sets.empty() || line.max_smem))
    throw InputError("--set and --max-smem narrow --samples, which is missing");
  if (line.samples && line.source_template)
    throw InputError("--samples draws built-in configs; a search checks all of a template's");
  const Selection selection = read_selection(line);  // a typing error shouldn't wait for the driver
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = machine.require(line.device);
  Supervisor supervisor = supervise(device, builder);

  std::vector<Subject> subjects = subjects_for(line, selection, device.gpu, builder);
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

}  // namespace

Subcommand verify_command() {
  Subcommand command{"verify", "Check stored or random kernels on awkward problems",
                     "  gemmtune verify\n  gemmtune verify --samples 100 --arch sm_75"};
  VerifyFlags& line = command.runs(run_verify);
  command.takes_selection(line, "Kernels for this architecture; an older one's run through PTX");
  command.takes_device(line.device);
  command.takes_template(line);
  command.takes_narrowing(line);
  command.option("--samples", &line.samples, "N", "Check N random configs, not the stored winners").range = {1,
                                                                                                             100'000};
  command.option("--seed", &line.seed, "N", "For the random configs and problems [1]");
  return command;
}

}  // namespace gemmtune
