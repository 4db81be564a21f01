#include "tuner/measure/cuda_device.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include "tuner/measure/green_context.hpp"
#include "tuner/measure/service.hpp"

namespace gemmtune {
namespace {

CUstream open_stream(int device) {
  cuda::driver().set_context(open_context(device));
  CUstream stream = nullptr;
  measuring_driver().create_stream(&stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

}  // namespace

const MeasuringDriver& measuring_driver() {
  static const MeasuringDriver functions;
  return functions;
}

void claim_memory(double bytes, const std::function<cuda::Result(std::size_t)>& attempt) {
  // Under WSL the driver never refuses: it takes the host's memory, on which every time would be wrong.
  std::size_t free = 0;
  std::size_t total = 0;
  measuring_driver().memory_left(&free, &total);
  const cuda::Result result =
      bytes > static_cast<double>(free) ? cuda::kOutOfMemory : attempt(static_cast<std::size_t>(std::max(bytes, 1.0)));
  if (result == cuda::kOutOfMemory) {
    throw OutOfGpuMemory(
        fmt::format("the GPU has no room for another {} MiB", std::llround(std::ceil(bytes / 0x1p20))));
  }
  cuda::Library::get().check(result, "allocating memory");
}

void* allocate_bytes(double bytes) {
  void* memory = nullptr;
  claim_memory(bytes, [&memory](std::size_t size) { return cuda::driver().allocate.attempt(&memory, size); });
  return memory;
}

CudaDevice::CudaDevice(int index) : gpu_(describe_share(index)), stream_(open_stream(index)) {}

void CudaDevice::load_probes(std::string cubin) {
  probes_.reset();
  probes_image_ = std::move(cubin);
  probes_ = std::make_unique<Module>(probes_image_.c_str());
}

void CudaDevice::launch_probe(const char* name, std::int64_t items, void** parameters) const {
  constexpr std::int64_t kThreads = 256;
  const auto blocks = static_cast<unsigned>(std::clamp<std::int64_t>(ceil_div(items, kThreads), 1, 8L * gpu_.sm_count));
  const cuda::LaunchConfig config{{blocks, 1, 1}, {items == 1 ? 1 : unsigned{kThreads}, 1, 1}, 0, stream_, nullptr, 0};
  cuda::driver().launch(&config, probes_->kernel(name), parameters, nullptr);
}

DeviceMemory<std::int32_t> CudaDevice::upload(const std::vector<std::int32_t>& numbers) const {
  if (numbers.empty()) return nullptr;
  DeviceMemory<std::int32_t> memory = allocate<std::int32_t>(std::ssize(numbers));
  measuring_driver().copy(memory.get(), numbers.data(), numbers.size() * sizeof numbers[0], stream_);
  synchronize();
  return memory;
}

const Launcher& CudaDevice::load(const Kernel& kernel) {
  const auto recipe = read_recipe(kernel.recipe);
  if (!recipe || recipe->version > kRecipeVersion) throw Error("the kernel's recipe can't be read");
  return kernels_.try_emplace(kernel.hash(), kernel.image, *recipe).first->second.launcher;
}

void CudaDevice::forget_old_kernels() {
  constexpr std::size_t kMany = 1024;
  if (kernels_.size() > kMany) kernels_.clear();
}

void* CudaDevice::scratch(std::size_t bytes) {
  if (bytes > scratch_bytes_) {
    synchronize();
    scratch_.reset();
    scratch_bytes_ = 0;
    scratch_.reset(allocate_bytes(static_cast<double>(bytes)));
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

bool CudaDevice::is_shared() const {
  constexpr u64 kWatchNs = 5'000'000;
  constexpr u64 kShortestTurnNs = 100'000;
  const DeviceMemory<u64> result = allocate<u64>(1);
  probe("watch_clock", 1, result.get(), kWatchNs);
  u64 longest_jump_ns = 0;
  measuring_driver().copy(&longest_jump_ns, result.get(), sizeof longest_jump_ns, stream_);
  synchronize();
  return longest_jump_ns > kShortestTurnNs;
}

Event CudaDevice::record_event() const {
  CUevent event = nullptr;
  measuring_driver().create_event(&event, CU_EVENT_DEFAULT);
  Event owner(event);
  measuring_driver().record_event(event, stream_);
  return owner;
}

Graph CudaDevice::capture(const std::function<void()>& work) const {
  const MeasuringDriver& driver = measuring_driver();
  driver.begin_capture(stream_, CU_STREAM_CAPTURE_MODE_RELAXED);
  work();
  CUgraph graph = nullptr;
  driver.end_capture(stream_, &graph);
  CUgraphExec executable = nullptr;
  driver.instantiate(&executable, graph, 0);
  Graph owner(executable);
  driver.destroy_graph(graph);
  driver.upload_graph(executable, stream_);
  return owner;
}

}  // namespace gemmtune
