// Dividing a workload among jobs that can't talk to each other.
#pragma once

#include <string_view>

#include "tuner/workload/workload.hpp"

namespace gemmtune {

struct Shard {
  int index;  ///< from 1 to `count`
  int count;
};

/// Reads `I/N`. Throws an InputError that names the cause.
Shard parse_shard(std::string_view text);

/// The entries that this shard tunes, in the workload's order; perhaps none.
///
/// Every entry is in one share, and the shares take about equally long. Which one depends on the workload's problems
/// alone: not on their order, names or counts, and not on the machine that asks.
Workload share_of(const Workload& workload, Shard shard);

}  // namespace gemmtune
