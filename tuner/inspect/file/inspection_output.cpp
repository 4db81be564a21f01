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

/// A line of the file as an edit leaves it. A pragma on a line of its own stands with its loop.
std::pair<int, std::string> changed_line(const Edit& edit, const UserFile& file) {
  const std::string text = edited(file.text, {edit});
  const std::size_t start = edit.offset == 0 ? 0 : text.rfind('\n', edit.offset - 1) + 1;
  const std::string_view lines =
      std::string_view(text).substr(start, text.find('\n', edit.offset + edit.text.size()) - start);
  return {line_at(file.text, edit.offset), join(split(lines, '\n'), "  ", trim)};
}

std::string cure_text(const Cure& cure, const std::vector<ExaminedKernel>& versions, const FileInspection& inspection,
                      const UserFile& file) {
  constexpr int kNearlyAllRegisters = 224;
  std::string text =
      cure.change.edits.empty() ? "  Cured by building\n" : "  Cured on a copy, which --fix writes out, by\n";
  if (cure.change.lifts_register_flag) text += "    without -maxrregcount\n";
  for (const Edit& edit : cure.change.edits) {
    const auto [number, line] = changed_line(edit, file);
    text += fmt::format("    {}:{}: {}\n", printable(file.name), number, excerpt(line, 116));
  }
  for (std::size_t index = 0; index < versions.size(); ++index) {
    const Footprint before = footprint_of(versions[index], inspection);
    const Footprint after = footprint_of(cure.after[index], inspection);
    text += fmt::format("    {}: frame {} -> 0 bytes, registers {} -> {}, blocks on an SM {} -> {}\n",
                        versions[index].compiler, before.local.stack_bytes, before.registers, after.registers,
                        before.occupancy().blocks_per_sm, after.occupancy().blocks_per_sm);
  }
  if (cure.unrolls && cure.after.front().resources.registers >= kNearlyAllRegisters) {
    text +=
        "    That takes nearly all of a thread's 255 registers. If the loop over K lies inside those over the tile, "
        "move it\n"
        "    outermost: then only one step's operands are live at a time.\n";
  }
  return text;
}

Json cure_json(const Cure& cure, const ExaminedKernel& after, const FileInspection& inspection, const UserFile& file) {
  Json lines = Json::array();
  for (const Edit& edit : cure.change.edits) {
    const auto [number, line] = changed_line(edit, file);
    lines.push_back({{"line", number}, {"source", line}});
  }
  return {{"lines", lines},
          {"without_maxrregcount", cure.change.lifts_register_flag},
          {"registers", after.resources.registers},
          {"occupancy", footprint_json(footprint_of(after, inspection)).at("occupancy")}};
}

/// What the compilers agree on is said once. A `cure` that has worked comes before the causes.
std::string kernel_text(const std::vector<ExaminedKernel>& versions, const FileInspection& inspection,
                        const std::string& cure, const SourceBook& sources) {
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
    return text + section(first, join(versions, " and ", &ExaminedKernel::compiler), "") + cure + causes;
  return fmt::format(
      "{}{}{}{}{}", text, section(first, first.compiler, ""), cure + causes,
      section(last, last.compiler, ", which differs"),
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
               {"flip_lines", lines_json(kernel.diagnosis.flips, sources)},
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
                              {"cure", kernel.diagnosis.advice_on(cause)},
                              {"lines", lines_json(uses, sources)}});
  }
  return json;
}

}  // namespace

std::string file_inspection_text(const FileInspection& inspection, const UserFile& file, const SourceBook& sources) {
  std::string text;
  bool has_shared_memory = inspection.dynamic_shared_bytes.value_or(0) > 0;
  for (std::size_t index = 0; const auto& versions : inspection.kernels) {
    const auto cure = inspection.cures.find(index++);
    text += kernel_text(versions, inspection,
                        cure == inspection.cures.end() ? "" : cure_text(cure->second, versions, inspection, file),
                        sources) +
            '\n';
    has_shared_memory |= versions.front().resources.shared_bytes > 0;
  }
  if (has_shared_memory) {
    text +=
        "Bank conflicts aren't computed for your own file. To time pad against swizzle, make it a macro and use\n"
        "`search --template --set`; to count them, `ncu --metrics "
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum`.\n\n";
  }
  return text + summary_text(inspection);
}

std::string file_inspection_json(const FileInspection& inspection, const UserFile& file, const SourceBook& sources) {
  Json array = Json::array();
  for (std::size_t index = 0; const auto& versions : inspection.kernels) {
    const auto cure = inspection.cures.find(index++);
    for (std::size_t version = 0; version < versions.size(); ++version) {
      array.emplace_back(kernel_json(versions[version], inspection, sources))["proven_cure"] =
          cure == inspection.cures.end() ? Json()
                                         : cure_json(cure->second, cure->second.after[version], inspection, file);
    }
  }
  return array.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gemmtune
