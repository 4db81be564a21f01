#include "support/environment.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace gemmtune {
namespace {

using Place = std::optional<std::filesystem::path>;

/// A relative path would have a program run the kernels of whatever folder it is started in.
Place if_absolute(const char* path) { return path != nullptr && *path == '/' ? Place(path) : std::nullopt; }

Place home_folder() {
  if (Place home = if_absolute(std::getenv("HOME"))) return home;
  passwd account{};
  passwd* found = nullptr;
  char strings[16384];
  getpwuid_r(geteuid(), &account, strings, sizeof strings, &found);
  return found != nullptr ? if_absolute(account.pw_dir) : std::nullopt;
}

Place default_place(const char* own_variable, const char* xdg_variable, const char* under_home, const char* name) {
  if (const auto named = environment_variable(own_variable)) return *named;
  if (const Place folder = if_absolute(std::getenv(xdg_variable))) return *folder / name;
  const Place home = home_folder();
  return home ? Place(*home / under_home / name) : std::nullopt;
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Place default_database_path() {
  return default_place("GEMMTUNE_DB", "XDG_DATA_HOME", ".local/share", "gemmtune/gemmtune.db");
}

Place default_cache_folder() { return default_place("GEMMTUNE_CACHE", "XDG_CACHE_HOME", ".cache", "gemmtune"); }

}  // namespace gemmtune
