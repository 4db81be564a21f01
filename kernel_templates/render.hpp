// Turns a candidate into CUDA source: a block of named constants, then its family's template.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_templates/family.hpp"

namespace gemmtune {

struct SourceFile {
  std::string_view path;  ///< as it is included; like `text`, it ends in a NUL
  std::string_view text;
};

/// The templates, and everything that they include, as they were when gemmtune was built.
std::span<const SourceFile> template_files();

/// One of the flags that tell a template its kind.
struct KindConstant {
  std::string_view name;
  bool value;
  std::string_view from_problem;  ///< C++ that gives the value, after `(config).problem.` of an exported config
};

std::vector<KindConstant> kind_constants(const Kind& kind);

/// The problems of a kind share their kernels. One with `sizes` runs only the call that has them.
std::string render(const Candidate& candidate, const Kind& kind, const CompiledSizes& sizes = {});

}  // namespace gemmtune
