#include "tuner/template/own_launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "support/text.hpp"

namespace gemmtune {
namespace {

struct Statement {
  Tokens tokens;
  Tokens block;  ///< what is between its braces, if it ends in some
};

std::vector<Statement> statements_of(Tokens body) {
  static const Names before_a_block{")", "else", "do", "try"};
  static const Names controls{"if", "for", "while", "switch"};
  std::vector<Statement> statements;
  for (std::size_t first = 0, i = 0; i < body.size(); ++i) {
    const std::size_t open = i;
    if (body[i] == "(" || body[i] == "{") i = std::min(closing_bracket(body, i), body.size() - 1);
    const bool is_block =
        body[open] == "{" && i > open && (open == first || before_a_block.contains(body[open - 1].text));
    const bool is_bare_macro = body[open] == "(" && open == first + 1 && !controls.contains(body[first].text) &&
                               i + 1 < body.size() && body[i + 1].is_word();
    if (body[open] != ";" && !is_block && !is_bare_macro) continue;
    statements.push_back(
        {body.subspan(first, i + 1 - first), is_block ? body.subspan(open + 1, i - open - 1) : Tokens()});
    first = i + 1;
  }
  return statements;
}

using Stretches = decltype(OwnLaunch::under_ifs);

bool lies_in(const Stretches& stretches, std::size_t offset) {
  return std::ranges::any_of(stretches,
                             [offset](const auto& one) { return one.first <= offset && offset < one.second; });
}

/// From each #if that starts within the function, and each `#if 0`, to its #endif.
Stretches conditional_stretches(Tokens tokens, const Declaration& function) {
  Stretches stretches;
  std::vector<Tokens> open;
  for (const Tokens line : directives_of(tokens)) {
    if (line.size() > 2 && line[1].text.starts_with("if")) open.push_back(line);
    if (line.size() < 2 || line[1] != "endif" || open.empty()) continue;
    if (open.back()[0].offset > function.begin || open.back()[2] == "0")
      stretches.emplace_back(open.back()[0].offset, line[0].offset);
    open.pop_back();
  }
  return stretches;
}

struct Effect {
  Names declared;
  Names changed;
};

Effect effect_of(const Statement& statement) {
  static const Names no_types{"if", "else", "for", "while", "return", "do"};
  static const Names after_a_name{"=", "(", "{", "[", ";"};
  Effect effect;
  for (const Statement& inner : statements_of(statement.block)) {
    Effect theirs = effect_of(inner);
    effect.declared.merge(theirs.declared);
    effect.changed.merge(theirs.changed);
  }
  std::erase_if(effect.changed, [&](const std::string& name) { return effect.declared.contains(name); });
  effect.declared.clear();
  if (!statement.block.empty()) return effect;

  Tokens tokens = statement.tokens;
  const bool declares =
      tokens.size() > 2 && !no_types.contains(tokens[0].text) && (tokens[1].is_word() || tokens[1] == ":");
  if (tokens.size() > 2 && no_types.contains(tokens[0].text))
    tokens = tokens.subspan(tokens[1] == "(" ? std::min(closing_bracket(tokens, 1) + 1, tokens.size()) : 1);
  for (const Tokens part : split_at_commas(tokens)) {
    const auto end = std::ranges::find_if(part, [](const Token& token) { return after_a_name.contains(token.text); });
    if (declares && end != part.begin()) effect.declared.emplace(std::prev(end)->text);
    const auto first_word = std::ranges::find_if(part, &Token::is_word);
    if (!declares && first_word < end && (end == part.end() || *end != "(")) effect.changed.emplace(first_word->text);
  }
  return effect;
}

/// Those of the statements that `expression` depends on, then its return. The `given` names are known already.
std::string slice(std::span<const Statement> statements, std::string_view expression, const Names& given,
                  const Stretches& under_ifs = {}) {
  Names needed = words_of(tokenize(expression));
  std::string text = fmt::format("return {};", expression);
  for (const Statement& statement : statements | std::views::reverse) {
    const auto [declared, changed] = effect_of(statement);
    const auto is_needed = [&](const std::string& name) { return needed.contains(name) && !given.contains(name); };
    if (std::ranges::none_of(declared, is_needed) && std::ranges::none_of(changed, is_needed)) continue;
    if (lies_in(under_ifs, statement.tokens[0].offset))
      return "static_assert(it_depends_on_an_if_of_the_preprocessor);";
    needed.merge(words_of(statement.tokens));
    for (const std::string& name : declared) needed.erase(name);
    text = fmt::format("{} {}", spelled(statement.tokens.subspan(statement.tokens[0] == "static" ? 1 : 0)), text);
  }
  return text;
}

Tokens tokens_of(const Declaration& declaration, Tokens code) {
  return {std::ranges::lower_bound(code, declaration.begin, {}, &Token::offset),
          std::ranges::lower_bound(code, declaration.end, {}, &Token::offset)};
}

/// Between the braces that a function ends in.
Tokens body_of(Tokens function) {
  const std::vector<Statement> whole = statements_of(function);
  return whole.empty() ? Tokens() : whole.back().block;
}

/// What stands before `<<<`, from the kernel's scope on.
Tokens kernel_before(Tokens head) {
  std::size_t start = head.size();
  for (int depth = 0; start > 0 && (depth > 0 || head[start - 1] == ">"); --start)
    depth += (head[start - 1] == ">" ? 1 : 0) - (head[start - 1] == "<" ? 1 : 0);
  if (start == 0 || !head[start - 1].is_word()) return {};
  --start;
  while (start >= 3 && head[start - 1] == ":" && head[start - 2] == ":" && head[start - 3].is_word()) start -= 3;
  return head.subspan(start);
}

/// `m` in `m`, `sizes.m` or `static_cast<int>(m)`.
std::string last_word(Tokens tokens) {
  if (tokens.size() > 2 && tokens.back() == ")" && tokens[tokens.size() - 3] == "(")
    tokens = tokens.first(tokens.size() - 1);
  return !tokens.empty() && tokens.back().is_word() ? std::string(tokens.back().text) : "";
}

/// Fills in what a statement says of a launch, and returns whether it has one.
bool read_launch(Tokens tokens, OwnLaunch& launch) {
  const auto opening = std::ranges::search(tokens, std::array{"<", "<", "<"}, {}, &Token::text);
  const auto closing =
      std::ranges::search(Tokens(opening.end(), tokens.end()), std::array{">", ">", ">", "("}, {}, &Token::text);
  const Tokens kernel = kernel_before({tokens.begin(), opening.begin()});
  const std::vector<Tokens> geometry = split_at_commas({opening.end(), closing.begin()});
  if (closing.empty() || kernel.empty() || geometry.size() < 2) return false;
  launch.kernel = spelled(kernel);
  launch.name = last_word({kernel.begin(), std::ranges::find(kernel, "<", &Token::text)});
  std::ranges::transform(geometry, std::back_inserter(launch.geometry), spelled);
  const Tokens call(std::prev(closing.end()), tokens.end());
  std::ranges::transform(split_at_commas(call.subspan(1, closing_bracket(call, 0) - 1)),
                         std::back_inserter(launch.arguments), last_word);
  return true;
}

/// The same for an instance of one of the `kernels` that is handed to something else to launch.
bool read_instance(Tokens tokens, const Names& kernels, OwnLaunch& launch) {
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!kernels.contains(tokens[i].text) || tokens[i + 1] != "<" || closing_bracket(tokens, i + 1) == tokens.size())
      continue;
    launch.name = tokens[i].text;
    launch.kernel = spelled(kernel_before(tokens.first(closing_bracket(tokens, i + 1) + 1)));
    return true;
  }
  return false;
}

