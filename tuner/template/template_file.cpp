#include "tuner/template/template_file.hpp"

#include <fmt/core.h>
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/user_file.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kHashDigits = 8;

}  // namespace

std::string TemplateName::text() const { return fmt::format("{}:{}@{}", file, kernel, hash); }

// A file's name may have any character, so this reads from the end.
TemplateName TemplateName::read(std::string_view text) {
  const std::string_view labelled = text.substr(0, text.rfind('@'));
  return {std::string(labelled.substr(0, labelled.rfind(':'))), std::string(labelled.substr(labelled.rfind(':') + 1)),
          std::string(text.substr(text.rfind('@') + 1))};
}

std::string_view bare_kernel_name(std::string_view kernel) {
  kernel = kernel.substr(0, kernel.find('<'));
  return trim(kernel.substr(kernel.rfind(':') + 1));
}

TemplateFile::TemplateFile(const fs::path& path, const std::vector<std::string>& include_folders)
    : path_(path), text_(read_source(path)), folders_(include_paths(include_folders)) {
  folders_.insert(folders_.begin(), fs::absolute(path).parent_path());
  includes_ = find_includes(text_, folders_);
  hash_ = content_hash({text_, join(headers(), "\n", &SourceHeader::text)});
}

TemplateName TemplateFile::name_for(std::string_view kernel) const {
  return {name(), std::string(bare_kernel_name(kernel)), hash_.substr(0, kHashDigits)};
}

bool TemplateFile::owns(std::string_view source_template, const std::optional<std::string>& kernel) const {
  return source_template == name_for(kernel.value_or(TemplateName::read(source_template).kernel)).text();
}

}  // namespace gemmtune
