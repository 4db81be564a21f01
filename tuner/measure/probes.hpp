// The source of the probe kernels, which the parent compiles for its workers.
#pragma once

#include "kernel_templates/render.hpp"
#include "runtime/compile/job.hpp"
#include "support/text.hpp"

namespace gemmtune {

/// inputs.hpp, probes.cu and elementwise.cu.
std::span<const SourceFile> probe_files();

inline CompileJob probes_job(int arch) { return {join(probe_files(), "\n", &SourceFile::text), arch_name(arch)}; }

}  // namespace gemmtune
