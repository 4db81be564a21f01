// What goes into the compiler, and what comes out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel_templates/family.hpp"

namespace gemmtune {

struct HeaderText {
  std::string name;  ///< as it is included
  std::string text;
};

/// What a user's file needs, and a rendered kernel doesn't.
struct UserOptions {
  std::string file_name;            ///< for messages and line tables
  std::vector<std::string> flags;   ///< in place of `--minimal`
  std::vector<HeaderText> headers;  ///< found before any on disk
  std::vector<std::string> names;   ///< of kernels or variables, as C++ expressions, whose symbols are wanted
  std::string files_hash;           ///< of the headers on disk, without which a cache would outlast a change to them
};

struct CompileJob {
  std::string source;  ///< may include any of `template_files()`
  std::string target;  ///< `sm_86` for a cubin, or `compute_86` for PTX
  std::optional<UserOptions> user;
  bool with_lines = false;  ///< a table from the cubin's instructions to lines of PTX, which can change the code

  [[nodiscard]] bool wants_ptx() const { return target.starts_with("compute_"); }
  [[nodiscard]] std::vector<std::string> options() const;

  /// Of the source, the templates and the options: of everything but the compiler.
  [[nodiscard]] std::string hash() const;
};

struct Compiled {
  std::string image;  ///< empty if the source was refused
  std::string log;
  std::vector<std::string> symbols;  ///< the mangled form of each of the job's `names`
  /// For a job `with_lines`, the text that the cubin's table refers to. Another compilation's won't do: NVRTC's PTX
  /// for one source can differ from run to run.
  std::string ptx;

  bool operator==(const Compiled&) const = default;
};

CompileJob cubin_job(const Candidate& candidate, const Kind& kind, const Arch& arch, const CompiledSizes& sizes = {});

/// PTX, which the driver compiles on for any newer GPU.
CompileJob ptx_job(const Candidate& candidate, const Kind& kind, const Arch& arch);

}  // namespace gemmtune
