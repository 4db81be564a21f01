#include "tuner/workload/model_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::json;

std::string read_text(std::istream& file) {
  std::string text;
  std::array<char, 4096> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (text.size() > (ModelConfig::kLargestFileMib << 20))
      throw InputError(
          fmt::format("it is over {} MiB; --model takes a model's config.json, not its weights or tokenizer",
                      ModelConfig::kLargestFileMib));
  }
  if (file.bad()) throw InputError("it can't be read");
  return text;
}

Json parse(std::string_view text) try { return Json::parse(text); } catch (const Json::parse_error& error) {
  // The library's own message repeats the input, however long it is and whatever it holds.
  const std::string_view before = text.substr(0, error.byte - 1);
  const auto line = std::ranges::count(before, '\n') + 1;
  if (before.size() == text.size()) throw InputError(fmt::format("line {}: the JSON ends too soon", line));
  const std::string_view rest = text.substr(before.rfind('\n') + 1);
  throw InputError(fmt::format("line {}: not valid JSON in UTF-8, at or just before {}", line,
                               quote(trim(rest.substr(0, rest.find('\n'))))));
} catch (const Json::out_of_range&) {
  throw InputError("it holds a number that is too large to read");
}

/// Lists and objects aren't written out, which would recurse as deep as they nest.
std::string describe(const Json& value) {
  if (value.is_string()) return "the text " + quote(value.get<std::string>());
  return value.is_structured() ? fmt::format("an {}", value.type_name()) : value.dump();
}

[[noreturn]] void refuse(std::string_view field, const Json& value, std::string_view wanted) {
  throw InputError(fmt::format("{} is {}, but must be {}", field, describe(value), wanted));
}

}  // namespace

ModelConfig::ModelConfig(std::istream& file) : fields_(std::make_shared<Json>(parse(read_text(file)))) {
  if (!fields_->is_object()) refuse("the JSON", *fields_, "an object, as a model's config.json is");
}

ModelConfig ModelConfig::inner(std::string_view field) const {
  const Json* value = find(field);
  if (value != nullptr && !value->is_object()) refuse(field, *value, "an object");
  ModelConfig part = *this;
  part.fields_ =
      value != nullptr ? std::shared_ptr<const Json>(fields_, value) : std::make_shared<Json>(Json::object());
  return part;
}

ModelConfig ModelConfig::with_defaults(std::string_view json) const {
  ModelConfig filled = *this;
  if (!json.empty()) filled.defaults_.push_back(std::make_shared<Json>(parse(json)));
  return filled;
}

bool ModelConfig::mentions(std::string_view field) const { return fields_->contains(std::string(field)); }

const Json* ModelConfig::find(std::string_view field) const {
  const std::string name(field);
  const auto has_it = [&name](const auto& object) { return object->contains(name); };
  const auto fallback = std::ranges::find_if(defaults_, has_it);
  if (!has_it(fields_) && fallback == defaults_.end()) return nullptr;
  const Json& value = (has_it(fields_) ? fields_ : *fallback)->at(name);
  return value.is_null() ? nullptr : &value;
}

const Json& ModelConfig::require(std::string_view field) const {
  if (const Json* value = find(field)) return *value;
  throw InputError(fmt::format("{} is {}; --model needs it, as in the config.json that transformers saves", field,
                               mentions(field) ? "null" : "missing"));
}

bool ModelConfig::is_set(std::string_view field) const {
  const Json* value = find(field);
  return value != nullptr && !value->empty() && *value != Json(false) && *value != Json(0);
}

std::int64_t ModelConfig::size(std::string_view field) const {
  const Json& value = require(field);
  const double number = value.is_number() ? value.get<double>() : 0;
  if (number < 1 || number > kLargestField || number != std::floor(number))
    refuse(field, value, fmt::format("a whole number from 1 to {}", kLargestField));
  return static_cast<std::int64_t>(number);
}

std::optional<std::int64_t> ModelConfig::optional_size(std::string_view field) const {
  return find(field) ? std::optional(size(field)) : std::nullopt;
}

std::string ModelConfig::text(std::string_view field) const {
  const Json& value = require(field);
  if (!value.is_string()) refuse(field, value, "text");
  return value.get<std::string>();
}

std::string ModelConfig::text_if_any(std::string_view field) const {
  const Json* value = find(field);
  return value && value->is_string() ? value->get<std::string>() : "";
}

std::vector<std::string> ModelConfig::texts(std::string_view field) const {
  const Json* value = find(field);
  if (!value) return {};
  if (!value->is_array() || !std::ranges::all_of(*value, &Json::is_string)) refuse(field, *value, "an array of texts");
  return value->get<std::vector<std::string>>();
}

std::vector<std::int64_t> ModelConfig::numbers(std::string_view field) const {
  const Json* value = find(field);
  if (!value) return {};
  if (!value->is_array() || !std::ranges::all_of(*value, &Json::is_number_integer))
    refuse(field, *value, "an array of whole numbers");
  return value->get<std::vector<std::int64_t>>();
}

}  // namespace gemmtune
