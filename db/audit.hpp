// Checking a whole database at once. Other readers check only the rows that they use.
#pragma once

#include <filesystem>

namespace gemmtune {

/// Reads every page, row and kernel, and throws an InputError that names the file at the first fault.
void audit(const std::filesystem::path& path);

}  // namespace gemmtune
