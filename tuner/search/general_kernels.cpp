#include "tuner/search/general_kernels.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {

GeneralKernels::GeneralKernels(const SearchContext& context, const std::set<Accumulate>& types) : context_(context) {
  for (const Accumulate accumulate : types) {
    for (const Layout layout : kLayouts)
      orders_.push_back({layout, accumulate, context.builder.build_general(context.gpu, layout, accumulate)});
  }
}

void GeneralKernels::store() {
  for (const auto& [layout, accumulate, pending] : std::exchange(orders_, {})) {
    CompiledCandidate built = pending.get();
    const Trial& trial = built.trial;
    const GeneralKernel general{context_.gpu.arch,  layout,          accumulate,          trial.config,
                                trial.source_hash,  trial.registers, built.kernel.hash(), trial.compiler,
                                context_.measures()};
    if (std::ranges::count(context_.database.general_kernels(), general) > 0) continue;
    const std::vector<Check> checks = awkward_checks(layout, accumulate);
    if (trial.status == Status::ok && context_.passes(built, checks)) {
      const InterruptsHeld held;
      context_.database.store_general_kernel(general, built.kernel);
      continue;
    }
    if (trial.status == Status::wrong_result) context_.record(checks.front().problem, {trial});
    context_.on_warning(concat("today's general ", to_string(layout),
                               " kernel is unfit, so untuned shapes may need NVRTC: ", trial.reason));
  }
}

}  // namespace gemmtune
