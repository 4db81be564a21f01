#include "tuner/inspect/footprint.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/text.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::ordered_json;

/// A kernel with local memory can take a second for a call, so a short race finds out how long a one is affordable.
RaceResult race_within_seconds(Supervisor& supervisor, Race race) {
  constexpr int kFewestRounds = 3;
  constexpr int kMostRounds = 24;
  constexpr double kAllowedMs = 3000;
  race.rules = {.rounds = kFewestRounds, .turn_ms = 4, .with_cublas = true};
  RaceResult short_race = supervisor.check_and_race(race, true);
  if (short_race.rules.is_sustained()) return short_race;
  double round_ms = race.rules.turn_ms;
  for (const Measurement& measurement : short_race.measurements) {
    if (measurement.timing) round_ms += std::max(race.rules.turn_ms, 2 * measurement.timing->microseconds / 1e3);
  }
  race.rules.rounds = std::min(kMostRounds, static_cast<int>(kAllowedMs / round_ms));
  return race.rules.rounds > 2 * kFewestRounds ? supervisor.check_and_race(race, true) : short_race;
}

std::string local_memory_text(const FunctionResources& local) {
  if (!local.uses_local_memory()) return "none: no stack frame, no spills";
  return fmt::format("{} bytes of stack frame, {} of spill stores, {} of spill loads", local.stack_bytes,
                     local.spill_store_bytes, local.spill_load_bytes);
}

std::string waves_text(const Footprint& footprint) {
  const auto waves = footprint.waves();
  if (!waves) return "";
  const Gpu& gpu = footprint.gpu;
  return labelled("waves", fmt::format("{}, on {}{} SMs{}", to_string(*waves), gpu.name.empty() ? "an assumed " : "",
                                       gpu.sm_count, footprint.persistent ? "; persistent" : ""));
}

/// The kernels, then cuBLAS.
std::vector<std::pair<std::string, Measurement>> rows_of(const TimeTrial& trial) {
  std::vector<std::pair<std::string, Measurement>> rows;
  rows.reserve(trial.measurements.size() + 1);
  for (std::size_t i = 0; i < trial.measurements.size(); ++i) rows.emplace_back(trial.labels[i], trial.measurements[i]);
  if (trial.cublas) rows.emplace_back("cuBLAS", Measurement()).second.timing = trial.cublas;
  return rows;
}

std::optional<double> speed_against(const Timing& own, const std::optional<Timing>& other) {
  return other ? std::optional(other->microseconds / own.microseconds) : std::nullopt;
}

}  // namespace

std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("{:<15}{}\n", label, printable(std::string(text)));
}

std::string footprint_text(const Footprint& footprint) {
  const Occupancy occupancy = footprint.occupancy();
  return labelled("block",
                  fmt::format("{} threads{}", footprint.threads,
                              footprint.cluster > 1 ? fmt::format(", in clusters of {}", footprint.cluster) : "")) +
         labelled("registers", fmt::format("{} a thread", footprint.registers)) +
         labelled("shared memory", fmt::format("{} bytes a block, of at most {}", grouped(footprint.shared_bytes),
                                               grouped(arch_of(footprint.gpu.arch).shared_bytes_per_block()))) +
         labelled("local memory", local_memory_text(footprint.local)) + labelled("occupancy", to_string(occupancy)) +
         labelled("", "room for blocks: " + limits_text(occupancy)) + waves_text(footprint);
}

Json footprint_json(const Footprint& footprint) {
  const Occupancy occupancy = footprint.occupancy();
  const FunctionResources& local = footprint.local;
  Json json{{"threads", footprint.threads},
            {"cluster", footprint.cluster},
            {"registers", footprint.registers},
            {"shared_bytes", footprint.shared_bytes},
            {"local_bytes", std::max(local.stack_bytes, local.spill_store_bytes)},
            {"stack_bytes", local.stack_bytes},
            {"spill_store_bytes", local.spill_store_bytes},
            {"spill_load_bytes", local.spill_load_bytes},
            {"occupancy",
             {{"blocks_per_sm", occupancy.blocks_per_sm},
              {"warps_per_sm", occupancy.warps_per_sm},
              {"share", occupancy.share_of_warps()},
              {"limited_by", occupancy.limited_by()}}},
            {"waves", nullptr}};
  for (const Occupancy::Limit& limit : occupancy.limits)
    json["occupancy"]["limits"][std::string(limit.resource)] = limit.blocks ? Json(*limit.blocks) : Json();
  if (const auto waves = footprint.waves()) {
    json["waves"] = {{"count", waves->count},
                     {"blocks", waves->blocks},
                     {"blocks_per_wave", waves->blocks_per_wave},
                     {"last_fill", waves->last_fill},
                     {"sm_count", footprint.gpu.sm_count},
                     {"persistent", footprint.persistent}};
  }
  return json;
}

TimeTrial time_trial(Supervisor& supervisor, const Problem& problem, const std::vector<Runner>& runners) {
  log_info(fmt::format("Checking and timing {}{}", runners.size(), runners.size() == 1 ? " kernel" : " kernels"));
  Race race{.problem = problem};
  std::vector<std::string> labels;
  for (const Runner& runner : runners) {
    labels.push_back(runner.label);
    race.kernels.push_back(runner.kernel);
  }
  const RaceResult raced = race_within_seconds(supervisor, race);
  return {problem, labels, raced.measurements, raced.cublas};
}

std::string time_trial_text(const TimeTrial& trial, const Gpu& gpu) {
  Table table({"kernel", ">time (us)", ">spread", ">TFLOP/s", ">vs first", ">vs cuBLAS", "not timed"});
  for (const auto& [label, measurement] : rows_of(trial)) {
    if (const std::optional<Timing>& timing = measurement.timing) {
      table.add({label, fixed(timing->microseconds, 2), fixed(100 * timing->spread, 1) + '%',
                 fixed(teraflops(trial.problem, timing->microseconds), 1),
                 fixed(speed_against(*timing, trial.measurements.front().timing), 3),
                 fixed(speed_against(*timing, trial.cublas), 3), ""});
    } else {
      table.add({label, "", "", "", "", "",
                 fmt::format("{}: {}", to_string(measurement.verdict.status), measurement.verdict.reason)});
    }
  }
  return fmt::format("Measured on {} in one race, and not stored; above 1 is faster\n{}", to_string(target_of(gpu)),
                     table.text());
}

Json time_trial_json(const TimeTrial& trial) {
  Json array = Json::array();
  for (const auto& [label, measurement] : rows_of(trial)) {
    const std::optional<Timing>& timing = measurement.timing;
    array.push_back({{"kernel", label},
                     {"status", to_string(measurement.verdict.status)},
                     {"reason", measurement.verdict.reason},
                     {"time_us", timing ? Json(timing->microseconds) : Json()},
                     {"spread", timing ? Json(timing->spread) : Json()},
                     {"tflops", timing ? Json(teraflops(trial.problem, timing->microseconds)) : Json()}});
  }
  return array;
}

}  // namespace gemmtune
