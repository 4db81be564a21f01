#include "tuner/inspect/file/sources.hpp"

#include <filesystem>
#include <iomanip>
#include <sstream>

#include <fmt/core.h>
#include "kernel_templates/render.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/user_file.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNeutralName = "/gemmtune/source.cu";

std::string full_path(const std::string& path) { return (fs::current_path() / path).lexically_normal(); }

/// The toolkit's headers are known by the company they keep, wherever it is installed.
bool is_system_header(const fs::path& path) {
  if (path.string().find("/include/c++/") != std::string::npos) return true;
  for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    std::error_code unreadable;
    if (folder == "/usr/include" || fs::exists(folder / "cuda_runtime_api.h", unreadable)) return true;
  }
  return false;
}

}  // namespace

std::string with_neutral_name(std::string_view source) {
  return fmt::format("#line 1 \"{}\"\n{}", kNeutralName, source);
}

std::string with_users_name(std::string log, std::string_view name) {
  for (auto at = log.find(kNeutralName); at != std::string::npos; at = log.find(kNeutralName, at + name.size()))
    log.replace(at, std::string_view(kNeutralName).size(), name);
  return log;
}

SourceBook::SourceBook(const std::string& name, std::string_view source, const std::vector<HeaderText>& headers) {
  for (const SourceFile& file : template_files()) add(std::string(file.path), std::string(file.path), file.text);
  for (const HeaderText& header : headers) add(header.name, header.name, header.text);
  add(kNeutralName, name, source);
}

/// Lines go under the numbers and names that any `#line` gives them, as they do in the compiler's output.
void SourceBook::add(const std::string& path, const std::string& name, std::string_view text) const {
  Page* page = &pages_.try_emplace(full_path(path), name).first->second;
  int number = 1;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    page->lines[number++] = line;
    if (!line.starts_with("#line ")) continue;
    std::istringstream directive(std::string(line.substr(6)));
    if (int given = 0; directive >> given) number = given;
    if (std::string renamed; directive >> std::ws && directive.peek() == '"' && directive >> std::quoted(renamed))
      page = &pages_.try_emplace(full_path(renamed), renamed).first->second;
  }
}

const SourceBook::Page& SourceBook::page_of(const std::string& path) const {
  const std::string full = full_path(path);
  if (const auto known = pages_.find(full); known != pages_.end()) return known->second;

  // What is not on disk is built into NVRTC.
  std::error_code unreadable;
  if (is_system_header(full) || !fs::is_regular_file(full, unreadable)) return pages_[full] = {full, false};
  const std::string relative = fs::path(full).lexically_relative(fs::current_path());
  add(full, relative.starts_with("..") ? full : relative, whole_file(full));
  return pages_.at(full);
}

std::string SourceBook::text_of(const SourcePlace& place) const {
  const auto& lines = page_of(place.file).lines;
  const auto line = lines.find(place.line);
  return line == lines.end() ? "" : line->second;
}

}  // namespace gemmtune
