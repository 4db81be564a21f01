// A `GpuService` across a process boundary.
#pragma once

#include "tuner/measure/service.hpp"
#include "tuner/process/worker.hpp"

namespace gemmtune {

/// Its calls throw WorkerDied, a GPU fault included, or DeadlineMissed. After either, or `stop`, the next call goes to
/// a new process.
class RemoteGpu final : public GpuService {
 public:
  /// A call may take `patience`, plus what its work could take on a very slow kernel.
  RemoteGpu(Command worker, Seconds patience) : worker_(std::move(worker)), patience_(patience) {}

  Inventory inventory() override;
  void warm_up(int device) override;
  void open(int device, const std::string& probes) override;
  std::optional<MeasuredRates> measure_rates() override;
  void prepare(const Check& check) override;
  Verdict check(const Kernel& kernel, const std::vector<Check>& checks) override;
  RaceSamples race(const Race& race) override;
  bool is_shared() override;

  /// Later deadlines are for such a card.
  void pace_by(const Gpu& card);

  void stop() { worker_.stop(); }

 private:
  std::string ask(const std::string& verb, const std::string& request, Seconds patience);
  [[nodiscard]] Seconds slowest_call(const Problem& problem) const;
  [[nodiscard]] Seconds slowest_reference(const Problem& problem) const;

  Worker worker_;
  Seconds patience_;
  double slowest_flops_ = 1e11;  ///< in a second
  int sm_count_ = 1;
};

/// The worker's end.
void serve_gpu(GpuService& service);

}  // namespace gemmtune
