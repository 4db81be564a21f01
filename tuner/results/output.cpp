#include "tuner/results/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/text.hpp"
#include "tuner/results/output_file.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::ordered_json;

Json as_json(const auto& value) { return value; }

Json as_json(const Config& config) {
  Json object = Json::object();
  for (const auto& [name, value] : config.settings) {
    const auto number = parse_integer(value);
    object[name] = number ? Json(*number) : Json(value);
  }
  return object;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (const unsigned char byte : text) {
    // U+0080 to U+009F are controls too. Spelled as in JSON, they leave that valid and its meaning whole.
    if (byte >= 0x80 && byte <= 0x9f && safe.ends_with('\xc2')) {
      safe.replace(safe.size() - 1, 1, fmt::format("\\u{:04x}", byte));
    } else {
      safe += byte < ' ' || byte == 0x7f ? ' ' : static_cast<char>(byte);
    }
  }
  return safe;
}

std::string printable_lines(std::string_view text) { return join(split(text, '\n'), "\n", printable); }

std::string Record::json() const {
  Json object = Json::object();
  for (const auto& [name, value] : fields_)
    object[name] = std::visit([](const auto& held) { return as_json(held); }, value);
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void JsonArray::print(const Record& record) {
  gemmtune::print((empty_ ? "[\n  " : ",\n  ") + record.json());
  empty_ = false;
}

void JsonArray::close() const { gemmtune::print(empty_ ? "[]\n" : "\n]\n"); }

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    flush_right_.push_back(heading.starts_with('>'));
    if (flush_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), printable);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<std::string> lines(rows_.size());
  for (std::size_t column = 0; column < flush_right_.size(); ++column) {
    const auto size = [column](const std::vector<std::string>& row) { return row[column].size(); };
    if (std::none_of(rows_.begin() + 1, rows_.end(), size)) continue;
    const std::size_t width = size(*std::ranges::max_element(rows_, {}, size));
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - cell.size(), ' ');
      lines[row] += flush_right_[column] ? fmt::format("{}{}  ", padding, cell) : fmt::format("{}{}  ", cell, padding);
    }
  }
  return join(lines, "", [](const std::string& line) { return line.substr(0, line.find_last_not_of(' ') + 1) + '\n'; });
}

void print(std::string_view text) { write_output("-", printable_lines(text)); }

}  // namespace gemmtune
