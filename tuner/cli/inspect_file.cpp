// gemmtune inspect, for a user's file
#include "tuner/cli/inspect_file.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "tuner/cli/common.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/output.hpp"
#include "tuner/inspect/file/names.hpp"
#include "tuner/template/definitions.hpp"
#include "tuner/template/outline.hpp"
#include "tuner/template/template_file.hpp"

namespace gemmtune {
namespace {

constexpr Seconds kCompilePatience(300);
constexpr int kMostThreads = 1024;
constexpr std::size_t kMostLogLines = 40;
constexpr std::size_t kMostNames = 20;

void check_file_usage(const CommandLine& line) {
  if (line.time)
    throw InputError("a file is only compiled, never run; to time a GEMM in it, use `inspect --template FILE --time`");
  if (line.emit || line.output != "-")
    throw InputError(
        "--emit and -o write out a config, not a file; for a GEMM in it, see `inspect --template FILE --time` and "
        "`export --template FILE`");
  const std::pair<const char*, bool> for_configs[] = {
      {"--shape", !line.shapes.empty()},         {"--shapes", !line.shape_files.empty()},
      {"--model", line.model.has_value()},       {"--family", !line.families.empty()},
      {"--grid", line.grid.has_value()},         {"--accumulate", line.accumulate.has_value()},
      {"--max-smem", line.max_smem.has_value()}, {"--template", line.source_template.has_value()}};
  for (const auto& [flag, given] : for_configs) {
    if (given) throw InputError(concat(flag, " doesn't go with a file to inspect; leave out one or the other"));
  }
  if (!line.sets.empty()) throw InputError("--set is for a config or a --template; give a file -D NAME=VALUE");
}

/// `256`, `16,16`, `16x16` or `(16, 16)`
int parse_block(const std::string& text) {
  std::string sides = lowercase(text);
  std::erase_if(sides, [](char letter) { return letter == '(' || letter == ')'; });
  std::ranges::replace_if(sides, [](char letter) { return letter == 'x' || letter == '*'; }, ',');
  std::int64_t threads = std::ranges::count(sides, ',') < 3 && !sides.empty() ? 1 : 0;
  for (const std::string_view side : split(sides, ','))
    threads *= std::clamp<std::int64_t>(parse_integer(trim(side)).value_or(0), 0, kMostThreads + 1);
  if (threads < 1 || threads > kMostThreads)
    throw InputError(concat("bad --block ", quote(text), ": give 1 to ", kMostThreads, " threads, as in 256 or 16,16"));
  return static_cast<int>(threads);
}

int parse_dynamic_shared(const std::string& text) {
  const auto bytes = parse_integer(trim(text));
  if (!bytes || *bytes < 0 || *bytes > 1 << 30)
    throw InputError(concat("bad --smem ", quote(text), ": give a number of bytes, as in 49152"));
  return static_cast<int>(*bytes);
}

/// From sm_90 on, a letter after the number unlocks instructions such as `wgmma`.
void choose_target(const CommandLine& line, FileInspection& inspection) {
  std::string name = lowercase(trim(line.arch.value_or("")));
  const bool has_letter = name.size() > 2 && (name.ends_with('a') || name.ends_with('f'));
  const std::string letter = has_letter ? name.substr(name.size() - 1) : "";
  name.resize(name.size() - letter.size());
  const std::optional<int> arch = line.arch ? std::optional(parse_arch(name).version) : std::nullopt;
  if (has_letter && arch < 90)
    throw InputError(concat("there is no --arch ", quote(name + letter), "; drop its last letter"));
  inspection.gpu =
      arch && !line.device ? arch_of(*arch).typical_gpu() : Machine().find_or_imagine(line.device, arch).gpu;
  inspection.target = arch_name(arch_of(inspection.gpu.arch).version) + letter;
}

using Compilers = std::vector<std::unique_ptr<FileCompiler>>;

/// Either will do alone, but one that was named has to work.
Compilers find_compilers(const CommandLine& line) {
  Compilers compilers;
  if (const auto nvcc = line.nvcc ? std::optional<std::filesystem::path>(*line.nvcc) : find_nvcc())
    compilers.push_back(nvcc_compiler(*nvcc, kCompilePatience));
  try {
    const Nvrtc nvrtc(line.nvrtc);
    compilers.push_back(
        nvrtc_compiler(nvrtc, {"/proc/self/exe", "--worker", "compile", nvrtc.path()}, kCompilePatience));
  } catch (const InputError&) {
    throw;
  } catch (const Error& missing) {
    if (compilers.empty()) throw InputError(missing.what());
  }
  return compilers;
}

/// What to do about the refusals that aren't the file's fault.
std::string advice_on(const Examination& refused, const std::string& target) {
  const std::string log = refused.refusal.value_or("");
  const auto mentions = [&](std::string_view words) { return log.find(words) != std::string::npos; };
  if (mentions("not supported on .target") && std::isdigit(target.back()) != 0 && parse_arch(target).version >= 90)
    return concat("; it may need --arch ", target, 'a');
  if (refused.compiler.starts_with("NVRTC"))
    return ". Host headers and launches need nvcc, and none was found: install the CUDA toolkit or conda-forge's "
           "cuda-nvcc, and put it on the PATH or name it with --nvcc";
  return mentions("fatal error") && mentions("No such file or directory") ? "; name its folder with -I" : "";
}

[[noreturn]] void refuse(const Examination& refused, const FileInspection& inspection) {
  const std::string log = refused.refusal.value_or("");
  const std::vector<std::string_view> lines = split(trim(log), '\n');
  for (std::size_t index = 0; lines.size() > 1 && index < std::min(lines.size(), kMostLogLines); ++index)
    log_info(excerpt(lines[index], 300));
  throw InputError(printable(concat(refused.compiler, " can't compile ", inspection.file, " for ", inspection.target,
                                    ": ", excerpt(refused.first_error(), 300), advice_on(refused, inspection.target))));
}

[[noreturn]] void refuse_as_empty(const Examination& examination, const CommandLine& line, const std::string& file) {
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
      printable(concat(file, " has no kernel ", quote(line.kernel.value_or("")), ", only ", join(names, "; "))));
}

void warn_of_overridden_macros(const UserFile& file) {
  const std::vector<Token> tokens = tokenize(file.text);
  Names given;
  for (const std::string& macro : file.macros) given.insert(macro.substr(0, macro.find('=')));
  for (const Definition& definition : definitions_of(tokens)) {
    if (!definition.is_macro || given.erase(to_text(definition.name)) == 0 || is_tested_for(tokens, definition.name))
      continue;
    log_warning(printable(concat(file.name, " has a #define ", definition.name, ", which beats -D; put #ifndef ",
                                 definition.name, " around it")));
  }
}

/// Or a CI would pass a file whose only GEMM it has never seen.
void warn_of_unused_templates(const UserFile& file, const FileInspection& inspection) {
  Names seen;
  for (const auto& versions : inspection.kernels)
    seen.emplace(bare_kernel_name(kernel_name_of(versions.front().resources.symbol)));
  for (const Declaration& one : outline(tokenize(file.text))) {
    if (one.is_kernel && one.is_template && one.has_body && seen.insert(one.name).second)
      log_warning(concat("nothing instantiates ", one.name,
                         ", so it wasn't inspected; name an instance with --kernel '", one.scope, one.name, "<...>'"));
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

int run_inspect_file(const CommandLine& line) {
  check_file_usage(line);
  FileInspection inspection;
  if (line.block) inspection.threads = parse_block(*line.block);
  if (line.smem) inspection.dynamic_shared_bytes = parse_dynamic_shared(*line.smem);
  const UserFile file = read_user_file(line.source_file.value_or("-"), line.include_folders, line.macros);
  inspection.file = file.name;
  choose_target(line, inspection);

  const SourceBook sources(file.name, file.text);
  std::vector<Examination> examinations;
  for (const auto& compiler : find_compilers(line))
    examinations.push_back(examine(*compiler, file, inspection.target, line.kernel, sources));
  const auto taken = std::ranges::find(examinations, false, [](const auto& one) { return one.refusal.has_value(); });
  if (taken == examinations.end()) refuse(examinations.front(), inspection);

  // NVRTC refuses any file with host code, which is no cause for alarm.
  for (const Examination& examination : examinations) {
    if (!examination.refusal) continue;
    const auto log = &examination == &examinations.front() ? log_warning : log_info;
    log(concat("Compiled with ", taken->compiler, " alone, as ", examination.compiler,
               " stops at: ", excerpt(examination.first_error(), 160)));
  }
  inspection.kernels = side_by_side(examinations);
  if (inspection.kernels.empty()) refuse_as_empty(*taken, line, file.name);
  warn_of_overridden_macros(file);
  if (!line.kernel) warn_of_unused_templates(file, inspection);
  print(line.json ? file_inspection_json(inspection, sources) : file_inspection_text(inspection, sources));
  return inspection.count_with_local_memory() > 0 ? 1 : 0;
}

}  // namespace gemmtune
