// The usual reasons for which a user's kernel fails its check.
#pragma once

#include "tuner/measure/supervisor.hpp"
#include "tuner/template/user_template.hpp"

namespace gemmtune {

constexpr const char* kHostCodeAdvice =
    "NVRTC takes no host code. If the error is in some, put that inside #ifndef __CUDACC_RTC__";

/// How a reason says that the kernel seems to sum in fp16.
constexpr std::string_view kHalfSumsAdvice = "--accumulate f16";

/// The --arguments with which a reason says that the kernel is right on this very problem, if it does.
std::optional<std::string> column_major_arguments(std::string_view reason, const Problem& problem);

/// The verdict's reason, and what probably explains it, if anything does. That may take another check, and the other
/// layouts seven more.
std::string diagnose(const Verdict& verdict, const UserTemplate& source, const Config& config, const Kernel& kernel,
                     const Problem& problem, Supervisor& supervisor, bool tries_layouts = true);

}  // namespace gemmtune
