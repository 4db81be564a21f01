// What several commands make of the same flags: the database, the shapes and the results that they select.
#pragma once

#include <filesystem>
#include <optional>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/cli/template_flags.hpp"
#include "tuner/cli/workload_flags.hpp"

namespace gemmtune {

std::filesystem::path database_path(const CommandLine& line);

Database database_to_write(const CommandLine& line);
std::optional<Database> database_if_present(const CommandLine& line);

/// Throws an InputError if -o is empty, any database, or a file that the command reads. The template may get its own
/// text back with other values.
void check_output(const CommandLine& line, bool writes_the_template);

std::optional<int> read_arch(const CommandLine& line);

/// Which stored results `--arch`, `--family`, `--template`, `--accumulate` and the shapes let through. A range lets
/// through every problem inside it.
class Selection {
 public:
  explicit Selection(const CommandLine& line);

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::optional<TemplateFile>& template_file() const { return template_file_; }
  [[nodiscard]] bool includes(const Key& key, const Config& config) const;

  /// Whether `--family` lets it through.
  [[nodiscard]] bool admits(const Config& config) const;

  /// The problem alone, with the labels of the entry that includes it, if one does.
  [[nodiscard]] WorkloadEntry entry_for(const Problem& problem) const;

  /// In the order in which the shapes were given, if any were.
  [[nodiscard]] std::vector<Winner> winners(const Database& database) const;

  /// The same, for a command that acts on them: the built-in families' alone, unless a template is named. Throws an
  /// Error if that template has none.
  [[nodiscard]] std::vector<Winner> winners_to_use(const Database& database) const;

 private:
  /// Where the workload names the problem, else where the first range that includes it is.
  [[nodiscard]] std::optional<std::size_t> position_of(const Problem& problem) const;

  Workload workload_;
  std::map<Problem, std::size_t> singles_;
  std::vector<std::size_t> ranges_;
  std::optional<int> arch_;
  std::optional<Accumulate> accumulate_;
  std::vector<std::string> families_;
  std::optional<TemplateFile> template_file_;
  std::optional<std::string> kernel_;
};

}  // namespace gemmtune
