// The real GPU, as a worker process serves it.
#include <algorithm>
#include <list>
#include <optional>

#include <fmt/core.h>
#include "tuner/measure/cublas.hpp"
#include "tuner/measure/fixture.hpp"
#include "tuner/measure/green_context.hpp"
#include "tuner/measure/limits.hpp"
#include "tuner/measure/rates.hpp"
#include "tuner/measure/stopwatch.hpp"
#include "tuner/measure/timer.hpp"

namespace gemmtune {
namespace {

/// Keeps its latest fixtures, since a few problems take turns and every winner faces the same awkward ones.
class CudaService final : public GpuService {
 public:
  explicit CudaService(std::filesystem::path toolkit_libraries) : toolkit_libraries_(std::move(toolkit_libraries)) {}

  Inventory inventory() override {
    Inventory found;
    try {
      int count = 0;
      cuda::driver().device_count(&count);
      for (int index = 0; index < count; ++index) found.gpus.push_back(describe_share(index));
      found.driver = cuda::Library::get().version();
    } catch (const cuda::DriverError& error) {
      found.why_none = error.what();
    }
    return found;
  }

  void warm_up(int device) override {
    if (!device_) device_ = std::make_unique<CudaDevice>(device);
    cublas();
  }

  void open(int device, const std::string& probes) override {
    if (!device_) device_ = std::make_unique<CudaDevice>(device);
    device_->load_probes(probes);
    resting_mhz_ = unloaded_clock_mhz(*device_);
  }

  std::optional<MeasuredRates> measure_rates() override try {
    const MeasuredRates rates = measure_rates_of(*device_);
    return is_shared() ? std::nullopt : std::optional(rates);
  } catch (const OutOfGpuMemory&) {
    return std::nullopt;
  }

  void prepare(const Check& check) override { fixture_for(check); }

  Verdict check(const Kernel& kernel, const std::vector<Check>& checks) override {
    device_->forget_old_kernels();
    const Launcher& launcher = device_->load(kernel);
    // The driver has the last word on a cubin. What it makes of PTX was never screened, and is never timed.
    const bool allowed = std::ranges::any_of(checks, &Check::allow_local_memory);
    if (!allowed && kernel.image.starts_with("\177ELF") && launcher.local_bytes() > 0) {
      return {Status::local_memory, fmt::format("the driver reports {} bytes of local memory", launcher.local_bytes())};
    }
    Verdict passed;
    for (const Check& one : checks) {
      Verdict verdict = fixture_for(one).check(launcher, one);
      if (verdict.status == Status::fault) {  // no room for its scratch, which may be the fault of what is kept
        fixtures_.erase(std::next(fixtures_.begin()), fixtures_.end());
        buffers_ = {};
        verdict = fixture_for(one).check(launcher, one);
      }
      if (!verdict.ok()) return verdict;
      passed.bits += verdict.bits;
    }
    return passed;
  }

  RaceSamples race(const Race& race) override {
    try {
      return race_on(making_room([&] { return Timer(*device_, buffers_, race.problem); }), race);
    } catch (const OutOfGpuMemory&) {  // as beside a model that fills the GPU
      fixtures_.clear();
      buffers_ = {};
      return race_on(Timer(*device_, buffers_, race.problem, true), race);
    }
  }

  bool is_shared() override { return device_->is_shared(); }

 private:
  RaceSamples race_on(Timer timer, const Race& race) {
    const std::vector<Contender> contenders = making_room([&] { return contenders_for(race.kernels, timer); }, false);
    RaceSamples result;
    std::vector<Contender> yardsticks;
    std::vector<Samples*> owners;
    const auto enter = [&](Contender yardstick, Samples& samples) {
      if (!yardstick) return;
      yardsticks.push_back(std::move(yardstick));
      owners.push_back(&samples);
    };
    if (race.rules.with_cublas && cublas() != nullptr) enter(cublas()->standard(timer), result.cublas);
    if (race.rules.with_cublas_lt && cublas() != nullptr)
      enter(cublas()->autotuned(timer, race.rules), result.cublas_lt);

    if (race.rules.is_sustained()) resting_mhz_ = std::max(resting_mhz_, unloaded_clock_mhz(*device_));
    Timer::Results raced = timer.race(contenders, yardsticks, race.rules);
    result.kernels = std::move(raced.times);
    result.clocks_mhz = std::move(raced.clocks_mhz);
    result.resting_mhz = resting_mhz_;
    for (std::size_t i = 0; i < owners.size(); ++i) *owners[i] = std::move(result.kernels[contenders.size() + i]);
    result.kernels.resize(contenders.size());
    return result;
  }

  /// A large problem may fit only once what is kept for others has gone. The buffers go first, since they may have
  /// grown for other problems, and cost far less to make again than a reference.
  template <class Make>
  std::invoke_result_t<Make> making_room(const Make& make, bool buffers_too = true) {
    const auto without_fixtures = [&]() -> std::invoke_result_t<Make> {
      fixtures_.clear();
      return make();
    };
    try {
      return make();
    } catch (const OutOfGpuMemory&) {
      if (!buffers_too) return without_fixtures();
    }
    try {
      buffers_ = {};
      return make();
    } catch (const OutOfGpuMemory&) {
      return without_fixtures();
    }
  }

  Fixture& fixture_for(const Check& check) {
    constexpr std::size_t kMostFixtures = 64;
    const auto kept = std::ranges::find_if(fixtures_, [&](const Fixture& fixture) { return fixture.suits(check); });
    if (kept != fixtures_.end()) {
      fixtures_.splice(fixtures_.begin(), fixtures_, kept);
      return fixtures_.front();
    }
    const std::int64_t room = room_for_fixtures(device_->gpu());
    std::int64_t bytes = fixture_bytes(check.problem);
    const bool is_small = bytes < room / 64;  // it mustn't push out one that fills the room
    std::size_t count = 0;
    fixtures_.remove_if(
        [&](const Fixture& old) { return ((bytes += old.bytes()) > room && !is_small) || ++count >= kMostFixtures; });
    return making_room([&]() -> Fixture& { return fixtures_.emplace_front(*device_, check); });
  }

  std::vector<Contender> contenders_for(const std::vector<Kernel>& kernels, const Timer& timer) {
    std::size_t scratch_bytes = 0;
    for (const Kernel& kernel : kernels) {
      scratch_bytes = std::max(scratch_bytes, Plan(device_->load(kernel).recipe(), timer.call(0)).scratch_bytes());
    }
    void* scratch = device_->scratch(scratch_bytes);
    std::vector<Contender> contenders;
    contenders.reserve(kernels.size());
    for (const Kernel& kernel : kernels) {
      contenders.emplace_back(
          [&launcher = device_->load(kernel), scratch, stream = device_->stream()](const Call& call) {
            launcher.launch(Plan(launcher.recipe(), call), scratch, stream);
          });
    }
    return contenders;
  }

  const Cublas* cublas() {
    if (!cublas_) cublas_ = Cublas::load(toolkit_libraries_, *device_);
    return cublas_->get();
  }

  std::filesystem::path toolkit_libraries_;
  std::unique_ptr<CudaDevice> device_;
  std::optional<std::unique_ptr<Cublas>> cublas_;
  std::list<Fixture> fixtures_;  ///< the latest first
  RotatingBuffers buffers_;
  double resting_mhz_ = 0;  ///< the highest seen, since a GPU may still be waking, or recovering from heavy work
};

}  // namespace

std::unique_ptr<GpuService> make_cuda_service(const std::filesystem::path& toolkit_libraries) {
  return std::make_unique<CudaService>(toolkit_libraries);
}

}  // namespace gemmtune
