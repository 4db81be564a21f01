// The worker's hold on its GPU: a stream, memory, graphs and the probe kernels.
#pragma once

#include <cuda.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "db/records.hpp"
#include "runtime/launch/launcher.hpp"
#include "tuner/measure/inputs.hpp"

namespace gemmtune {

/// The part of the driver that only measuring needs.
struct MeasuringDriver {
  template <class... Parameters>
  using Function = cuda::Function<cuda::Result(Parameters...)>;

  Function<std::size_t*, std::size_t*> memory_left{"cuMemGetInfo"};
  Function<CUstream*, unsigned> create_stream{"cuStreamCreate"};
  Function<CUstream> synchronize{"cuStreamSynchronize"};
  Function<void*, unsigned char, std::size_t, CUstream> fill_bytes{"cuMemsetD8Async"};
  Function<void*, const void*, std::size_t, CUstream> copy{"cuMemcpyAsync"};
  Function<CUevent*, unsigned> create_event{"cuEventCreate"};
  Function<CUevent> destroy_event{"cuEventDestroy"};
  Function<CUevent, CUstream> record_event{"cuEventRecord"};
  Function<float*, CUevent, CUevent> elapsed_ms{"cuEventElapsedTime"};
  Function<CUstream, CUstreamCaptureMode> begin_capture{"cuStreamBeginCapture"};
  Function<CUstream, CUgraph*> end_capture{"cuStreamEndCapture"};
  Function<CUgraphExec*, CUgraph, unsigned long long> instantiate{"cuGraphInstantiateWithFlags"};
  Function<CUgraphExec, CUstream> upload_graph{"cuGraphUpload"};
  Function<CUgraphExec, CUstream> launch_graph{"cuGraphLaunch"};
  Function<CUgraph> destroy_graph{"cuGraphDestroy"};
  Function<CUgraphExec> destroy_executable{"cuGraphExecDestroy"};
};

const MeasuringDriver& measuring_driver();

struct Release {
  void operator()(void* memory) const { cuda::driver().free.attempt(memory); }
  void operator()(CUevent event) const { measuring_driver().destroy_event.attempt(event); }
  void operator()(CUgraphExec graph) const { measuring_driver().destroy_executable.attempt(graph); }
};

template <class T>
using DeviceMemory = std::unique_ptr<T, Release>;
using Event = std::unique_ptr<CUevent_st, Release>;
using Graph = std::unique_ptr<CUgraphExec_st, Release>;

/// Calls `attempt` with the size, and throws OutOfGpuMemory if the driver has no room.
void claim_memory(double bytes, const std::function<cuda::Result(std::size_t)>& attempt);

/// Throws OutOfGpuMemory. The size is a double, since a problem's can exceed 64 bits.
void* allocate_bytes(double bytes);

template <class T>
DeviceMemory<T> allocate(std::int64_t count) {
  return DeviceMemory<T>(static_cast<T*>(allocate_bytes(static_cast<double>(count) * sizeof(T))));
}

constexpr Format format_of(Dtype dtype) {
  constexpr Format kFormats[] = {{5, 10}, {8, 7}, {8, 23}};
  return kFormats[static_cast<int>(dtype)];
}

constexpr Formula formula_of(const Call& call) {
  const Problem& problem = call.problem;
  Formula formula{call.alpha, call.beta, problem.has(Epilogue::bias), problem.has(Epilogue::gated), Activation::none};
  if (problem.has(Epilogue::relu)) formula.activation = Activation::relu;
  if (problem.has(Epilogue::gelu)) formula.activation = Activation::gelu;
  if (problem.has(Epilogue::gelu_tanh)) formula.activation = Activation::gelu_tanh;
  if (problem.has(Epilogue::silu)) formula.activation = Activation::silu;
  return formula;
}

/// Lives as long as the worker. Everything runs on its one stream.
class CudaDevice {
 public:
  explicit CudaDevice(int index);

  /// Comes before any `probe`.
  void load_probes(std::string cubin);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] CUstream stream() const { return stream_; }
  void synchronize() const { measuring_driver().synchronize(stream_); }

  /// Runs a kernel of probes.cu on enough threads for `items`. The arguments must have its parameters' very types.
  template <class... Arguments>
  void probe(const char* name, std::int64_t items, Arguments... arguments) const {
    void* parameters[] = {static_cast<void*>(&arguments)..., nullptr};
    launch_probe(name, items, parameters);
  }

  /// Null for no numbers.
  [[nodiscard]] DeviceMemory<std::int32_t> upload(const std::vector<std::int32_t>& numbers) const;

  const Launcher& load(const Kernel& kernel);

  /// Unloads all kernels if there are many. No graph may still use one.
  void forget_old_kernels();

  /// One buffer that grows, and moves when it does.
  void* scratch(std::size_t bytes);

  /// Processes take turns on a GPU, a millisecond or two each. This notices those turns, even from a container that
  /// can't see the other process. Under MPS there are none.
  [[nodiscard]] bool is_shared() const;

  [[nodiscard]] Event record_event() const;
  [[nodiscard]] Graph capture(const std::function<void()>& work) const;

 private:
  struct Loaded {
    std::string image;
    Launcher launcher;

    Loaded(std::string cubin, Recipe recipe) : image(std::move(cubin)), launcher(image.c_str(), std::move(recipe)) {}
  };

  void launch_probe(const char* name, std::int64_t items, void** parameters) const;

  Gpu gpu_;
  CUstream stream_;
  std::string probes_image_;
  std::unique_ptr<Module> probes_;
  std::map<std::string, Loaded> kernels_;
  DeviceMemory<void> scratch_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace gemmtune