bool mentions_any(Tokens tokens, const Names& names) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return names.contains(token.text); });
}

void add_launches(Tokens body, const Names& kernels, OwnLaunch around, std::vector<OwnLaunch>& launches) {
  for (const auto& [tokens, block] : statements_of(body)) {
    if (mentions_any(tokens, kernels)) {
      OwnLaunch launch = around;
      add_launches(block, kernels, around, launches);
      if (block.empty() && !lies_in(around.under_ifs, tokens[0].offset) &&
          (read_launch(tokens, launch) || read_instance(tokens, kernels, launch)))
        launches.push_back(std::move(launch));
    }
    around.before.emplace_back(tokens.begin(), tokens.end());
  }
}

std::string constexpr_copy(Tokens function) {
  static const Names needless{"static", "inline", "__forceinline__", "__inline__", "__host__", "__device__"};
  const Tokens body = body_of(function);
  const std::size_t after_template = function[0] == "template" ? closing_bracket(function, 1) + 1 : 0;
  std::vector<Token> head(function.begin() + static_cast<std::ptrdiff_t>(after_template), std::prev(body.begin()));
  std::erase_if(head, [](const Token& token) { return needless.contains(token.text); });
  const std::vector<Statement> statements = statements_of(body);
  const Tokens last = statements.empty() ? body : statements.back().tokens;
  const bool returns_once =
      last.size() > 2 && last[0] == "return" && std::ranges::count(body, "return", &Token::text) == 1;
  return fmt::format("{} constexpr {} {{ {} }} ", spelled(function.first(after_template)), spelled(head),
                     returns_once ? slice(statements, spelled(last.subspan(1, last.size() - 2)), {}) : spelled(body));
}

}  // namespace

