// The stored results that a command is asked about.
#pragma once

#include <map>
#include <optional>

#include "db/database.hpp"
#include "tuner/template/template_file.hpp"
#include "tuner/workload/types.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// Which stored results `--arch`, `--family`, `--template`, the types and the shapes let through. A range lets
/// through every problem inside it.
class Selection {
 public:
  struct Criteria {
    Workload workload;
    std::optional<int> arch;
    std::optional<Accumulate> accumulate;
    std::vector<std::string> families;
    std::optional<TemplateFile> template_file;
    std::optional<std::string> kernel;  ///< of the template
    KindChoice types;
  };

  /// Throws an InputError for an unknown family.
  explicit Selection(Criteria criteria);

  [[nodiscard]] const Workload& workload() const { return criteria_.workload; }
  [[nodiscard]] const std::optional<TemplateFile>& template_file() const { return criteria_.template_file; }
  [[nodiscard]] bool includes(const Key& key, const Config& config) const;

  /// Whether `--accumulate`, `--dtype`, `--out-dtype` and `--epilogue` let it through.
  [[nodiscard]] bool admits(const Kind& kind) const;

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

  Criteria criteria_;
  std::map<Problem, std::size_t> singles_;
  std::vector<std::size_t> ranges_;
};

/// For when no winner of the file matched: what the database has instead.
std::string what_is_stored_for(const TemplateFile& file, const Database& database);

}  // namespace gemmtune
