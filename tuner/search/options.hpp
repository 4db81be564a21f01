// What the user may ask of a search.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernel_templates/space.hpp"
#include "tuner/process/channel.hpp"

namespace gemmtune {

enum class Strategy : std::uint8_t { guided, exhaustive };

struct SearchOptions {
  std::vector<const Family*> families;
  Narrowing narrowing;
  std::optional<int> shared_limit;
  Strategy strategy = Strategy::guided;
  std::optional<Seconds> budget;
  bool retune = false;
  bool against_lt = false;                              ///< finals have the best of cuBLASLt too
  std::function<Clock::time_point()> now = Clock::now;  ///< the clock that the budget goes by
};

// These read the command line's words, and throw an InputError that names the valid choices.

/// The named families, or all. Those that the architecture can't run are left out, unless they were named.
std::vector<const Family*> parse_families(const std::vector<std::string>& names, const Arch& arch, const Kind& kind);

/// Each assignment is `NAME=V,V`, for a parameter and values that at least one of the families has.
Narrowing parse_narrowing(const std::vector<std::string>& assignments, const std::vector<const Family*>& families);

Strategy parse_strategy(std::string_view text);

/// `99KiB`, or a number of bytes.
int parse_shared_limit(std::string_view text);

/// `30s`, `5m` or `1h`, or a number of seconds.
Seconds parse_budget(std::string_view text);

}  // namespace gemmtune
