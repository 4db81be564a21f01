// Escaping, and how numbers are written.
#include "tuner/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernel_templates/render.hpp"

namespace gemmtune {

std::span<const SourceFile> report_files();  // NOLINT(misc-use-internal-linkage): the build generates it

namespace report {

Html Html::embedded(std::string_view name) {
  Html file;
  for (const auto& [path, text] : report_files()) {
    if (path.ends_with(name)) file.markup_ = text;
  }
  return file;
}

// No text is longer than this, which is what lets a limit on rows and marks bound the page.
std::string Html::safe(std::string_view text) {
  constexpr std::size_t kLongest = 700;
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::string_view kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char letter : clip(text, kLongest)) {
    if (const std::size_t special = kSpecial.find(letter); special != std::string_view::npos) {
      escaped += kEntities[special];
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string clip(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0) == 0x80) --bytes;
  return fmt::format("{}…", text.substr(0, bytes));
}

std::string figure(double number) {
  if (std::isnan(number) || number < 1e-4 || number >= 1e12) return fmt::format("{:.3g}", number);
  if (number >= 99.95) return grouped(std::int64_t{std::llround(number)});
  return fmt::format("{:.{}f}", number, 2 - static_cast<int>(std::floor(std::log10(number * 1.0005))));
}

std::string times(double ratio) {
  return (ratio >= 0.1 && ratio < 10 ? fmt::format("{:.2f}", ratio) : figure(ratio)) + "×";
}

std::string percent(double share) { return fmt::format("{:.3g}%", std::ceil(1000 * share - 1e-6) / 10); }

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

}  // namespace report
}  // namespace gemmtune
