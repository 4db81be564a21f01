// Writes the problems that an application runs, with counts, as a table that `gemmtune search --shapes` reads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>

#include "runtime/lookup/catalog.hpp"

namespace gemmtune {

/// Rows are only ever appended, under a lock, so many processes can share a file; the reader adds up repeats.
/// A problem gets a row when it is first seen and whenever its count has doubled, so a process that is killed leaves
/// every shape and at least half of each count. The rest is written on destruction, or when the process exits.
class Recorder {
 public:
  /// Throws an InputError if the file can't be written, or holds something else.
  explicit Recorder(const std::string& path);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  void count(const Problem& problem);
  void flush();

 private:
  struct Tally {
    std::int64_t written = 0;
    std::int64_t pending = 0;
  };

  void append(const std::string& rows);
  void drop_inherited_tallies();
  void write_pending();

  std::filesystem::path path_;
  std::mutex mutex_;
  ProblemMap<Tally> tallies_;
  int counting_process_ = 0;
  bool has_other_columns_ = false;  ///< another version began the file, so these rows need a header of their own
};

}  // namespace gemmtune
