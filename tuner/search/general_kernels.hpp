// The kernels that take any call, which every search leaves in its database so that it serves without NVRTC.
#pragma once

#include <set>

#include "tuner/search/context.hpp"

namespace gemmtune {

class GeneralKernels {
 public:
  /// Starts compiling one for each layout and each of the types.
  GeneralKernels(const SearchContext& context, const std::set<Accumulate>& types);

  /// Checks and stores those that the database lacks. One that fails gets a warning.
  void store();

 private:
  struct Order {
    Layout layout;
    Accumulate accumulate;
    PendingCandidate built;
  };

  const SearchContext& context_;
  std::vector<Order> orders_;
};

}  // namespace gemmtune
