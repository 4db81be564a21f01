#include "runtime/library/engine.hpp"

#include <algorithm>

#include "runtime/gpu.hpp"
#include "runtime/library/fork_guard.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gemmtune {

Engine::Engine(Sources::Options options) : sources_(std::move(options)) { record(nullptr); }

void Engine::record(const char* path) try {
  const std::optional<std::string> file = path != nullptr ? path : environment_variable("GEMMTUNE_RECORD");
  std::unique_ptr<Recorder> next = file ? std::make_unique<Recorder>(*file) : nullptr;
  const std::scoped_lock lock(recorder_mutex_);
  recorder_ = std::move(next);
  records_ = file.has_value();
} catch (const InputError& error) {
  throw InputError(concat(path == nullptr ? "GEMMTUNE_RECORD: " : "", error.what()));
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
  Catalog& whole = find_or_make(by_device_.at(static_cast<std::size_t>(device)), [&] {
    const Gpu gpu = describe_gpu(device);
    if (find_arch(gpu.arch) == nullptr)
      throw NoKernel(concat("gemmtune has no kernels for ", gpu.name, ", which is ", arch_name(gpu.arch)));
    return &catalogs_.emplace_back(sources_, gpu, cuda::Library::get().version());
  });
  const int share = sms_of_context();
  if (share == 0 || share >= whole.gpu().sm_count) return whole;

  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  Catalog*& part = by_share_[{device, share}];
  if (part == nullptr) {
    Gpu gpu = describe_gpu(device);
    gpu.sm_count = share;
    part = &catalogs_.emplace_back(sources_, gpu, cuda::Library::get().version());
  }
  return *part;
}

Catalog& Engine::catalog_of(const Arch& arch) {
  return find_or_make(by_arch_.at(static_cast<std::size_t>(arch.version)),
                      [&] { return &catalogs_.emplace_back(sources_, arch.typical_gpu(), 0); });
}

const Launcher& Engine::launcher_for(const Call& call) {
  Catalog& catalog = current_catalog();
  if (call.multiplies()) return catalog.launcher_for(call.problem);
  Problem problem = call.problem;
  problem.k = larger<std::int64_t>(problem.k, 1);
  return catalog.any_launcher_for(problem);
}

void Engine::note(const Problem& problem) {
  if (!records_) return;
  const std::scoped_lock lock(recorder_mutex_);
  if (recorder_) recorder_->count(problem);
}

}  // namespace gemmtune
