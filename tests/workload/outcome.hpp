// What a file's text reads as, in a form that tests can compare.
#pragma once

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune::test {

inline constexpr ReadOptions kColumnMajor{.column_major = true};

inline Reading read(std::string_view text, const ReadOptions& options = {}) {
  std::istringstream file{std::string(text)};
  return read_shapes(file, "'shapes.csv'", options);
}

/// The problems that the file gives, with `*2` after one that counts twice; or the message that refuses it.
inline std::string outcome(std::string_view text, const ReadOptions& options = {}) try {
  return join(read(text, options).workload, " | ", [](const WorkloadEntry& entry) {
    return concat(to_string(entry), entry.count > 1 ? concat(" *", entry.count) : "");
  });
} catch (const InputError& error) {
  return error.what();
}

/// The outcome and the notice, for `quietly` and `noticed` to match.
inline std::pair<std::string, std::string> told(std::string_view text, const ReadOptions& options = {}) try {
  return {outcome(text, options), read(text, options).notice};
} catch (const InputError& error) {
  return {error.what(), ""};
}

inline auto quietly(const std::string& shapes) { return testing::Pair(shapes, std::string()); }

inline auto noticed(const std::string& shapes, const std::string& notice) {
  return testing::Pair(shapes, testing::HasSubstr(notice));
}

inline auto refused(int line, const std::string& cause) {
  using testing::HasSubstr;
  return testing::AllOf(HasSubstr(concat("'shapes.csv', line ", line, ": ")), HasSubstr(cause),
                        testing::Not(HasSubstr("\n")));
}

/// One line of a cuBLASLt log, from the attributes of its descriptors.
inline std::string trace(std::string_view a, std::string_view b, std::string_view d, std::string_view compute = "",
                         std::string_view type = "R_16F") {
  const auto matrix = [&](char name, std::string_view attributes) {
    return concat(name, "=0X7A00 ", name, "desc=[type=", type, ' ', attributes, "] ");
  };
  return concat("[2031-01-02 03:04:05][cublasLt][42][Trace][cublasLtHSHMatmul] ", matrix('A', a), matrix('B', b),
                matrix('C', d), matrix('D', d), "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F ", compute,
                "] algo=[algoId=6] beta=0 stream=0X0\n");
}

}  // namespace gemmtune::test
