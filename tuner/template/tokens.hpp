// A user's source as tokens, so that nothing in a comment or a string is taken for code.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

struct Token {
  std::string_view text;  ///< a word, a number, a literal or one mark
  std::size_t offset = 0;
  int directive = 0;  ///< which preprocessor line it is on, counted from 1; 0 for none

  [[nodiscard]] bool is_word() const;
  [[nodiscard]] std::size_t end() const { return offset + text.size(); }
  bool operator==(std::string_view other) const { return text == other; }
};

using Tokens = std::span<const Token>;
using Names = std::set<std::string, std::less<>>;

/// After the byte order mark, if there is one.
std::size_t start_of(std::string_view source);

/// They point into `source`. Any text has tokens: what is wrong with it is for the compiler to say.
std::vector<Token> tokenize(std::string_view source);

/// Each preprocessor line, from its `#`.
std::vector<Tokens> directives_of(Tokens tokens);

/// All that is on no preprocessor line.
std::vector<Token> code_of(Tokens tokens);

/// The index of the bracket that closes the `(`, `[`, `{` or `<` at `open`; the size of `tokens` if none does.
std::size_t closing_bracket(Tokens tokens, std::size_t open);

/// The parts between the commas that are in no round, square or curly bracket; with `in_angles`, nor in `<>`.
std::vector<Tokens> split_at_commas(Tokens tokens, bool in_angles = false);

/// On one line, without comments.
std::string spelled(Tokens tokens);

Names words_of(Tokens tokens);

/// What stands between the quotes or angle brackets of each #include. They point into `source`.
std::vector<std::string_view> included_names(std::string_view source);

}  // namespace gemmtune
