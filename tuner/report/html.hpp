// Markup that can only be made from literals and escaped text, so that no name from a file ever becomes a tag.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include "tuner/figures.hpp"

namespace gemmtune::report {

/// Text that was written in this program's source.
struct Literal {
  consteval Literal(const char* source) : text(source) {}
  std::string_view text;
};

class Html {
 public:
  Html() = default;

  /// Fills the pattern as fmt does. Each argument is escaped unless it is `Html`; attributes must be in double quotes.
  explicit Html(Literal pattern, const auto&... arguments) : markup_(fill(pattern, safe(arguments)...)) {}

  /// One of the files that are built into the program.
  static Html embedded(std::string_view name);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }

  [[nodiscard]] const std::string& markup() const { return markup_; }
  [[nodiscard]] std::size_t size() const { return markup_.size(); }

 private:
  static std::string fill(Literal pattern, const auto&... arguments) {
    return fmt::vformat(pattern.text, fmt::make_format_args(arguments...));
  }

  static std::string_view safe(const Html& html) { return html.markup_; }
  static std::string safe(std::string_view text);

  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number safe(Number number) {
    return number;
  }

  std::string markup_;
};

/// At most `bytes` of it, in whole characters, and an ellipsis if there was more.
std::string clip(std::string_view text, std::size_t bytes = 120);

/// To three significant digits, but whole numbers in full: `0.0123`, `45.6`, `7,890`.
std::string figure(double number);

/// `1.04×`
std::string times(double ratio);

/// `3%`, `4.6%`: rounded up, since it is for margins.
std::string percent(double share);

/// `1 shape`, `2,000 shapes`
std::string counted(std::int64_t count, std::string_view noun);
inline std::string counted(std::size_t count, std::string_view noun) {
  return counted(static_cast<std::int64_t>(count), noun);
}

}  // namespace gemmtune::report
