// The kinds of file that hold shapes. Each has a test for its first line, and a reader that starts on that line and
// runs to the end of the file.
#pragma once

#include <string_view>

#include "tuner/workload/intake.hpp"
#include "tuner/workload/line_reader.hpp"

namespace gemmtune {

/// What GEMMTUNE_RECORD writes is a table too.
bool starts_shape_table(std::string_view line);
void read_shape_table(LineReader& lines, Intake& intake);

bool starts_tunableop_file(std::string_view line);
void read_tunableop_file(LineReader& lines, Intake& intake);

bool starts_cublaslt_log(std::string_view line);
void read_cublaslt_log(LineReader& lines, Intake& intake);

}  // namespace gemmtune
