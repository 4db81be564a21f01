#include "tuner/inspect/file/examination.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/inspect/file/call_graph.hpp"
#include "tuner/inspect/file/names.hpp"

namespace gemmtune {
namespace {

/// Taking a template's address has it compiled.
UserFile with_instance(UserFile file, std::string_view kernel) {
  file.text += fmt::format("\n\n#line 1 \"--kernel\"\nauto* gemmtune_instance = &{};\n", kernel);
  return file;
}

/// A report that can't be read must not pass for a file without local memory.
bool reports_every_kernel(const Compiled& compiled) {
  return read_resources(compiled.log).size() == count_kernels(compiled.image);
}

/// Only the PTX tells who calls a function, and that matters only if one has a frame.
std::vector<KernelResources> kernels_of(const Compiled& compiled, const FileCompiler& compiler, const UserFile& file,
                                        const std::string& target) {
  const std::vector<KernelResources> kernels = read_resources(compiled.log);
  const bool matters = std::ranges::any_of(read_frames(compiled.log), [&](const FunctionResources& one) {
    return one.uses_local_memory() && std::ranges::count(kernels, one.symbol, &KernelResources::symbol) == 0;
  });
  const Compiled listing = matters ? compiler.list(file, target) : Compiled();
  return with_reachable_functions(compiled, read_ptx(listing.ptx));
}

Examination examine_those(const std::function<bool(const std::string&)>& is_wanted, const FileCompiler& compiler,
                          const UserFile& file, const std::string& target, const SourceBook& sources) {
  const Compiled compiled = compiler.compile(file, target);
  if (compiled.image.empty()) return {compiler.name(), with_users_name(compiled.log, file.name)};
  if (!reports_every_kernel(compiled)) return {compiler.name(), "ptxas didn't report on every kernel"};

  Examination examination{compiler.name()};
  std::vector<KernelResources> kernels;
  for (const KernelResources& kernel : kernels_of(compiled, compiler, file, target)) {
    if (is_wanted(kernel.symbol)) {
      kernels.push_back(kernel);
    } else {
      examination.others.push_back(signature_of(kernel.symbol));
    }
  }
  const bool needs_lines = std::ranges::any_of(kernels, [&](const KernelResources& kernel) {
    return kernel.uses_local_memory() || !local_accesses(compiled.image, kernel.symbol).empty();  // as after alloca
  });
  const std::vector<Diagnosis> diagnoses =
      diagnose_all(kernels, needs_lines ? compiler.list(file, target) : Compiled(), sources);
  for (std::size_t index = 0; const KernelResources& kernel : kernels) {
    examination.kernels.push_back(
        {compiler.name(), kernel, launch_bound(compiled.image, kernel.symbol), diagnoses[index++]});
  }
  return examination;
}

}  // namespace

std::string Examination::first_error() const {
  const std::string log = refusal.value_or("");
  const std::vector<std::string_view> lines = split(trim(log), '\n');
  const auto error = std::ranges::find_if(lines, [](std::string_view line) {
    return !line.starts_with(' ') &&
           std::ranges::any_of(std::array{"error:", "error  ", "error #", "fatal  "},
                               [&](auto mark) { return line.find(mark) != std::string_view::npos; });
  });
  if (error != lines.end()) return std::string(trim(*error));
  return trim(log).empty() ? "it failed without a message" : std::string(trim(lines.front()));
}

Examination examine(const FileCompiler& compiler, const UserFile& file, const std::string& target,
                    const std::optional<std::string>& wanted, const SourceBook& sources) {
  const auto is_named = [&](const std::string& symbol) { return !wanted || is_called(symbol, *wanted); };
  Examination as_it_stands = examine_those(is_named, compiler, file, target, sources);
  if (!wanted || !wanted->ends_with('>') || as_it_stands.refusal || !as_it_stands.kernels.empty()) return as_it_stands;

  // Its name may come back spelled another way: `gemm<half, BM>` as `gemm<__half, 64>`.
  const auto is_new = [&](const std::string& symbol) {
    return std::ranges::count(as_it_stands.others, signature_of(symbol)) == 0;
  };
  return examine_those(is_new, compiler, with_instance(file, *wanted), target, sources);
}

std::optional<ExaminedKernel> examine_if_clean(const FileCompiler& compiler, const UserFile& file,
                                               const std::string& target, const std::optional<std::string>& wanted,
                                               const std::string& signature) {
  const bool instantiates = wanted && wanted->ends_with('>');
  const UserFile whole = instantiates ? with_instance(file, *wanted) : file;
  const Compiled compiled = compiler.compile(whole, target);
  if (compiled.image.empty()) return std::nullopt;
  for (const KernelResources& kernel : kernels_of(compiled, compiler, whole, target)) {
    if (signature_of(kernel.symbol) == signature && !kernel.uses_local_memory())
      return ExaminedKernel{compiler.name(), kernel, launch_bound(compiled.image, kernel.symbol)};
  }
  return std::nullopt;
}

}  // namespace gemmtune
