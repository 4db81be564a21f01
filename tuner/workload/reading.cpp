#include "tuner/workload/reading.hpp"

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/shape_table.hpp"

namespace gemmtune {
namespace {

constexpr std::int64_t kLastLineForHeader = 1000;
constexpr std::int64_t kLinesFromTableToLog = 10'000;

/// cuBLAS's own log, as opposed to cuBLASLt's, spreads a call over lines with these marks.
bool is_from_cublas_log(std::string_view line) {
  return line.starts_with("i! ") || line.find("I! cuBLAS (v") != std::string_view::npos;
}

/// One pass over one file.
class FileReader {
 public:
  FileReader(std::istream& input, const std::string& name, const ReadOptions& options)
      : lines_(input), name_(name), options_(options) {}

  Reading read() {
    WorkloadBuilder listed(options_, lines_);
    if (!read_up_to_log(listed)) {
      if (start_ == 0) throw InputError(why_unknown(listed));
      return finish(std::move(listed));
    }
    WorkloadBuilder logged(options_, lines_);
    if (start_ != 0) {
      logged.remark(
          {fmt::format("the rows from line {} are taken for the output of the program whose log follows", start_),
           "and are not tuned"});
    }
    at_line([&] { read_cublaslt_log(lines_, logged); });
    return finish(std::move(logged));
  }

 private:
  /// Runs `step`, and adds the file and the line to its error.
  template <class Step>
  auto at_line(Step step) -> decltype(step()) try {
    return step();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}, line {}: {}", name_, lines_.number(), error.what()));
  }

  /// Returns whether it stopped at a log. A benchmark that prints `M,N,K,time` before its first call looks like a
  /// table.
  bool read_up_to_log(WorkloadBuilder& builder) try {
    return at_line([&] { return read_lists(builder); });
  } catch (const InputError&) {
    if (start_ == 0 || !log_follows()) throw;
    return true;
  }

  /// Reads tables or TunableOp's entries, and returns whether a log follows. Any amount of output may come before a
  /// log.
  bool read_lists(WorkloadBuilder& builder) {
    TableReader table(lines_, builder);
    for (std::int64_t seen = 0; lines_.next(); ++seen) {
      const std::string_view line = lines_.text();
      if (seen == 0) first_line_ = line.substr(0, kLongestRow);
      if (starts_cublaslt_log(line)) return true;
      has_cublas_log_ |= is_from_cublas_log(line);
      if (!table.has_header() && seen >= kLastLineForHeader) continue;
      const bool is_first = !table.has_header();
      // A line that is refused has begun a list too.
      if (is_first) start_ = lines_.number();
      if (is_first && starts_tunableop_file(line)) {
        read_tunableop_file(lines_, builder);
        return false;
      }
      table.read_line();
      if (!table.has_header()) start_ = 0;
      has_possible_header_ = table.has_candidate();
    }
    return false;
  }

  [[nodiscard]] Reading finish(WorkloadBuilder builder) const {
    const std::string notice = builder.notice();
    Workload workload = std::move(builder).take();
    if (!workload.empty()) return {std::move(workload), notice.empty() ? "" : fmt::format("{}: {}", name_, notice)};
    throw InputError(fmt::format("{}: {}", name_,
                                 notice.empty() ? "there are no rows under the header; add one for each shape"
                                                : fmt::format("nothing is left to tune: {}", notice)));
  }

  /// Looks only so far, so that a large table with a mistake is still refused at once.
  bool log_follows() try {
    for (std::int64_t seen = 0; !starts_cublaslt_log(lines_.text()); ++seen) {
      if (seen == kLinesFromTableToLog || !lines_.next()) return false;
    }
    return true;
  } catch (const InputError&) {
    return false;  // the first mistake is the one to report
  }

  [[nodiscard]] std::string why_unknown(const WorkloadBuilder& builder) const try {
    refuse_binary(first_line_);
    if (has_cublas_log_) {
      return fmt::format(
          "{}: this is cuBLAS's own log, from CUBLAS_LOGINFO_DBG, which isn't read; run the program again with "
          "CUBLASLT_LOG_LEVEL=2 for cuBLASLt's",
          name_);
    }
    if (has_possible_header_ && builder.entries() > 0)
      return fmt::format("{}: nothing is left to tune: {}", name_, builder.notice());
    return fmt::format(
        "{}: no header names the columns m, n and k, and no line is from TunableOp or a cuBLASLt trace; put a header "
        "such as m,n,k in the first {} lines, or log a program with CUBLASLT_LOG_LEVEL=2",
        name_, kLastLineForHeader);
  } catch (const InputError& error) {
    return fmt::format("{}, line 1: {}", name_, error.what());
  }

  LineReader lines_;
  const std::string& name_;
  const ReadOptions& options_;
  std::string first_line_;
  std::int64_t start_ = 0;  ///< the line on which a table or a TunableOp file begins; 0 until one does
  bool has_possible_header_ = false;
  bool has_cublas_log_ = false;
};

}  // namespace

Reading read_shapes(std::istream& input, const std::string& name, const ReadOptions& options) {
  return FileReader(input, name, options).read();
}

Reading read_shapes(const std::filesystem::path& path, const ReadOptions& options) {
  if (path == "-") return read_shapes(std::cin, "standard input", options);
  const std::string name = quote(path.string());
  if (std::error_code ignored; is_directory(path, ignored))
    throw InputError(name + ": this is a directory; name a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(
        fmt::format("{}: can't open it ({}); check the path", name, std::generic_category().message(errno)));
  }
  return read_shapes(file, name, options);
}

}  // namespace gemmtune
