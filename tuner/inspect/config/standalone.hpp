// A config's kernel as one CUDA file that needs no other.
#pragma once

#include <string>

#include "kernel_templates/family.hpp"

namespace gemmtune {

/// The rendered source with its includes written in, under a comment on how to build it and launch it on the problem.
std::string standalone_source(const Candidate& candidate, const Task& task);

}  // namespace gemmtune
