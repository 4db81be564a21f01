#include "runtime/library/engine.hpp"

#include <algorithm>
#include <set>

#include "runtime/gpu.hpp"
#include "runtime/library/fork_guard.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gemmtune {

Engine::Engine(Sources::Options options) : sources_(std::move(options)) {
  if (const auto path = environment_variable("GEMMTUNE_RECORD")) recorder_.emplace(*path);
}

template <class Make>
Catalog& Engine::find_or_make(std::atomic<Catalog*>& place, const Make& make) {
  if (Catalog* known = place.load(std::memory_order_acquire)) return *known;
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (place == nullptr) place = make();
  return *place;
}

Catalog& Engine::current_catalog() {
  if (driver_ == nullptr) {
    const ForkGuard guard;
    driver_ = &cuda::driver();
  }
  int device = 0;
  driver_.load()->current_device.attempt(&device);
  return find_or_make(by_device_.at(static_cast<std::size_t>(device)), [&] {
    const Gpu gpu = describe_gpu(device);
    if (std::ranges::count(architectures(), gpu.arch, &Arch::version) == 0) {
      throw NoKernel(concat("gemmtune has no kernels for ", gpu.name, ", which is ", arch_name(gpu.arch)));
    }
    return &catalogs_.emplace_back(sources_, gpu, cuda::Library::get().version());
  });
}

Catalog& Engine::catalog_of(const Arch& arch) {
  return find_or_make(by_arch_.at(static_cast<std::size_t>(arch.version)),
                      [&] { return &catalogs_.emplace_back(sources_, arch.typical_gpu(), 0); });
}

void Engine::run(const Request& request, cuda::Handle stream, const CallersScratch& scratch) {
  const ForkGuard guard;
  const ContextScope scope(context_of(stream));
  Catalog& catalog = current_catalog();
  const bool only_scales = request.call.k == 0 || request.call.alpha == 0;
  const Launcher& launcher =
      only_scales ? catalog.any_launcher_for(request.problem) : catalog.launcher_for(request.problem);
  const Plan plan(launcher.recipe(), request.call);
  if (scratch.data == nullptr) {
    scratch_.launch(launcher, plan, scope.context(), stream);
  } else if (scratch.bytes >= plan.scratch_bytes()) {
    launcher.launch(plan, scratch.data, stream);
  } else {
    blas_rules::refuse("scratch_bytes", static_cast<std::int64_t>(scratch.bytes),
                       concat("at least ", plan.scratch_bytes()));
  }
  if (recorder_ && plan.multiplies()) recorder_->count(request.problem);
}

void Engine::prepare(std::int64_t count, const std::function<Request(std::int64_t)>& request_number,
                     cuda::Handle stream) {
  const ForkGuard guard;
  const ContextScope scope(context_of(stream));
  Catalog& catalog = current_catalog();
  std::set<const Launcher*> launchers;
  std::size_t scratch_bytes = 0;
  for (std::int64_t number = 0; number < count; ++number) {
    const Request request = request_number(number);
    if (request.call.m == 0 || request.call.n == 0) continue;
    const Launcher& launcher = catalog.launcher_for(request.problem);
    launchers.insert(&launcher);
    scratch_bytes = larger(scratch_bytes, Plan(launcher.recipe(), request.call).scratch_bytes());
  }
  const CaptureRelaxed relaxed;
  for (const Launcher* launcher : launchers) launcher->load_into_context();
  scratch_.reserve(scratch_bytes, scope.context(), stream);
}

}  // namespace gemmtune
