// Runs a cubin by its recipe. The timer, the library and exported headers all launch through this, so what ships is
// what was timed.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "kernel_templates/recipe.hpp"
#include "runtime/launch/capture.hpp"
#include "runtime/launch/context.hpp"
#include "runtime/launch/placement.hpp"
#include "runtime/launch/plan.hpp"

namespace gemmtune {

/// A cubin, or PTX that ends in a NUL, as the driver holds it for every context.
class Module {
 public:
  explicit Module(const void* image) {
    cuda::Handle library = nullptr;
    cuda::driver().load_library(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
    library_.reset(library);
  }

  [[nodiscard]] cuda::Handle kernel(const char* entry) const {
    cuda::Handle found = nullptr;
    cuda::driver().find_kernel(&found, library_.get(), entry);
    return found;
  }

 private:
  struct Unload {
    void operator()(cuda::Handle library) const { cuda::driver().unload_library.attempt(library); }
  };
  std::unique_ptr<void, Unload> library_;
};

/// A kernel made ready for the current context's GPU. It serves every context on that GPU, from any thread.
class Launcher {
 public:
  /// The driver may read `image` again for each new context, so it must outlive the launcher.
  Launcher(const void* image, Recipe recipe) : recipe_(std::move(recipe)) {
    add_cubin(image);
    if (recipe_.is_sized()) add_cubin(static_cast<const char*>(image) + recipe_.sized_start);
    load_into_context();
  }

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  /// Does now, for the current context, the loading that its first launch would otherwise do.
  void load_into_context() const {
    for (cuda::Handle kernel : kernels_) function_of(kernel);
  }

  /// The most local memory that a thread of any step has.
  [[nodiscard]] int local_bytes() const {
    int most = 0;
    for (cuda::Handle kernel : kernels_) {
      int bytes = 0;
      cuda::driver().function_attribute(&bytes, cuda::kFunctionLocalBytes, function_of(kernel));
      most = larger(most, bytes);
    }
    return most;
  }

  /// Queues the call that `plan`, made from this launcher's recipe, describes.
  void launch(const Plan& plan, void* scratch, cuda::Handle stream) const {
    if (recipe_.is_direct()) return launch_directly(plan.call(), stream);
    if (!plan.fits_grid()) throw std::invalid_argument("the problem needs more blocks than a launch can have");
    const std::int64_t at_once = residence_.clusters_for(plan);
    Arguments args = plan.arguments(scratch, at_once);
    plan.for_each_map(args, describe);
    residence_.renumber(args, recipe_, plan, at_once);
    if (recipe_.reads_residual == 0 && args.beta != 0 && !plan.call().is_in_place()) copy_residual(plan.call(), stream);
    const bool may_overlap = recipe_.dependent_launch != 0;
    const StreamTail before = may_overlap ? StreamTail::of(stream) : StreamTail{};
    bool overlaps = may_overlap && (!before.captured || before == last_launched());
    args.starts_early = overlaps ? 1 : 0;

    void* parameters[] = {&args};
    const std::size_t first = plan.runs_sized(args, at_once) ? recipe_.steps.size() : 0;
    for (std::size_t i = 0; i < recipe_.steps.size(); ++i) {
      const Step& step = recipe_.steps[i];
      const std::int64_t clusters = plan.grid(step, at_once);
      if (clusters == 0) continue;
      const Launch shape(step, clusters, std::exchange(overlaps, may_overlap), stream);
      cuda::driver().launch(&shape.config, kernels_[first + i], parameters, nullptr);
    }
    if (before.captured) last_launched() = StreamTail::of(stream);
  }

 private:
  /// The graph node that a stream's next kernel will follow, if the stream is being captured.
  ///
  /// A kernel that may start early saves about 1 us after one that lets it, as ours do. But in a graph, after any
  /// other node, it loses 0.4 us. So there a call's first step starts early only after a call of ours.
  struct StreamTail {
    bool captured = false;
    std::uint64_t capture = 0;
    cuda::Handle node = nullptr;

