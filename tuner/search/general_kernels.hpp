// The kernels that take any call, which every search leaves in its database so that it serves without NVRTC.
#pragma once

#include <set>

#include "tuner/search/context.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// The kinds that get one: those of the workload, and their plain twins in every layout.
std::set<Kind> general_kinds(const Workload& workload);

class GeneralKernels {
 public:
  /// Starts compiling one for each of the kinds.
  GeneralKernels(const SearchContext& context, const std::set<Kind>& kinds);

  /// Checks and stores those that the database lacks. One that fails gets a warning.
  void store();

 private:
  struct Order {
    Kind kind;
    PendingCandidate built;
  };

  const SearchContext& context_;
  std::vector<Order> orders_;
};

}  // namespace gemmtune
