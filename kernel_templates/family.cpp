#include "kernel_templates/family.hpp"

#include <algorithm>
#include <tuple>

#include "kernel_templates/shared_access.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {

std::span<const Family* const> families() {
  static const std::array all{&simt_family(), &mma_family(), &wgmma_family()};
  return all;
}

const Family& family_named(std::string_view name) {
  const auto found = std::ranges::find(families(), lowercase(name), &Family::name);
  if (found == families().end()) {
    throw InputError(concat("unknown family ", quote(name), "; choose from ", join(families(), ", ", &Family::name)));
  }
  return **found;
}

std::string Parameter::spell(int value) const {
  const auto word = std::ranges::find(words, value, &Word::value);
  return word == words.end() ? to_text(value) : to_text(word->text);
}

std::optional<int> Parameter::read(std::string_view text) const {
  if (const auto word = std::ranges::find(words, text, &Word::text); word != words.end()) return word->value;
  const auto found = std::ranges::find(values, parse_integer(text));
  return found != values.end() && spell(*found) == text ? std::optional(*found) : std::nullopt;
}

Task make_task(const Problem& problem, const Gpu& gpu, std::optional<int> shared_limit) {
  const int most = arch_of(gpu.arch).shared_bytes_per_block();
  return {problem, gpu, std::min(most, shared_limit.value_or(most))};
}

std::vector<SharedAccess> Family::shared_accesses(const Values& /*values*/, const Task& /*task*/) const { return {}; }

const Parameter* Family::find_parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters(), name, &Parameter::name);
  return found == parameters().end() ? nullptr : &*found;
}

Config Candidate::config() const {
  Config config{to_text(family->name()), {}};
  for (const Parameter& parameter : family->parameters()) {
    config.settings.push_back({to_text(parameter.name), parameter.spell(values[parameter.id])});
  }
  return config;
}

double Candidate::predicted_us(const Task& task) const {
  return predict_microseconds(family->profile(values, task), task.problem, task.gpu);
}

bool Candidate::operator<(const Candidate& other) const {
  return family == other.family ? values < other.values : family->name() < other.family->name();
}

Candidate general_candidate(const Arch& arch, const Kind& kind) {
  constexpr const char* kMma =
      "BM=128 BN=128 BK=32 TM=64 TN=32 STAGES=2 SMEM=swizzle UNROLL=full UNROLL_K=full SLICES=1 SPLIT_K=1 BAND=8 "
      "UNALIGNED=direct";
  constexpr const char* kSimt =
      "BM=64 BN=64 BK=16 TM=4 TN=4 STAGES=2 SMEM=swizzle UNROLL=full UNROLL_K=1 SPLIT_K=1 BAND=8 UNALIGNED=direct";
  const Config config = mma_family().refusal(arch, kind) ? parse_config("simt", kSimt) : parse_config("mma", kMma);
  return find_candidate(config).value();  // NOLINT(bugprone-unchecked-optional-access)
}

std::optional<Candidate> find_candidate(const Config& config) {
  const auto family = std::ranges::find(families(), config.family, &Family::name);
  if (family == families().end() || (*family)->parameters().size() < config.settings.size()) return std::nullopt;
  Candidate candidate{*family};
  for (const Parameter& parameter : candidate.family->parameters()) {
    const bool is_newer = parameter.id >= config.settings.size();
    const Setting setting = is_newer ? Setting{to_text(parameter.name), "0"} : config.settings[parameter.id];
    const auto value = parameter.read(setting.value);
    if (setting.name != parameter.name || !value) return std::nullopt;
    candidate.values[parameter.id] = *value;
  }
  return candidate;
}

}  // namespace gemmtune
