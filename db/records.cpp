// What follows from a record alone.
#include "db/records.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr std::array<std::string_view, 6> kStatusNames = {"ok",           "compile_error", "local_memory",
                                                          "wrong_result", "fault",         "timeout"};

}  // namespace

Target target_of(const Gpu& gpu) {
  if (!gpu.name.empty()) return {gpu.arch, gpu.name, gpu.sm_count};
  return {.arch = gpu.arch, .card = gpu.card == arch_of(gpu.arch).typical_gpu().card ? "" : gpu.card};
}

Gpu as_measured(const Gpu& gpu, const std::map<Target, MeasuredRates>& rates) {
  const auto own = rates.find(target_of(gpu));
  return own == rates.end() ? gpu : with_rates(gpu, own->second);
}

std::optional<Gpu> gpu_of(const Target& target) {
  const Arch* arch = find_arch(target.arch);
  if (arch == nullptr) return std::nullopt;
  const Card* card = find_card(target.is_estimate() ? target.card : target.gpu);
  if (card == nullptr) card = kin_of(target.gpu, target.arch);
  Gpu gpu = card != nullptr && card->arch == target.arch ? card->gpu() : arch->typical_gpu();
  if (target.is_estimate()) return gpu;
  gpu.name = target.gpu;
  gpu.sm_count = target.sm_count;
  return gpu;
}

std::string assumed_card(const Target& target) {
  return target.card.empty() ? gpu_of(target).value_or(Gpu{.card = "unknown card"}).card : target.card;
}

std::string to_string(Status status) { return std::string(kStatusNames.at(static_cast<std::size_t>(status))); }

Status parse_status(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) throw Error(concat("unknown status ", quote(name)));
  return static_cast<Status>(found - kStatusNames.begin());
}

bool failure_stands(const Trial& earlier, const Trial& today, int driver) {
  if (earlier.status == Status::ok || earlier.source_hash != today.source_hash || earlier.compiler != today.compiler)
    return false;
  if (earlier.status == Status::wrong_result) return true;
  return earlier.driver == 0 ? earlier.status == today.status : driver == 0 || earlier.driver == driver;
}

std::string Kernel::hash() const { return content_hash({image, recipe, to_text(oldest_driver)}); }

bool Winner::was_disturbed() const {
  return trial.timing && (trial.timing->gpu_was_shared() || 100 * trial.timing->spread > kWidestIdleSpreadPercent);
}

}  // namespace gemmtune
