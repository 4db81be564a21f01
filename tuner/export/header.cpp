#include "tuner/export/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

std::string_view text_of(std::string_view path) {
  for (const std::span<const SourceFile> files : {exported_files(), template_files()}) {
    const auto found = std::ranges::find(files, path, &SourceFile::path);
    if (found != files.end()) return found->text;
  }
  throw Error(fmt::format("gemmtune was built without {}, which exported headers embed", path));
}

/// A file and all of the project's that it includes, each once, as one text that can stand inside a namespace.
class Amalgam {
 public:
  explicit Amalgam(std::string_view root) { add(root); }

  std::string code;
  std::set<std::string_view> system_includes;
  std::set<std::string_view> macros;

 private:
  void add(std::string_view path) {
    if (!added_.insert(path).second) return;
    std::string own = fmt::format("// ---- {} ----\n", path);
    for (const std::string_view line : split(text_of(path), '\n')) {
      if (line.starts_with("#include \"")) {
        add(split(line, '"')[1]);
      } else if (line.starts_with("#include <")) {
        system_includes.insert(line);
      } else if (line != "#pragma once" && !(line.empty() && own.ends_with("\n\n"))) {
        if (line.starts_with("#define ")) macros.insert(split(split(line, ' ')[1], '(')[0]);
        own += moved_to_detail(line) + '\n';
      }
    }
    code += own;
  }

  static std::string moved_to_detail(std::string_view line) {
    constexpr std::string_view kOurs = "namespace gemmtune";
    std::string moved(line);
    if (const auto at = moved.find(kOurs); at != std::string::npos) moved.replace(at, kOurs.size(), "namespace detail");
    return moved;
  }

  std::set<std::string_view> added_;
};

// The inline namespace is named for the contents. Without it, two libraries that each exported a header into the same
// namespace would link, and one would get the other's tables.
constexpr std::string_view kFrame = R"({notice}//
{comment}#ifndef GEMMTUNE_EXPORT_{id}
#define GEMMTUNE_EXPORT_{id}

{includes}

{hide_macros}namespace {name_space} {{
inline namespace contents_{id} {{

{code}// ---- The results ----
namespace detail::exported {{

{tables}
}}  // namespace detail::exported

{interface}
}}  // namespace contents_{id}
}}  // namespace {name_space}

{restore_macros}{macros}#endif
)";

}  // namespace

std::string generated_notice() { return "// Written by gemmtune " GEMMTUNE_VERSION ". To change it, export again.\n"; }

std::string assemble_header(const HeaderParts& parts, std::string_view name_space) {
  const Amalgam amalgam(parts.root);
  std::string hide_macros;
  std::string restore_macros;
  for (const std::string_view macro : amalgam.macros) {
    hide_macros += fmt::format("#pragma push_macro(\"{}\")\n#undef {}\n\n", macro, macro);
    restore_macros += fmt::format("#undef {}\n#pragma pop_macro(\"{}\")\n\n", macro, macro);
  }
  const std::string id = content_hash({name_space, amalgam.code, parts.tables}).substr(0, 12);
  return fmt::format(fmt::runtime(kFrame), fmt::arg("notice", generated_notice()), fmt::arg("comment", parts.comment),
                     fmt::arg("id", id), fmt::arg("includes", join(amalgam.system_includes, "\n")),
                     fmt::arg("hide_macros", hide_macros), fmt::arg("name_space", name_space),
                     fmt::arg("code", amalgam.code), fmt::arg("tables", parts.tables),
                     fmt::arg("interface", parts.interface), fmt::arg("restore_macros", restore_macros),
                     fmt::arg("macros", parts.macros));
}

}  // namespace gemmtune
