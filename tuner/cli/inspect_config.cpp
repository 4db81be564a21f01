// gemmtune inspect, for a config
#include "tuner/cli/inspect_config.hpp"

#include "support/text.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/output.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/inspect/config/standalone.hpp"

namespace gemmtune {
namespace {

void check_config_usage(const CommandLine& line) {
  const std::pair<const char*, bool> for_files[] = {
      {"--kernel", line.kernel.has_value()}, {"-I", !line.include_folders.empty()}, {"-D", !line.macros.empty()},
      {"--block", line.block.has_value()},   {"--grid", line.grid.has_value()},     {"--smem", line.smem.has_value()},
      {"--nvcc", line.nvcc.has_value()}};
  for (const auto& [flag, given] : for_files) {
    if (given) throw InputError(concat(flag, " is for a CUDA file of your own, and none is named"));
  }
  if (line.shapes.empty() && line.shape_files.empty() && !line.model && line.families.empty() && line.sets.empty())
    throw InputError(
        "name what to inspect: a CUDA file, a stored winner by --shape, or a config by --family and --set");
  check_emitting(line);
}

Device device_for(const CommandLine& line, Machine& machine, const Inspector& inspector) {
  const std::optional<int> arch = read_arch(line);
  if (line.time) return machine.require(line.device, arch);
  if (const auto device = machine.find(line.device, arch)) return *device;
  return machine.find_or_imagine({}, arch ? arch : inspector.stored_arch());
}

std::string emitted(std::string_view form, const Inspection& inspection, Builder& builder) {
  const InspectedKernel& subject = inspection.subject;
  const auto refusal = [&](std::string_view why) { return Error(concat("there is no ", form, " to write: ", why)); };
  if (subject.breaks_a_limit() || (form == "cubin" && subject.kernel.image.empty()))
    throw refusal(inspection.verdict().second);
  if (form == "cubin") return subject.kernel.image;
  if (!subject.candidate) throw refusal("today's templates don't have the stored config; --emit cubin still works");
  const Task& task = inspection.task;
  if (form == "cuda") return standalone_source(*subject.candidate, task);

  Compiled ptx = builder.compile(ptx_job(*subject.candidate, task.problem.kind(), task.arch())).get().compiled;
  if (ptx.image.empty()) throw refusal(quote(trim(ptx.log)));
  std::erase(ptx.image, '\0');
  return ptx.image;
}

}  // namespace

int run_inspect_config(const CommandLine& line) {
  check_config_usage(line);
  const Inspector inspector(line);
  Builder builder = make_builder(line);
  Machine machine(builder.nvrtc().path().parent_path());
  const Device device = device_for(line, machine, inspector);
  Inspection inspection = inspector.examine(device.gpu, builder);
  if (inspection.stale)
    log_warning("the templates have changed since this winner was stored; its conflicts, CUDA and PTX are today's");

  if (line.emit) write_output(line.output, emitted(*line.emit, inspection, builder));
  if (emits_to_stdout(line)) {
    log_info("Wrote " + to_string(inspection.subject.config));
    if (const auto [status, reason] = inspection.verdict(); status != "ok")
      log_warning(concat("a search would turn it away (", status, "): ", reason));
  } else {
    if (line.emit) log_info("Wrote " + line.output);
    compare_with_kin(inspection, builder);
    if (line.time) inspector.time(inspection, device, builder);
    print(line.json ? inspection_json(inspection) : inspection_text(inspection));
  }
  return inspection.verdict().first == "ok" ? 0 : 1;
}

}  // namespace gemmtune
