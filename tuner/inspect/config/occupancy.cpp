#include "tuner/inspect/config/occupancy.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include "kernel_templates/device/basics.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr int kMostThreads = 1024;

/// An SM has four cores. A warp takes its registers from one of them, eight for each thread at a time.
std::optional<int> room_in_registers(int warps, int registers) {
  constexpr int kCores = 4;
  constexpr int kRegistersPerCore = 16384;
  if (registers == 0) return std::nullopt;
  if (registers > 256) return 0;
  return kCores * (kRegistersPerCore / (round_up(registers, 8) * kWarpSize)) / warps;
}

std::optional<int> room_in_shared_memory(const Arch& arch, std::int64_t bytes) {
  if (bytes > arch.shared_bytes_per_block()) return 0;
  const int taken = round_up(static_cast<int>(bytes) + arch.reserved_shared_bytes(), arch.version >= 80 ? 128 : 256);
  return taken == 0 ? std::nullopt : std::optional(arch.shared_bytes_per_sm() / taken);
}

std::string in_words(std::string_view resource) {
  std::string words(resource);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(double share) { return fmt::format("{}%", std::lround(100 * share)); }

}  // namespace

std::vector<std::string> Occupancy::limited_by() const {
  std::vector<std::string> resources;
  for (const Limit& limit : limits) {
    if (limit.blocks == blocks_per_sm) resources.emplace_back(limit.resource);
  }
  return resources;
}

Occupancy occupancy_of(const Arch& arch, int threads, int registers, std::int64_t shared_bytes) {
  const int warps = (threads - 1) / kWarpSize + 1;
  Occupancy result{.blocks_per_sm = arch.blocks_per_sm, .most_warps_per_sm = arch.threads_per_sm / kWarpSize};
  result.limits = {{"registers", room_in_registers(warps, registers)},
                   {"shared_memory", room_in_shared_memory(arch, shared_bytes)},
                   {"threads", threads > kMostThreads ? 0 : result.most_warps_per_sm / warps},
                   {"blocks", arch.blocks_per_sm}};
  for (const Occupancy::Limit& limit : result.limits) {
    if (limit.blocks) result.blocks_per_sm = std::min(result.blocks_per_sm, *limit.blocks);
  }
  result.warps_per_sm = result.blocks_per_sm * warps;
  return result;
}

std::string to_string(const Occupancy& occupancy) {
  const std::string causes = join(occupancy.limited_by(), " and ", in_words);
  if (occupancy.blocks_per_sm == 0) return "no block fits on an SM, for its " + causes;
  return fmt::format("{} per SM, {} of {} warps ({}), limited by {}", counted(occupancy.blocks_per_sm, "block"),
                     occupancy.warps_per_sm, occupancy.most_warps_per_sm, percent(occupancy.share_of_warps()), causes);
}

std::string limits_text(const Occupancy& occupancy) {
  return join(occupancy.limits, ", ", [](const Occupancy::Limit& limit) {
    return fmt::format("{} {}", in_words(limit.resource), limit.blocks ? fmt::to_string(*limit.blocks) : "any");
  });
}

std::optional<Waves> waves_of(std::int64_t blocks, int blocks_per_sm, int sm_count, int cluster) {
  const std::int64_t per_wave = std::int64_t{blocks_per_sm} * sm_count / cluster * cluster;
  if (blocks == 0 || per_wave == 0) return std::nullopt;
  const std::int64_t count = ceil_div(blocks, per_wave);
  const auto last = static_cast<double>(blocks - (count - 1) * per_wave);
  return Waves{blocks, per_wave, count, last / static_cast<double>(per_wave)};
}

std::string to_string(const Waves& waves) {
  return fmt::format("{} in {} of {}{}{} full", counted(waves.blocks, "block"), counted(waves.count, "wave"),
                     waves.blocks_per_wave, waves.count == 1 ? ", " : ", the last ", percent(waves.last_fill));
}

}  // namespace gemmtune
