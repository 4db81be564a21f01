// Reads tables of shapes: tells their headers and rows from what people and tools write around them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tuner/workload/header.hpp"
#include "tuner/workload/line_reader.hpp"
#include "tuner/workload/workload_builder.hpp"

namespace gemmtune {

/// What GEMMTUNE_RECORD writes is a table too.
class TableReader {
 public:
  TableReader(LineReader& lines, WorkloadBuilder& builder) : lines_(lines), builder_(builder) {}

  /// Takes the current line, and any that continue it. Until there is a header, any line will do.
  void read_line();

  [[nodiscard]] bool has_header() const { return header_.has_value(); }
  [[nodiscard]] bool has_candidate() const { return !candidates_.empty(); }

 private:
  void read_comment(std::string_view comment);
  void remark_on_setting(std::string_view line);
  bool read_header(std::string_view line);
  void adopt(const HeaderLine& line);
  void adopt_candidate_that_fits(std::string_view line);
  void read_row_or_note(const Header& header);

  LineReader& lines_;
  WorkloadBuilder& builder_;
  std::optional<Header> header_;
  bool header_is_comment_ = false;

  /// A comment or a title may well mention m, n and k, so such a line is a header only if the next row fits it.
  std::vector<HeaderLine> candidates_;
};

}  // namespace gemmtune
