// A temporary folder to run a program in, which is gone afterwards however the program or this one ends.
#pragma once

#include <csignal>
#include <filesystem>

#include "tuner/process/worker.hpp"

namespace gemmtune {

/// While one lives, Ctrl-C, `kill` and a hang-up wait until it has cleaned up. No other thread may be taking them.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Makes the folders on the way too.
  void write(const std::filesystem::path& name, std::string_view text) const;

  struct Outcome {
    bool succeeded = false;
    std::string log;  ///< standard output and error
  };

  /// Runs it in the folder, which is its TMPDIR too. At the deadline or an interrupt, it is killed with all that it
  /// has started, and a DeadlineMissed or an Error is thrown.
  [[nodiscard]] Outcome run(const Command& command, Seconds patience) const;

 private:
  std::filesystem::path path_;
  sigset_t held_{};
  sigset_t held_before_{};
};

}  // namespace gemmtune
