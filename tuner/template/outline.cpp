#include "tuner/template/outline.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <tuple>
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// The names in `int BM, typename T, int BK = 8`, up to the first with a default.
std::vector<std::string> required_arguments(Tokens parameters) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < parameters.size() && parameters[i] != "="; ++i) {
    if (i + 1 == parameters.size() || parameters[i + 1] == ",") names.emplace_back(parameters[i].text);
  }
  return names;
}

/// Without what may follow a function's parameters: `const`, `noexcept` or `-> double`.
Tokens up_to_parameters(Tokens head) {
  head = {head.begin(), std::ranges::search(head, std::array{"-", ">"}, {}, &Token::text).begin()};
  while (!head.empty() && (head.back() == "const" || head.back() == "noexcept")) head = head.first(head.size() - 1);
  return head;
}

bool is_attribute(const Token& token) {
  return token.text.starts_with("__") && (token.text.ends_with("__") || token == "__declspec");
}

/// `a` in `const half* __restrict__ a`, `half a[]` or `int a = 0`.
std::string name_in(Tokens parameter) {
  std::string name;
  for (std::size_t i = 0; i < parameter.size() && parameter[i] != "=" && parameter[i] != "["; ++i) {
    if (parameter[i].is_word()) name = parameter[i].text;
  }
  return name;
}

bool is_stream_operator(Tokens head) {
  const Names words = words_of(head);
  return words.contains("operator") && words.contains("ostream");
}

/// `head` is all before a declaration's body or semicolon.
std::optional<Declaration> as_function(Tokens head) {
  Declaration function;
  if (head.size() > 2 && head[0] == "template" && head[1] == "<") {
    const std::size_t close = closing_bracket(head, 1);
    if (close == head.size()) return std::nullopt;
    function.is_template = true;
    function.required_arguments = required_arguments(head.subspan(2, close - 2));
    head = head.subspan(close + 1);
  }
  head = up_to_parameters(head);
  if (is_stream_operator(head)) return Declaration{.name = "ostream"};
  // The parameters are in the last parentheses, after any such as those of __launch_bounds__.
  static const Names others{"=", ":", "operator", "typedef", "using", "static_assert"};
  std::size_t name = 0;
  std::size_t word = 0;
  std::size_t list = 0;
  for (std::size_t i = 0; i < head.size(); ++i) {
    const bool in_scope_mark = head[i] == ":" && name == 0;
    if (others.contains(head[i].text) && !in_scope_mark) return std::nullopt;
    function.is_kernel |= head[i] == "__global__";
    if (head[i].is_word()) word = i;
    if (head[i] == "(") std::tie(name, list) = std::pair(word, i);
    if (head[i] == "(" || head[i] == "<") i = closing_bracket(head, i);
  }
  if (list == 0 || head.back() != ")" || is_attribute(head[name])) return std::nullopt;
  if (name == 0) return Declaration{.name = std::string(head[0].text), .is_macro_call = true};
  for (const Tokens parameter : split_at_commas(head.subspan(list + 1, head.size() - list - 2), true))
    function.parameters.push_back(name_in(parameter));
  if (head[name - 1] == ":") {  // `Timer::start` goes with its class
    if (name < 3 || !head[name - 3].is_word() || function.is_kernel) return std::nullopt;
    name -= 3;
  }
  function.name = head[name].text;
  return function;
}

/// `struct Timer {...};`
std::optional<Declaration> as_class(Tokens head) {
  if (head.size() > 2 && head[0] == "template")
    head = head.subspan(std::min(closing_bracket(head, 1) + 1, head.size()));
  if (head.size() < 2 || (head[0] != "struct" && head[0] != "class") || head[1].text.starts_with("__") ||
      head[1] == "alignas")
    return std::nullopt;
  return Declaration{.name = std::string(head[1].text)};
}

/// Whether a comma outside all brackets declares a second name.
bool declares_several(Tokens head) {
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (head[i] == ",") return true;
    if (head[i] == "(" || head[i] == "<") i = closing_bracket(head, i);
  }
  return false;
}

/// A variable or an alias, such as `cublasHandle_t handle;` or `using Clock = std::chrono::steady_clock;`.
std::optional<Declaration> as_one_name(Tokens head) {
  static const Names others{"enum", "struct", "class", "template", "namespace", "("};
  const Tokens declarator(head.begin(), std::ranges::find(head, "=", &Token::text));
  const auto rules_out = [](const Token& token) { return others.contains(token.text) || token.text.starts_with("__"); };
  if (declarator.size() < 2 || !declarator.front().is_word() || !declarator.back().is_word() ||
      std::ranges::any_of(declarator, rules_out) || declares_several(head))
    return std::nullopt;
  return Declaration{.name = std::string(declarator.back().text)};
}

std::optional<Declaration> as_declaration(Tokens head, bool has_body, Tokens after) {
  if (auto function = as_function(head)) return function;
  if (has_body && (after.empty() || after[0] != ";")) return std::nullopt;  // more is declared after the brace
  if (auto type = has_body ? as_class(head) : std::nullopt) return type;
  return as_one_name(head);
}

/// What `namespace a {` or `extern "C" {` adds to the names inside; empty if `head` opens no such scope.
std::optional<std::string> scope_opened_by(Tokens head) {
  if (head.size() == 2 && head[0] == "extern") return "";
  const auto keyword = std::ranges::find(head, "namespace", &Token::text);
  if (keyword == head.end()) return std::nullopt;
  const std::string name = join(Tokens(keyword + 1, head.end()), "", &Token::text);
  return name.empty() ? "" : name + "::";
}

bool has_launch(Tokens body) { return !std::ranges::search(body, std::array{"<", "<", "<"}, {}, &Token::text).empty(); }

}  // namespace

std::vector<Declaration> outline(Tokens tokens) {
  const std::vector<Token> code = code_of(tokens);
  std::vector<Declaration> declarations;
  std::vector<std::string> scopes;
  for (std::size_t first = 0, i = 0; i < code.size(); ++i) {
    if (code[i] == "(") i = std::min(closing_bracket(code, i), code.size() - 1);
    if (code[i] != ";" && code[i] != "{" && code[i] != "}") continue;
    const Tokens head = Tokens(code).subspan(first, i - first);
    const bool has_body = code[i] == "{";
    if (code[i] == "}") {
      if (scopes.empty()) break;  // the branches of an #if each have a brace, so nothing further on is sure
      scopes.pop_back();
    } else if (const auto scope = has_body ? scope_opened_by(head) : std::nullopt) {
      scopes.push_back(*scope);
    } else {
      const bool is_function = std::ranges::count(head, "(", &Token::text) > 0;
      if (has_body) i = closing_bracket(code, i);
      if (auto found = as_declaration(head, has_body, Tokens(code).subspan(std::min(i + 1, code.size())))) {
        found->scope = join(scopes, "");
        found->has_body = has_body;
        found->is_launcher = !found->is_kernel && is_function && has_launch(Tokens(code).subspan(first, i - first));
        found->begin = code[first].offset;
        found->end = i < code.size() ? code[i].end() : found->begin;
        declarations.push_back(std::move(*found));
      }
    }
    first = i + 1;
  }
  return declarations;
}

const Declaration* declaration_at(const std::vector<Declaration>& declarations, std::size_t offset) {
  const auto found = std::ranges::upper_bound(declarations, offset, {}, &Declaration::end);
  return found != declarations.end() && found->begin <= offset ? &*found : nullptr;
}

}  // namespace gemmtune
