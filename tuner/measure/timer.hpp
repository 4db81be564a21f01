// Where contenders race: sets of random operands that together exceed the L2 three times, so that every call finds
// its data cold. docs/search.md gives the reasons for the method.
#pragma once

#include <functional>
#include <random>
#include <span>

#include "tuner/measure/cuda_device.hpp"
#include "tuner/measure/service.hpp"

namespace gemmtune {

/// Queues a call on the device's stream.
using Contender = std::function<void(const Call&)>;

/// The memory that timers use, one at a time. It only grows, so that going from one problem to another
/// costs nothing.
struct RotatingBuffers {
  struct Field {
    DeviceMemory<Half> memory;
    std::int64_t elements = 0;
  };

  std::map<Dtype, Field> inputs;  ///< random values of each type that has raced
  Field outputs;
  Field products;  ///< between cuBLAS and the elementwise kernel that follows it
  Field zeros;
};

class Timer {
 public:
  /// A `sparing` one has only as many sets as it takes to keep them cold. Throws OutOfGpuMemory.
  Timer(const CudaDevice& device, RotatingBuffers& buffers, const Problem& problem, bool sparing = false);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] Call call(std::int64_t set) const;

  /// Of one of its calls with groups.
  [[nodiscard]] std::span<const std::int32_t> ends_on_host(const Call& call) const;

  /// Room for all of a call's products, with C's type and stride. Throws OutOfGpuMemory.
  [[nodiscard]] void* room_for_products() const;

  /// Of the contenders, then of the yardsticks.
  struct Results {
    std::vector<Samples> times;
    std::vector<Samples> clocks_mhz;  ///< in a sustained race
  };

  /// Yardsticks run every round, and decide nothing.
  Results race(std::span<const Contender> contenders, std::span<const Contender> yardsticks, const RaceRules& rules);

 private:
  /// A turn replays a graph of `calls` calls, each on another set, `replays` times.
  struct Runner {
    Graph graph;
    std::int64_t calls;
    double replay_us;  ///< roughly
    std::int64_t replays = 1;
  };

  [[nodiscard]] double rough_microseconds(const Contender& contender) const;
  [[nodiscard]] std::vector<Runner> line_up(const std::vector<Contender>& field, const RaceRules& rules) const;
  void replay(const Runner& runner, std::int64_t times) const;
  [[nodiscard]] double replay_microseconds(const Runner& runner) const;
  void preheat(const std::vector<Runner>& runners, double milliseconds) const;
  void empty_l2(const Runner& runner) const;
  void run_stage(const std::vector<Runner>& runners, std::vector<std::size_t> order, int rounds, const RaceRules& rules,
                 Results& results);

  const CudaDevice& device_;
  RotatingBuffers& buffers_;
  Problem problem_;
  // A set's inputs are A, B and up, the biases, and the residual. All of these count 16 bits.
  std::int64_t output_elements_;
  std::int64_t offset_of_b_;
  std::int64_t offset_of_bias_;
  std::int64_t offset_of_residual_;
  std::int64_t input_elements_;
  std::int64_t sets_;
  std::vector<std::int32_t> ends_;  ///< of a few routings, which the sets take in turn
  DeviceMemory<std::int32_t> group_ends_;
  std::mt19937 random_{std::random_device{}()};
};

}  // namespace gemmtune
