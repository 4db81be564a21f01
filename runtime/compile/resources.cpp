#include "runtime/compile/resources.hpp"

#include <algorithm>
#include <optional>

#include "support/text.hpp"

namespace gemmtune {
namespace {

/// What follows "ptxas info :" and `opening`. A warning quotes the user's source, which must not pass for a report.
std::optional<std::string_view> info_after(std::string_view line, std::string_view opening) {
  if (!line.starts_with("ptxas info")) return std::nullopt;
  const std::string_view message = trim(line.substr(line.find(':') + 1));
  if (!message.starts_with(opening)) return std::nullopt;
  return message.substr(opening.size());
}

/// The N of "N `unit`".
std::optional<int> count_of(std::string_view line, std::string_view unit) {
  const auto end = line.find(unit);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = line.substr(0, end);
  const auto count = parse_integer(before.substr(before.find_last_not_of("0123456789") + 1));
  if (!count) return std::nullopt;
  return static_cast<int>(*count);
}

std::optional<FunctionResources> read_frame(std::string_view symbol, std::string_view line) {
  const auto stack = count_of(line, " bytes stack frame");
  const auto stores = count_of(line, " bytes spill stores");
  const auto loads = count_of(line, " bytes spill loads");
  if (!stack || !stores || !loads) return std::nullopt;
  return FunctionResources{to_text(symbol), *stack, *stores, *loads};
}

}  // namespace

bool KernelResources::uses_local_memory() const {
  return std::ranges::any_of(functions, &FunctionResources::uses_local_memory);
}

FunctionResources KernelResources::largest() const {
  FunctionResources most{symbol};
  for (const FunctionResources& function : functions) {
    most.stack_bytes = std::max(most.stack_bytes, function.stack_bytes);
    most.spill_store_bytes = std::max(most.spill_store_bytes, function.spill_store_bytes);
    most.spill_load_bytes = std::max(most.spill_load_bytes, function.spill_load_bytes);
  }
  return most;
}

std::vector<FunctionResources> read_frames(std::string_view log) {
  std::vector<FunctionResources> frames;
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t index = 0; index + 1 < lines.size(); ++index) {
    const auto symbol = info_after(lines[index], "Function properties for ");
    if (const auto frame = symbol ? read_frame(*symbol, lines[index + 1]) : std::nullopt) frames.push_back(*frame);
  }
  return frames;
}

// ptxas compiles a copy of each callee for every kernel that calls it, and reports on the copy after that kernel.
std::vector<KernelResources> read_resources(std::string_view log) {
  std::vector<KernelResources> kernels;
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    if (const auto entry = info_after(line, "Compiling entry function '")) {
      kernels.push_back({to_text(entry->substr(0, entry->find('\'')))});
    }
    if (kernels.empty()) continue;
    KernelResources& kernel = kernels.back();
    if (const auto symbol = info_after(line, "Function properties for "); symbol && index + 1 < lines.size()) {
      if (const auto frame = read_frame(*symbol, lines[index + 1])) kernel.functions.push_back(*frame);
    } else if (const auto used = info_after(line, "Used ")) {
      kernel.registers = count_of(*used, " registers").value_or(0);
      kernel.shared_bytes = count_of(*used, " bytes smem").value_or(0);
    }
  }
  std::erase_if(kernels, [](const KernelResources& kernel) {
    return kernel.registers == 0 || kernel.functions.empty() || kernel.functions.front().symbol != kernel.symbol;
  });
  return kernels;
}

}  // namespace gemmtune
