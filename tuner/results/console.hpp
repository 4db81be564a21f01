// Standard error: log lines, and a progress bar beneath them where it is a terminal.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace gemmtune {

void set_quiet(bool quiet);
bool is_quiet();

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

/// Shown while it lives. It draws nothing unless standard error is a terminal.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(double share_done, std::string_view label);

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

/// `[#####---------------]  25%  1:30 left  label`, cut to `columns`.
std::string progress_line(double share_done, double seconds_so_far, std::string_view label, std::size_t columns);

}  // namespace gemmtune
