// A file's inspection as text and as JSON.
#include <algorithm>
#include <nlohmann/json.hpp>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/inspect/file/inspection.hpp"
#include "tuner/inspect/file/names.hpp"
#include "tuner/inspect/footprint.hpp"
#include "tuner/results/output.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::ordered_json;

/// The most for which there are always registers enough.
constexpr int kAssumedThreads = 256;

Footprint footprint_of(const ExaminedKernel& kernel, const FileInspection& inspection) {
  return {.gpu = inspection.gpu,
          .threads = inspection.threads.value_or(kernel.launch_bound.value_or(kAssumedThreads)),
          .registers = kernel.resources.registers,
          .shared_bytes = kernel.resources.shared_bytes + inspection.dynamic_shared_bytes.value_or(0),
          .local = kernel.resources.largest()};
}

std::string block_text(const ExaminedKernel& kernel, const FileInspection& inspection) {
  const std::string text = fmt::format("{} threads, ", footprint_of(kernel, inspection).threads);
  if (!inspection.threads)
    return text + (kernel.launch_bound ? "from __launch_bounds__" : "assumed; give yours with --block");
  if (kernel.launch_bound && *inspection.threads > *kernel.launch_bound)
    return fmt::format("{}from --block; a launch would fail, as __launch_bounds__ allows {}", text,
                       *kernel.launch_bound);
  return text + "from --block";
}

std::string shared_text(const ExaminedKernel& kernel, const FileInspection& inspection) {
  const std::string text = grouped(kernel.resources.shared_bytes) + " bytes static";
  if (!inspection.dynamic_shared_bytes) return text + "; give any dynamic with --smem";
  return fmt::format("{} and {} dynamic", text, grouped(*inspection.dynamic_shared_bytes));
}

/// A line for each function that has any.
std::string local_text(const ExaminedKernel& examined) {
  const KernelResources& kernel = examined.resources;
  std::string text;
  for (const FunctionResources& function : kernel.functions) {
    if (!function.uses_local_memory()) continue;
    text += labelled(text.empty() ? "local memory" : "",
                     fmt::format("{} bytes of stack frame, {} of spill stores, {} of spill loads{}",
                                 function.stack_bytes, function.spill_store_bytes, function.spill_load_bytes,
                                 function.symbol == kernel.symbol ? "" : ", in " + kernel_name_of(function.symbol)));
  }
  if (!text.empty()) return text;
  return labelled("local memory",
                  fmt::format("{} no stack frame, no spills", examined.uses_local_memory() ? "some, though" : "none:"));
}

std::string resources_text(const ExaminedKernel& kernel, const FileInspection& inspection) {
  return labelled("block", block_text(kernel, inspection)) +
         labelled("registers", fmt::format("{} a thread", kernel.resources.registers)) +
         labelled("shared memory", shared_text(kernel, inspection)) + local_text(kernel) +
         labelled("occupancy", to_string(footprint_of(kernel, inspection).occupancy()));
}

/// What the compilers agree on is said once.
std::string kernel_text(const std::vector<ExaminedKernel>& versions, const FileInspection& inspection,
                        const SourceBook& sources) {
  const ExaminedKernel& first = versions.front();
  const ExaminedKernel& last = versions.back();
  const auto section = [&](const ExaminedKernel& kernel, const std::string& compilers, std::string_view remark) {
    return labelled("compiler", fmt::format("{}, for {}{}", compilers, inspection.target, remark)) +
           resources_text(kernel, inspection);
  };
  const std::string causes = diagnosis_text(first.diagnosis, sources);
  const std::string other_causes = diagnosis_text(last.diagnosis, sources);

  std::string text = labelled("kernel", printable(signature_of(first.resources.symbol)));
  if (resources_text(first, inspection) == resources_text(last, inspection) && causes == other_causes)
    return text + section(first, join(versions, " and ", &ExaminedKernel::compiler), "") + causes;
  return fmt::format(
      "{}{}{}{}{}", text, section(first, first.compiler, ""), causes, section(last, last.compiler, ", which differs"),
      causes == other_causes && !causes.empty() ? "  The causes and lines are the same\n" : other_causes);
}

std::string summary_text(const FileInspection& inspection) {
  const std::size_t all = inspection.kernels.size();
  const std::size_t guilty = inspection.count_with_local_memory();
  const std::string kernels = fmt::format("{}{}", all, all == 1 ? " kernel" : " kernels");
  return guilty == 0 ? fmt::format("No local memory in {}\n", kernels)
                     : fmt::format("Local memory in {} of {}\n", guilty, kernels);
}

Json place_json(const SourcePlace& place, const SourceBook& sources) {
  return {{"file", sources.file_of(place)}, {"line", place.line}, {"source", sources.text_of(place)}};
}

Json lines_json(const LineUses& uses, const SourceBook& sources) {
  Json lines = Json::array();
  for (const auto& [place, use] : uses) {
    Json& line = lines.emplace_back(place_json(place, sources));
    line.update({{"loads", use.loads}, {"stores", use.stores}, {"called_from", Json::array()}});
    for (const SourcePlace& caller : use.called_from) line["called_from"].push_back(place_json(caller, sources));
  }
  return lines;
}

Json kernel_json(const ExaminedKernel& kernel, const FileInspection& inspection, const SourceBook& sources) {
  const KernelResources& resources = kernel.resources;
  Json json{{"file", inspection.file},
            {"kernel", kernel_name_of(resources.symbol)},
            {"signature", signature_of(resources.symbol)},
            {"symbol", resources.symbol},
            {"arch", inspection.target},
            {"compiler", kernel.compiler}};
  json.update(footprint_json(footprint_of(kernel, inspection)));
  json.erase("cluster");  // these two take a launch
  json.erase("waves");
  const char* const own_threads = kernel.launch_bound ? "launch_bounds" : "assumed";
  json.update({{"threads_from", inspection.threads ? "flag" : own_threads},
               {"launch_bound", kernel.launch_bound ? Json(*kernel.launch_bound) : Json()},
               {"static_shared_bytes", resources.shared_bytes},
               {"functions", Json::array()},
               {"causes", Json::array()},
               {"other_lines", lines_json(kernel.diagnosis.bystanders, sources)}});
  for (const FunctionResources& function : resources.functions) {
    json["functions"].push_back({{"signature", signature_of(function.symbol)},
                                 {"stack_bytes", function.stack_bytes},
                                 {"spill_store_bytes", function.spill_store_bytes},
                                 {"spill_load_bytes", function.spill_load_bytes}});
  }
  for (const auto& [cause, uses] : kernel.diagnosis.causes) {
    const CauseText text = text_of(cause);
    json["causes"].push_back({{"kind", text.kind},
                              {"detail", text.detail},
                              {"summary", text.summary},
                              {"cure", text.cure},
                              {"lines", lines_json(uses, sources)}});
  }
  return json;
}

}  // namespace

std::string file_inspection_text(const FileInspection& inspection, const SourceBook& sources) {
  std::string text;
  for (const auto& versions : inspection.kernels) text += kernel_text(versions, inspection, sources) + '\n';
  return text + summary_text(inspection);
}

std::string file_inspection_json(const FileInspection& inspection, const SourceBook& sources) {
  Json array = Json::array();
  for (const auto& versions : inspection.kernels) {
    for (const ExaminedKernel& kernel : versions) array.push_back(kernel_json(kernel, inspection, sources));
  }
  return array.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gemmtune
