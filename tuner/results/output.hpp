// Standard output: results, as a table for people or as JSON for programs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "db/records.hpp"
#include "tuner/figures.hpp"

namespace gemmtune {

/// One JSON object, its fields in order.
class Record {
 public:
  using Value = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, std::vector<std::string>, Config>;

  Record& add(std::string name, Value value) {
    fields_.emplace_back(std::move(name), std::move(value));
    return *this;
  }

  /// Null if there is no value.
  template <class T>
  Record& add(std::string name, const std::optional<T>& value) {
    return add(std::move(name), value ? Value(*value) : Value(nullptr));
  }

  [[nodiscard]] std::string json() const;

 private:
  std::vector<std::pair<std::string, Value>> fields_;
};

/// Prints an array as its records come, one to a line.
class JsonArray {
 public:
  void print(const Record& record);
  void close() const;

 private:
  bool empty_ = true;
};

class Table {
 public:
  /// A heading that starts with '>' puts its column flush right.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);

  /// Columns that are blank in every row are left out.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<bool> flush_right_;
  std::vector<std::vector<std::string>> rows_;
};

/// Text from a file or the database must not move the cursor, or start a line.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);

/// Nothing but its line ends reaches a terminal as a control. Throws an Error if standard output can't be written.
void print(std::string_view text);

}  // namespace gemmtune
