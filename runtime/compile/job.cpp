#include "runtime/compile/job.hpp"

#include "kernel_templates/render.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace gemmtune {

std::vector<std::string> CompileJob::options() const {
  std::vector<std::string> all{"-arch=" + target};
  if (!user) all.insert(all.end(), {"-std=c++17", "--minimal"});
  all.emplace_back("--ptxas-options=-v");
  if (user) all.insert(all.end(), user->flags.begin(), user->flags.end());
  if (with_lines) all.emplace_back("-lineinfo");
  return all;
}

std::string CompileJob::hash() const {
  // Exit handlers may still call.
  static const auto& templates = *new std::string(content_hash({join(template_files(), "\n", &SourceFile::text)}));
  if (!user) return content_hash({source, templates, join(options(), " ")});
  const auto name_and_text = [](const HeaderText& header) { return concat(header.name, '\n', header.text); };
  return content_hash({source, templates, join(options(), "\n"), user->file_name,
                       join(user->headers, "\n", name_and_text), join(user->names, "\n"), user->files_hash});
}

CompileJob cubin_job(const Candidate& candidate, const Kind& kind, const Arch& arch, const CompiledSizes& sizes) {
  return {render(candidate, kind, sizes), "sm_" + candidate.family->target(arch)};
}

CompileJob ptx_job(const Candidate& candidate, const Kind& kind, const Arch& arch) {
  return {render(candidate, kind), "compute_" + candidate.family->target(arch)};
}

}  // namespace gemmtune
