#include "tuner/export/cpp_text.hpp"

#include <fmt/core.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Keywords up to C++26, then what GCC adds to them and the standard headers' best-known macros.
constexpr std::string_view kTakenWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile"
    " wchar_t while xor xor_eq"
    " defined typeof linux unix errno stdin stdout stderr NULL EOF ";

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      literal += "\\n";
    } else if (letter == '"' || letter == '\\' || letter == '?') {  // two question marks start a trigraph
      literal += {'\\', letter};
    } else if (byte < ' ' || byte > '~' || letter == '*') {
      // Unlike a hexadecimal escape, an octal one ends after three digits, whatever follows.
      literal += fmt::format("\\{:03o}", byte);
    } else {
      literal += letter;
    }
  }
  return literal + '"';
}

bool is_free_identifier(std::string_view name) {
  constexpr auto kNowhere = std::string_view::npos;
  return name.find_first_of(kLetters) == 0 &&
         name.find_first_not_of(fmt::format("{}0123456789_", kLetters)) == kNowhere && name.find("__") == kNowhere &&
         kTakenWords.find(fmt::format(" {} ", name)) == kNowhere;
}

void validate_namespace(std::string_view name) {
  const auto refuse = [name](std::string_view why) {
    throw InputError(fmt::format("bad namespace {}: {}", quote(name), why));
  };
  if (name == "gemmtune") refuse("libgemmtune and the kernel templates use it; choose another");
  if (name == "main" || name.starts_with("main::")) refuse("a program's entry point has that name; choose another");
  for (std::string_view rest = name;;) {
    const std::string_view part = rest.substr(0, rest.find("::"));
    if (part == "std") refuse("it would hide the standard library; choose another");
    if (!is_free_identifier(part)) refuse("write names that C++ doesn't reserve, as in tuned or my_app::gemm");
    if (part.size() == rest.size()) return;
    rest.remove_prefix(part.size() + 2);
  }
}

}  // namespace gemmtune
