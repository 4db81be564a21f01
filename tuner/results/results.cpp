#include "tuner/results/results.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/measure/yardstick.hpp"

namespace gemmtune {

std::string to_string(const Target& target) {
  if (target.is_estimate())
    return fmt::format("{} ({} assumed)", arch_name(target.arch), printable(assumed_card(target)));
  return fmt::format("{} ({}, {} SMs)", printable(target.gpu), arch_name(target.arch), target.sm_count);
}

std::optional<double> microseconds_of(const std::optional<Timing>& timing) {
  return timing ? std::optional(timing->microseconds) : std::nullopt;
}

Record trial_record(const Key& key, const Trial& trial) {
  const Problem& problem = key.problem;
  const std::optional<Timing>& timing = trial.timing;
  const bool estimated = key.target.is_estimate();
  Record record;
  write_fields(problem, [&record](const char* name, const auto& value) { record.add(name, value); });
  record.add("arch", arch_name(key.target.arch));
  record.add("gpu", estimated ? std::nullopt : std::optional(key.target.gpu));
  record.add("card", estimated ? std::optional(assumed_card(key.target)) : std::nullopt);
  record.add("family", trial.config.family).add("config", trial.config);
  const bool built_in = key.source_template.empty();
  record.add("template", built_in ? std::nullopt : std::optional(key.source_template));
  const std::string without_gpu = built_in ? "estimated" : "unchecked";
  record.add("origin", estimated ? without_gpu : "measured").add("time_us", microseconds_of(timing));
  record.add("spread", timing ? std::optional(timing->spread) : std::nullopt);
  record.add("tflops", timing ? std::optional(teraflops(problem, timing->microseconds)) : std::nullopt);
  record.add("registers", trial.registers).add("local_bytes", trial.local_bytes());
  return record;
}

Record winner_record(const Winner& winner) {
  const auto way =
      winner.cublas_ratio ? std::optional<std::string>(name_of(cublas_way(winner.key.problem))) : std::nullopt;
  return trial_record(winner.key, winner.trial).add("vs_cublas", winner.cublas_ratio).add("cublas_way", way);
}

std::string winners_text(const std::vector<NamedWinner>& winners) {
  std::map<Target, Table> tables;
  const Table blank({"name", "shape", ">time (us)", ">spread", ">TFLOP/s", ">vs cuBLAS", "cuBLAS ran", ">registers",
                     "template", "config"});
  for (const auto& [name, winner] : winners) {
    const std::optional<Timing>& timing = winner.trial.timing;
    tables.try_emplace(winner.key.target, blank)
        .first->second.add(
            {name, to_string(winner.key.problem), fixed(microseconds_of(timing), 2),
             timing ? fixed(100 * timing->spread, 1) + '%' : "",
             timing ? fixed(teraflops(winner.key.problem, timing->microseconds), 1) : "", fixed(winner.cublas_ratio, 3),
             winner.cublas_ratio ? cublas_note(winner.key.problem) : "", fmt::to_string(winner.trial.registers),
             winner.key.source_template,
             winner.key.source_template.empty() ? to_string(winner.trial.config) : settings_text(winner.trial.config)});
  }
  return join(tables, "\n", [](const auto& entry) {
    const auto& [target, table] = entry;
    return fmt::format(target.is_estimate()
                           ? fmt::runtime("Estimated for {}: ranked by the cost model, never run or timed\n{}")
                           : fmt::runtime("Measured on {}\n{}"),
                       to_string(target), table.text());
  });
}

std::string funnel_text(const Funnel& funnel, bool with_reasons) {
  std::string text;
  const auto line = [&text](std::int64_t count, std::string_view what) {
    text += fmt::format("{:>15}  {}\n", grouped(count), what);
  };
  const auto rejected = [&funnel](Status status) {
    return funnel.rejected.contains(status) ? funnel.rejected.at(status) : 0;
  };

  line(funnel.census.enumerated, "enumerated");
  line(funnel.census.pruned_total(), "pruned");
  // The reasons matter where they explain why a search had little or nothing to choose from.
  if (constexpr std::int64_t kFew = 100;
      with_reasons || funnel.census.enumerated - funnel.census.pruned_total() < kFew) {
    for (const auto& [reason, count] : funnel.census.pruned) line(count, "  because " + printable(reason));
  }
  line(funnel.compiled, funnel.recalled == 0
                            ? "compiled"
                            : fmt::format("compiled ({} of them tried in an earlier run)", funnel.recalled));
  if (rejected(Status::compile_error) > 0) line(rejected(Status::compile_error), "refused by the compiler");
  line(rejected(Status::local_memory), "rejected for local memory");
  line(rejected(Status::wrong_result), "wrong");
  if (rejected(Status::fault) > 0) line(rejected(Status::fault), "faulted");
  if (rejected(Status::timeout) > 0) line(rejected(Status::timeout), "took too long");
  line(funnel.timed, "timed");
  return text;
}

std::string launch_text(const Step& step) {
  const auto sides = [](const Extent& extent) {
    return fmt::format("({}, {}{})", extent.x, extent.y, extent.z == 1 ? "" : fmt::format(", {}", extent.z));
  };
  return fmt::format(
      "block {}, grid {}{}", sides(step.block), sides(step.grid),
      step.shared_bytes == 0 ? "" : fmt::format(", {} bytes of dynamic shared memory", step.shared_bytes));
}

}  // namespace gemmtune
