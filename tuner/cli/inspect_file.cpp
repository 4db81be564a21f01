// gemmtune inspect, for a user's file
#include "tuner/inspect/file/inspection.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/cli/inspect.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/inspect/file/lenient_compiler.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/results/output_file.hpp"

namespace gemmtune {
namespace {

constexpr Seconds kCompilePatience(300);
constexpr Seconds kCurePatience(30);
constexpr int kMostThreads = 1024;

void check_file_usage(const InspectFlags& line) {
  if (line.time)
    throw InputError("a file is only compiled, never run; to time a GEMM in it, use `inspect --template FILE --time`");
  if (line.fix && line.json && line.output == "-")
    throw InputError("--fix and --json would share standard output; name a file with -o");
  if (line.emit || (line.output != "-" && !line.fix))
    throw InputError(
        "--emit and -o write out a config, not a file; for a GEMM in it, see `inspect --template FILE --time` and "
        "`export --template FILE`");
  const std::pair<const char*, bool> for_configs[] = {{"--shape", !line.shapes.empty()},
                                                      {"--shapes", !line.shape_files.empty()},
                                                      {"--model", line.model.has_value()},
                                                      {"--family", !line.families.empty()},
                                                      {"--grid", line.own.grid.has_value()},
                                                      {"--accumulate", line.accumulate.has_value()},
                                                      {"--dtype", line.dtype.has_value()},
                                                      {"--out-dtype", line.out_dtype.has_value()},
                                                      {"--epilogue", line.epilogue.has_value()},
                                                      {"--max-smem", line.max_smem.has_value()},
                                                      {"--template", line.source_template.has_value()}};
  for (const auto& [flag, given] : for_configs) {
    if (given) throw InputError(fmt::format("{} doesn't go with a file to inspect; leave out one or the other", flag));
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
    throw InputError(
        fmt::format("bad --block {}: give 1 to {} threads, as in 256 or 16,16", quote(text), kMostThreads));
  return static_cast<int>(threads);
}

int parse_dynamic_shared(const std::string& text) {
  const auto bytes = parse_integer(trim(text));
  if (!bytes || *bytes < 0 || *bytes > 1 << 30)
    throw InputError(fmt::format("bad --smem {}: give a number of bytes, as in 49152", quote(text)));
  return static_cast<int>(*bytes);
}

/// From sm_90 on, a letter after the number unlocks instructions such as `wgmma`.
void choose_target(const InspectFlags& line, FileInspection& inspection) {
  std::string name = lowercase(trim(line.arch.value_or("")));
  const bool has_letter = name.size() > 2 && (name.ends_with('a') || name.ends_with('f'));
  const std::string letter = has_letter ? name.substr(name.size() - 1) : "";
  name.resize(name.size() - letter.size());
  if (const auto named = read_gpu(line)) {
    inspection.gpu = *named;
    inspection.target = arch_name(named->arch) + letter;
    return;
  }
  const std::optional<int> arch = line.arch ? std::optional(parse_arch(name).version) : std::nullopt;
  if (has_letter && arch < 90)
    throw InputError(fmt::format("there is no --arch {}; drop its last letter", quote(name + letter)));
  inspection.gpu =
      arch && !line.device ? arch_of(*arch).typical_gpu() : Machine().find_or_imagine(line.device, arch).gpu;
  inspection.target = arch_name(arch_of(inspection.gpu.arch).version) + letter;
}

/// Either will do alone, but one that was named has to work.
Compilers find_compilers(const InspectFlags& line, Seconds patience) {
  Compilers compilers;
  std::optional<std::filesystem::path> toolkit;
  if (const auto nvcc = line.nvcc ? std::optional<std::filesystem::path>(*line.nvcc) : find_nvcc())
    compilers.push_back(nvcc_compiler(*nvcc, patience));
  try {
    const Nvrtc nvrtc(line.nvrtc);
    toolkit = nvrtc.include_folder();
    compilers.push_back(nvrtc_compiler(nvrtc, {"/proc/self/exe", "--worker", "compile", nvrtc.path()}, patience));
  } catch (const InputError&) {
    throw;
  } catch (const Error& missing) {
    if (compilers.empty()) throw InputError(missing.what());
  }
  for (auto& compiler : compilers) compiler = lenient(std::move(compiler), toolkit);
  return compilers;
}

std::vector<InputFile> inputs_of(const UserFile& file, const std::filesystem::path& path) {
  std::vector<std::filesystem::path> folders = file.include_folders;
  folders.insert(folders.begin(), file.folder);
  std::vector<InputFile> inputs{{path, "the file to inspect"}};
  for (const SourceHeader& header : find_includes(file.text, folders).headers)
    inputs.push_back({header.path, "one of its headers"});
  return inputs;
}

/// The cures were found kernel by kernel, so the file that has them all is inspected again. Returns the exit code.
int write_cured(const InspectFlags& line, FileInspection inspection, const UserFile& file, const Compilers& compilers) {
  const UserFile cured = with_cures(inspection, file);
  if (cured.text != file.text) {
    inspect_file(inspection, cured, line.own.kernel, compilers, SourceBook(cured.name, cured.text));
  } else if (inspection.count_with_local_memory() > 0) {
    log_warning("no change to the file that was tried cures it, so nothing was written");
    return 1;
  }
  write_output(line.output, cured.mark + cured.text);
  const std::size_t left = inspection.count_with_local_memory();
  if (left > 0) log_warning(fmt::format("{} of the kernels that were written still have local memory", left));
  return left > 0 ? 1 : 0;
}

}  // namespace

int run_inspect_file(const InspectFlags& line) {
  check_file_usage(line);
  FileInspection inspection;
  if (line.own.block) inspection.threads = parse_block(*line.own.block);
  if (line.own.smem) inspection.dynamic_shared_bytes = parse_dynamic_shared(*line.own.smem);
  UserFile file = read_user_file(line.source_file.value_or("-"), line.include_folders, line.macros);
  file.flags = read_compiler_flags(line.own.compiler);
  if (line.fix) {
    check_output(line, line.output);
    refuse_to_overwrite(line.output, inputs_of(file, line.source_file == "-" ? "/dev/stdin" : file.name));
  }
  inspection.file = file.name;
  choose_target(line, inspection);

  const SourceBook sources(file.name, file.text);
  const Compilers compilers = find_compilers(line, kCompilePatience);
  inspect_file(inspection, file, line.own.kernel, compilers, sources);
  if (inspection.count_with_local_memory() > 0)
    try_cures(inspection, file, line.own.kernel, find_compilers(line, kCurePatience), sources);
  if (!line.fix || line.output != "-")
    print(line.json ? file_inspection_json(inspection, file, sources)
                    : file_inspection_text(inspection, file, sources));
  if (line.fix) return write_cured(line, inspection, file, compilers);
  return inspection.count_with_local_memory() > 0 ? 1 : 0;
}

}  // namespace gemmtune
