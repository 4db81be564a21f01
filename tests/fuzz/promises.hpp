// What every reader promises for any input: a workload that can be tuned, or an InputError of one printable line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "tuner/workload/reading.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace gemmtune::fuzz {

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

inline bool is_printable(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; });
}

/// An input, whose first byte chooses the options.
struct Input {
  unsigned flags;
  std::string text;

  Input(const std::uint8_t* data, std::size_t size)
      : flags(size == 0 ? 0 : data[0]), text(data + std::min<std::size_t>(size, 1), data + size) {}

  [[nodiscard]] bool flag(int bit) const { return (flags >> bit & 1U) != 0; }
};

inline Workload workload_of(Workload workload) { return workload; }

inline Workload workload_of(const Reading& reading) {
  require(is_printable(reading.notice), "a notice is one printable line");
  return reading.workload;
}

/// Any exception but an InputError from `read` ends the run, and so does one from `validate`.
void check(const auto& read) {
  Workload workload;
  try {
    workload = workload_of(read());
  } catch (const InputError& error) {
    return require(is_printable(error.what()), "a message is one printable line");
  }
  require(!workload.empty(), "an empty workload is refused");
  require(merge_repeats(workload).size() == workload.size(), "repeats are merged");
  for (const WorkloadEntry& entry : workload) {
    validate(entry.problem);
    if (entry.is_range()) validate(entry.at(entry.first_m));
    require(entry.first_m >= 0 && entry.first_m < entry.problem.m, "a range runs forwards");
    require(entry.count >= 1, "a count is positive");
    require(is_printable(entry.name) && is_printable(entry.group), "labels are printable");
  }
}

/// `first_line` keeps a target in its own reader, however the input is mutated.
inline void check_file(std::string_view first_line, const Input& input) {
  check([&] {
    std::istringstream file(std::string(first_line) + input.text);
    const Kind defaults{layout_of(input.flag(0), input.flag(1))};
    return read_shapes(file, "input", {defaults, input.flag(2), input.flag(3)});
  });
}

}  // namespace gemmtune::fuzz
