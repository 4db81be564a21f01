#include "runtime/compile/cache.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

// Only files with this ending are ever removed, in case the folder is shared with others.
constexpr std::string_view kExtension = ".gemmtune";

// Listing the folder is slow, so it is cut back to 7/8 of the limit whenever 1/8 has been written.
constexpr std::uintmax_t kSlackShare = 8;

std::uintmax_t default_limit() {
  const std::string text = environment_variable("GEMMTUNE_CACHE_MIB").value_or("512");
  const auto mib = parse_integer(text);
  if (!mib || *mib < 0 || *mib > 1 << 30) {
    throw InputError(concat("GEMMTUNE_CACHE_MIB is ", quote(text), ", but must be a whole number of MiB, such as 512"));
  }
  return static_cast<std::uintmax_t>(*mib) << 20;
}

}  // namespace

CubinCache::CubinCache(fs::path folder, std::string compiler, std::uintmax_t limit_bytes)
    : folder_(std::move(folder)),
      compiler_(std::move(compiler)),
      limit_bytes_(limit_bytes),
      written_since_eviction_(limit_bytes) {}

CubinCache::CubinCache(std::string compiler)
    : CubinCache(default_cache_folder().value_or("/dev/null"), std::move(compiler), default_limit()) {}

fs::path CubinCache::path_of(const CompileJob& job) const {
  return folder_ / concat(content_hash({job.hash(), compiler_}), kExtension);
}

// An entry is its checksum, the log, the symbols, the PTX and the image, with a NUL after each but the last.
std::optional<Compiled> CubinCache::find(const CompileJob& job) const {
  const fs::path path = path_of(job);
  std::ifstream file(path, std::ios::binary);
  std::string checksum;
  std::string symbols;
  Compiled compiled;
  for (std::string* part : {&checksum, &compiled.log, &symbols, &compiled.ptx}) std::getline(file, *part, '\0');
  if (!file) return std::nullopt;
  compiled.image = (std::ostringstream() << file.rdbuf()).str();
  if (checksum != content_hash({compiled.log, symbols, compiled.ptx, compiled.image})) return std::nullopt;
  std::istringstream words(symbols);
  compiled.symbols.assign(std::istream_iterator<std::string>(words), {});

  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return compiled;
}

void CubinCache::store(const CompileJob& job, const Compiled& compiled) {
  const std::string symbols = join(compiled.symbols, " ");
  const std::string entry = concat(content_hash({compiled.log, symbols, compiled.ptx, compiled.image}), '\0',
                                   compiled.log, '\0', symbols, '\0', compiled.ptx, '\0', compiled.image);
  std::random_device random;
  const fs::path draft = folder_ / concat("draft-", random(), '-', random(), kExtension);
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if ((std::ofstream(draft, std::ios::binary) << entry << std::flush).good()) fs::rename(draft, path_of(job), ignored);
  fs::remove(draft, ignored);

  written_since_eviction_ += entry.size();
  if (written_since_eviction_ >= limit_bytes_ / kSlackShare) {
    written_since_eviction_ = 0;
    evict();
  }
}

void CubinCache::evict() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code listing;
  std::error_code gone;  // another process got there first
  for (fs::directory_iterator file(folder_, listing); file != fs::directory_iterator(); file.increment(listing)) {
    if (file->path().extension() != kExtension) continue;
    const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
    if (!gone) entries.push_back(entry);
  }

  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > limit_bytes_ - limit_bytes_ / kSlackShare) fs::remove(entry.path, gone);
  }
}

}  // namespace gemmtune
