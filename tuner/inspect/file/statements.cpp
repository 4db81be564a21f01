#include "tuner/inspect/file/statements.hpp"

#include <algorithm>
#include <ranges>

namespace gemmtune {
namespace {

bool starts_statement(const Token& token) { return token == "for" || token == "while" || token == "if"; }

/// The index of the last token of the statement that starts at `first`.
std::size_t end_of_statement(Tokens code, std::size_t first) {
  int open_ifs = 0;
  for (std::size_t i = first; i < code.size(); ++i) {
    if (code[i] == "if") ++open_ifs;
    if (code[i] == "(") i = closing_bracket(code, i);
    if (i >= code.size() || (code[i] != ";" && code[i] != "{")) continue;
    if (code[i] == "{") i = closing_bracket(code, i);
    if (open_ifs-- == 0 || i + 1 >= code.size() || code[i + 1] != "else") return std::min(i, code.size() - 1);
  }
  return code.size() - 1;
}

/// `before` ends with the token that comes before the loop's keyword.
std::optional<Edit> unrolling_of(std::string_view source, Tokens before, const Token& keyword) {
  constexpr std::string_view kPragma = "#pragma unroll";
  const int directive = before.empty() ? 0 : before.back().directive;
  if (directive != 0) {
    const auto start = std::ranges::find(before | std::views::reverse, false,
                                         [&](const Token& token) { return token.directive == directive; });
    const Tokens line(start.base(), before.end());
    if (line.size() > 2 && line[1] == "pragma" && line[2] == "unroll")
      return line.size() == 3 ? std::nullopt
                              : std::optional(Edit{line[2].end(), line.back().end() - line[2].end(), ""});
  }
  const std::size_t line_start = source.rfind('\n', keyword.offset) + 1;
  if (source.find_first_not_of(" \t", line_start) < keyword.offset)
    return Edit{keyword.offset, 0, R"(_Pragma("unroll") )"};
  const std::string_view ending = source.substr(0, line_start).ends_with("\r\n") ? "\r\n" : "\n";
  return Edit{line_start, 0, std::string(kPragma).append(ending)};
}

}  // namespace

std::string edited(std::string source, const std::set<Edit>& edits) {
  for (const Edit& edit : edits | std::views::reverse) source.replace(edit.offset, edit.length, edit.text);
  return source;
}

int line_at(std::string_view source, std::size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(source.substr(0, offset), '\n'));
}

std::vector<Statement> statements_of(std::string_view source) {
  std::vector<std::size_t> line_ends;
  for (auto at = source.find('\n'); at != std::string_view::npos; at = source.find('\n', at + 1))
    line_ends.push_back(at);
  const auto line_of = [&](const Token& token) {
    return 1 + static_cast<int>(std::ranges::lower_bound(line_ends, token.offset) - line_ends.begin());
  };

  const std::vector<Token> tokens = tokenize(source);
  const std::vector<Token> code = code_of(tokens);
  std::vector<Statement> statements;
  std::vector<std::pair<std::size_t, std::size_t>> open_loops;  // where each is in `statements`, and its last token
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!starts_statement(code[i])) continue;
    const std::size_t last = end_of_statement(code, i);
    const bool is_loop = code[i] != "if";
    if (code[i] == "while" && last == closing_bracket(code, i + 1) + 1) continue;  // it ends a `do`
    statements.push_back({is_loop, line_of(code[i]), line_of(code[last]), 1});
    if (!is_loop) continue;
    const Tokens before(tokens.begin(), std::ranges::lower_bound(tokens, code[i].offset, {}, &Token::offset));
    statements.back().unrolling = unrolling_of(source, before, code[i]);
    std::erase_if(open_loops, [i](const auto& loop) { return loop.second < i; });
    for (int height = 2; const auto& [outer, end] : open_loops | std::views::reverse)
      statements[outer].height = std::max(statements[outer].height, height++);
    open_loops.emplace_back(statements.size() - 1, last);
  }
  return statements;
}

}  // namespace gemmtune
