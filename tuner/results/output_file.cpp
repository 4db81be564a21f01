#include "tuner/results/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <optional>
#include <random>
#include <system_error>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

std::string complaint(const std::string& name, std::error_code cause = {errno, std::generic_category()}) {
  return fmt::format("can't write {}: {}", name, cause.message());
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code either_is_missing;
  return fs::equivalent(one, other, either_is_missing);
}

bool is_sqlite_file(const fs::path& path) {
  const std::string magic = fmt::format("SQLite format 3\0");
  std::string start(magic.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

void write_all(std::FILE* file, std::string_view bytes, const std::string& name) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size() || std::fflush(file) != 0)
    throw Error(complaint(name));
}

void write_and_close(std::FILE* opened, std::string_view bytes, const std::string& name) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(opened, close);
  if (!file) throw InputError(complaint(name));
  write_all(file.get(), bytes, name);
  // Over NFS, a full disk may show only at the sync. Pipes and devices have nothing to sync, and say EINVAL.
  if (fsync(fileno(file.get())) != 0 && errno != EINVAL) throw Error(complaint(name));
}

/// As /dev/stdout leads to /proc/self/fd/1.
bool is_descriptor(const fs::path& link) {
  const fs::path folder = fs::canonical(fs::absolute(link).parent_path());
  return folder.filename() == "fd" && folder.string().starts_with("/proc/");
}

/// Others write to that file too, and at the place that the descriptor has reached.
std::optional<int> own_descriptor_for(const fs::path& target) {
  const auto number = fs::is_symlink(target) ? parse_integer(target.filename().string()) : std::nullopt;
  for (const std::int64_t descriptor : {number.value_or(STDOUT_FILENO), std::int64_t{STDERR_FILENO}}) {
    if (is_same_file(target, fmt::format("/proc/self/fd/{}", descriptor))) return static_cast<int>(descriptor);
  }
  return std::nullopt;
}

void replace_file(const fs::path& target, std::string_view bytes, const std::string& name) {
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && access(target.c_str(), W_OK) != 0) throw InputError(complaint(name));
  const fs::path draft = target.parent_path() / fmt::format(".gemmtune-{}", std::random_device{}());
  const InterruptsHeld held;
  try {
    write_and_close(std::fopen(draft.c_str(), "wx"), bytes, name);
    if (fs::exists(old)) fs::permissions(draft, old.permissions());
    fs::rename(draft, target);
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

}  // namespace

void refuse_to_overwrite(const std::string& output, const std::vector<InputFile>& inputs) {
  if (output.empty()) throw InputError("-o needs a file name");
  const fs::path path = output == "-" ? "/dev/stdout" : output;
  const auto refuse = [&](std::string_view what) {
    throw InputError(
        fmt::format("{} is {}; name another file with -o", output == "-" ? "standard output" : output, what));
  };
  for (const std::string_view ending : {"-journal", "-wal"}) {
    if (output.ends_with(ending) && is_sqlite_file(output.substr(0, output.size() - ending.size())))
      refuse("the place of a database's journal");
  }
  if (std::error_code unknown; !fs::is_regular_file(path, unknown)) return;
  for (const auto& [input, role] : inputs) {
    if (is_same_file(path, input)) refuse(role);
  }
  if (is_sqlite_file(path)) refuse("a database, which --db would read");
}

void write_output(const std::string& output, std::string_view bytes) try {
  if (output == "-") return write_all(stdout, bytes, "the results");
  const fs::file_status old = fs::status(output);  // which throws at a loop of links
  fs::path target = output;
  while (fs::is_symlink(target) && !is_descriptor(target)) target = target.parent_path() / fs::read_symlink(target);

  if (const auto descriptor = own_descriptor_for(target)) {
    const int copy = dup(*descriptor);
    write_and_close(copy < 0 ? nullptr : fdopen(copy, "w"), bytes, output);
  } else if (fs::is_symlink(target) || (fs::exists(old) && !fs::is_regular_file(old))) {
    write_and_close(std::fopen(target.c_str(), "a"), bytes, output);
  } else {
    replace_file(target, bytes, output);
  }
} catch (const fs::filesystem_error& error) {
  throw InputError(complaint(output, error.code()));
}

}  // namespace gemmtune
