#include "tuner/template/launch_check.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include "runtime/compile/screen.hpp"
#include "support/text.hpp"
#include "tuner/inspect/config/occupancy.hpp"

namespace gemmtune {
namespace {

constexpr const char* kTooMuchStaticShared =
    "its __shared__ arrays take more than 48 KiB; more needs extern __shared__ and --smem";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// An error of the compiler's, which quotes the source on the next line.
struct Complaint {
  std::string message;
  std::string source_line;
};

std::vector<Complaint> complaints_in(std::string_view log) {
  const std::vector<std::string_view> lines = split(log, '\n');
  std::vector<Complaint> complaints;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_error =
        contains(lines[i], " error: ") || (lines[i].starts_with("ptxas") && contains(lines[i], " error  "));
    if (is_error && !lines[i].starts_with(' '))
      complaints.push_back({std::string(trim(lines[i])), std::string(i + 1 < lines.size() ? trim(lines[i + 1]) : "")});
  }
  return complaints;
}

std::optional<Pruned> as_pruning(const Complaint& complaint) {
  const auto& [message, source_line] = complaint;
  if (contains(message, "uses too much shared data")) return Pruned{kTooMuchStaticShared};
  const std::size_t failure = message.find("static assertion failed");
  if (failure == std::string::npos) return std::nullopt;
  const std::string place = message.substr(0, message.find(": error"));
  const std::size_t text = message.find('"', failure);
  return Pruned{fmt::format("a static_assert fails at {}: {}", place,
                            text == std::string::npos ? source_line : message.substr(text))};
}

/// Throws an InputError if every config would meet it.
void refuse_if_hopeless(const Complaint& complaint) {
  const std::string& message = complaint.message;
  if (contains(message, "open source file")) {
    throw InputError(fmt::format(
        "{}; name its folder with -I, or if only host code needs it, put both inside #ifndef __CUDACC_RTC__", message));
  }
  if (!message.starts_with("--") || contains(message, "division by zero")) return;
  const std::string flag = message.substr(0, message.find('('));
  std::string_view advice =
      "unless --block and --grid say otherwise, they are those of the file's own launch, if they follow from constants "
      "and the sizes, and else "
      "(BN/TN, BM/TM) and (N/BN, M/BM), in names that are global or --set";
  if (flag == "--kernel") advice = "a template's arguments need --set, or spelling out in --kernel";
  if (flag == "--smem") advice = "give bytes in C++, as in 48 * 1024, with names that are global or --set";
  throw InputError(fmt::format("{}{}; {}", flag,
                               message.substr(message.find(": error") + std::string_view(": error").size()), advice));
}

Extent extent_of(const std::array<std::int64_t, 3>& sizes) {
  return {static_cast<int>(sizes[0]), static_cast<int>(sizes[1]), static_cast<int>(sizes[2])};
}

Recipe direct_recipe(const std::string& symbol, const LaunchShape& shape, const Kind& kind,
                     const std::vector<Argument>& arguments) {
  Step step{.kind = StepKind::direct,
            .entry = symbol,
            .block = extent_of(shape.block),
            .grid = extent_of(shape.grid),
            .arguments = arguments};
  step.threads = step.block.x * step.block.y * step.block.z;
  step.shared_bytes = static_cast<int>(shape.shared_bytes);
  return {.kind = kind, .steps = {step}};
}

std::optional<KernelResources> chosen_kernel(const Compiled& compiled) {
  const std::vector<KernelResources> kernels = read_resources(compiled.log);
  const auto found = std::ranges::find(kernels, compiled.symbols.at(0), &KernelResources::symbol);
  return found == kernels.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::optional<std::string> launch_obstacle(const LaunchShape& shape, const KernelResources& kernel, const Arch& arch,
                                           int shared_limit) {
  constexpr std::int64_t kMostThreads = 1024;
  const auto& [block, grid] = std::tie(shape.block, shape.grid);
  if (std::ranges::min(block) < 1) return "a side of its block is 0";
  if (std::ranges::min(grid) < 1) return "a side of its grid is 0";
  if (std::ranges::max(block) > kMostThreads || block[0] * block[1] * block[2] > kMostThreads || block[2] > 64)
    return "a block has at most 1,024 threads, and 64 along z";
  if (grid[0] > std::numeric_limits<int>::max() || std::max(grid[1], grid[2]) > 65'535)
    return "a grid has at most 65,535 blocks along y or z, and 2^31 - 1 along x";
  if (kernel.shared_bytes > 48 * 1024) return kTooMuchStaticShared;  // which not every compiler refuses
  if (shape.shared_bytes < 0) return "--smem is negative";
  if (shape.shared_bytes > shared_limit - kernel.shared_bytes)
    return fmt::format("it needs more than {} KiB of shared memory", shared_limit / 1024);
  const auto threads = static_cast<int>(block[0] * block[1] * block[2]);
  if (occupancy_of(arch, threads, kernel.registers, 0).blocks_per_sm == 0)
    return "its block needs more registers than an SM has; __launch_bounds__ tells the compiler to take fewer";
  return std::nullopt;
}

TemplateBuild::TemplateBuild(const UserTemplate& source, std::vector<Setting> settings, int arch,
                             std::span<const Problem> problems, Builder& builder)
    : source_(&source),
      arch_(&arch_of(arch)),
      problems_(problems),
      compiled_(builder.compile(source.job(settings, arch, problems))) {
  blank_.trial.source_hash = source.job(settings, arch, {}).hash();  // which other problems share doesn't matter
  blank_.trial.config = {source.file().name(), std::move(settings)};
  blank_.trial.compiler = builder.nvrtc().name();
  blank_.kernel.oldest_driver = builder.nvrtc().oldest_driver();
}

std::variant<CompiledCandidate, Pruned> TemplateBuild::refused(const std::string& log) const {
  const std::vector<Complaint> complaints = complaints_in(log);
  // A failed assertion explains whatever else went wrong.
  for (const Complaint& complaint : complaints) {
    if (const auto pruned = as_pruning(complaint)) return *pruned;
  }
  if (!complaints.empty()) refuse_if_hopeless(complaints.front());
  CompiledCandidate built = blank_;
  built.trial.status = compiled_.get().timed_out ? Status::timeout : Status::compile_error;
  built.trial.reason = complaints.empty() ? std::string(trim(log))
                                          : complaints.front().message + absence_note(source_->absent_headers());
  return built;
}

std::variant<CompiledCandidate, Pruned> TemplateBuild::check_launch(std::size_t problem, int shared_limit) const {
  const Compiled& compiled = compiled_.get().compiled;
  if (compiled.image.empty()) return refused(compiled.log);

  const LaunchShape shape = launch_shape(compiled, problem);
  const Kind kind = problems_[problem].kind();
  const std::vector<Argument> arguments = source_->signature_in(compiled).arguments(kind);
  const auto kernel = chosen_kernel(compiled);
  if (!kernel) return refused("the compiler gave no resource report");
  if (auto obstacle = launch_obstacle(shape, *kernel, *arch_, shared_limit)) return Pruned{std::move(*obstacle)};

  CompiledCandidate built = blank_;
  screen(*kernel).apply_to(built.trial);
  built.kernel.image = compiled.image;
  built.kernel.recipe = write_recipe(direct_recipe(kernel->symbol, shape, kind, arguments));
  return built;
}

KernelResources TemplateBuild::resources() const {
  return chosen_kernel(compiled_.get().compiled).value_or(KernelResources{});
}

}  // namespace gemmtune
