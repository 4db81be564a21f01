// The workload that a command line names, with `--shape`, `--shapes`, `--model` and the flags that go with them.
#pragma once

#include <string_view>

#include "tuner/cli/commands.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// Empty if the line names none. Warns of the entries that it skips. It may use up standard input, so call it once.
Workload read_workload(const CommandLine& line);

/// For a command or flag that takes one problem. Throws an InputError, in its name, for none, several or a range.
Problem only_problem(const Workload& workload, std::string_view taker);

}  // namespace gemmtune
