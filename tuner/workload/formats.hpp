// The kinds of file that other programs write. Each has a test for its first line, and a reader that starts on that
// line and runs to the end of the file.
#pragma once

#include <string_view>

#include "tuner/workload/line_reader.hpp"
#include "tuner/workload/workload_builder.hpp"

namespace gemmtune {

bool starts_tunableop_file(std::string_view line);
void read_tunableop_file(LineReader& lines, WorkloadBuilder& builder);

bool starts_cublaslt_log(std::string_view line);
void read_cublaslt_log(LineReader& lines, WorkloadBuilder& builder);

}  // namespace gemmtune
