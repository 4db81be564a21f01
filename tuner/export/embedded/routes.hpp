// Which of an exported header's kernels serves a call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include <string>
#include <tuple>

#include "runtime/launch/driver.hpp"
#include "runtime/launch/plan.hpp"
#include "tuner/export/embedded/table.hpp"

namespace gemmtune::exported {

struct Cubin {
  const std::uint64_t* image;
  const char* recipe;
  int oldest_driver;
};

/// A winner; or, with sizes of 0, the general kernel for a kind.
struct Route {
  GpuId gpu;
  Problem problem;
  std::size_t cubin;
};

struct Tables {
  const Route* routes;  ///< in the order of their places
  std::size_t route_count;
  const Cubin* cubins;
  std::size_t cubin_count;
};

/// Every kernel is right for any call of its kind, so the choice is only about speed.
class Router {
 public:
  Router(const Tables& tables, const GpuId& gpu, int driver) : tables_(tables), gpu_(gpu), driver_(driver) {}

  /// Throws NoKernel if nothing of the kind can run here.
  [[nodiscard]] const Route& choose(const Problem& problem) const {
    for (const bool any_card : {false, true}) {
      if (const Route* found = winner_for(problem, any_card)) return *found;
    }
    return last_resort(problem);
  }

 private:
  /// Further from the M that it was tuned for, a winner's tile and split of K can lose to the general kernel.
  static constexpr std::int64_t kReach = 4;

  /// Tensor cores take this many rows at once, so any fewer cost the same.
  static constexpr std::int64_t kFewestRows = 16;

  [[nodiscard]] int oldest_driver(const Route& route) const { return tables_.cubins[route.cubin].oldest_driver; }
  [[nodiscard]] bool loads(const Route& route) const { return oldest_driver(route) <= driver_; }

  /// An estimate for a card of another size serves only where nothing else is near.
  [[nodiscard]] bool serves(const Route& route, bool any_card) const {
    return loads(route) && (any_card || route.gpu.is_named() || route.gpu.sm_count == gpu_.sm_count);
  }

  [[nodiscard]] const Route* winner_for(const Problem& problem, bool any_card) const {
    const std::size_t exact = best_row(tables_.routes, tables_.route_count, problem, gpu_,
                                       [&](const Route& route) { return serves(route, any_card); });
    if (exact < tables_.route_count) return tables_.routes + exact;
    return problem.has(Epilogue::residual) ? winner_for(problem.without_residual(), any_card)
                                           : with_near_m(problem, any_card);
  }

  /// The first route of the problem's kind that isn't before these sizes.
  [[nodiscard]] const Route* from(const Problem& problem, std::int64_t m, std::int64_t n, std::int64_t k) const {
    return tables_.routes + first_from(tables_.routes, tables_.route_count,
                                       {gpu_.arch, with_kind_of(Problem{m, n, k, {}, {}, -1}, problem)});
  }

  [[nodiscard]] static std::int64_t rows(std::int64_t m) { return m < kFewestRows ? kFewestRows : m; }

  /// A kernel's time is a staircase in M, and a winner's last wave is often just full. So inside a tuned range the
  /// winner above is the safe one: fewer rows never cost it more, while one more row can cost the winner below a whole
  /// wave.
  [[nodiscard]] const Route* with_near_m(const Problem& problem, bool any_card) const {
    const std::int64_t wanted = rows(problem.m);
    const std::int64_t least = wanted <= kFewestRows * kReach ? 1 : (wanted + kReach - 1) / kReach;
    const Route* middle = from(problem, problem.m, problem.n, problem.k);
    const Route* below = nearest(from(problem, least, problem.n, problem.k), middle, problem, any_card);
    const Route* above = nearest(middle, from(problem, wanted * kReach + 1, problem.n, problem.k), problem, any_card);
    if (below == nullptr || above == nullptr) return below != nullptr ? below : above;
    const bool is_in_range = above->problem.m <= 2 * rows(below->problem.m);
    return is_in_range || !(distance(*below, problem) < distance(*above, problem)) ? above : below;
  }

  [[nodiscard]] const Route* nearest(const Route* begin, const Route* end, const Problem& problem,
                                     bool any_card) const {
    const Route* best = nullptr;
    for (const Route* route = begin; route != end; ++route) {
      if (serves(*route, any_card) && (best == nullptr || distance(*route, problem) < distance(*best, problem)))
        best = route;
    }
    return best;
  }

  [[nodiscard]] std::tuple<bool, double, bool, std::int64_t, std::int64_t> distance(const Route& route,
                                                                                    const Problem& problem) const {
    const Problem& tuned = route.problem;
    const double ratio = static_cast<double>(rows(tuned.m)) / static_cast<double>(rows(problem.m));
    return {tuned.items() != problem.items(), std::max(ratio, 1 / ratio), tuned.aligned != problem.aligned,
            remoteness(route.gpu, gpu_), std::abs(tuned.m - problem.m)};
  }

  /// The general kernel, which lies first among those of its kind; failing that, any other of them.
  [[nodiscard]] const Route& last_resort(const Problem& problem) const {
    const Route* begin = from(problem, 0, 0, 0);
    const Route* end = from(problem, 0, INT64_MAX, 0);
    int needed = INT32_MAX;
    for (const Route* route = begin; route != end; ++route) {
      if (loads(*route)) return *route;
      needed = std::min(needed, oldest_driver(*route));
    }
    if (begin != end) {
      throw NoKernel("this header's kernels need a driver for CUDA " + cuda::version_text(needed) +
                     ", and this one is for " + cuda::version_text(driver_));
    }
    throw NoKernel("this header has no kernel for " + to_string(problem.kind()) + " on " + gpu_.name +
                   ", which is sm_" + std::to_string(gpu_.arch) + "; search for it, and export again");
  }

  Tables tables_;
  GpuId gpu_;
  int driver_;
};

}  // namespace gemmtune::exported