std::string OwnLaunch::body_for(std::string_view expression, const std::map<std::string, std::string>& given) const {
  std::vector<Statement> statements;
  for (const std::vector<Token>& tokens : before)
    std::ranges::copy(statements_of(tokens), std::back_inserter(statements));
  std::string text = scope.empty() ? "" : fmt::format("using namespace {}; ", scope.substr(0, scope.size() - 2));
  Names names;
  for (const auto& [size, value] : given) {
    text += fmt::format("constexpr long long {} = {}; ", size, value);
    names.insert(size);
  }
  return fmt::format("{{ {}{{ {} }} }}", text, slice(statements, expression, names, under_ifs));
}

std::string OwnLaunch::kernel_function(std::string_view function) const {
  return fmt::format("constexpr auto {}() {}", function, body_for('&' + kernel));
}

std::vector<OwnLaunch> launches_in(std::span<const std::string_view> sources) {
  Names kernels;
  for (const std::string_view source : sources) {
    for (const Declaration& one : outline(tokenize(source))) kernels.insert(one.is_kernel ? one.name : "");
  }
  std::vector<OwnLaunch> launches;
  for (const std::string_view source : sources) {
    const std::vector<Token> tokens = tokenize(source);
    const std::vector<Token> code = code_of(tokens);
    for (const Declaration& one : outline(code)) {
      const Tokens body = body_of(tokens_of(one, code));
      if (!one.is_kernel && mentions_any(body, kernels))
        add_launches(body, kernels, {.scope = one.scope, .under_ifs = conditional_stretches(tokens, one)}, launches);
    }
  }
  std::ranges::stable_partition(launches, [](const OwnLaunch& one) { return !one.geometry.empty(); });
  return launches;
}

std::string constexpr_copies(std::string_view code, std::span<const std::string_view> sources, Names& copied) {
  const std::vector<Token> caller = tokenize(code);
  Names called;
  for (std::size_t i = 1; i + 1 < caller.size(); ++i) {
    if (caller[i + 1] == "(" && !copied.contains(caller[i].text)) called.emplace(caller[i].text);
  }
  std::string copies;
  for (const std::string_view source : sources) {
    const std::vector<Token> tokens = code_of(tokenize(source));
    for (const Declaration& one : outline(tokens)) {
      const Tokens function = tokens_of(one, tokens);
      if (!called.contains(one.name) || one.is_kernel || one.is_launcher) continue;
      if (body_of(function).empty() || words_of({function.begin(), body_of(function).begin()}).contains("constexpr"))
        continue;
      copied.insert(one.name);
      const std::string copy = constexpr_copy(function);
      copies += constexpr_copies(copy, sources, copied) + copy;
    }
  }
  return copies;
}

}  // namespace gemmtune
