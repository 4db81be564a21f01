#include "tuner/inspect/file/inspection.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/inspect/file/names.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/template/definitions.hpp"
#include "tuner/template/outline.hpp"
#include "tuner/template/template_file.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kMostLogLines = 40;
constexpr std::size_t kMostNames = 20;

/// What to do about the refusals that aren't the file's fault.
std::string advice_on(const Examination& refused, const std::string& target) {
  const std::string log = refused.refusal.value_or("");
  const auto mentions = [&](std::string_view words) { return log.find(words) != std::string::npos; };
  if (mentions("not supported on .target") && std::isdigit(target.back()) != 0 && parse_arch(target).version >= 90)
    return fmt::format("; it may need --arch {}a", target);
  if (mentions("No such file or directory") || mentions("open source file")) return "; name its folder with -I";
  if (const std::size_t note = log.rfind(" not found, and counted as empty"); note != std::string::npos)
    return log.substr(log.rfind(" (", note));
  return refused.compiler.starts_with("NVRTC")
             ? ". If that is host code, it needs nvcc, and none was found: install the CUDA toolkit or conda-forge's "
               "cuda-nvcc, and put it on the PATH or name it with --nvcc"
             : "";
}

[[noreturn]] void refuse(const Examination& refused, const FileInspection& inspection) {
  const std::string log = refused.refusal.value_or("");
  const std::vector<std::string_view> lines = split(trim(log), '\n');
  for (std::size_t index = 0; lines.size() > 1 && index < std::min(lines.size(), kMostLogLines); ++index)
    log_info(excerpt(lines[index], 300));
  throw InputError(
      printable(fmt::format("{} can't compile {} for {}: {}{}", refused.compiler, inspection.file, inspection.target,
                            excerpt(refused.first_error(), 300), advice_on(refused, inspection.target))));
}

[[noreturn]] void refuse_as_empty(const Examination& examination, const std::optional<std::string>& kernel,
                                  const std::string& file) {
  std::vector<std::string> names = examination.others;
  if (names.empty())
    throw InputError(printable(file) +
                     " has no kernel that gets compiled; if yours is a template, name an instance, as in --kernel "
                     "'gemm<64, 8>'");
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("...");
  }
  throw InputError(
      printable(fmt::format("{} has no kernel {}, only {}", file, quote(kernel.value_or("")), join(names, "; "))));
}

void warn_of_overridden_macros(const UserFile& file) {
  const std::vector<Token> tokens = tokenize(file.text);
  Names given;
  for (const std::string& macro : file.macros) given.insert(macro.substr(0, macro.find('=')));
  for (const Definition& definition : definitions_of(tokens)) {
    if (!definition.is_macro || given.erase(std::string(definition.name)) == 0 ||
        is_tested_for(tokens, definition.name))
      continue;
    log_warning(printable(fmt::format("{} has a #define {}, which beats -D; put #ifndef {} around it", file.name,
                                      definition.name, definition.name)));
  }
}

/// Or a CI would pass a file whose only GEMM it has never seen.
void warn_of_unused_templates(const UserFile& file, const FileInspection& inspection) {
  Names seen;
  for (const auto& versions : inspection.kernels)
    seen.emplace(bare_kernel_name(kernel_name_of(versions.front().resources.symbol)));
  for (const Declaration& one : outline(tokenize(file.text))) {
    if (one.is_kernel && one.is_template && one.has_body && seen.insert(one.name).second)
      log_warning(
          fmt::format("nothing instantiates {} with constants that could be worked out, so it wasn't inspected; name "
                      "an instance with --kernel '{}{}<...>'",
                      one.name, one.scope, one.name));
  }
}

/// By name, since ptxas reports in no order that means anything.
std::vector<std::vector<ExaminedKernel>> side_by_side(const std::vector<Examination>& examinations) {
  std::map<std::string, std::vector<ExaminedKernel>> by_signature;
  for (const Examination& examination : examinations) {
    for (const ExaminedKernel& kernel : examination.kernels)
      by_signature[signature_of(kernel.resources.symbol)].push_back(kernel);
  }
  std::vector<std::vector<ExaminedKernel>> kernels;
  kernels.reserve(by_signature.size());
  for (auto& [signature, versions] : by_signature) kernels.push_back(std::move(versions));
  return kernels;
}

}  // namespace

std::size_t FileInspection::count_with_local_memory() const {
  return static_cast<std::size_t>(std::ranges::count_if(kernels, [](const std::vector<ExaminedKernel>& versions) {
    return std::ranges::any_of(versions, &ExaminedKernel::uses_local_memory);
  }));
}

void inspect_file(FileInspection& inspection, const UserFile& file, const std::optional<std::string>& kernel,
                  const Compilers& compilers, const SourceBook& sources) {
  std::vector<Examination> examinations;
  for (const auto& compiler : compilers)
    examinations.push_back(examine(*compiler, file, inspection.target, kernel, sources));
  const auto taken = std::ranges::find(examinations, false, [](const auto& one) { return one.refusal.has_value(); });
  if (taken == examinations.end()) refuse(examinations.front(), inspection);

  // Some host code is too much for NVRTC, which is no cause for alarm.
  for (const Examination& examination : examinations) {
    if (!examination.refusal) continue;
    const auto log = &examination == &examinations.front() ? log_warning : log_info;
    log(fmt::format("Compiled with {} alone, as {} stops at: {}", taken->compiler, examination.compiler,
                    excerpt(examination.first_error(), 160)));
  }
  inspection.kernels = side_by_side(examinations);
  if (inspection.kernels.empty()) refuse_as_empty(*taken, kernel, file.name);
  warn_of_overridden_macros(file);
  if (!kernel) warn_of_unused_templates(file, inspection);
}

void try_cures(FileInspection& inspection, const UserFile& file, const std::optional<std::string>& kernel,
               const Compilers& compilers, const SourceBook& sources) {
  for (std::size_t index = 0; index < inspection.kernels.size(); ++index) {
    std::vector<ExaminedKernel>& versions = inspection.kernels[index];
    const std::string signature = signature_of(versions.front().resources.symbol);
    const auto trial = [&](const UserFile& changed) {
      std::vector<ExaminedKernel> after;
      for (const auto& compiler : compilers | std::views::reverse) {  // NVRTC is far quicker to turn a change down
        if (std::ranges::count(versions, compiler->name(), &ExaminedKernel::compiler) == 0) continue;
        std::optional<ExaminedKernel> clean =
            examine_if_clean(*compiler, changed, inspection.target, kernel, signature);
        if (!clean) return std::vector<ExaminedKernel>();
        after.insert(after.begin(), std::move(*clean));
      }
      return after;
    };
    if (std::optional<Cure> cure = find_cure(versions, file, sources, trial))
      inspection.cures.emplace(index, std::move(*cure));
  }
}

UserFile with_cures(const FileInspection& inspection, const UserFile& file) {
  Change all;
  for (const auto& [index, cure] : inspection.cures)
    all.edits.insert(cure.change.edits.begin(), cure.change.edits.end());
  return all.applied_to(file);
}

}  // namespace gemmtune
