// Checking a whole database at once. Other readers check only the rows that they use.
#pragma once

#include <filesystem>

namespace gemmtune {

// Each throws an InputError that names the file at the first fault.

/// Reads every winner and kernel.
void audit_results(const std::filesystem::path& path);

/// Reads every page and trial, which can take a thousand times as long.
void audit_trials(const std::filesystem::path& path);

}  // namespace gemmtune
