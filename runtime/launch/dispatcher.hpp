// From a BLAS call to its launch, for the library and for exported headers alike. They differ only in how they choose
// a kernel.
#pragma once

#include <cstdint>
#include <new>
#include <set>
#include <string>

#include "runtime/launch/blas.hpp"
#include "runtime/launch/scratch.hpp"

namespace gemmtune {

/// The numbers of gemmtune.h.
struct StatusCodes {
  static constexpr int kSuccess = 0;
  static constexpr int kInvalidArgument = 1;
  static constexpr int kNoDriver = 3;  ///< or no GPU
  static constexpr int kNoKernel = 4;
  static constexpr int kOutOfMemory = 5;
  static constexpr int kCudaError = 6;
  static constexpr int kInternalError = 7;

  /// Call it while handling a std::exception.
  static int of_current_exception() noexcept {
    try {
      throw;
    } catch (const std::invalid_argument&) {
      return kInvalidArgument;
    } catch (const NoKernel&) {
      return kNoKernel;
    } catch (const cuda::DriverError& error) {
      if (error.code() == cuda::kNoDriver) return kNoDriver;
      return error.code() == cuda::kOutOfMemory ? kOutOfMemory : kCudaError;
    } catch (const std::bad_alloc&) {
      return kOutOfMemory;
    } catch (...) {
      return kInternalError;
    }
  }
};

/// Without `data` or `allocate`, the dispatcher finds its own.
struct CallersScratch {
  void* data = nullptr;
  std::size_t bytes = 0;
  void* (*allocate)(std::size_t bytes, void* context) = nullptr;
  void* context = nullptr;
};

/// One serves any number of threads, streams and GPUs. It must outlive its calls, and the graphs that captured them.
/// Calls come as their caller wrote them, in either order; a bad one is refused before the driver is asked anything.
class Dispatcher {
 public:
  Dispatcher() = default;
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  virtual ~Dispatcher() = default;

 protected:
  /// Queues the call on `stream`, in the stream's context. For `zero_is_dense`, see `to_row_major`.
  void dispatch(cuda::Handle stream, int order, const Call& given, bool zero_is_dense, CallersScratch scratch = {}) {
    const Call call = to_row_major(order, given, zero_is_dense);
    require_aligned(scratch);
    if (!has_work(order, call)) return;
    const ContextScope scope(context_of(stream));
    const Launcher& launcher = launcher_for(call);
    const Plan plan(launcher.recipe(), call);
    if (scratch.allocate != nullptr && scratch.bytes < plan.scratch_bytes()) {
      scratch.bytes = plan.scratch_bytes();
      scratch.data = scratch.allocate(scratch.bytes, scratch.context);
      if (scratch.data == nullptr) throw cuda::DriverError(cuda::kOutOfMemory, "allocate_scratch gave no memory");
      require_aligned(scratch);
    }
    if (scratch.data == nullptr) {
      scratch_.launch(launcher, plan, scope.context(), stream);
    } else if (scratch.bytes >= plan.scratch_bytes()) {
      launcher.launch(plan, scratch.data, stream);
    } else {
      blas_rules::refuse("scratch_bytes", static_cast<std::int64_t>(scratch.bytes),
                         "at least " + std::to_string(plan.scratch_bytes()));
    }
    if (plan.multiplies()) on_multiplied(call.problem);
  }

  /// Loads the kernels and allocates the scratch that calls on `stream` need, for the problem with every row-major M
  /// from `first_m` to its own. A leading dimension of 0 means no padding. Any call may bring a residual, so that is
  /// covered too.
  void prepare_range(cuda::Handle stream, int order, Problem given, std::int64_t first_m) {
    constexpr std::int64_t kLongestRange = 1 << 20;
    const std::int64_t last = to_row_major(order, example_call(given), true).problem.m;
    const auto least = larger<std::int64_t>(0, last - kLongestRange + 1);
    if (first_m < least || first_m > last)
      blas_rules::refuse("first_m", first_m, "from " + std::to_string(least) + " to " + std::to_string(last));

    const ContextScope scope(context_of(stream));
    std::set<const Launcher*> launchers;
    std::size_t scratch_bytes = 0;
    std::int64_t& rows = order == kRowMajor ? given.m : given.n;
    for (rows = first_m; rows <= last; ++rows) {
      for (const Epilogue steps : {given.epilogue, given.epilogue | Epilogue::residual}) {
        const Call call = to_row_major(order, example_call(given.with(steps)), true);
        if (given.m == 0 || given.n == 0 || given.batch == 0) continue;
        const Launcher& launcher = launcher_for(call);
        launchers.insert(&launcher);
        scratch_bytes = larger(scratch_bytes, Plan(launcher.recipe(), call).scratch_bytes());
      }
    }
    const CaptureRelaxed relaxed;
    for (const Launcher* launcher : launchers) launcher->load_into_context();
    scratch_.reserve(scratch_bytes, scope.context(), stream);
  }

 private:
  static void require_aligned(const CallersScratch& scratch) {
    if (reinterpret_cast<std::uintptr_t>(scratch.data) % 256 != 0)
      throw std::invalid_argument("scratch isn't aligned to 256 bytes");
  }

  /// For a row-major call whose C isn't empty, on the current context's GPU. Throws NoKernel if there is none.
  virtual const Launcher& launcher_for(const Call& call) = 0;

  virtual void on_multiplied(const Problem& /*problem*/) {}

  ScratchPool scratch_;
};

}  // namespace gemmtune
