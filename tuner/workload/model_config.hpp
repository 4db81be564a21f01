// A model's config.json: the fields at its top level, each checked as it is read.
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
  ModelConfig(const ModelConfig&) = delete;
  ModelConfig& operator=(const ModelConfig&) = delete;
  ~ModelConfig();

  /// Whether the field is there at all, if only as null.
  [[nodiscard]] bool mentions(std::string_view field) const;

  /// Whether it holds anything but null, false, 0 or an empty list or object, as Python would judge it.
  [[nodiscard]] bool is_set(std::string_view field) const;

  [[nodiscard]] std::int64_t size(std::string_view field) const;
  [[nodiscard]] std::string text(std::string_view field) const;

  /// These are empty if the field is missing or null.
  [[nodiscard]] std::optional<std::int64_t> optional_size(std::string_view field) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const;

  /// Empty unless the field holds text.
  [[nodiscard]] std::string text_if_any(std::string_view field) const;

 private:
  /// Null if the field is missing or null.
  [[nodiscard]] const nlohmann::json* find(std::string_view field) const;
  [[nodiscard]] const nlohmann::json& require(std::string_view field) const;

  std::unique_ptr<nlohmann::json> fields_;
};

}  // namespace gemmtune
