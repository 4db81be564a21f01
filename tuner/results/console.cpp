#include "tuner/results/console.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <mutex>

#include "tuner/results/output.hpp"

namespace gemmtune {
namespace {

/// Owns standard error, so that a log line never lands in the middle of the bar.
class Console {
 public:
  Console() : logger_("gemmtune", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_st>()) {}

  void log(spdlog::level::level_enum level, std::string_view message) {
    const std::scoped_lock lock(mutex_);
    if (!bar_.empty()) draw("");
    logger_.set_pattern(level == spdlog::level::info ? "%v" : "%^%l:%$ %v");
    logger_.log(level, printable_lines(message));
    if (!bar_.empty()) draw(bar_);
  }

  void show_bar(std::string bar) {
    const std::scoped_lock lock(mutex_);
    if (bar == bar_ || isatty(STDERR_FILENO) == 0 || is_quiet()) return;
    bar_ = std::move(bar);
    draw(bar_);
  }

  void set_level(spdlog::level::level_enum level) { logger_.set_level(level); }
  [[nodiscard]] bool is_quiet() const { return !logger_.should_log(spdlog::level::info); }

 private:
  static void draw(const std::string& line) { std::fputs(("\r" + line + "\033[K").c_str(), stderr); }

  std::mutex mutex_;
  spdlog::logger logger_;
  std::string bar_;
};

Console& console() {
  static Console only;
  return only;
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void set_quiet(bool quiet) { console().set_level(quiet ? spdlog::level::warn : spdlog::level::info); }
bool is_quiet() { return console().is_quiet(); }
void log_info(std::string_view message) { console().log(spdlog::level::info, message); }
void log_warning(std::string_view message) { console().log(spdlog::level::warn, message); }
void log_error(std::string_view message) { console().log(spdlog::level::err, message); }

ProgressBar::~ProgressBar() { console().show_bar(""); }

void ProgressBar::update(double share_done, std::string_view label) {
  const std::chrono::duration<double> so_far = std::chrono::steady_clock::now() - started_;
  console().show_bar(progress_line(share_done, so_far.count(), printable(label), terminal_columns() - 1));
}

std::string progress_line(double share_done, double seconds_so_far, std::string_view label, std::size_t columns) {
  constexpr std::size_t kWidth = 20;
  const double share = std::clamp(share_done, 0.0, 1.0);
  const auto left = share > 0 ? std::lround(seconds_so_far * (1 - share) / share) : 0;
  const std::string time = share > 0 ? fmt::format("{}:{:02}", left / 60, left % 60) : "-:--";
  const std::string filled(static_cast<std::size_t>(share * kWidth), '#');
  return fmt::format("[{:-<{}}] {:3.0f}%  {} left  {}", filled, kWidth, 100 * share, time, label).substr(0, columns);
}

}  // namespace gemmtune
