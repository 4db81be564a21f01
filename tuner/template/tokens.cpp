#include "tuner/template/tokens.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "support/text.hpp"

namespace gemmtune {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return letter == '_' || ((letter | ' ') >= 'a' && (letter | ' ') <= 'z'); }

std::size_t length_through(std::string_view rest, std::string_view ending, std::size_t from) {
  const std::size_t found = rest.find(ending, from);
  return found == std::string_view::npos ? rest.size() : found + ending.size();
}

/// Of a backslash that joins two lines, with the line's end; else 0.
std::size_t splice_length(std::string_view rest) {
  if (rest.starts_with("\\\n")) return 2;
  return rest.starts_with("\\\r\n") ? 3 : 0;
}

/// Of the blank or comment that `rest` starts with, if any. The end of a line is neither.
std::size_t gap_length(std::string_view rest) {
  if (rest.starts_with("/*")) return length_through(rest, "*/", 2);
  if (rest.starts_with("//")) {
    std::size_t length = 0;
    while (length < rest.size() && rest[length] != '\n') length += std::max(splice_length(rest.substr(length)), 1UL);
    return length;
  }
  return std::string_view(" \t\r\f\v").find(rest[0]) == std::string_view::npos ? splice_length(rest) : 1;
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
std::size_t literal_length(std::string_view rest) {
  for (std::size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == '\n') return i;
    if (rest[i] == rest[0]) return i + 1;
    if (rest[i] == '\\') i += std::max(splice_length(rest.substr(i)), 2UL) - 1;
  }
  return rest.size();
}

std::size_t token_length(std::string_view rest) {
  if (rest.starts_with("R\"")) return length_through(rest, fmt::format("){}\"", rest.substr(2, rest.find('(') - 2)), 2);
  if (rest[0] == '"' || rest[0] == '\'') return literal_length(rest);
  const auto goes_on = [in_number = is_digit(rest[0])](char letter) {
    return is_letter(letter) || is_digit(letter) || (in_number && (letter == '.' || letter == '\''));
  };
  return std::max(static_cast<std::size_t>(std::ranges::find_if_not(rest, goes_on) - rest.begin()), 1UL);
}

}  // namespace

bool Token::is_word() const { return is_letter(text[0]) && !text.starts_with("R\""); }

std::size_t start_of(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
}

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int directives = 0;
  bool in_directive = false;
  bool starts_line = true;
  for (std::size_t at = start_of(source); at < source.size();) {
    const std::string_view rest = source.substr(at);
    if (const std::size_t gap = gap_length(rest); gap > 0) {
      at += gap;
    } else if (rest[0] == '\n') {
      starts_line = true;
      in_directive = false;
      ++at;
    } else {
      if (starts_line && rest[0] == '#') {
        in_directive = true;
        ++directives;
      }
      starts_line = false;
      tokens.push_back({rest.substr(0, token_length(rest)), at, in_directive ? directives : 0});
      at = tokens.back().end();
    }
  }
  return tokens;
}

std::vector<Tokens> directives_of(Tokens tokens) {
  std::vector<Tokens> lines;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto last =
        std::find_if(first, tokens.end(), [&](const Token& token) { return token.directive != first->directive; });
    if (first->directive != 0) lines.emplace_back(first, last);
    first = last;
  }
  return lines;
}

std::vector<Token> code_of(Tokens tokens) {
  std::vector<Token> code;
  std::ranges::copy_if(tokens, std::back_inserter(code), [](const Token& token) { return token.directive == 0; });
  return code;
}

std::size_t closing_bracket(Tokens tokens, std::size_t open) {
  constexpr std::string_view kPairs = "()[]{}<>";
  const std::string_view opener = tokens[open].text;
  const std::string_view closer = kPairs.substr(kPairs.find(opener) + 1, 1);
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (opener == "<" && tokens[i] == "(") {
      i = closing_bracket(tokens, i);  // in there, > compares
    } else if (tokens[i] == opener) {
      ++depth;
    } else if (tokens[i] == closer && --depth == 0) {
      return i;
    }
  }
  return tokens.size();
}

std::vector<Tokens> split_at_commas(Tokens tokens, bool in_angles) {
  std::vector<Tokens> parts;
  std::size_t first = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "(" || tokens[i] == "[" || tokens[i] == "{" || (in_angles && tokens[i] == "<")) {
      i = closing_bracket(tokens, i);
    } else if (tokens[i] == ",") {
      parts.push_back(tokens.subspan(first, i - first));
      first = i + 1;
    }
  }
  if (first < tokens.size()) parts.push_back(tokens.subspan(first));
  return parts;
}

std::string spelled(Tokens tokens) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i)
    text += fmt::format("{}{}", i > 0 && tokens[i - 1].end() != tokens[i].offset ? " " : "", tokens[i].text);
  return text;
}

Names words_of(Tokens tokens) {
  Names words;
  for (const Token& token : tokens) {
    if (token.is_word()) words.emplace(token.text);
  }
  return words;
}

std::vector<std::string_view> included_names(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  std::vector<std::string_view> names;
  for (const Tokens line : directives_of(tokens)) {
    if (line.size() < 3 || line[1] != "include") continue;
    const std::string_view name = source.substr(line[2].offset, line.back().end() - line[2].offset);
    if (name.size() > 2) names.push_back(name.substr(1, name.size() - 2));
  }
  return names;
}

}  // namespace gemmtune
