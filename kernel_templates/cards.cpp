#include "kernel_templates/cards.hpp"

#include <algorithm>
#include <cctype>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

// A tensor rate is the data sheet's dense fp16 rate with fp32 sums, over the SMs and the clock. Hopper's are what
// `mma.sync` reaches, and Blackwell's data centre cards have Ampere's, since their own takes other instructions.
// GTX 16xx cards have no tensor cores, and work through such an instruction piece by piece.
constexpr Card kCards[] = {
    {"T4", 75, 40, 1590, 320, 4096, 512},
    {"GTX 1650", 75, 14, 1665, 128, 1024, 7},
    {"GTX 1660 Ti", 75, 24, 1770, 288, 1536, 7},
    {"RTX 2080 Ti", 75, 68, 1545, 616, 5632, 256},
    {"A100", 80, 108, 1410, 2039, 40960, 1024, "A100 80GB,A100 SXM,A100 SXM 80GB,A100 SXM4 80GB"},
    {"A100 PCIe", 80, 108, 1410, 1935, 40960, 1024, "A100 80GB PCIe,A100 PCIe 80GB"},
    {"A100 40GB", 80, 108, 1410, 1555, 40960, 1024, "A100 SXM 40GB,A100 SXM4 40GB,A100 PCIe 40GB"},
    {"RTX 3090", 86, 82, 1695, 936, 6144, 256},
    {"RTX 3060", 86, 28, 1777, 360, 3072, 256},
    {"A10", 86, 72, 1695, 600, 6144, 512},
    {"A10G", 86, 80, 1710, 600, 6144, 256},
    {"A40", 86, 84, 1740, 696, 6144, 512},
    {"RTX A6000", 86, 84, 1800, 768, 6144, 512},
    {"Jetson AGX Orin", 87, 16, 1300, 205, 4096, 1024, "Orin,AGX Orin"},
    {"RTX 4090", 89, 128, 2520, 1008, 73728, 256},
    {"L4", 89, 58, 2040, 300, 49152, 512},
    {"L40", 89, 142, 2490, 864, 98304, 256},
    {"L40S", 89, 142, 2520, 864, 98304, 512},
    {"H100 SXM", 90, 132, 1980, 3350, 51200, 1300, "H100,H100 SXM5,H100 80GB HBM3"},
    {"H100 PCIe", 90, 114, 1755, 2000, 51200, 1300},
    {"H200", 90, 132, 1980, 4814, 61440, 1300, "H200 SXM"},
    {"H20", 90, 78, 1980, 4000, 61440, 512},
    {"B200", 100, 148, 1960, 7700, 129024, 1024},
    {"Jetson AGX Thor", 110, 20, 1570, 273, 32768, 1024, "Thor,AGX Thor"},
    {"RTX 5090", 120, 170, 2407, 1792, 98304, 256},
    {"RTX PRO 6000", 120, 188, 2617, 1792, 131072, 512},
    {"DGX Spark", 121, 48, 2400, 273, 24576, 512, "GB10"},
};

/// Its letters and digits, word by word, without those of a brand.
std::vector<std::string> words_of(std::string_view name) {
  std::string text = lowercase(name);
  std::ranges::replace_if(text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words;
  for (std::string_view word : split(text, ' ')) {
    for (const std::string_view brand : {"nvidia", "geforce", "tesla", "rtx", "gtx"}) {
      if (word.starts_with(brand)) word.remove_prefix(brand.size());
    }
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

Gpu Card::gpu() const {
  return {.arch = arch,
          .sm_count = sm_count,
          .clock_mhz = clock_mhz,
          .memory_gb_per_s = memory_gb_per_s,
          .l2_kib = l2_kib,
          .tensor_rate = tensor_rate,
          .card = std::string(name)};
}

Gpu Arch::typical_gpu() const {
  const int like = version == 101 ? 110 : version;  // its name before CUDA 13
  const int nearest = (std::ranges::upper_bound(kCards, like, {}, &Card::arch) - 1)->arch;
  Gpu gpu = std::ranges::find(kCards, nearest, &Card::arch)->gpu();
  gpu.arch = version;
  gpu.tensor_rate = rates.mma_f32;
  return gpu;
}

std::span<const Card> cards() { return kCards; }

const Card* find_card(std::string_view name) {
  const std::string wanted = join(words_of(name), "");
  const auto is_wanted = [&](std::string_view known) { return join(words_of(known), "") == wanted; };
  const auto* found = std::ranges::find_if(kCards, [&](const Card& card) {
    return is_wanted(card.name) || std::ranges::any_of(split(card.other_names, ','), is_wanted);
  });
  return wanted.empty() || found == std::end(kCards) ? nullptr : found;
}

const Card& card_named(std::string_view name) {
  if (const Card* card = find_card(name)) return *card;
  throw InputError(concat("unknown card ", quote(name), "; choose from ", join(kCards, ", ", &Card::name)));
}

const Card* kin_of(std::string_view driver_name, int arch) {
  const std::vector<std::string> words = words_of(driver_name);
  const auto* found = std::ranges::find_if(kCards, [&](const Card& card) {
    return card.arch == arch && std::ranges::count(words, words_of(card.name).front()) > 0;
  });
  return found == std::end(kCards) ? nullptr : found;
}

}  // namespace gemmtune
