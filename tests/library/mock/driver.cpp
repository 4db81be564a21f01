// It refuses what the real driver does: work without a context or in another, and allocating during a capture.
#include "tests/library/mock/driver.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

#include "runtime/launch/driver.hpp"

namespace gemmtune::mock {
namespace {

using cuda::Result;
using Id = std::uint64_t;
using UserObject = std::pair<void (*)(void*), void*>;

constexpr Result kInvalidValue = 1;
constexpr Result kNoDevice = 100;
constexpr Result kInvalidContext = 201;
constexpr Result kNotSupported = 801;
constexpr Result kSpoilsCapture = 900;

std::mutex mutex;
thread_local int capture_mode = 0;

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

template <class T>
Result give(T* out, std::type_identity_t<T> value) {
  if (out != nullptr) *out = value;
  return 0;
}

Context* current() { return contexts_of_thread().empty() ? nullptr : contexts_of_thread().back(); }
bool is_default(const Stream* stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 2; }

bool spoils_capture() {
  return capture_mode != cuda::kCaptureRelaxed && std::ranges::any_of(state().streams, &Stream::capture);
}

Result device_attribute(int* value, int which, int index) {
  const Device& device = state().devices.at(static_cast<std::size_t>(index));
  const std::map<int, int> values{{cuda::kDeviceSmCount, device.sm_count}, {cuda::kDeviceMajor, device.arch / 10},
                                  {cuda::kDeviceMinor, device.arch % 10},  {cuda::kDeviceClockKhz, 1'700'000},
                                  {cuda::kDeviceMemoryBusBits, 384},       {cuda::kDeviceMemoryClockKhz, 9'750'000},
                                  {cuda::kDeviceL2Bytes, 6 << 20}};
  return give(value, values.contains(which) ? values.at(which) : 0);
}

Result device_name(char* name, int size, int index) {
  std::snprintf(name, static_cast<std::size_t>(size), "%s",
                state().devices.at(static_cast<std::size_t>(index)).name.c_str());
  return 0;
}

Result retain_primary(Context** context, int device) {
  return give(context, &state().primary_contexts.try_emplace(device, Context{device, ++state().last_id}).first->second);
}

Result push_context(Context* context) {
  contexts_of_thread().push_back(context);
  return 0;
}

Result pop_context(Context** context) {
  if (current() == nullptr) return kInvalidContext;
  give(context, current());
  contexts_of_thread().pop_back();
  return 0;
}

Result set_context(Context* context) {
  pop_context(nullptr);
  return push_context(context);
}

Result capture_info(Stream* stream, int* status, Id* id, Graph** graph, const Node* const** nodes, void* /*edges*/,
                    std::size_t* count) {
  Graph* capture = is_default(stream) ? nullptr : stream->capture;
  give(id, capture != nullptr ? capture->id : 0);
  give(graph, capture);
  give(nodes, capture != nullptr ? stream->last_nodes.data() : nullptr);
  give(count, capture != nullptr ? stream->last_nodes.size() : 0);
  return give(status, capture != nullptr ? cuda::kCaptureActive : 0);
}

Result dependencies_of(const Node* node, const Node** nodes, void* /*edges*/, std::size_t* count) {
  if (nodes != nullptr) std::ranges::copy(node->dependencies, nodes);
  return give(count, node->dependencies.size());
}

Result give_to_graph(Graph* graph, UserObject* object) {
  graph->user_objects.push_back(*object);
  delete object;
  return 0;
}

Result load_library(std::string** library, const char* image) {
  if (spoils_capture()) return kSpoilsCapture;
  ++state().stalls.libraries;
  ++state().loaded_libraries;
  return give(library, new std::string(image));
}

Result unload_library(std::string* library) {
  --state().loaded_libraries;
  delete library;
  return 0;
}

Result function_of(Kernel** function, Kernel* kernel) {
  if (current() == nullptr) return kInvalidContext;
  if (kernel->contexts.insert(current()->id).second) ++state().stalls.functions;
  return give(function, kernel);
}

Result set_kernel_attribute(int /*which*/, int /*value*/, Kernel* kernel, int device) {
  kernel->devices.insert(device);
  return 0;
}

Result launch(const cuda::LaunchConfig* config, Kernel* kernel, Arguments** parameters) {
  auto* stream = static_cast<Stream*>(config->stream);
  if (current() == nullptr || (!is_default(stream) && stream->context != current())) return kInvalidContext;
  if (kernel->image == kProbes) {
    state().probes.push_back(kernel->entry);
    return 0;
  }
  if (!kernel->devices.contains(current()->device) || config->grid[0] == 0) return kInvalidValue;
  state().launches.push_back({*parameters[0], kernel, stream, current(), config->grid[0]});
  if (!is_default(stream) && stream->capture != nullptr)
    stream->last_nodes = {&state().nodes.emplace_back(Node{stream->last_nodes})};
  return function_of(nullptr, kernel);
}

/// Addresses are reused as soon as they are free. Nothing is behind them.
Result allocate(const void** pointer, std::size_t bytes) {
  if (current() == nullptr) return kInvalidContext;
  if (spoils_capture()) return kSpoilsCapture;
  if (bytes > state().largest_allocation) return cuda::kOutOfMemory;
  ++state().stalls.allocations;
  for (std::uintptr_t place = 1;; ++place) {
    *pointer = reinterpret_cast<void*>(place << 40);  // NOLINT(performance-no-int-to-ptr)
    if (state().memory.try_emplace(*pointer, Allocation{bytes, ++state().last_id, current()}).second) return 0;
  }
}

Result release(const void* pointer) {
  if (spoils_capture()) return kSpoilsCapture;
  ++state().stalls.frees;
  return state().memory.erase(pointer) == 1 ? 0 : kInvalidValue;
}

Result buffer_id(Id* id, int /*which*/, const void* pointer) {
  return state().memory.contains(pointer) ? give(id, state().memory.at(pointer).id) : kInvalidValue;
}

/// Allocating pays no heed to it, as under WSL.
Result memory_left(std::size_t* free, std::size_t* total) {
  *free = *total = static_cast<std::size_t>(state().devices.front().memory_mib) << 20;
  for (const auto& [pointer, allocation] : state().memory) *free -= std::min(*free, allocation.bytes);
  return 0;
}

/// Its SMs come in GPCs of 16.
Result resident_clusters(int* clusters, Kernel* /*function*/, const cuda::LaunchConfig* config) {
  const int gpcs = state().devices.at(static_cast<std::size_t>(current()->device)).sm_count / 16;
  return give(clusters, gpcs * (16 / static_cast<int>(config->grid[0])));
}

Result split_sms(cuda::SmResource* some, unsigned* /*groups*/, void* /*all*/, void* /*rest*/, unsigned /*flags*/,
                 unsigned count) {
  return give(some, {.sm_count = round_up(count, 8U)});
}

Result create_green_context(Context** green, cuda::SmResource* sms, int device) {
  *green = state().new_context(device);
  (*green)->green_sms = sms->sm_count;
  return 0;
}

/// The function, under the lock. It may leave out trailing parameters that it has no use for.
template <auto function, class... Parameters>
void* locked(Result (* /*signature*/)(Parameters...)) {
  return reinterpret_cast<void*>(+[](Parameters... arguments) {
    const std::scoped_lock lock(mutex);
    return function(arguments...);
  });
}

template <auto function>
void* entry() {
  return locked<function>(+function);
}

void* find(std::string_view name) {
  static const auto& entries = *new std::map<std::string_view, void*>{
      {"cuInit", entry<[] { return state().devices.empty() ? kNoDevice : 0; }>()},
      {"cuGetErrorString", entry<[](Result code, const char** text) {
         return give(text, code == kNoDevice ? "no CUDA-capable device is detected" : nullptr);
       }>()},
      {"cuDeviceGetCount", entry<[](int* count) { return give(count, static_cast<int>(state().devices.size())); }>()},
      {"cuDeviceGetName", entry<device_name>()},
      {"cuDeviceGetAttribute", entry<device_attribute>()},
      {"cuDevicePrimaryCtxRetain", entry<retain_primary>()},
      {"cuCtxSetCurrent", entry<set_context>()},
      {"cuCtxGetCurrent", entry<[](Context** context) { return give(context, current()); }>()},
      {"cuCtxPushCurrent", entry<push_context>()},
      {"cuCtxPopCurrent", entry<pop_context>()},
      {"cuCtxGetId", entry<[](Context* context, Id* id) { return give(id, context->id); }>()},
      {"cuCtxGetDevice",
       entry<[](int* device) { return current() != nullptr ? give(device, current()->device) : kInvalidContext; }>()},
      {"cuStreamGetCtx", entry<[](Stream* stream, Context** context) {
         return stream->context->green_sms != 0 ? kNotSupported : give(context, stream->context);
       }>()},
      {"cuStreamGetGreenCtx", entry<[](Stream* stream, Context** green) {
         return give(green, stream->context->green_sms != 0 ? stream->context : nullptr);
       }>()},
      {"cuCtxFromGreenCtx", entry<[](Context** context, Context* green) { return give(context, green); }>()},
      {"cuCtxGetDevResource",
       entry<[](Context* context, cuda::SmResource* sms) { return give(sms, {.sm_count = context->green_sms}); }>()},
      {"cuDeviceTotalMem", entry<[](std::size_t* bytes, int index) {
         return give(bytes, static_cast<std::size_t>(state().devices.at(static_cast<std::size_t>(index)).memory_mib)
                                << 20);
       }>()},
      {"cuStreamGetId", entry<[](Stream* stream, Id* id) { return give(id, is_default(stream) ? 0 : stream->id); }>()},
      {"cuStreamGetCaptureInfo", entry<capture_info>()},
      {"cuGraphNodeGetDependencies", entry<dependencies_of>()},
      {"cuThreadExchangeStreamCaptureMode",
       entry<[](int* mode) { return give(mode, std::exchange(capture_mode, *mode)); }>()},
      {"cuUserObjectCreate", entry<[](UserObject** object, void* held, void (*end)(void*)) {
         return give(object, new UserObject(end, held));
       }>()},
      {"cuGraphRetainUserObject", entry<give_to_graph>()},
      {"cuLibraryLoadData", entry<load_library>()},
      {"cuLibraryUnload", entry<unload_library>()},
      {"cuLibraryGetKernel", entry<[](Kernel** kernel, std::string* image, const char* symbol) {
         return give(kernel, &state().kernels.emplace_back(Kernel{*image, symbol}));
       }>()},
      {"cuKernelGetFunction", entry<function_of>()},
      {"cuKernelSetAttribute", entry<set_kernel_attribute>()},
      {"cuOccupancyMaxActiveBlocksPerMultiprocessor", entry<[](int* blocks) { return give(blocks, 1); }>()},
      {"cuOccupancyMaxActiveClusters", entry<resident_clusters>()},
      {"cuTensorMapEncodeTiled", entry<[] { return 0; }>()},
      {"cuLaunchKernelEx", entry<launch>()},
      {"cuMemcpy2DAsync", entry<[](const cuda::RectangleCopy* copy) {
         state().copies.emplace_back(copy->from.data, copy->to.data);
         return 0;
       }>()},
      {"cuDeviceGetDevResource", entry<[](int index, cuda::SmResource* sms) {
         return give(sms,
                     {.sm_count = static_cast<unsigned>(state().devices.at(static_cast<std::size_t>(index)).sm_count)});
       }>()},
      {"cuDevSmResourceSplitByCount", entry<split_sms>()},
      {"cuDevResourceGenerateDesc", entry<[](void** description, void* sms) { return give(description, sms); }>()},
      {"cuGreenCtxCreate", entry<create_green_context>()},
      {"cuStreamCreate", entry<[](Stream** stream) { return give(stream, state().new_stream(current())); }>()},
      {"cuStreamSynchronize", entry<[] { return 0; }>()},
      {"cuMemsetD8Async", entry<[] { return 0; }>()},
      {"cuMemcpyAsync", entry<[] { return 0; }>()},
      {"cuMemGetInfo", entry<memory_left>()},
      {"cuMemAlloc", entry<allocate>()},
      {"cuMemFree", entry<release>()},
      {"cuPointerGetAttribute", entry<buffer_id>()},
  };
  return entries.contains(name) ? entries.at(name) : entry<[] { return kNotSupported; }>();
}

}  // namespace

// Nothing is ever destroyed, since a real driver still answers an exit handler.
State& state() {
  static State& only = *new State{std::vector<Device>(static_cast<std::size_t>(setting("MOCK_CUDA_GPUS", 1)))};
  return only;
}

std::vector<Context*>& contexts_of_thread() {
  static auto& stacks = *new std::deque<std::vector<Context*>>;
  static std::mutex stacks_mutex;
  thread_local std::vector<Context*>* own = [] {
    const std::scoped_lock lock(stacks_mutex);
    return &stacks.emplace_back();
  }();
  return *own;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] Result cuDriverGetVersion(int* version) {
  return give(version, setting("MOCK_CUDA_VERSION", kVersion));
}

extern "C" [[gnu::visibility("default")]] Result cuGetProcAddress_v2(const char* name, void** function) {
  return give(function, find(name));
}
// NOLINTEND(readability-identifier-naming)

}  // namespace gemmtune::mock
