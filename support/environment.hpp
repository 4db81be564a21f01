// Environment variables, and the default places that follow from them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace gemmtune {

/// Empty if the variable is unset or blank.
std::optional<std::string> environment_variable(const char* name);

// Without $HOME, ~ is the account's home. These are empty if it has none.

/// $GEMMTUNE_DB, else gemmtune/gemmtune.db under $XDG_DATA_HOME or ~/.local/share.
std::optional<std::filesystem::path> default_database_path();

/// $GEMMTUNE_CACHE, else gemmtune under $XDG_CACHE_HOME or ~/.cache.
std::optional<std::filesystem::path> default_cache_folder();

}  // namespace gemmtune