    static StreamTail of(cuda::Handle stream) {
      const Capture capture = Capture::of(stream);
      return {capture.is_active, capture.id, capture.only_last_node()};
    }

    bool operator==(const StreamTail& other) const {
      return node != nullptr && node == other.node && capture == other.capture;
    }
  };

  static StreamTail& last_launched() {
    thread_local StreamTail tail;
    return tail;
  }

  struct Launch {
    cuda::LaunchAttribute attributes[2]{};
    cuda::LaunchConfig config;

    Launch(const Step& step, std::int64_t clusters, bool dependent, cuda::Handle stream)
        : config{{static_cast<unsigned>(clusters * step.cluster), 1, 1},
                 {static_cast<unsigned>(step.threads), 1, 1},
                 static_cast<unsigned>(step.shared_bytes),
                 stream,
                 attributes,
                 0} {
      const auto cluster = static_cast<unsigned>(step.cluster);
      if (cluster > 1) attributes[config.attribute_count++] = {cuda::kLaunchClusterSize, {cluster, 1, 1}};
      if (dependent) attributes[config.attribute_count++] = {cuda::kLaunchDependent, {1}};
    }
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
  };

  /// How much of a persistent step the GPU holds at once, and where.
  class Residence {
   public:
    Residence() = default;
    Residence(const Step& step, cuda::Handle function, int device)
        : cluster_(step.cluster), sm_count_(cuda::driver().attribute(device, cuda::kDeviceSmCount)) {
      const cuda::Driver& driver = cuda::driver();
      driver.resident_blocks(&blocks_per_sm_, function, step.threads, static_cast<std::size_t>(step.shared_bytes));
      clusters_ = blocks_per_sm_ * sm_count_ / cluster_;
      if (cluster_ == 1 || share() < sm_count_) return;
      const Launch shape(step, 1, false, nullptr);
      driver.resident_clusters(&clusters_, function, &shape.config);
      if (blocks_per_sm_ > 1) return;
      Step other = step;
      const auto clusters_of = [&](int size) {
        other.cluster = size;
        const Launch one(other, 1, false, nullptr);
        int count = 0;
        driver.resident_clusters.attempt(&count, function, &one.config);  // a small GPU may refuse the size
        return count;
      };
      placement_ = Placement(gpc_sizes(clusters_of), cluster_);
    }

    /// One row of tiles gains nothing. And groups that small may leave most clusters idle, when the busy ones would
    /// crowd into a few GPCs.
    void renumber(Arguments& args, const Recipe& recipe, const Plan& plan, std::int64_t at_once) const {
      const Problem& problem = plan.call().problem;
      if (problem.m > larger<std::int64_t>(problem.groups, 1) * recipe.tile_rows)
        placement_.renumber(args, plan.grid(recipe.multiply_step(), at_once));
    }

    /// In the current context. Where SMs hold several blocks, fewer of them would load the SMs unevenly.
    [[nodiscard]] std::int64_t clusters_for(const Plan& plan) const {
      if (sm_count_ == 0) return 1;
      const int at_once = larger(1, smaller(clusters_, blocks_per_sm_ * share() / cluster_));
      return blocks_per_sm_ == 1 ? plan.evened(at_once) : at_once;
    }

   private:
    [[nodiscard]] int share() const {
      const int own = sms_of_context();
      return own > 0 ? own : sm_count_;
    }

    int cluster_ = 1;
    int sm_count_ = 0;  ///< 0 if no step is persistent
    int blocks_per_sm_ = 0;
    int clusters_ = 0;  ///< on the whole GPU
    Placement placement_;
  };

  void add_cubin(const void* cubin) {
    const cuda::Driver& driver = cuda::driver();
    int device = 0;
    driver.current_device(&device);
    const Module& module = modules_.emplace_back(cubin);
    for (const Step& step : recipe_.steps) {
      cuda::Handle kernel = module.kernel(step.entry.c_str());
      driver.set_kernel_attribute(cuda::kFunctionMaxSharedBytes, step.shared_bytes, kernel, device);
      if (step.cluster > 1) driver.set_kernel_attribute(cuda::kFunctionLargeClusters, 1, kernel, device);
      if (step.persistent != 0 && modules_.size() == 1) residence_ = Residence(step, function_of(kernel), device);
      kernels_.push_back(kernel);
    }
  }

