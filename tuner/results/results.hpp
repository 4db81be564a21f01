// How winners and trials are shown, the same in every command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/results/output.hpp"
#include "tuner/search/context.hpp"

namespace gemmtune {

/// `NVIDIA H100 80GB HBM3 (sm_90, 132 SMs)`, or `sm_86`.
std::string to_string(const Target& target);

std::optional<double> microseconds_of(const std::optional<Timing>& timing);

/// The fields that every command's JSON starts with.
Record trial_record(const Key& key, const Trial& trial);
Record winner_record(const Winner& winner);

struct NamedWinner {
  std::string name;
  Winner winner;
};

/// A table for each target, under a line that says whether it was measured.
std::string winners_text(const std::vector<NamedWinner>& winners);

/// The reasons for pruning are given if few configs were left, or if they are asked for.
std::string funnel_text(const Funnel& funnel, bool with_reasons = false);

/// `block (16, 16), grid (32, 32)`, and any dynamic shared memory.
std::string launch_text(const Step& step);

}  // namespace gemmtune
