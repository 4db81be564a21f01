// gemmtune inspect, for a config of the built-in families or of a user's template
#include "tuner/cli/inspect.hpp"

#include <unistd.h>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/inspect/config/inspection.hpp"
#include "tuner/inspect/template_inspection.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/results/output_file.hpp"
#include "tuner/template/diagnosis.hpp"

namespace gemmtune {
namespace {

/// Whether the kernel takes the place of the findings.
bool emits_to_stdout(const InspectFlags& line) { return line.emit && line.output == "-"; }

void check_emitting(const InspectFlags& line) {
  if (!line.emit) {
    if (line.output != "-") throw InputError("-o is for --emit; the rest goes to standard output");
    return;
  }
  if (*line.emit != "cuda" && *line.emit != "ptx" && *line.emit != "cubin")
    throw InputError(fmt::format("unknown --emit {}; choose cuda, ptx or cubin", quote(*line.emit)));
  check_output(line, line.output);
  if (emits_to_stdout(line) && (line.json || line.time))
    throw InputError(
        fmt::format("{} needs standard output, so give --emit a file with -o", line.json ? "--json" : "--time"));
  if (emits_to_stdout(line) && *line.emit == "cubin" && isatty(STDOUT_FILENO) != 0)
    throw InputError("a cubin isn't text; name a file for it with -o");
}

void check_config_usage(const InspectFlags& line) {
  const std::pair<const char*, bool> for_files[] = {{"--kernel", line.own.kernel.has_value()},
                                                    {"-I", !line.include_folders.empty()},
                                                    {"-D", !line.macros.empty()},
                                                    {"--block", line.own.block.has_value()},
                                                    {"--grid", line.own.grid.has_value()},
                                                    {"--smem", line.own.smem.has_value()},
                                                    {"--flags", !line.own.compiler.empty()},
                                                    {"--nvcc", line.nvcc.has_value()}};
  for (const auto& [flag, given] : for_files) {
    if (given) throw InputError(fmt::format("{} is for a CUDA file of your own, and none is named", flag));
  }
  if (line.shapes.empty() && line.shape_files.empty() && !line.model && line.families.empty() && line.sets.empty())
    throw InputError(
        "name what to inspect: a CUDA file, a stored winner by --shape, or a config by --family and --set");
  check_emitting(line);
}

Device device_for(const InspectFlags& line, Machine& machine, std::optional<int> stored_arch) {
  if (const auto named = read_gpu(line)) return machine.find_or_imagine(*named);
  const std::optional<int> arch = read_arch(line.arch);
  if (line.time) return machine.require(line.device, arch);
  if (const auto device = machine.find(line.device, arch)) return *device;
  return machine.find_or_imagine({}, arch ? arch : stored_arch);
}

Inspector::Request read_request(const InspectFlags& line) {
  constexpr double kMostFlops = 1e17;  // which keeps every count within 64 bits
  const Workload workload = read_workload(line);
  const Problem problem =
      workload.empty() ? parse_shape("4096x4096x4096", read_kind(line)) : only_problem(workload, "inspect");
  if (problem.flops() > kMostFlops) throw InputError(fmt::format("{} is too large for any GPU", to_string(problem)));
  return {problem, !workload.empty(), line.families, line.sets, read_shared_limit(line)};
}

int run_inspect_config(const InspectFlags& line) {
  check_config_usage(line);
  const Inspector::Request request = read_request(line);
  const Inspector inspector(request, database_if_present(line));
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = device_for(line, machine, inspector.stored_arch());
  Inspection inspection = inspector.examine(device.gpu, builder);
  if (inspector.wants_stored() && !inspection.stored && line.families.empty()) {
    log_warning(fmt::format("{} has no winner for {} on {}, so this is the cost model's choice",
                            database_path(line).string(), to_string(request.problem), arch_name(device.gpu.arch)));
  }
  if (inspection.stale)
    log_warning("the templates have changed since this winner was stored; its conflicts, CUDA and PTX are today's");

  if (line.emit) write_output(line.output, emitted(*line.emit, inspection, builder));
  if (emits_to_stdout(line)) {
    log_info("Wrote " + to_string(inspection.subject.config));
    if (const auto [status, reason] = inspection.verdict(); status != "ok")
      log_warning(fmt::format("a search would turn it away ({}): {}", status, reason));
  } else {
    if (line.emit) log_info("Wrote " + line.output);
    compare_with_kin(inspection, builder);
    if (line.time) inspector.time(inspection, device, builder);
    print(line.json ? inspection_json(inspection) : inspection_text(inspection));
  }
  return inspection.verdict().first == "ok" ? 0 : 1;
}

void check_template_usage(const InspectFlags& line) {
  if (line.source_file) throw InputError("name a file either alone or with --template, not both");
  if (!line.macros.empty()) throw InputError("a template's values are given with --set NAME=V, not -D");
  if (line.nvcc) throw InputError("a template is compiled with NVRTC, as in a search; for nvcc, leave out --template");
  check_emitting(line);
}

int run_inspect_template(const InspectFlags& line) {
  check_template_usage(line);
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = device_for(line, machine, {});
  builder.nvrtc().require(arch_of(device.gpu.arch));
  const UserTemplate source = read_template(line, builder, device.gpu.arch);
  const Problem problem = only_problem(read_template_workload(line, source.signature()), "inspect");
  const auto shared_limit = read_shared_limit(line);
  const std::optional<Database> database = database_if_present(line);

  TemplateInspection examined = inspect_template(source, make_task(problem, device.gpu, shared_limit), builder);
  if (line.time && examined.footprint) {
    time_template(examined, source, database, supervise(device, builder));
  } else if (database) {
    recall_failure(examined, *database);
  }
  if (line.emit) write_output(line.output, emitted(*line.emit, examined, source, builder));
  if (!emits_to_stdout(line)) print(line.json ? inspection_json(examined) : inspection_text(examined, device.gpu));
  if (examined.built.trial.status == Status::compile_error) log_info(kHostCodeAdvice);
  return examined.status() == "ok" ? 0 : 1;
}

int run_inspect(const InspectFlags& line) {
  if (line.fix && !line.source_file)
    throw InputError("--fix is for a file to inspect, as in `inspect my.cu --fix -o cured.cu`");
  if (line.gpu && (line.time || line.device))
    throw InputError("--time and --device are for a GPU that is here, so they don't go with --gpu");
  if (line.source_template) return run_inspect_template(line);
  return line.source_file ? run_inspect_file(line) : run_inspect_config(line);
}

}  // namespace

Subcommand inspect_command() {
  Subcommand command{"inspect", "Explain a config, or the kernels in a CUDA file; exit 1 on local memory",
                     "  gemmtune inspect my.cu --arch sm_86 -I include -D BM=64\n"
                     "  gemmtune inspect my.cu --arch sm_86 --fix -o cured.cu\n"
                     "  gemmtune inspect --shape 4096x4096x4096\n"
                     "  gemmtune inspect --arch sm_86 --family mma --set SMEM=pad --emit cuda -o kernel.cu\n"
                     "  gemmtune inspect --family simt --set UNROLL=1 --time\n"
                     "  gemmtune inspect --template my.cu --set TM=8 --time"};
  InspectFlags& line = command.runs(run_inspect);
  command.takes_selection(line, "For this architecture, even without such a GPU");
  command.takes_gpu(line, "For this card, as in A10, or for a GPU as `show` names it");
  command.takes_device(line.device);
  command.takes_narrowing(line);
  command.option("file", &line.source_file, "FILE",
                 "A CUDA file, which is compiled but never run; - is standard input");
  command.option("--template", &line.source_template, "FILE",
                 "One config of this GEMM kernel, as `search --template` would build it");
  command.option("--kernel", &line.own.kernel, "NAME", "Only this kernel of the file");
  command.option("-I", &line.include_folders, "DIR", "Look for the file's headers here too").form =
      Flag::Form::one_value_each;
  command.option("-D", &line.macros, "NAME[=V]", "Define a macro for the file").form = Flag::Form::one_value_each;
  command.option("--block", &line.own.block, "X[,Y[,Z]]", "The threads in a block");
  command.option("--grid", &line.own.grid, "X[,Y[,Z]]", "The blocks in a template's grid").needs = "--template";
  command.option("--smem", &line.own.smem, "BYTES", "The dynamic shared memory of a block [0]");
  command
      .option("--arguments", &line.own.arguments, "LIST",
              "What the template's parameters are, as in M,N,K,alpha,A,B,beta,C [by their names]")
      .needs = "--template";
  command.option("--nvcc", &line.nvcc, "PATH", "The nvcc to compile the file with");
  command
      .option("--flags", &line.own.compiler, "'FLAGS'",
              "Those of the file's own build, as in '-maxrregcount=64 --use_fast_math'")
      .form = Flag::Form::one_value_each;
  command.flag("--fix", line.fix, "Write the file with the least change that cured its local memory");
  command.option("--emit", &line.emit, "cuda|ptx|cubin", "Write the config's kernel out");
  command.option("-o,--output", &line.output, "FILE", "Where --emit or --fix writes [standard output]");
  command.flag("--time", line.time, "Time the config on a GPU, even if it was rejected; nothing is stored");
  return command;
}

}  // namespace gemmtune
