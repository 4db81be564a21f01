#include "tuner/template/includes.hpp"

#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/user_file.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

/// Whether `name` can be pasted together from the pieces, and from digits, which a number from --set may give.
bool can_spell(std::string_view name, const Names& pieces) {
  std::vector<bool> reached(name.size() + 1);
  reached[0] = true;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!reached[at]) continue;
    if (std::isdigit(static_cast<unsigned char>(name[at])) != 0) reached[at + 1] = true;
    for (const std::string& piece : pieces) {
      if (name.substr(at).starts_with(piece)) reached[at + piece.size()] = true;
    }
  }
  return reached.back();
}

class IncludeFinder {
 public:
  explicit IncludeFinder(std::span<const fs::path> folders)
      : folders_(folders), places_(folders.begin(), folders.end()) {}

  Includes find(std::string_view source) && {
    scan(folders_.front(), source);
    // A macro may be defined in a header that another macro names.
    do {
      for (; !unscanned_.empty(); unscanned_.pop_front()) scan(unscanned_.front().first, unscanned_.front().second);
      add_what_macros_may_name();
    } while (!unscanned_.empty());
    return std::move(found_);
  }

 private:
  void scan(const fs::path& folder, std::string_view text) {
    const std::vector<Token> tokens = tokenize(text);
    for (const Tokens line : directives_of(tokens)) {
      if (line.size() < 3) continue;
      if (line[1] == "define") add_pieces(macros_[std::string(line[2].text)], line.subspan(3), text);
      for (std::size_t i = 1; i + 1 < line.size(); ++i) {
        const bool is_test = line[i].text.starts_with("__has_include") && line[i + 1] == "(";
        if (is_test) add_operand(folder, line.subspan(i + 2, closing_bracket(line, i + 1) - i - 2), text);
      }
      if (line[1].text.starts_with("include")) add_operand(folder, line.subspan(2), text);
    }
  }

  void add_operand(const fs::path& folder, Tokens operand, std::string_view text) {
    if (operand.empty()) return;
    if (operand.front().is_word()) {
      places_.insert(folder);
      return add_pieces(found_.naming_words, operand, text);
    }
    // As text, since between angle brackets // starts no comment.
    const std::string_view rest = text.substr(operand.front().offset);
    const std::string_view name = rest.substr(0, rest.find_first_of(">\"\n", 1) + 1);
    if (name.size() <= 2) return;
    add(folder / name.substr(1, name.size() - 2));
    for (const fs::path& place : folders_) add(place / name.substr(1, name.size() - 2));
  }

  static std::string_view spelling(Tokens tokens, std::string_view text) {
    return text.substr(tokens.front().offset, tokens.back().end() - tokens.front().offset);
  }

  /// Each token; and all of them as one, for `<folder/name.h>`.
  static void add_pieces(Names& pieces, Tokens tokens, std::string_view text) {
    for (const Token& token : tokens) pieces.emplace(token.text);
    if (!tokens.empty()) pieces.emplace(spelling(tokens, text));
  }

  /// Every definition of a macro counts, whatever #if it is under.
  void add_what_macros_may_name() {
    Names& pieces = found_.naming_words;
    for (std::size_t before = 0; before != pieces.size();) {
      before = pieces.size();
      for (const auto& [name, body] : macros_) {
        if (pieces.contains(name)) pieces.insert(body.begin(), body.end());
      }
    }
    for (const fs::path& place : places_) {
      for (const std::string& piece : pieces) {
        if (piece.size() > 2 && (piece[0] == '"' || piece[0] == '<')) add(place / piece.substr(1, piece.size() - 2));
      }
      if (pieces.contains("#") || pieces.contains("<")) add_spelled(place, pieces.contains("/") ? 3 : 0);
    }
  }

  void add_spelled(const fs::path& folder, int deeper) {
    std::set<fs::path> entries{folder / ".."};
    std::error_code unreadable;
    for (const fs::path& entry : fs::directory_iterator(folder, unreadable)) entries.insert(entry);
    for (const fs::path& entry : entries) {
      if (!can_spell(entry.filename().string(), found_.naming_words)) continue;
      if (deeper > 0 && fs::is_directory(entry, unreadable)) add_spelled(entry, deeper - 1);
      if (!parse_integer(entry.filename().string())) add_if_text(entry);
    }
  }

  /// A program is often called as its header is, but for the ending.
  void add_if_text(const fs::path& path) try { add(path); } catch (const InputError&) {
    return;
  }

  /// A link's own includes are looked for beside the link.
  void add(const fs::path& path) {
    if (std::error_code unreadable; !fs::is_regular_file(path, unreadable)) return;
    const fs::path real = fs::canonical(path);
    const fs::path folder = fs::canonical(path.parent_path());
    if (!visited_.emplace(folder, real).second) return;
    std::string text = read_source(real);
    if (std::ranges::count(found_.headers, real, &SourceHeader::path) == 0) found_.headers.push_back({real, text});
    unscanned_.emplace_back(folder, std::move(text));
  }

  std::span<const fs::path> folders_;
  std::set<fs::path> places_;  ///< where a name from a macro is looked for
  std::set<std::pair<fs::path, fs::path>> visited_;
  std::deque<std::pair<fs::path, std::string>> unscanned_;
  std::map<std::string, Names> macros_;
  Includes found_;
};

}  // namespace

Includes find_includes(std::string_view source, std::span<const fs::path> folders) {
  return IncludeFinder(folders).find(source);
}

}  // namespace gemmtune
