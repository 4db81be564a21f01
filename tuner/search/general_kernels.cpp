#include "tuner/search/general_kernels.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "tuner/measure/checks.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

/// If not, its trial has the reason.
bool can_be_shown_right(const SearchContext& context, CompiledCandidate& built, const std::vector<Check>& checks) {
  try {
    return context.passes(built, checks);
  } catch (const ReferenceFailed& error) {
    built.trial.reason = error.what();
  } catch (const OutOfGpuMemory& error) {
    built.trial.reason = error.what();
  }
  return false;
}

}  // namespace

std::set<Kind> general_kinds(const Workload& workload) {
  std::set<Kind> kinds;
  for (const WorkloadEntry& entry : workload) {
    kinds.insert(entry.problem.kind());
    Kind kind = entry.problem.with(Epilogue::none).kind();
    for (const Layout layout : kLayouts) {
      kind.layout = layout;
      if (kind.flaw() == nullptr) kinds.insert(kind);
    }
  }
  return kinds;
}

GeneralKernels::GeneralKernels(const SearchContext& context, const std::set<Kind>& kinds) : context_(context) {
  for (const Kind& kind : kinds) orders_.push_back({kind, context.builder.build_general(context.gpu, kind)});
}

void GeneralKernels::store() {
  for (const auto& [kind, pending] : std::exchange(orders_, {})) {
    CompiledCandidate built = pending.get();
    const Trial& trial = built.trial;
    const GeneralKernel general{
        context_.gpu.arch,   kind,           trial.config,       trial.source_hash, trial.registers,
        built.kernel.hash(), trial.compiler, context_.measures()};
    if (std::ranges::count(context_.database.general_kernels(), general) > 0) continue;
    const std::vector<Check> checks = awkward_checks(kind);
    if (trial.status == Status::ok && can_be_shown_right(context_, built, checks)) {
      const InterruptsHeld held;
      context_.database.store_general_kernel(general, built.kernel);
      continue;
    }
    if (trial.status == Status::wrong_result) context_.record(checks.front().problem, {trial});
    context_.on_warning(fmt::format("today's general kernel for {} is unfit, so untuned shapes may need NVRTC: {}",
                                    to_string(kind), trial.reason));
  }
}

}  // namespace gemmtune
