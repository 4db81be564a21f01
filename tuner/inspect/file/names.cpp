#include "tuner/inspect/file/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Without the bracketed list that it ends in, if it does.
std::string without_list(const std::string& text, char opening, char closing) {
  if (!text.ends_with(closing)) return text;
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == closing) ++depth;
    if (text[at] == opening && --depth == 0) return text.substr(0, at);
  }
  return text;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

std::string signature_of(std::string_view symbol) {
  // The demangler takes types too, so that a kernel called `f` would come back as `float`.
  if (!symbol.starts_with("_Z")) return std::string(symbol);
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string_view signature = demangled ? demangled.get() : symbol;
  if (signature.starts_with("void ")) signature.remove_prefix(5);  // only templates come with their result type
  return std::string(signature);
}

std::string kernel_name_of(std::string_view symbol) { return without_list(signature_of(symbol), '(', ')'); }

bool is_called(std::string_view symbol, std::string_view wanted) {
  const std::string ending = "::" + without_spaces(std::string(wanted));
  const auto matches = [&](const std::string& name) { return ("::" + without_spaces(name)).ends_with(ending); };
  const std::string name = kernel_name_of(symbol);
  return symbol == wanted || matches(signature_of(symbol)) || matches(name) || matches(without_list(name, '<', '>'));
}

}  // namespace gemmtune
