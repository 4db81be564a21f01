#include "runtime/library/recorder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>

#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kMostTallies = 65536;

std::string header() {
  std::string text;
  Problem::fields([&text](const char* name) { text += concat(name, ','); });
  return text + "count\n";
}

std::string row(const Problem& problem, std::int64_t count) {
  std::string text;
  write_fields(problem, [&text](const char* /*name*/, const auto& value) { text += concat(value, ','); });
  return concat(text, count, '\n');
}

/// Opened for each use: processes that a server forks would otherwise share one descriptor, and so one lock.
struct LockedFile {
  int descriptor;

  explicit LockedFile(const std::filesystem::path& path)
      : descriptor(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor >= 0) flock(descriptor, LOCK_EX);
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile() {
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }
};

/// Many programs never close their handle. This is never destroyed, since others close theirs after `main`.
struct OpenRecorders {
  std::mutex mutex;
  std::set<Recorder*> all;

  static OpenRecorders& get() {
    static OpenRecorders* const only = [] {
      std::atexit([] {
        const std::scoped_lock lock(get().mutex);
        for (Recorder* recorder : get().all) recorder->flush();
      });
      return new OpenRecorders;
    }();
    return *only;
  }
};

}  // namespace

Recorder::Recorder(const std::string& path) : path_(std::filesystem::absolute(path)) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(concat("can't write the recording ", path, ": ", cause));
  };
  {
    const LockedFile file(path_);
    if (file.descriptor < 0) refuse(std::strerror(errno));
    std::string start(header().size(), '\0');
    const bool is_empty = pread(file.descriptor, start.data(), start.size(), 0) <= 0;
    if (!is_empty && !start.starts_with(kRecordingColumns)) refuse("it holds something other than a recording");
    has_other_columns_ = !is_empty && start != header();
  }
  const std::scoped_lock lock(OpenRecorders::get().mutex);
  OpenRecorders::get().all.insert(this);
}

Recorder::~Recorder() {
  const std::scoped_lock lock(OpenRecorders::get().mutex);
  OpenRecorders::get().all.erase(this);
  flush();
}

void Recorder::count(const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  drop_inherited_tallies();
  if (tallies_.size() >= kMostTallies) write_pending();
  Tally& tally = tallies_[problem];
  if (++tally.pending < tally.written) return;
  tally.written += tally.pending;
  append(row(problem, std::exchange(tally.pending, 0)));
}

void Recorder::flush() {
  const std::scoped_lock lock(mutex_);
  drop_inherited_tallies();
  write_pending();
}

/// After a fork they are the parent's to write.
void Recorder::drop_inherited_tallies() {
  const pid_t process = getpid();
  if (std::exchange(counting_process_, process) != process) tallies_.clear();
}

void Recorder::write_pending() {
  std::string rows;
  for (const auto& [problem, tally] : tallies_) {
    if (tally.pending > 0) rows += row(problem, tally.pending);
  }
  tallies_.clear();
  if (!rows.empty()) append(rows);
}

/// A full disk costs rows, never the application's call, and never leaves half a row.
void Recorder::append(const std::string& rows) {
  const LockedFile file(path_);
  if (file.descriptor < 0) return;
  const off_t size = lseek(file.descriptor, 0, SEEK_END);
  const std::string text = size == 0 || has_other_columns_ ? concat(header(), rows) : rows;
  if (write(file.descriptor, text.data(), text.size()) == std::ssize(text)) {
    has_other_columns_ = false;
  } else {
    std::ignore = ftruncate(file.descriptor, size);
  }
}

}  // namespace gemmtune
