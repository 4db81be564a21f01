#include "runtime/preload/cublas.hpp"

#include <dlfcn.h>

#include <array>
#include <string_view>

namespace gemmtune::cublas {
namespace {

Dl_info object_of(const void* address) {
  Dl_info info{nullptr, nullptr, nullptr, nullptr};
  dladdr(address, &info);
  return info;
}

/// A search in it covers what it was linked with, but no preloaded library. The reference is never given up, so that
/// what is found stays loaded.
void* loaded_library(const char* name) { return name != nullptr ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : nullptr; }

/// A plug-in may have brought its own cuBLAS under RTLD_LOCAL, where RTLD_NEXT doesn't look. And where the caller was
/// left by a tail call, any copy must do.
void* find_function(const char* name, const char* caller) {
  const auto in = [name](void* library) -> void* {
    void* found = library != nullptr ? dlsym(library, name) : nullptr;
    return found != nullptr && object_of(found).dli_fbase != object_of(reinterpret_cast<void*>(&callee_of)).dli_fbase
               ? found
               : nullptr;
  };
  void* found = in(loaded_library(caller));
  if (found == nullptr) found = in(RTLD_NEXT);
  for (const char* soname : {"libcublas.so.13", "libcublasLt.so.13", "libcublas.so.12", "libcublasLt.so.12"}) {
    if (found == nullptr) found = in(loaded_library(soname));
  }
  return found;
}

Callee find_callee(const char* name, const void* caller) {
  const char* callers_file = object_of(caller).dli_fname;
  Callee callee{find_function(name, callers_file)};
  if (callee.function == nullptr) return callee;
  const std::string_view path = callers_file != nullptr ? callers_file : "";
  callee.is_inner_call = path.substr(path.rfind('/') + 1).starts_with("libcublas");
  const auto find = [library = loaded_library(object_of(callee.function).dli_fname)]<class F>(
                        F*& function, const char* symbol) { function = reinterpret_cast<F*>(dlsym(library, symbol)); };
  find(callee.get_stream, "cublasGetStream_v2");
  find(callee.get_pointer_mode, "cublasGetPointerMode_v2");
  find(callee.get_math_mode, "cublasGetMathMode");
  find(callee.get_of_product, "cublasLtMatmulDescGetAttribute");
  find(callee.get_of_layout, "cublasLtMatrixLayoutGetAttribute");
  dlerror();  // each library lacks some of these, which is none of the program's business
  return callee;
}

}  // namespace

Callee callee_of(const char* name, const void* caller) {
  struct Known {
    const char* name;
    const void* caller;
    Callee callee;
  };
  thread_local std::array<Known, 61> all{};
  Known& known = all.at(reinterpret_cast<std::uintptr_t>(caller) % all.size());
  if (known.name != name || known.caller != caller) known = {name, caller, find_callee(name, caller)};
  return known.callee;
}

}  // namespace gemmtune::cublas
