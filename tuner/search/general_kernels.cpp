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

std::vector<std::string> GeneralKernels::store() {
  std::vector<std::string> warnings;
  for (const auto& [layout, accumulate, pending] : std::exchange(orders_, {})) {
    Entrant entrant = pending.get();
    const Trial& trial = entrant.trial;
    const GeneralKernel general{venue_.gpu.arch,   layout,          accumulate,           trial.config,
                                trial.source_hash, trial.registers, entrant.kernel.hash()};
    if (std::ranges::count(venue_.database.general_kernels(), general) > 0) continue;
    if (trial.status != Status::ok) {
      warnings.push_back(
          concat("no general ", to_string(layout), " kernel was stored, so untuned shapes need NVRTC: ", trial.reason));
      continue;
    }
    if (venue_.measures() && !venue_.passes(entrant, awkward_checks(layout, accumulate)))
      throw Error(concat("the general ", to_string(layout), " kernel is unfit: ", trial.reason));
    const InterruptsHeld held;
    venue_.database.store_general_kernel(general, entrant.kernel);
  }
  return warnings;
}

}  // namespace gemmtune
