// The CUDA driver, loaded at run time so that a program starts without one. The little of its interface that a launch
// needs is declared here, so that exported headers need no toolkit; a test holds it against cuda.h.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace gemmtune::cuda {

using Result = int;
using Handle = void*;  ///< a context, stream, library, kernel, function, graph or node
using EdgeData = std::uint64_t;

/// The driver keeps old behaviour under old versions, and everything here is declared as it was in this one.
constexpr int kOldestDriver = 12040;

constexpr Result kOutOfMemory = 2;
constexpr Result kNoDriver = -1;  ///< not one of the driver's own

constexpr std::uintptr_t kPerThreadStream = 2;  ///< the last of the handles that stand for default streams

constexpr int kDeviceSmCount = 16;
constexpr int kDeviceMajor = 75;
constexpr int kDeviceMinor = 76;
constexpr int kDeviceClockKhz = 13;
constexpr int kDeviceMemoryClockKhz = 36;
constexpr int kDeviceMemoryBusBits = 37;
constexpr int kDeviceL2Bytes = 38;
constexpr int kDeviceMapsMemory = 102;
constexpr int kResourceSms = 1;
constexpr int kFunctionLocalBytes = 3;
constexpr int kFunctionMaxSharedBytes = 8;
constexpr int kFunctionLargeClusters = 14;
constexpr int kLaunchClusterSize = 4;
constexpr int kLaunchDependent = 6;
constexpr int kPointerBufferId = 7;
constexpr int kUnifiedMemory = 4;
constexpr int kCaptureActive = 1;
constexpr int kCaptureRelaxed = 2;
constexpr unsigned kUserObjectNoSync = 1;
constexpr unsigned kUserObjectMove = 1;
constexpr int kTensorMapFloat16 = 6;
constexpr int kTensorMapPromote128 = 2;

struct LaunchAttribute {
  int id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// `CUDA_MEMCPY2D`, in bytes.
struct RectangleCopy {
  struct Side {
    std::size_t corner[2] = {};
    int memory_type = kUnifiedMemory;
    const void* host = nullptr;
    const void* data = nullptr;
    Handle array = nullptr;
    std::size_t pitch = 0;
  };
  Side from;
  Side to;
  std::size_t width = 0;
  std::size_t height = 0;
};

/// `CUdevResource`, for SMs.
struct SmResource {
  int type = 0;
  unsigned char internal[92] = {};
  unsigned sm_count = 0;
  unsigned char rest[44] = {};
};

class DriverError : public std::runtime_error {
 public:
  DriverError(Result code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] Result code() const { return code_; }

