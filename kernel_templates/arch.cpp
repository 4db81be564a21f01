#include "kernel_templates/arch.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

// The limits are exact. The rates and typical cards are round figures, which only ever order candidates.
constexpr Arch kArchitectures[] = {
    {75, 64, 1024, 16, {512, 512, 64, 128}, 20, {40, 1590, 320, 4096}},
    {80, 163, 2048, 32, {1024, 1024, 64, 256}, 36, {108, 1410, 2000, 40960}},
    {86, 99, 1536, 16, {256, 512, 128, 128}, 20, {82, 1700, 940, 6144}},
    {87, 163, 1536, 16, {1024, 1024, 128, 256}, 24, {16, 1300, 200, 4096}},
    {88, 99, 1536, 16, {256, 512, 128, 128}, 20, {16, 1300, 200, 4096}},
    {89, 99, 1536, 24, {256, 512, 128, 128}, 18, {128, 2520, 1000, 73728}},
    {90, 227, 2048, 32, {1300, 1300, 128, 256}, 256, {132, 1980, 3350, 51200}},
    {100, 227, 2048, 32, {1024, 1024, 128, 128}, 48, {148, 1960, 8000, 129024}},
    {101, 227, 1536, 24, {1024, 1024, 128, 128}, 24, {20, 1570, 270, 32768}},  // sm_110's name before CUDA 13
    {103, 227, 2048, 32, {1024, 1024, 128, 128}, 48, {148, 1960, 8000, 129024}},
    {110, 227, 1536, 24, {1024, 1024, 128, 128}, 24, {20, 1570, 270, 32768}},
    {120, 99, 1536, 24, {256, 512, 128, 128}, 20, {170, 2410, 1790, 98304}},
    {121, 99, 1536, 24, {512, 512, 128, 128}, 20, {48, 2400, 270, 24576}},
};

[[noreturn]] void refuse(std::string_view name) {
  const auto choices = join(kArchitectures, ", ", [](const Arch& arch) { return arch_name(arch.version); });
  throw InputError(concat("unknown architecture ", quote(name), "; choose from ", choices));
}

}  // namespace

Gpu Arch::typical_gpu() const {
  return {"", version, typical.sm_count, typical.clock_mhz, typical.memory_gb_per_s, typical.l2_kib};
}

std::span<const Arch> architectures() { return kArchitectures; }

const Arch& arch_of(int version) {
  const auto* found = std::ranges::find(kArchitectures, version, &Arch::version);
  if (found == std::end(kArchitectures)) refuse(arch_name(version));
  return *found;
}

const Arch& parse_arch(std::string_view text) {
  std::string bare = lowercase(trim(text));
  if (bare.starts_with("sm_")) bare.erase(0, 3);
  if (bare == "90a" || bare == "9.0a") bare.pop_back();
  for (const Arch& arch : kArchitectures) {
    if (bare == to_text(arch.version) || bare == concat(arch.version / 10, '.', arch.version % 10)) return arch;
  }
  refuse(text);
}

std::string arch_name(int version) { return concat("sm_", version); }

}  // namespace gemmtune
