// What `gemmtune search` does and says alike for the built-in families and for a user's template.
#pragma once

#include "tuner/cli/machine.hpp"

namespace gemmtune {

struct SearchFlags : BuildFlags {
  std::optional<std::string> device;  ///< a number, or `all`
  std::string strategy = "guided";
  std::optional<std::string> budget;
  std::optional<std::string> shard;
  bool compile_only = false;
  bool require_gpu = false;
  bool retune = false;
  bool against_lt = false;
  bool ranges = false;
};

/// All but the families and their narrowing.
SearchOptions read_search_limits(const SearchFlags& line);

/// Without a GPU of the architecture, a typical one stands in.
std::vector<Device> find_devices(const SearchFlags& line, Machine& machine, std::optional<int> arch);

/// Why a card is only assumed.
std::string absence_text(const SearchFlags& line, const Gpu& assumed, const Machine& machine);

/// `3 shapes`
std::string shapes_text(const Workload& workload);

void exit_resumably_on_interrupt();
void log_outcome(const Outcome& outcome, bool name_device);

/// Says how many shapes were skipped, only timed again, disturbed, or cut short.
void log_shortcuts(const std::vector<Outcome>& outcomes);

/// `account` goes above the winners, or with JSON to the log.
void print_winners(const std::vector<Outcome>& outcomes, const std::string& account, bool json);

int run_search(const SearchFlags& line);
int run_template_search(const SearchFlags& line);

}  // namespace gemmtune
