#include "tuner/measure/timer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel_templates/items.hpp"
#include "tuner/measure/statistics.hpp"
#include "tuner/measure/stopwatch.hpp"

namespace gemmtune {
namespace {

/// Sets that exceed the L2 three times, and at least eight unless they are huge. With fewer, a kernel that marks its
/// lines to leave the L2 first finds a part of its operand still there, and looks several percent faster than it is.
std::int64_t count_sets(std::int64_t set_bytes, const Gpu& gpu, bool sparing) {
  constexpr std::int64_t kMostSets = 2048;
  const std::int64_t fewest = std::clamp<std::int64_t>((std::int64_t{2} << 30) / set_bytes, 1, sparing ? 1 : 8);
  return std::clamp(3 * 1024L * gpu.l2_kib / set_bytes + 1, fewest, kMostSets);
}

/// Room for a matrix that may start one element late, such that the next starts on 256 bytes as an allocation would.
std::int64_t room_for(const MatrixShape& shape) {
  return round_up<std::int64_t>(std::min(shape.lines * shape.ld, std::int64_t{1} << 50) + 1, 128);
}

std::int64_t room_for_bias(const Problem& problem) { return room_for({1, problem.n, problem.n}); }

/// Elements on either side of the inputs. A user's kernel may prefetch a tile too far, which its check lets pass.
constexpr std::int64_t kMargin = 2 << 20;

std::int64_t times_into(double whole, double part) { return std::max(1L, std::lround(whole / std::max(part, 1.0))); }

constexpr std::int64_t kRoutings = 8;

std::vector<std::int32_t> routings_of(const Problem& problem) {
  std::vector<std::int32_t> all;
  for (std::uint64_t seed = 1; seed <= kRoutings && problem.is_grouped(); ++seed)
    std::ranges::copy(uneven_ends(problem.a().lines, problem.groups, seed), std::back_inserter(all));
  return all;
}

/// Returns whether the memory is new.
bool grow(RotatingBuffers::Field& field, std::int64_t elements) {
  if (elements <= field.elements) return false;
  field = {};
  field = {allocate<Half>(elements), elements};
  return true;
}

}  // namespace

Timer::Timer(const CudaDevice& device, RotatingBuffers& buffers, const Problem& problem, bool sparing)
    : device_(device),
      buffers_(buffers),
      problem_(problem),
      output_elements_(room_for(all_of_c(problem)) * (bytes_of(problem.out_dtype) / kHalfBytes)),
      offset_of_b_(room_for(all_of_a(problem))),
      offset_of_bias_(offset_of_b_ + room_for(all_of_b(problem)) * problem.products()),
      offset_of_residual_(offset_of_bias_ +
                          (problem.has(Epilogue::bias) ? room_for_bias(problem) * problem.products() : 0)),
      input_elements_(offset_of_residual_ + (problem.has(Epilogue::residual) ? output_elements_ : 0)),
      sets_(count_sets((input_elements_ + output_elements_) * kHalfBytes, device.gpu(), sparing)),
      ends_(routings_of(problem)),
      group_ends_(device.upload(ends_)) {
  // The data must be random: zeros draw less power, and so run faster than anything real.
  if (const std::int64_t count = sets_ * input_elements_ + 2 * kMargin; grow(buffers.inputs[problem.dtype], count))
    device.probe("fill_operand", count, buffers.inputs[problem.dtype].memory.get(), format_of(problem.dtype), count,
                 count, count, Inputs::normal, 0, true, count, 1.0F);
  grow(buffers.outputs, sets_ * output_elements_);
  if (const std::int64_t bytes = 3 * 1024L * device.gpu().l2_kib; grow(buffers.zeros, bytes / kHalfBytes))
    measuring_driver().fill_bytes(buffers.zeros.memory.get(), 0, static_cast<std::size_t>(bytes), device.stream());
}

Call Timer::call(std::int64_t set) const {
  const int shift = problem_.aligned ? 0 : 1;
  const int shift_of_c = shift * bytes_of(problem_.out_dtype) / kHalfBytes;
  const Half* inputs = buffers_.inputs.at(problem_.dtype).memory.get() + kMargin + set * input_elements_;
  const Half* b = inputs + offset_of_b_ + shift;
  const Half* bias = inputs + offset_of_bias_;
  Call call{problem_, 1, inputs + shift, b, 0, buffers_.outputs.memory.get() + set * output_elements_ + shift_of_c};
  call.strides = stacked_strides(problem_);
  call.group_ends = group_ends_.get() + set % kRoutings * problem_.groups;
  if (problem_.has(Epilogue::gated)) call.inputs.up = b + room_for(all_of_b(problem_));
  if (problem_.has(Epilogue::bias)) call.inputs.bias = bias;
  if (problem_.has(Epilogue::bias) && problem_.has(Epilogue::gated))
    call.inputs.bias_up = bias + room_for_bias(problem_);
  if (problem_.has(Epilogue::residual)) {
    call.beta = 1;
    call.inputs.residual = inputs + offset_of_residual_ + shift_of_c;
    call.inputs.residual_ld = problem_.ldc;
  }
  return call;
}

std::span<const std::int32_t> Timer::ends_on_host(const Call& call) const {
  return std::span(ends_).subspan(static_cast<std::size_t>(call.group_ends - group_ends_.get()),
                                  static_cast<std::size_t>(problem_.groups));
}

void* Timer::room_for_products() const {
  grow(buffers_.products, output_elements_ * problem_.products());
  return buffers_.products.memory.get();
}

double Timer::rough_microseconds(const Contender& contender) const {
  contender(call(0));  // the first call may have loading to do
  Stopwatch stopwatch(device_);
  stopwatch.time([&] { contender(call(sets_ - 1)); });
  return stopwatch.read().front().microseconds;
}

/// A graph calls each set once, which is worth a longer turn: some kernels settle into a slower stride that a few calls
/// on an emptied L2 don't show. Failing that, it calls as many as fit. Rivals must face the same sets, so only one that
/// is far behind gets fewer than the fastest.
std::vector<Timer::Runner> Timer::line_up(const std::vector<Contender>& field, const RaceRules& rules) const {
  constexpr double kLongestExtraUs = 1000;
  std::vector<double> rough(field.size());
  std::ranges::transform(field, rough.begin(), [this](const Contender& one) { return rough_microseconds(one); });
  const double fastest = std::ranges::min(rough);
  const double turn_us = 1e3 * rules.turn_ms;
  const bool all_sets = fastest * static_cast<double>(sets_) <= std::max(turn_us, kLongestExtraUs);
  const std::int64_t usual_calls = all_sets ? sets_ : std::min(sets_, std::max(times_into(turn_us, fastest), 2L));
  // Where every time is wanted for itself, that takes a kernel as slow as a first attempt can be.
  const double far_behind = rules.rounds_per_stage > 0 ? 2 * fastest + 100 : 10 * fastest + turn_us / 2;

  std::vector<Runner> runners;
  for (std::size_t i = 0; i < field.size(); ++i) {
    // A rough time can be the host's hiccup, so it takes two.
    const bool hopeless = rough[i] > far_behind && rough_microseconds(field[i]) > far_behind;
    const std::int64_t calls = hopeless ? std::min(sets_, times_into(turn_us, rough[i])) : usual_calls;
    Graph graph = device_.capture([&] {
      for (std::int64_t set = 0; set < calls; ++set) {
        if (rules.separated) device_.probe("separator", 1);
        field[i](call(set));
      }
    });
    runners.push_back({std::move(graph), calls, rough[i] * static_cast<double>(calls)});
    Runner& runner = runners.back();
    // A single call's time is too rough for a turn whose length matters.
    if (rules.is_sustained()) runner.replay_us = replay_microseconds(runner);
    if (calls == sets_ || rules.is_sustained()) runner.replays = times_into(turn_us, runner.replay_us);
  }
  return runners;
}

void Timer::replay(const Runner& runner, std::int64_t times) const {
  for (; times > 0; --times) measuring_driver().launch_graph(runner.graph.get(), device_.stream());
}

double Timer::replay_microseconds(const Runner& runner) const {
  Stopwatch stopwatch(device_);
  replay(runner, 1);
  stopwatch.time([&] { replay(runner, 1); });
  return stopwatch.read().front().microseconds;
}

void Timer::preheat(const std::vector<Runner>& runners, double milliseconds) const {
  const Runner& fastest = *std::ranges::min_element(
      runners, {}, [](const Runner& one) { return one.replay_us / static_cast<double>(one.calls); });
  replay(fastest, times_into(1e3 * milliseconds, fastest.replay_us));
}

/// An untimed replay pushes out of the L2 what the last turn left there, unless the replay is too short for that.
void Timer::empty_l2(const Runner& runner) const {
  if (runner.calls == sets_) return replay(runner, 1);
  const std::int64_t chunks = buffers_.zeros.elements / kChunk;
  device_.probe("evict_l2", chunks, buffers_.zeros.memory.get(), chunks);
}

/// All turns are queued before any is awaited, so that the GPU never rests within a stage.
void Timer::run_stage(const std::vector<Runner>& runners, std::vector<std::size_t> order, int rounds,
                      const RaceRules& rules, Results& results) {
  Stopwatch stopwatch(device_, rules.is_sustained() ? order.size() * static_cast<std::size_t>(rounds) : 0);
  for (const std::size_t i : order) replay(runners[i], 1);  // these give the host a head start
  std::vector<std::size_t> turns;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, random_);
    for (const std::size_t i : order) {
      const Runner& runner = runners[i];
      rules.is_sustained() ? replay(runner, times_into(1e3 * rules.settle_ms, runner.replay_us)) : empty_l2(runner);
      stopwatch.time([&] { replay(runner, runner.replays); });
      turns.push_back(i);
    }
  }
  for (auto turn = turns.begin(); const auto& [microseconds, clock_mhz] : stopwatch.read()) {
    const std::size_t i = *turn++;
    results.times[i].push_back(microseconds / static_cast<double>(runners[i].calls * runners[i].replays));
    if (clock_mhz > 0) results.clocks_mhz[i].push_back(clock_mhz);
  }
}

Timer::Results Timer::race(std::span<const Contender> contenders, std::span<const Contender> yardsticks,
                           const RaceRules& rules) {
  std::vector<Contender> field(contenders.begin(), contenders.end());
  field.insert(field.end(), yardsticks.begin(), yardsticks.end());
  const std::vector<Runner> runners = line_up(field, rules);
  if (rules.preheat_ms > 0) preheat(runners, rules.preheat_ms);

  Results results{std::vector<Samples>(field.size()), std::vector<Samples>(field.size())};
  std::vector<std::size_t> racing(contenders.size());
  std::iota(racing.begin(), racing.end(), 0);
  const int stage = rules.rounds_per_stage > 0 ? rules.rounds_per_stage : rules.rounds;
  for (int done = 0; done < rules.rounds && !racing.empty(); done += stage) {
    for (std::size_t i = contenders.size(); i < field.size(); ++i) racing.push_back(i);
    run_stage(runners, racing, std::min(stage, rules.rounds - done), rules, results);
    racing = still_racing(std::span(results.times).first(contenders.size()), rules);
  }
  return results;
}

}  // namespace gemmtune
