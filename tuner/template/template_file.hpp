// A user's template as it is on disk, and the name under which its results are filed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tuner/template/includes.hpp"

namespace gemmtune {

/// The parts of a `Key::source_template`.
struct TemplateName {
  std::string file;
  std::string kernel;  ///< without template arguments
  std::string hash;

  /// `my.cu:gemm@1f2e3d4c`
  [[nodiscard]] std::string text() const;
  static TemplateName read(std::string_view text);
};

class TemplateFile {
 public:
  /// Throws an InputError if it can't be read, or isn't a source file.
  TemplateFile(const std::filesystem::path& path, const std::vector<std::string>& include_folders);

  [[nodiscard]] std::string name() const { return path_.filename(); }
  [[nodiscard]] const std::string& text() const { return text_; }

  /// Its own folder, then those named with -I.
  [[nodiscard]] const std::vector<std::filesystem::path>& folders() const { return folders_; }

  /// The headers in those folders that it may include, directly or not.
  [[nodiscard]] const std::vector<SourceHeader>& headers() const { return includes_.headers; }
  [[nodiscard]] bool may_name_a_header(std::string_view word) const { return includes_.naming_words.contains(word); }

  /// Of its text and theirs.
  [[nodiscard]] const std::string& hash() const { return hash_; }

  /// Whether results with this `Key::source_template` are of this very text, and of `kernel` if one is named.
  [[nodiscard]] bool owns(std::string_view source_template, const std::optional<std::string>& kernel) const;

  [[nodiscard]] TemplateName name_for(std::string_view kernel) const;

 private:
  std::filesystem::path path_;
  std::string text_;
  std::vector<std::filesystem::path> folders_;
  Includes includes_;
  std::string hash_;
};

/// `gemm` for `ns::gemm<BM, 8>`.
std::string_view bare_kernel_name(std::string_view kernel);

}  // namespace gemmtune
