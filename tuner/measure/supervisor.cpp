#include "tuner/measure/supervisor.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "kernel_templates/cost_model.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/measure/power_limit.hpp"
#include "tuner/measure/statistics.hpp"

namespace gemmtune {
namespace {

/// The samples are of those `measurements` that have no failure.
void enter_times(const RaceSamples& samples, const RaceRules& rules, bool power_hungry,
                 std::vector<Measurement>& measurements) {
  const std::vector<std::optional<Timing>> timings = summarise_race(samples.kernels, rules);
  const std::vector<std::size_t> left = contention(samples.kernels, rules).left;
  std::size_t next = 0;
  for (Measurement& measurement : measurements) {
    if (!measurement.verdict.ok()) continue;
    measurement.outpaced = std::ranges::count(left, next) == 0;
    const double clock_mhz = next < samples.clocks_mhz.size() ? mean_clock_mhz(samples.clocks_mhz[next]) : 0;
    measurement.throttled = was_throttled(clock_mhz, samples.resting_mhz, power_hungry);
    measurement.timing = timings[next++];
    if (measurement.timing && clock_mhz > 0) measurement.timing->method += fmt::format(" at {:.0f} MHz", clock_mhz);
    if (!measurement.timing) measurement.verdict = {Status::fault, "the GPU's timer gave a reading that is no time"};
  }
}

}  // namespace

Supervisor::Supervisor(RemoteGpu& gpu, Gpu card, int device, std::string probes, Kernel known_good)
    : gpu_(gpu),
      card_(std::move(card)),
      device_(device),
      probes_(std::move(probes)),
      known_good_(std::move(known_good)) {
  start_worker();
  rates_ = gpu_.measure_rates();
  if (rates_) card_ = with_rates(card_, *rates_);
  gpu_.pace_by(card_);
}

void Supervisor::start_worker() {
  std::string trouble;
  try {
    gpu_.open(device_, probes_);
    const Verdict verdict = gpu_.check(known_good_, entry_checks(dense_problem(200, 136, 264)));
    if (verdict.ok()) return;
    trouble = verdict.reason;
  } catch (const Error& error) {
    trouble = error.what();
  }
  gpu_.stop();
  throw Error(
      fmt::format("GPU {} failed to run a kernel that is known to be good ({}); check it with nvidia-smi, then run the "
                  "same command again",
                  device_, trouble));
}

template <class Work>
Verdict Supervisor::attempt(const Work& work, bool guarded) {
  Verdict verdict;
  try {
    verdict = work();
    // A kernel that gets C wrong may have written anywhere else too, unless guard pages held it in.
    if (guarded || verdict.status != Status::wrong_result) return verdict;
    gpu_.stop();
  } catch (const WorkerDied& error) {
    verdict = {Status::fault, error.what()};
  } catch (const DeadlineMissed& error) {
    verdict = {Status::timeout, error.what()};
  }
  start_worker();
  return verdict;
}

void Supervisor::prepare(const Check& check) {
  const Verdict verdict = attempt([&] {
    gpu_.prepare(check);
    return Verdict{};
  });
  if (!verdict.ok())
    throw ReferenceFailed(
        fmt::format("the reference for {} can't be computed: {}", to_string(check.problem), verdict.reason));
}

// A large check goes by itself, since a small card may have room for just one.
Verdict Supervisor::check(const Kernel& kernel, const std::vector<Check>& checks) {
  const auto is_large = [](const Check& one) { return one.problem.flops() > 2e9; };
  const bool guarded = card_.maps_memory && std::ranges::all_of(checks, &Check::guarded);
  Verdict passed;
  for (auto first = checks.begin(); first != checks.end();) {
    const auto end = is_large(*first) ? first + 1 : std::find_if(first, checks.end(), is_large);
    if (is_large(*first)) prepare(*first);
    Verdict verdict = attempt([&] { return gpu_.check(kernel, {first, end}); }, guarded);
    // A small check's reference is worked out along with it, and may be what killed the worker.
    if (verdict.status == Status::fault || verdict.status == Status::timeout)
      std::for_each(first, end, [this](const Check& one) { prepare(one); });
    if (!verdict.ok()) return verdict;
    passed.bits += verdict.bits;
    first = end;
  }
  return passed;
}

Verdict Supervisor::check_invariance(const Kernel& kernel, const Problem& problem, const Kernel& general) {
  std::vector<Check> checks = entry_checks(problem);
  Verdict own = check(kernel, checks);
  if (!own.ok()) return own;
  for (Check& one : checks) one.in_slices = true;
  const Verdict wanted = check(general, checks);
  if (!wanted.ok())
    throw ReferenceFailed("invariance can't be checked, since the general kernel fails: " + wanted.reason);
  if (own.bits == wanted.bits) return own;
  return {Status::wrong_result,
          fmt::format("on {}: its rows have other bits than in other batches", to_string(problem))};
}

bool Supervisor::gpu_is_shared(Seconds stands_for) {
  if (Clock::now() - seen_idle_ < stands_for) return false;
  const bool shared = gpu_.is_shared();
  seen_idle_ = shared ? Clock::time_point() : Clock::now();
  return shared;
}

bool Supervisor::reaches_power_limit(const Problem& problem, const Kernel& kernel) {
  return !is_all_latency(problem, card_) && race({problem, {kernel}, kLimitTest}).measurements.front().throttled;
}

RaceResult Supervisor::check_and_race(Race race, bool allow_local_memory) {
  std::vector<Measurement> measurements;
  for (const Kernel& kernel : race.kernels) {
    std::vector<Check> checks = checks_to_enter(race.problem, kernel);
    for (Check& one : checks) one.allow_local_memory = allow_local_memory;
    measurements.push_back({check(kernel, checks)});
    constexpr int kRoundsForALongOne = 6;
    if (measurements.back().verdict.ok() && !race.rules.is_sustained() && reaches_power_limit(race.problem, kernel))
      race.rules = sustained_at_length(race.rules, std::max(2, race.rules.rounds / kRoundsForALongOne));
  }
  return race_survivors(race, std::move(measurements));
}

RaceResult Supervisor::race_survivors(const Race& race, std::vector<Measurement> measurements) {
  RaceResult result{std::move(measurements), {}, {}, race.rules};
  RaceSamples samples;
  const auto run = [&](const Race& round) {
    return attempt([&] {
      samples = round.kernels.empty() ? RaceSamples{} : gpu_.race(round);
      return Verdict{};
    });
  };
  const auto run_survivors = [&] {
    Race rest{race.problem, {}, result.rules};
    for (std::size_t i = 0; i < race.kernels.size(); ++i) {
      if (result.measurements[i].verdict.ok()) rest.kernels.push_back(race.kernels[i]);
    }
    return run(rest);
  };

  if (outlasts_watchdog_in_cublas(race.problem, card_)) result.rules.with_cublas = result.rules.with_cublas_lt = false;
  if (!run_survivors().ok()) {
    // Any of them may be the cause, so each races alone, and those that get through race again.
    const RaceRules alone{.rounds = race.rules.rounds, .turn_ms = race.rules.turn_ms};
    for (std::size_t i = 0; i < race.kernels.size(); ++i) {
      Verdict& verdict = result.measurements[i].verdict;
      if (verdict.ok()) verdict = run({race.problem, {race.kernels[i]}, alone});
    }
    Verdict again = run_survivors();
    // A yardstick's launch may be the one that outlasts a display's watchdog.
    for (bool* yardstick : {&result.rules.with_cublas_lt, &result.rules.with_cublas}) {
      if (!again.ok() && std::exchange(*yardstick, false)) again = run_survivors();
    }
    if (!again.ok()) {
      throw ReferenceFailed(
          fmt::format("timing {} fails, through no one kernel's fault: {}", to_string(race.problem), again.reason));
    }
  }

  enter_times(samples, race.rules, is_power_hungry(race.problem, card_), result.measurements);
  result.cublas = summarise(samples.cublas, race.rules);
  result.cublas_lt = summarise(samples.cublas_lt, race.rules);
  return result;
}

}  // namespace gemmtune
