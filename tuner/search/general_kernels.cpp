#include "tuner/search/general_kernels.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {

GeneralKernels::GeneralKernels(const Venue& venue, const std::set<Accumulate>& types) : venue_(venue) {
  for (const Accumulate accumulate : types) {
    for (const Layout layout : kLayouts)
      orders_.push_back({layout, accumulate, venue.builder.build_general(venue.gpu, layout, accumulate)});
  }
}

void GeneralKernels::store() {
  for (const auto& [layout, accumulate, pending] : std::exchange(orders_, {})) {
    Entrant entrant = pending.get();
    const Trial& trial = entrant.trial;
    const GeneralKernel general{
        venue_.gpu.arch,       layout,         accumulate,       trial.config, trial.source_hash, trial.registers,
        entrant.kernel.hash(), trial.compiler, venue_.measures()};
    if (std::ranges::count(venue_.database.general_kernels(), general) > 0) continue;
    const std::vector<Check> checks = awkward_checks(layout, accumulate);
    if (trial.status == Status::ok && venue_.passes(entrant, checks)) {
      const InterruptsHeld held;
      venue_.database.store_general_kernel(general, entrant.kernel);
      continue;
    }
    if (trial.status == Status::wrong_result) venue_.record(checks.front().problem, {trial});
    venue_.on_warning(concat("today's general ", to_string(layout),
                             " kernel is unfit, so untuned shapes may need NVRTC: ", trial.reason));
  }
}

}  // namespace gemmtune
