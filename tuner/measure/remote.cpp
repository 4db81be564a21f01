#include "tuner/measure/remote.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include "kernel_templates/items.hpp"
#include "tuner/measure/limits.hpp"

namespace gemmtune {

using Json = nlohmann::json;

// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds these beside their types
void to_json(Json& json, const Problem& problem) {
  write_fields(problem, [&json](const char* name, const auto& value) { json[name] = value; });
}

void from_json(const Json& json, Problem& problem) {
  problem = read_fields<Problem>(
      [&json]<class Value>(const char* name, const Value& /*like*/) { return json.at(name).get<Value>(); });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, name, arch, sm_count, clock_mhz, memory_gb_per_s, l2_kib, tensor_rate,
                                   memory_mib, maps_memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasuredRates, clock_mhz, tensor_rate, memory_gb_per_s, l2_rate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inventory, gpus, driver, why_none)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, problem, inputs, alpha, beta, runs, guarded, allow_local_memory, in_slices,
                                   shares_b, in_parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, status, reason, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, image, recipe, oldest_driver)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RaceRules, rounds, turn_ms, separated, with_cublas, with_cublas_lt, rounds_per_stage,
                                   tie, settle_ms, preheat_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Race, problem, kernels, rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RaceSamples, kernels, cublas, cublas_lt, clocks_mhz, resting_mhz)
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// Starting the driver, or loading cuBLAS from a network disk, can take this long with nothing wrong.
constexpr Seconds kStartUp(120);

// MessagePack, since it carries a cubin's bytes and a NaN as they are.
std::string pack(const Json& value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

Json unpack(const std::string& bytes) { return Json::from_msgpack(bytes); }

Json answer(GpuService& service, const std::string& verb, const Json& request) {
  if (verb == "inventory") return service.inventory();
  if (verb == "check") return service.check(request.at(0), request.at(1));
  if (verb == "race") return service.race(request);
  if (verb == "is shared") return service.is_shared();
  if (verb == "rates") {
    const std::optional<MeasuredRates> rates = service.measure_rates();
    return rates ? Json(*rates) : Json();
  }
  if (verb == "prepare") service.prepare(request);
  if (verb == "warm up") service.warm_up(request);
  if (verb == "open") service.open(request.at(0), request.at(1));
  return nullptr;
}

}  // namespace

std::string RemoteGpu::ask(const std::string& verb, const std::string& request, Seconds patience) {
  const Message reply = worker_.ask({verb, request}, patience);
  if (reply.at(0) == "done") return reply.at(1);
  if (reply.at(0) == "out of memory") throw OutOfGpuMemory(reply.at(1));
  stop();
  throw WorkerDied(reply.at(1));
}

void RemoteGpu::pace_by(const Gpu& card) {
  slowest_flops_ = slowest_flops(card);
  sm_count_ = card.sm_count;
}

Seconds RemoteGpu::slowest_reference(const Problem& problem) const {
  return slowest_call(problem) + Seconds((reference_flops(problem, sm_count_) - problem.flops()) / slowest_flops_);
}

Seconds RemoteGpu::slowest_call(const Problem& problem) const {
  constexpr double kSlowestBytes = 5e9;
  double elements = 0;
  for (const MatrixShape& shape : {all_of_a(problem), all_of_b(problem), all_of_c(problem)})
    elements += static_cast<double>(shape.lines) * static_cast<double>(shape.ld);
  return Seconds(problem.flops() / slowest_flops_ + elements * kHalfBytes / kSlowestBytes);
}

std::optional<MeasuredRates> RemoteGpu::measure_rates() {
  const Json rates = unpack(ask("rates", pack(nullptr), kStartUp));
  return rates.is_null() ? std::nullopt : std::optional(rates.get<MeasuredRates>());
}

void RemoteGpu::prepare(const Check& check) {
  ask("prepare", pack(check), patience_ + slowest_reference(check.problem));
}

Inventory RemoteGpu::inventory() { return unpack(ask("inventory", pack(nullptr), kStartUp)); }

void RemoteGpu::warm_up(int device) { ask("warm up", pack(device), kStartUp); }

void RemoteGpu::open(int device, const std::string& probes) {
  ask("open", pack(Json::array({device, probes})), kStartUp);
}

Verdict RemoteGpu::check(const Kernel& kernel, const std::vector<Check>& checks) {
  Seconds patience = patience_;
  for (const Check& one : checks)
    patience += slowest_reference(one.problem) + slowest_call(one.problem) * (one.runs - 1);
  return unpack(ask("check", pack(Json::array({kernel, checks})), patience));
}

RaceSamples RemoteGpu::race(const Race& race) {
  const auto turns = static_cast<double>(race.kernels.size() + 2) * (race.rules.rounds + 2);
  // Our kernels are at least ten times as fast as the slowest call. A user's first attempt may not be.
  const bool any_direct = std::ranges::any_of(race.kernels, &Kernel::is_direct);
  const Seconds turn =
      slowest_call(race.problem) * (any_direct ? 2 : 0.1) + Seconds((race.rules.settle_ms + race.rules.turn_ms) / 100);
  const Seconds patience = patience_ + turns * turn + Seconds(race.rules.preheat_ms / 100);
  return unpack(ask("race", pack(race), patience + (race.rules.with_cublas ? kStartUp : Seconds(0))));
}

bool RemoteGpu::is_shared() { return unpack(ask("is shared", pack(nullptr), kStartUp)); }

void serve_gpu(GpuService& service) {
  serve([&](const Message& request) -> Message {
    try {
      return {"done", pack(answer(service, request.at(0), unpack(request.at(1))))};
    } catch (const OutOfGpuMemory& error) {
      return {"out of memory", error.what()};
    } catch (const std::exception& error) {
      return {"failed", error.what()};
    }
  });
}

}  // namespace gemmtune