 private:
  Result code_;
};

/// "13.0" for 13000.
inline std::string version_text(int version) {
  return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

/// libcuda, started. It stays loaded for the life of the process.
class Library {
 public:
  /// Throws a DriverError if there is no driver, or no GPU.
  static const Library& get() {
    static const Library library;
    return library;
  }

  [[nodiscard]] int version() const { return version_; }

  [[nodiscard]] void* symbol(const char* name) const {
    void* found = nullptr;
    if (find_(name, &found, kOldestDriver, 0, nullptr) != 0 || found == nullptr) {
      throw DriverError(kNoDriver, std::string("the NVIDIA driver has no ") + name);
    }
    return found;
  }

  void check(Result result, const char* call) const {
    if (result == 0) return;
    const char* text = nullptr;
    describe_(result, &text);
    throw DriverError(result, std::string(call) + ": " + (text != nullptr ? text : "error " + std::to_string(result)));
  }

 private:
  Library() {
    void* file = dlopen("libcuda.so.1", RTLD_NOW);
    if (file == nullptr) throw DriverError(kNoDriver, "no NVIDIA driver is installed (libcuda.so.1 was not found)");
    reinterpret_cast<Result (*)(int*)>(dlsym(file, "cuDriverGetVersion"))(&version_);
    if (version_ < kOldestDriver) {
      throw DriverError(kNoDriver, "the NVIDIA driver supports CUDA " + version_text(version_) + ", but " +
                                       version_text(kOldestDriver) + " or later is needed");
    }
    find_ = reinterpret_cast<decltype(find_)>(dlsym(file, "cuGetProcAddress_v2"));
    describe_ = reinterpret_cast<decltype(describe_)>(symbol("cuGetErrorString"));
    const Result started = reinterpret_cast<Result (*)(unsigned)>(symbol("cuInit"))(0);
    try {
      check(started, "the NVIDIA driver didn't start");
    } catch (const DriverError& error) {
      throw DriverError(kNoDriver, error.what());
    }
  }

  int version_ = 0;
  Result (*find_)(const char*, void**, int, std::uint64_t, int*) = nullptr;
  Result (*describe_)(Result, const char**) = nullptr;
};

template <class Signature>
class Function;

/// A driver function that throws a DriverError when it fails.
template <class... Parameters>
class Function<Result(Parameters...)> {
 public:
  explicit Function(const char* name)
      : name_(name), function_(reinterpret_cast<Result (*)(Parameters...)>(Library::get().symbol(name))) {}

  void operator()(Parameters... arguments) const {
    if (const Result result = function_(arguments...)) Library::get().check(result, name_);
  }

  /// For destructors, and for failures that are answers.
  Result attempt(Parameters... arguments) const noexcept { return function_(arguments...); }  // NOLINT(*-nodiscard)

 private:
  const char* name_;
  Result (*function_)(Parameters...);
};

struct Driver {
  Function<Result(int*)> device_count{"cuDeviceGetCount"};
  Function<Result(char*, int, int)> device_name{"cuDeviceGetName"};
  Function<Result(int*, int, int)> device_attribute{"cuDeviceGetAttribute"};
  Function<Result(std::size_t*, int)> device_memory{"cuDeviceTotalMem"};
  Function<Result(Handle*, int)> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Function<Result(Handle)> set_context{"cuCtxSetCurrent"};
  Function<Result(Handle*)> current_context{"cuCtxGetCurrent"};
  Function<Result(Handle)> push_context{"cuCtxPushCurrent"};
  Function<Result(Handle*)> pop_context{"cuCtxPopCurrent"};
  Function<Result(Handle, unsigned long long*)> context_id{"cuCtxGetId"};
  Function<Result(int*)> current_device{"cuCtxGetDevice"};
  Function<Result(Handle, SmResource*, int)> context_resource{"cuCtxGetDevResource"};
  Function<Result(Handle*, Handle)> context_of_green{"cuCtxFromGreenCtx"};

  Function<Result(Handle, Handle*)> stream_context{"cuStreamGetCtx"};
  Function<Result(Handle, Handle*)> stream_green_context{"cuStreamGetGreenCtx"};
  Function<Result(Handle, unsigned long long*)> stream_id{"cuStreamGetId"};
  Function<Result(Handle, int*, std::uint64_t*, Handle*, const Handle**, const void**, std::size_t*)> capture_info{
      "cuStreamGetCaptureInfo"};
  Function<Result(Handle, Handle*, EdgeData*, std::size_t*)> node_dependencies{"cuGraphNodeGetDependencies"};
  Function<Result(int*)> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  Function<Result(Handle*, void*, void (*)(void*), unsigned, unsigned)> create_user_object{"cuUserObjectCreate"};
  Function<Result(Handle, Handle, unsigned, unsigned)> give_to_graph{"cuGraphRetainUserObject"};

  Function<Result(Handle*, const void*, int*, void**, unsigned, int*, void**, unsigned)> load_library{
      "cuLibraryLoadData"};
  Function<Result(Handle)> unload_library{"cuLibraryUnload"};
  Function<Result(Handle*, Handle, const char*)> find_kernel{"cuLibraryGetKernel"};
  Function<Result(Handle*, Handle)> function_of_kernel{"cuKernelGetFunction"};
  Function<Result(int, int, Handle, int)> set_kernel_attribute{"cuKernelSetAttribute"};
  Function<Result(int*, int, Handle)> function_attribute{"cuFuncGetAttribute"};
  Function<Result(int*, Handle, int, std::size_t)> resident_blocks{"cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  Function<Result(int*, Handle, const LaunchConfig*)> resident_clusters{"cuOccupancyMaxActiveClusters"};
  Function<Result(const LaunchConfig*, Handle, void**, void**)> launch{"cuLaunchKernelEx"};
  Function<Result(void*, int, unsigned, const void*, const std::uint64_t*, const std::uint64_t*, const unsigned*,
                  const unsigned*, int, int, int, int)>
      encode_tensor_map{"cuTensorMapEncodeTiled"};

  Function<Result(void**, std::size_t)> allocate{"cuMemAlloc"};
  Function<Result(void*)> free{"cuMemFree"};
  Function<Result(const RectangleCopy*, Handle)> copy_rectangle{"cuMemcpy2DAsync"};
  Function<Result(void*, int, void*)> pointer_attribute{"cuPointerGetAttribute"};

  [[nodiscard]] int attribute(int device, int which) const {
    int value = 0;
    device_attribute(&value, which, device);
    return value;
  }
};

inline const Driver& driver() {
  static const Driver functions;
  return functions;
}

}  // namespace gemmtune::cuda
