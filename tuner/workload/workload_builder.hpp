// Where the calls of one file arrive: those that can be tuned merge, and the others are counted by cause.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tuner/workload/line_reader.hpp"
#include "tuner/workload/reading.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// A doubt about something that was read all the same. The notice has the line's number between its two parts.
struct Remark {
  std::string subject;  ///< only the first remark on a subject is kept
  std::string detail;
};

/// A GEMM as a file gives it, not yet checked.
struct LoggedCall {
  WorkloadEntry entry;  ///< row-major, and still without its types
  NamedTypes types;
  bool is_tiled = false;
  std::vector<Remark> remarks;  ///< they don't matter if the call is skipped
};

/// A matrix of one line never steps by its leading dimension, so PyTorch may pass one below that line's length.
Problem with_unused_strides_raised(Problem problem);

class WorkloadBuilder {
 public:
  WorkloadBuilder(const ReadOptions& options, const LineReader& lines) : options_(options), lines_(lines) {}

  [[nodiscard]] const ReadOptions& options() const { return options_; }

  /// Takes or skips it. Throws an InputError if it is no valid GEMM, or one different shape too many.
  void add(LoggedCall call);

  /// The notice puts a number before `cause`, as in "2 in a tiled order".
  void skip(std::string_view cause);

  /// On the current line.
  void remark(const Remark& remark);

  /// Taken or skipped.
  [[nodiscard]] std::int64_t entries() const { return entries_; }

  /// Empty if nothing was skipped or remarked on.
  [[nodiscard]] std::string notice() const;

  Workload take() && { return std::move(tally_).take(); }

 private:
  struct Skipped {
    std::string cause;
    std::int64_t first_line;
    std::int64_t count;
  };

  void skip_type(std::string_view type);
  [[nodiscard]] std::string skipped_entries() const;

  const ReadOptions& options_;
  const LineReader& lines_;
  Tally tally_;
  std::int64_t entries_ = 0;
  std::vector<Skipped> skipped_;
  bool skipped_a_type_ = false;
  std::vector<Remark> remarks_;
};

}  // namespace gemmtune
