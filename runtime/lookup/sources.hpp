// Where the library's kernels come from: the database, and the compiler. Safe for many threads.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "db/database.hpp"
#include "runtime/compile/cache.hpp"
#include "runtime/compile/nvrtc.hpp"

namespace gemmtune {

class Sources {
 public:
  struct Options {
    std::optional<std::filesystem::path> database;  ///< empty: the default one, if it exists
    bool never_compile = false;
    std::optional<std::string> nvrtc;
    bool may_be_missing = false;  ///< even a database that was named
  };

  explicit Sources(Options options);

  [[nodiscard]] const std::filesystem::path& database_path() const { return path_; }
  [[nodiscard]] bool has_database() const { return database_.has_value(); }
  [[nodiscard]] const std::vector<Winner>& winners() const { return winners_; }
  [[nodiscard]] const std::vector<Winner>& winners_for_older_drivers() const { return winners_for_older_drivers_; }
  [[nodiscard]] const std::vector<GeneralKernel>& general_kernels() const { return general_kernels_; }

  [[nodiscard]] const std::map<Target, MeasuredRates>& rates() const { return rates_; }

  [[nodiscard]] Kernel kernel(const std::string& hash) const;
  [[nodiscard]] Kernel kernel_without_image(const std::string& hash) const;

  /// Why no kernel can be compiled for this architecture and driver (0: any), if so. The first call loads NVRTC.
  std::optional<std::string> why_not_compile(const Arch& arch, int driver);

  // These two only after `why_not_compile` has found no reason.

  /// Why the job's kernel must not be run, if a search has found it wrong.
  [[nodiscard]] std::optional<std::string> known_wrong_result(const CompileJob& job) const;

  /// Through the cache.
  Compiled compile(const CompileJob& job);

 private:
  struct Compiler {
    Nvrtc nvrtc;
    CubinCache cache{nvrtc.identity()};

    explicit Compiler(const std::optional<std::string>& path) : nvrtc(path) {}
  };

  Options options_;
  std::filesystem::path path_ = "any database";  ///< for messages, where there is no default
  mutable std::mutex database_mutex_;
  std::optional<Database> database_;
  std::vector<Winner> winners_;
  std::vector<Winner> winners_for_older_drivers_;
  std::vector<GeneralKernel> general_kernels_;
  std::map<Target, MeasuredRates> rates_;

  std::once_flag compiler_sought_;
  std::optional<Compiler> compiler_;
  std::string why_no_compiler_;
};

}  // namespace gemmtune
