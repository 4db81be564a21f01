// The little of PyTorch's stable C interface that an operator needs. It is looked up in the libraries that Python has
// loaded, so building needs no PyTorch and one build serves every version from 2.10 on.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace gemmtune::torch {

using Handle = void*;  ///< a tensor, string, guard or library

/// An operator's argument or result: a number, a handle that it owns, or if it is optional, null or a pointer to one.
using Value = std::uint64_t;

/// The version whose way of passing values this file follows.
constexpr std::uint64_t kVersion = std::uint64_t{2} << 56 | std::uint64_t{10} << 48;

/// Null if PyTorch lacks it, as a build without CUDA does some.
inline void* symbol(const char* name) {
  for (const char* file : {"libtorch_cuda.so", "libtorch_cpu.so"}) {
    void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (void* found = library != nullptr ? dlsym(library, name) : nullptr) return found;
  }
  return nullptr;
}

/// Throws when it fails, PyTorch having logged why.
template <class... Parameters>
class Function {
 public:
  explicit Function(const char* name) : name_(name), function_(reinterpret_cast<Pointer>(symbol(name))) {}

  /// For destructors, and for failures that have a better message.
  bool attempt(Parameters... arguments) const {
    return function_ != nullptr && function_(arguments...) == 0;
  }  // NOLINT(*-nodiscard)

  void operator()(Parameters... arguments) const {
    if (!attempt(arguments...))
      throw std::runtime_error(std::string(function_ != nullptr ? "PyTorch failed in " : "this PyTorch has no ") +
                               name_);
  }

 private:
  using Pointer = std::int32_t (*)(Parameters...);
  const char* name_;
  Pointer function_;
};

inline std::int32_t constant(const char* name) {
  void* function = symbol(name);
  if (function == nullptr) throw std::runtime_error(std::string("this PyTorch has no ") + name);
  return reinterpret_cast<std::int32_t (*)()>(function)();
}

struct Interface {
  using Kernel = void (*)(Value* stack, std::uint64_t arguments, std::uint64_t results);
  using Sizes = const std::int64_t*;

  Function<const char*, const char*, const char*, std::uint32_t, Handle*> open_library{"aoti_torch_library_init_impl"};
  Function<Handle, const char*, Kernel, std::uint64_t> implement{"torch_library_impl"};

  Function<Handle, bool*> is_defined{"aoti_torch_is_defined"};
  Function<Handle, std::int64_t*> dimensions{"aoti_torch_get_dim"};
  Function<Handle, Sizes*> sizes{"aoti_torch_get_sizes"};
  Function<Handle, Sizes*> strides{"aoti_torch_get_strides"};
  Function<Handle, std::int32_t*> dtype{"aoti_torch_get_dtype"};
  Function<Handle, std::int32_t*> layout{"aoti_torch_get_layout"};
  Function<Handle, std::int32_t*> device_type{"aoti_torch_get_device_type"};
  Function<Handle, std::int32_t*> device_index{"aoti_torch_get_device_index"};
  Function<Handle, const void**> data{"torch_get_const_data_ptr"};
  Function<Handle, void**> mutable_data{"torch_get_mutable_data_ptr"};
  Function<std::int64_t, Sizes, Sizes, std::int32_t, std::int32_t, std::int32_t, Handle*> empty{
      "aoti_torch_empty_strided"};
  Function<Handle, Handle, std::int32_t> copy{"aoti_torch_copy_"};
  Function<Handle> delete_tensor{"aoti_torch_delete_tensor_object"};

  Function<Handle, const char**> text{"torch_string_c_str"};
  Function<Handle> delete_string{"torch_delete_string"};

  Function<std::int32_t, Handle*> create_guard{"aoti_torch_create_cuda_guard"};
  Function<Handle> delete_guard{"aoti_torch_delete_cuda_guard"};
  Function<std::int32_t, void**> current_stream{"aoti_torch_get_current_cuda_stream"};

  std::int32_t cuda = constant("aoti_torch_device_type_cuda");
  std::int32_t strided = constant("aoti_torch_layout_strided");
  std::int32_t float16 = constant("aoti_torch_dtype_float16");
  std::int32_t bfloat16 = constant("aoti_torch_dtype_bfloat16");
  std::int32_t float32 = constant("aoti_torch_dtype_float32");
  std::int32_t int32 = constant("aoti_torch_dtype_int32");
  std::int32_t uint8 = constant("aoti_torch_dtype_uint8");
};

inline const Interface& api() {
  static const Interface functions;
  return functions;
}

template <Function<Handle> Interface::* DELETE>
struct Deleter {
  void operator()(Handle handle) const { (api().*DELETE).attempt(handle); }
};

using OwnedTensor = std::unique_ptr<void, Deleter<&Interface::delete_tensor>>;
using OwnedString = std::unique_ptr<void, Deleter<&Interface::delete_string>>;
using DeviceGuard = std::unique_ptr<void, Deleter<&Interface::delete_guard>>;

/// The result of a function whose last parameter receives it.
template <class Result, class... Parameters>
Result get(const Function<Parameters...>& function, auto... arguments) {
  Result result{};
  function(arguments..., &result);
  return result;
}

inline Handle handle_in(Value value) { return reinterpret_cast<Handle>(value); }  // NOLINT(*-no-int-to-ptr)

/// Null for None.
inline Handle take_optional(Value value) {
  const std::unique_ptr<Value> box(static_cast<Value*>(handle_in(value)));
  return box ? handle_in(*box) : nullptr;
}

}  // namespace gemmtune::torch
