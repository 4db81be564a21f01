// The handle that all of the package's routes run on.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/python/library_call.hpp"

namespace gemmtune::torch {

/// Handles are replaced but never closed, since a captured graph may hold their kernels.
class CurrentHandle {
 public:
  void compile_with(const char* nvrtc) { nvrtc_ = nvrtc != nullptr ? nvrtc : ""; }

  /// The default database is looked for at the first call, so that a program may name it after importing gemmtune.
  gemmtune_handle get() {
    if (handle_ == nullptr) std::call_once(first_call_, [this] { open(nullptr); });
    return handle_;
  }

  /// Null before `get` or `open`.
  [[nodiscard]] gemmtune_handle opened() const { return handle_; }

  void open(const char* database) {
    const gemmtune_options options{sizeof options, database, 0, nvrtc_.empty() ? nullptr : nvrtc_.c_str()};
    gemmtune_handle opened = nullptr;
    require_success(gemmtune_open_with(&options, &opened));
    handle_ = opened;
  }

 private:
  std::string nvrtc_;
  std::once_flag first_call_;
  std::atomic<gemmtune_handle> handle_ = nullptr;
};

inline CurrentHandle current;

}  // namespace gemmtune::torch