  static std::uint64_t bits_of(Argument argument, const Call& call) {
    const auto address = [](const void* data) { return reinterpret_cast<std::intptr_t>(data); };
    const Problem& problem = call.problem;
    const std::int64_t bits[] = {address(call.a),
                                 address(call.b),
                                 address(call.c),
                                 problem.m,
                                 problem.n,
                                 problem.k,
                                 problem.lda,
                                 problem.ldb,
                                 problem.ldc,
                                 0x3c00,
                                 0x3f80,
                                 0x3f80'0000,
                                 0x3ff0'0000'0000'0000,
                                 0};
    const int code = static_cast<int>(argument);
    return static_cast<std::uint64_t>(argument < Argument::zero ? bits[code] : code - static_cast<int>(Argument::zero));
  }

  /// The driver takes as many bytes of each argument as the kernel declares, so its sizes may have 32 bits or 64.
  void launch_directly(const Call& call, cuda::Handle stream) const {
    const Step& step = recipe_.steps[0];
    const auto size = [](int value) { return static_cast<unsigned>(value); };
    const cuda::LaunchConfig config{{size(step.grid.x), size(step.grid.y), size(step.grid.z)},
                                    {size(step.block.x), size(step.block.y), size(step.block.z)},
                                    size(step.shared_bytes),
                                    stream,
                                    nullptr,
                                    0};
    std::uint64_t values[kMostArguments];
    void* parameters[kMostArguments];
    for (std::size_t i = 0; i < step.arguments.size(); ++i)
      parameters[i] = &(values[i] = bits_of(step.arguments[i], call));
    cuda::driver().launch(&config, kernels_[0], parameters, nullptr);
  }

  static void copy_residual(const Call& call, cuda::Handle stream) {
    const auto bytes = [&](std::int64_t count) {
      return static_cast<std::size_t>(count * bytes_of(call.problem.out_dtype));
    };
    cuda::RectangleCopy copy;
    copy.from.data = call.residual();
    copy.from.pitch = bytes(call.residual_shape().ld);
    copy.to.data = call.c;
    copy.to.pitch = bytes(call.problem.ldc);
    copy.width = bytes(call.problem.n);
    copy.height = static_cast<std::size_t>(call.problem.m);
    cuda::driver().copy_rectangle(&copy, stream);
  }

  static cuda::Handle function_of(cuda::Handle kernel) {
    cuda::Handle function = nullptr;
    cuda::driver().function_of_kernel(&function, kernel);
    return function;
  }

  static void describe(TensorMap& map, const void* data, const MatrixShape& shape, const Stack& stack, const Box& box) {
    const auto wide = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    const std::uint64_t sizes[] = {wide(shape.width), wide(shape.lines), wide(stack.count)};
    const std::uint64_t pitches[] = {wide(shape.ld * kHalfBytes),
                                     wide((stack.stride != 0 ? stack.stride : shape.ld) * kHalfBytes)};
    const unsigned box_sizes[] = {static_cast<unsigned>(box.width), static_cast<unsigned>(box.lines), 1};
    const unsigned element_steps[] = {1, 1, 1};
    const int swizzle = smaller(box.width * kHalfBytes / 32, 3);  // none, or over 32, 64 or 128 bytes
    cuda::driver().encode_tensor_map(&map, cuda::kTensorMapFloat16, stack.count > 0 ? 3 : 2, data, sizes, pitches,
                                     box_sizes, element_steps, 0, swizzle, cuda::kTensorMapPromote128, 0);
  }

  Recipe recipe_;
  std::vector<Module> modules_;        ///< the one for any call, and then the sized one
  std::vector<cuda::Handle> kernels_;  ///< the steps of each
  Residence residence_;
};

}  // namespace gemmtune
