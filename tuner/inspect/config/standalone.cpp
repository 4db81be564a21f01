#include "tuner/inspect/config/standalone.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include "kernel_templates/render.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Appends the template that an `#include` line names, after those that it includes, unless it is `written` already.
void write_out(std::string_view include, std::set<std::string_view>& written, std::string& out) {
  const auto file = std::ranges::find(template_files(), split(include, '"')[1], &SourceFile::path);
  if (!written.insert(file->path).second) return;
  std::string own = fmt::format("// ======== {} ========\n", file->path);
  for (const std::string_view line : split(file->text, '\n')) {
    if (line.starts_with("#include \"")) {
      write_out(line, written, out);
    } else if (line != "#pragma once" && !(line.empty() && own.ends_with("\n\n"))) {
      own += fmt::format("{}\n", line);
    }
  }
  out += own;
}

constexpr std::string_view kHead =
    R"head(// A GEMM on row-major matrices, written by `gemmtune inspect --emit cuda`.
// {config}
// It takes any sizes of {kind}. The constants come first, and the kernel, gemmtune_multiply, last.
//
// Build it:
//
//   nvcc -std=c++17 -arch=sm_{target} -cubin kernel.cu
//
// Launch it with runtime/launch/launcher.hpp, from the folder that `pkg-config --variable=templatesdir gemmtune` names.
// Here that is on {problem}, with the bytes of kernel.cubin in `cubin`, and device pointers {pointers}:
//
//   const gemmtune::Launcher launcher(cubin, gemmtune::read_recipe(
//       "{recipe}").value());
//   const gemmtune::Plan plan(launcher.recipe(), {{{m}, {n}, {k}, 1.0f, a, {lda}, b, {ldb}, {beta}f, c, {ldc}{inputs}}});
//   void* scratch = nullptr;
//   cudaMalloc(&scratch, plan.scratch_bytes());
//   launcher.launch(plan, scratch, nullptr);

)head";

std::string head(const Candidate& candidate, const Task& task) {
  using fmt::arg;
  const Problem& problem = task.problem;
  const std::string recipe = write_recipe(candidate.recipe(task));
  const bool biased = problem.has(Epilogue::bias);
  const bool gated = problem.has(Epilogue::gated);
  std::string inputs = biased ? "bias" : "";
  if (gated) inputs = biased ? "bias, up, bias_up" : "nullptr, up";
  std::string more = inputs.empty() ? "" : ", {" + inputs + '}';
  if (problem.is_batched() || problem.is_grouped()) {
    const Strides strides = stacked_strides(problem);
    more = fmt::format(", {{{}}}, {{{}, {{{}, {}, {}}}{}}}", inputs, problem.batch, strides.a, strides.b, strides.c,
                       problem.is_grouped() ? fmt::format(", {}, ends", problem.groups) : "");
  }
  return fmt::format(
      fmt::runtime(kHead),
      arg("pointers", inputs.empty() && !problem.is_grouped() ? "a, b and c" : "for all that it reads and writes"),
      arg("beta", problem.has(Epilogue::residual) ? "1.0" : "0.0"), arg("inputs", more),
      arg("config", to_string(candidate.config())), arg("kind", to_string(problem.kind())),
      arg("target", candidate.family->target(task.arch())), arg("problem", to_string(problem)),
      arg("recipe", join(split(recipe, '\n'), "\\n\"\n//       \"")), arg("m", problem.m), arg("n", problem.n),
      arg("k", problem.k), arg("lda", problem.lda), arg("ldb", problem.ldb), arg("ldc", problem.ldc));
}

}  // namespace

std::string standalone_source(const Candidate& candidate, const Task& task) {
  const std::string rendered = render(candidate, task.problem.kind());
  const std::size_t include = rendered.find("#include");
  std::string text = head(candidate, task) + rendered.substr(0, include);
  text += "#pragma nv_diag_suppress 177  // some of the constants below serve other configs\n\n";
  std::set<std::string_view> written;
  write_out(std::string_view(rendered).substr(include), written, text);
  return text;
}

}  // namespace gemmtune
