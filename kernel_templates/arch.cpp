#include "kernel_templates/arch.hpp"

#include <algorithm>

#include <vector>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

// The limits are exact. The rates are round figures, which only ever order candidates.
constexpr Arch kArchitectures[] = {
    {75, 64, 1024, 16, {512, 512, 64, 128}, 20},      {80, 163, 2048, 32, {1024, 1024, 64, 256}, 36},
    {86, 99, 1536, 16, {256, 512, 128, 128}, 20},     {87, 163, 1536, 16, {1024, 1024, 128, 256}, 24},
    {88, 99, 1536, 16, {256, 512, 128, 128}, 20},     {89, 99, 1536, 24, {256, 512, 128, 128}, 18},
    {90, 227, 2048, 32, {1300, 1300, 128, 256}, 256}, {100, 227, 2048, 32, {1024, 1024, 128, 128}, 48},
    {101, 227, 1536, 24, {1024, 1024, 128, 128}, 24},  // sm_110's name before CUDA 13
    {103, 227, 2048, 32, {1024, 1024, 128, 128}, 48}, {110, 227, 1536, 24, {1024, 1024, 128, 128}, 24},
    {120, 99, 1536, 24, {256, 512, 128, 128}, 20},    {121, 99, 1536, 24, {512, 512, 128, 128}, 20},
};

constexpr int kFirstUnforeseen = 101;
constexpr int kLastUnforeseen = 255;

[[noreturn]] void refuse(std::string_view name) {
  const auto choices = join(kArchitectures, ", ", [](const Arch& arch) { return arch_name(arch.version); });
  throw InputError(concat("unknown architecture ", quote(name), "; choose from ", choices));
}

}  // namespace

double Gpu::mma_rate(bool f16_sums) const {
  const Arch::Rates& usual = arch_of(arch).rates;
  const double own = tensor_rate > 0 ? tensor_rate : usual.mma_f32;
  // A card that is held back in fp32 sums alone has the rate of its architecture in fp16 ones.
  return f16_sums && 2 * own >= usual.mma_f32 ? std::max<double>(own, usual.mma_f16) : own;
}

double Gpu::peak_rate(bool f16_sums) const {
  constexpr double kWgmmaRate = 2048;
  const Arch::Rates& usual = arch_of(arch).rates;
  if (arch == 90 && 2 * mma_rate() >= usual.mma_f32) return kWgmmaRate;
  return std::max<double>(mma_rate(f16_sums), f16_sums ? usual.simt_f16 : usual.simt_f32);
}

double Gpu::l2_bytes_per_cycle() const {
  return l2_rate > 0 && arch != 90 ? l2_rate : arch_of(arch).l2_bytes_per_cycle;
}

Gpu with_rates(Gpu gpu, const MeasuredRates& rates) {
  const auto differs = [](double measured, double nominal) {
    return measured < 0.8 * nominal || measured > 1.2 * nominal;
  };
  if (differs(rates.tensor_rate, gpu.mma_rate())) gpu.tensor_rate = rates.tensor_rate;
  if (differs(rates.memory_gb_per_s, gpu.memory_gb_per_s)) gpu.memory_gb_per_s = rates.memory_gb_per_s;
  if (differs(rates.l2_rate, gpu.l2_bytes_per_cycle())) gpu.l2_rate = rates.l2_rate;
  return gpu;
}

std::span<const Arch> architectures() { return kArchitectures; }

const Arch* find_arch(int version) {
  const auto* known = std::ranges::find(kArchitectures, version, &Arch::version);
  if (known != std::end(kArchitectures)) return known;
  static const std::vector<Arch>& newer = *[] {
    auto* all = new std::vector<Arch>;  // for exit handlers too
    for (int each = kFirstUnforeseen; each <= kLastUnforeseen; ++each) {
      const Arch& before = *(std::ranges::upper_bound(kArchitectures, each, {}, &Arch::version) - 1);
      all->push_back({each, 99, 1536, 16, before.rates, before.l2_bytes_per_cycle});
    }
    return all;
  }();
  const bool can_be = version >= kFirstUnforeseen && version <= kLastUnforeseen;
  return can_be ? &newer[static_cast<std::size_t>(version - kFirstUnforeseen)] : nullptr;
}

const Arch& arch_of(int version) {
  const Arch* found = find_arch(version);
  if (found == nullptr) refuse(arch_name(version));
  return *found;
}

const Arch& parse_arch(std::string_view text) {
  std::string bare = lowercase(trim(text));
  if (bare.starts_with("sm_")) bare.erase(0, 3);
  if (bare == "90a" || bare == "9.0a") bare.pop_back();
  for (int version = 0; version <= kLastUnforeseen; ++version) {
    const Arch* arch = find_arch(version);
    if (arch != nullptr && (bare == to_text(version) || bare == concat(version / 10, '.', version % 10))) return *arch;
  }
  refuse(text);
}

std::string arch_name(int version) { return concat("sm_", version); }

}  // namespace gemmtune
