// A model's config.json: the fields at its top level or in an object there, each checked as it is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

/// Its InputErrors name the field or the line, and leave it to the caller to name the file.
class ModelConfig {
 public:
  /// A classifier's config names each of its labels, and there may be tens of thousands.
  static constexpr std::size_t kLargestFileMib = 4;

  /// Above any model's sizes, and so small that a product of two can't overflow.
  static constexpr std::int64_t kLargestField = std::int64_t{1} << 24;

  explicit ModelConfig(std::istream& file);

  /// The config in a field, which may be missing if it has only defaults.
  [[nodiscard]] ModelConfig inner(std::string_view field) const;

  /// A field that it leaves out, unlike one that is null, is then looked for in this JSON object.
  [[nodiscard]] ModelConfig with_defaults(std::string_view json) const;

  /// Whether the field is there at all, if only as null.
  [[nodiscard]] bool mentions(std::string_view field) const;

  /// Whether it holds anything but null, false, 0 or an empty list or object, as Python would judge it.
  [[nodiscard]] bool is_set(std::string_view field) const;

  [[nodiscard]] std::int64_t size(std::string_view field) const;
  [[nodiscard]] std::string text(std::string_view field) const;

  /// These are empty if the field is missing or null.
  [[nodiscard]] std::optional<std::int64_t> optional_size(std::string_view field) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const;
  [[nodiscard]] std::vector<std::int64_t> numbers(std::string_view field) const;

  /// A size, or 0 if the field isn't set.
  [[nodiscard]] std::int64_t count(std::string_view field) const { return is_set(field) ? size(field) : 0; }

  /// Empty unless the field holds text.
  [[nodiscard]] std::string text_if_any(std::string_view field) const;

 private:
  /// Null if the field is missing or null.
  [[nodiscard]] const nlohmann::json* find(std::string_view field) const;
  [[nodiscard]] const nlohmann::json& require(std::string_view field) const;

  std::shared_ptr<const nlohmann::json> fields_;
  std::vector<std::shared_ptr<const nlohmann::json>> defaults_;
};

}  // namespace gemmtune
