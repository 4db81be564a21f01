// The calls that an exported header of kernels offers, which need the CUDA driver alone.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>

#include <string>
#include <vector>

#include "runtime/launch/dispatcher.hpp"
#include "tuner/export/embedded/routes.hpp"

namespace gemmtune::exported {

struct Status : StatusCodes {
  int code = kSuccess;
  std::string message;

  [[nodiscard]] bool ok() const { return code == kSuccess; }
};

struct Types {
  Dtype dtype = Dtype::f16;  ///< of A and B
  Dtype out_dtype = dtype;   ///< of C: that type, or f32
  bool invariant = false;
};

/// Made by the first thread that asks for it. If that fails, the next one tries again.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(const Make& make) {
    if (T* ready = ready_.load(std::memory_order_acquire)) return *ready;
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = make();
    ready_.store(value_.get(), std::memory_order_release);
    return *value_;
  }

 private:
  std::atomic<T*> ready_{nullptr};
  std::mutex mutex_;
  std::unique_ptr<T> value_;
};

/// One GPU, and the kernels that have been loaded for it.
class LoadedGpu {
 public:
  LoadedGpu(const Tables& tables, int device)
      : cubins_(tables.cubins),
        router_(tables, describe(device, name_), cuda::Library::get().version()),
        launchers_(tables.cubin_count) {}

  /// One of this GPU's contexts must be current.
  const Launcher& launcher_for(const Problem& problem) {
    const std::size_t index = router_.choose(problem).cubin;
    return launchers_[index].get([&] {
      const CaptureRelaxed relaxed;
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the exporter has read it
      return std::make_unique<Launcher>(cubins_[index].image, read_recipe(cubins_[index].recipe).value());
    });
  }

 private:
  using Name = std::array<char, 256>;

  static GpuId describe(int device, Name& name) {
    const cuda::Driver& driver = cuda::driver();
    driver.device_name(name.data(), static_cast<int>(name.size()) - 1, device);
    return {driver.attribute(device, cuda::kDeviceMajor) * 10 + driver.attribute(device, cuda::kDeviceMinor),
            name.data(), driver.attribute(device, cuda::kDeviceSmCount)};
  }

  Name name_{};
  const Cubin* cubins_;
  Router router_;
  std::vector<Lazy<Launcher>> launchers_;
};

/// One serves any number of threads, streams and GPUs. It must outlive its calls, and the graphs that captured them.
class BlasCalls : Dispatcher {
 public:
  using Accumulate = decltype(Kind::accumulate);
  using Dtype = decltype(Kind::dtype);
  using Epilogue = decltype(Kind::epilogue);
  using Batching = decltype(BlasArguments::batching);
  using EpilogueInputs = decltype(Call::inputs);

  // CBLAS's values.
  static constexpr int kRowMajor = 101;
  static constexpr int kColumnMajor = 102;
  static constexpr int kNoTrans = 111;
  static constexpr int kTrans = 112;

  explicit BlasCalls(const Tables& tables) : tables_(tables) {}

  /// Queues C = alpha * op(A) * op(B) + beta * C on `stream` (a cudaStream_t or CUstream), in the stream's context.
  /// The matrices are fp16 in device memory, and every argument means what it does in BLAS.
  Status hgemm(void* stream, int order, int trans_a, int trans_b, std::int64_t m, std::int64_t n, std::int64_t k,
               float alpha, const void* a, std::int64_t lda, const void* b, std::int64_t ldb, float beta, void* c,
               std::int64_t ldc, Accumulate accumulate = Accumulate::f32) noexcept {
    return gemm(stream, order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, {}, accumulate);
  }

  /// The same for matrices of these types, such as {Dtype::bf16} or {Dtype::f16, Dtype::f32}.
  Status gemm(void* stream, int order, int trans_a, int trans_b, std::int64_t m, std::int64_t n, std::int64_t k,
              float alpha, const void* a, std::int64_t lda, const void* b, std::int64_t ldb, float beta, void* c,
              std::int64_t ldc, Types types, Accumulate accumulate = Accumulate::f32) noexcept {
    return gemm(stream, order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, types, Epilogue::none,
                {}, accumulate);
  }

  /// The same with an epilogue, such as `Epilogue::bias | Epilogue::gelu`, and what that reads; and as a batch or in
  /// groups.
  Status gemm(void* stream, int order, int trans_a, int trans_b, std::int64_t m, std::int64_t n, std::int64_t k,
              float alpha, const void* a, std::int64_t lda, const void* b, std::int64_t ldb, float beta, void* c,
              std::int64_t ldc, Types types, Epilogue epilogue, const EpilogueInputs& inputs,
              Accumulate accumulate = Accumulate::f32, const Batching& batching = {}) noexcept {
    const BlasArguments arguments{m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, inputs, batching};
    return guarded([&] {
      const Kind kind{
          blas_layout(trans_a, trans_b), accumulate, types.dtype, types.out_dtype, epilogue, types.invariant};
      dispatch(stream, order, arguments.call(kind), false);
    });
  }

  /// Loads the kernels and allocates the scratch that calls on `stream` need, for every m from `first_m` to `last_m`.
  /// They are row-major: a column-major call is the row-major one with A and B, and m and n, exchanged.
  /// A leading dimension of 0 means no padding; `aligned` says whether a, b and c will be, to 16 bytes.
  Status prepare(void* stream, int trans_a, int trans_b, std::int64_t first_m, std::int64_t last_m, std::int64_t n,
                 std::int64_t k, std::int64_t lda = 0, std::int64_t ldb = 0, std::int64_t ldc = 0,
                 Accumulate accumulate = Accumulate::f32, bool aligned = true, Types types = {},
                 Epilogue epilogue = Epilogue::none, const Batching& batching = {}) noexcept {
    return guarded([&] {
      prepare_range(stream, kRowMajor,
                    {last_m, n, k, blas_layout(trans_a, trans_b), accumulate, lda, ldb, ldc, aligned, types.dtype,
                     types.out_dtype, epilogue, types.invariant, batching.batch, batching.groups},
                    first_m);
    });
  }

 private:
  template <class Work>
  static Status guarded(const Work& work) noexcept {
    try {
      work();
      return {};
    } catch (const std::exception& error) {
      const int code = Status::of_current_exception();
      try {
        return {{}, code, error.what()};
      } catch (const std::bad_alloc&) {
        return {{}, code, {}};
      }
    }
  }

  const Launcher& launcher_for(const Call& call) override {
    int device = 0;
    cuda::driver().current_device(&device);
    const auto load = [&] { return std::make_unique<LoadedGpu>(tables_, device); };
    return gpus_.at(static_cast<std::size_t>(device)).get(load).launcher_for(call.problem);
  }

  Tables tables_;
  std::array<Lazy<LoadedGpu>, 256> gpus_;
};

}  // namespace gemmtune::exported
