#include "tuner/template/definitions.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace gemmtune {
namespace {

void add_macros(Tokens tokens, std::vector<Definition>& definitions) {
  for (const Tokens line : directives_of(tokens)) {
    if (line.size() < 3 || line[1] != "define") continue;
    const Token& name = line[2];
    if (line.size() == 3) {
      definitions.push_back({name.text, name.end(), name.end(), true});
    } else if (line[3] != "(" || line[3].offset > name.end()) {
      definitions.push_back({name.text, line[3].offset, line.back().end(), true});
    }
  }
}

bool ends_list(const Token& token) { return token == ";" || token == ")" || token == "}"; }

/// Where the value that starts at `first` ends: at a comma that is in no bracket, or with the list.
std::size_t end_of_value(Tokens list, std::size_t first) {
  const auto starts_declarator = [&](std::size_t at) {
    return at + 1 < list.size() && list[at].is_word() && (list[at + 1] == "=" || list[at + 1].is_word());
  };
  for (std::size_t i = first; i < list.size(); ++i) {
    // Angle brackets can't be told from comparisons, so a comma in `max<1, 2>` is known by what follows it.
    if (ends_list(list[i]) || (list[i] == "," && starts_declarator(i + 1))) return i;
    if (list[i] == "(" || list[i] == "{" || list[i] == "[") i = closing_bracket(list, i);
  }
  return list.size();
}

bool is_one_value_in_braces(Tokens list) { return list.size() > 2 && list[2] == "}"; }

/// Adds each name and value of a list such as `int BM = 128, BN = f(1, 2), BK{8}`. Returns where it stopped reading.
std::size_t add_initialised(Tokens list, std::vector<Definition>& definitions) {
  std::size_t i = 0;
  for (; i < list.size() && !ends_list(list[i]) && list[i] != "("; ++i) {
    const bool braced = list[i] == "{";
    if (braced && !is_one_value_in_braces(list.subspan(i))) break;
    if (i == 0 || !(braced || list[i] == "=") || !list[i - 1].is_word()) continue;
    const std::size_t end = braced ? i + 2 : end_of_value(list, i + 1);
    if (end > i + 1) definitions.push_back({list[i - 1].text, list[i + 1].offset, list[end - 1].end()});
    i = braced ? end : end - 1;
  }
  return i;
}

std::vector<Tokens> template_headers(Tokens code) {
  std::vector<Tokens> headers;
  for (std::size_t i = 0; i + 1 < code.size(); ++i) {
    if (code[i] != "template" || code[i + 1] != "<") continue;
    const std::size_t close = closing_bracket(code, i + 1);
    headers.push_back(code.subspan(i + 1, close - i - 1));
    i = close;
  }
  return headers;
}

}  // namespace

std::vector<Definition> definitions_of(Tokens tokens) {
  std::vector<Definition> definitions;
  add_macros(tokens, definitions);
  const std::vector<Token> code = code_of(tokens);
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == "template" && i + 1 < code.size() && code[i + 1] == "<") {
      const std::size_t close = closing_bracket(code, i + 1);
      add_initialised(Tokens(code).subspan(i + 2, std::max(close, i + 2) - i - 2), definitions);
      i = close;
    } else if (code[i] == "constexpr" || code[i] == "const") {
      i += add_initialised(Tokens(code).subspan(i), definitions);
    } else if (code[i] == "enum") {
      while (i + 1 < code.size() && code[i] != "{" && code[i] != ";") ++i;
      if (code[i] == "{") i += add_initialised(Tokens(code).subspan(i + 1), definitions);
    }
  }
  std::ranges::sort(definitions, {}, &Definition::begin);
  return definitions;
}

bool is_template_parameter(Tokens tokens, std::string_view name) {
  const std::vector<Token> code = code_of(tokens);
  return std::ranges::any_of(template_headers(code), [name](Tokens header) {
    for (std::size_t i = 1; i < header.size(); ++i) {
      if (header[i] == name && header[i - 1].is_word()) return true;
    }
    return false;
  });
}

bool is_tested_for(Tokens tokens, std::string_view name) {
  return std::ranges::any_of(directives_of(tokens), [name](Tokens line) {
    const Names words = words_of(line);
    return words.contains(name) && (words.contains("ifndef") || words.contains("ifdef") || words.contains("defined"));
  });
}

std::string with_values(std::string_view source, const std::vector<Setting>& settings) {
  return with_values(source, settings, definitions_of(tokenize(source)));
}

std::string with_values(std::string_view source, const std::vector<Setting>& settings,
                        const std::vector<Definition>& definitions) {
  std::string text;
  std::size_t copied = 0;
  for (const auto& [name, begin, end, is_macro] : definitions) {
    const auto setting = std::ranges::find(settings, name, &Setting::name);
    if (setting == settings.end() || begin < copied) continue;
    const bool joined = source.substr(0, begin).ends_with(name);  // as in a #define with no value
    text += fmt::format("{}{}{}", source.substr(copied, begin - copied), joined ? " " : "", setting->value);
    for (const char letter : source.substr(begin, end - begin)) text += letter == '\n' ? " \\\n" : "";
    copied = end;
  }
  return text.append(source.substr(copied));
}

}  // namespace gemmtune
