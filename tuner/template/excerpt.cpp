#include "tuner/template/excerpt.hpp"

#include <algorithm>
#include <map>

#include "support/text.hpp"
#include "tuner/template/outline.hpp"

namespace gemmtune {
namespace {

struct Text {
  std::string_view source;
  std::vector<Token> tokens = tokenize(source);
  std::vector<Declaration> declarations = outline(tokens);
};

/// Who mentions what. Declarations and macros mention their words only once they are mentioned themselves.
class Mentions {
 public:
  void add(const Text& text) {
    static const Names without_a_use{"include", "ifdef", "ifndef", "undef"};
    for (const Tokens line : directives_of(text.tokens)) {
      if (line.size() < 3 || without_a_use.contains(line[1].text)) continue;
      if (line[1] == "define") own_macros_.emplace(line[2].text);
      for (const Token& token : line.subspan(2)) add(line[1] == "define" ? line[2].text : "", token);
    }
    for (const Declaration& one : text.declarations) {
      if (one.is_macro_call) called_macros_.push_back(one.name);
    }
    std::set<const char*> defining;
    for (const Definition& definition : definitions_of(text.tokens)) defining.insert(definition.name.data());
    for (const Token& token : code_of(text.tokens)) {
      const Declaration* owner = declaration_at(text.declarations, token.offset);
      if (defining.contains(token.text.data()) || (owner != nullptr && owner->is_launcher)) continue;
      add(owner ? owner->name : std::string_view(), token);
    }
  }

  [[nodiscard]] Names reached_from(const Names& roots) const {
    Names reached;
    std::vector<std::string_view> waiting{""};
    waiting.insert(waiting.end(), roots.begin(), roots.end());
    // What the user's own macro declares is unknown, so it stays. One from a header that is missing is the host's.
    std::ranges::copy_if(called_macros_, std::back_inserter(waiting),
                         [this](std::string_view name) { return own_macros_.contains(name); });
    while (!waiting.empty()) {
      const std::string_view word = waiting.back();
      waiting.pop_back();
      const auto mentioned = by_owner_.find(word);
      if (reached.emplace(word).second && mentioned != by_owner_.end())
        waiting.insert(waiting.end(), mentioned->second.begin(), mentioned->second.end());
    }
    return reached;
  }

 private:
  void add(std::string_view owner, const Token& token) {
    if (token.is_word()) by_owner_[owner].push_back(token.text);
  }

  std::map<std::string_view, std::vector<std::string_view>> by_owner_;
  std::vector<std::string_view> called_macros_;
  Names own_macros_;
};

std::string with_only(const Names& reached, const Text& text) {
  std::string kept(text.source);
  const auto blank = [&](const Token& token) {
    const Declaration* owner = declaration_at(text.declarations, token.offset);
    if (!owner || (reached.contains(owner->name) && !owner->is_launcher)) return;
    for (std::size_t at = token.offset; at < token.end(); ++at) kept[at] = kept[at] == '\n' ? '\n' : ' ';
  };
  std::ranges::for_each(code_of(text.tokens), blank);
  for (const Tokens line : directives_of(text.tokens)) {
    if (line.size() > 1 && line[1] == "pragma") std::ranges::for_each(line, blank);  // an unroll needs its loop
  }
  return kept;
}

}  // namespace

Excerpt excerpt_for(std::string_view source, const Names& roots, const std::vector<std::string_view>& headers) {
  std::vector<Text> texts{{source}};
  for (const std::string_view header : headers) texts.push_back({header});
  Mentions mentions;
  for (const Text& text : texts) mentions.add(text);

  Excerpt excerpt{.words = mentions.reached_from(roots)};
  excerpt.source = with_only(excerpt.words, texts.front());
  for (const Text& header : std::span(texts).subspan(1)) excerpt.headers.push_back(with_only(excerpt.words, header));
  return excerpt;
}

std::vector<Definition> definitions_for(std::string_view kernel, std::string_view source) {
  const Text text{source};
  const Names needed = excerpt_for(source, {std::string(kernel)}).words;
  std::set<const Declaration*> naming_it;
  for (const Token& token : text.tokens) {
    if (token == kernel) naming_it.insert(declaration_at(text.declarations, token.offset));
  }
  std::vector<Definition> definitions = definitions_of(text.tokens);
  std::erase_if(definitions, [&](const Definition& definition) {
    const Declaration* owner = declaration_at(text.declarations, definition.begin);
    return owner && !definition.is_macro && owner->name != definition.name && !needed.contains(owner->name) &&
           !naming_it.contains(owner);
  });
  return definitions;
}

}  // namespace gemmtune
