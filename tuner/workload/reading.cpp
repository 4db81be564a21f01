#include "tuner/workload/reading.hpp"

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/formats.hpp"
#include "tuner/workload/rows.hpp"

namespace gemmtune {
namespace {

constexpr std::int64_t kLastLineForHeader = 1000;
constexpr std::int64_t kLinesFromTableToLog = 10'000;

/// One pass over one file.
class FileReader {
 public:
  FileReader(std::istream& input, const std::string& name, const ReadOptions& options)
      : lines_(input), name_(name), options_(options) {}

  Reading read() {
    const Format format = at_line([this] { return find_format(); });
    if (format == nullptr) throw InputError(why_unknown());
    WorkloadBuilder builder = read_or_find_log(format, lines_.number());
    const std::string skipped = builder.notice();
    const std::string notice = concat(skipped, skipped.empty() || aside_.empty() ? "" : "; ", aside_);
    Workload workload = std::move(builder).take();
    if (workload.empty()) {
      throw InputError(concat(name_, ": ",
                              notice.empty() ? "there are no rows under the header; add one for each shape"
                                             : concat("nothing is left to tune: ", notice)));
    }
    return {std::move(workload), notice.empty() ? "" : concat(name_, ": ", notice)};
  }

 private:
  using Format = void (*)(LineReader&, WorkloadBuilder&);

  /// Runs `step`, and adds the file and the line to its error.
  template <class Step>
  auto at_line(Step step) -> decltype(step()) try {
    return step();
  } catch (const InputError& error) {
    throw InputError(concat(name_, ", line ", lines_.number(), ": ", error.what()));
  }

  /// Stops on the first line that shows the kind of file. Any amount of a program's output may come before its log.
  Format find_format() {
    for (std::int64_t seen = 0; lines_.next(); ++seen) {
      const std::string_view line = lines_.text();
      if (seen == 0) first_line_ = line.substr(0, kLongestRow);
      if (starts_cublaslt_log(line)) return read_cublaslt_log;
      if (seen >= kLastLineForHeader) continue;
      if (starts_shape_table(line)) return read_shape_table;
      if (starts_tunableop_file(line)) return read_tunableop_file;
    }
    return nullptr;
  }

  WorkloadBuilder read_as(Format format) {
    WorkloadBuilder builder(options_, lines_);
    at_line([&] { format(lines_, builder); });
    return builder;
  }

  /// A benchmark that prints `M,N,K,time` before its first call looks like a table, until a line of it is no row.
  WorkloadBuilder read_or_find_log(Format format, std::int64_t start) {
    try {
      return read_as(format);
    } catch (const InputError&) {
      if (format == read_cublaslt_log || !log_follows()) throw;
    }
    aside_ = concat("the rows from line ", start, " are taken for the output of the program whose log follows");
    return read_as(read_cublaslt_log);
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

  [[nodiscard]] std::string why_unknown() const try {
    refuse_binary(first_line_);
    return concat(name_, ": no header names the columns m, n and k, and no line is from TunableOp or a cuBLASLt trace;",
                  " put a header such as m,n,k in the first ", kLastLineForHeader,
                  " lines, or log a program with CUBLASLT_LOG_LEVEL=2");
  } catch (const InputError& error) {
    return concat(name_, ", line 1: ", error.what());
  }

  LineReader lines_;
  const std::string& name_;
  const ReadOptions& options_;
  std::string first_line_;
  std::string aside_;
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
    throw InputError(concat(name, ": can't open it (", std::generic_category().message(errno), "); check the path"));
  }
  return read_shapes(file, name, options);
}

}  // namespace gemmtune
