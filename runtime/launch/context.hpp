// Working in the caller's context, and leaving the calling thread as it was.
#pragma once

#include <optional>

#include "runtime/launch/driver.hpp"

namespace gemmtune {

/// While it lives, a context is the current one.
class ContextScope {
 public:
  explicit ContextScope(cuda::Handle context) : context_(context) {
    cuda::Handle current = nullptr;
    driver_.current_context(&current);
    pushed_ = current != context;
    if (pushed_) driver_.push_context(context);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (pushed_) driver_.pop_context.attempt(&context_);
  }

  [[nodiscard]] cuda::Handle context() const { return context_; }

 private:
  const cuda::Driver& driver_ = cuda::driver();
  cuda::Handle context_;
  bool pushed_;
};

/// A default stream belongs to the current context. A thread that has none gets what the CUDA runtime would give it:
/// the first GPU's primary context.
inline cuda::Handle context_of(cuda::Handle stream) {
  const cuda::Driver& driver = cuda::driver();
  cuda::Handle context = nullptr;
  if (reinterpret_cast<std::uintptr_t>(stream) > cuda::kPerThreadStream) {
    if (driver.stream_context.attempt(stream, &context) == 0) return context;
    cuda::Handle green = nullptr;  // whose streams a driver before 13.0 answers for in another way
    driver.stream_green_context(stream, &green);
    green != nullptr ? driver.context_of_green(&context, green) : driver.stream_context(stream, &context);
    return context;
  }
  driver.current_context(&context);
  if (context == nullptr) {
    driver.retain_primary_context(&context, 0);
    driver.set_context(context);
  }
  return context;
}

/// The SMs that the current context has, which in a green one are only some of its GPU's. 0 if that isn't known.
inline int sms_of_context() {
  thread_local std::optional<unsigned long long> last;  // an id, since a new context may get an old one's address
  thread_local int sm_count = 0;
  const cuda::Driver& driver = cuda::driver();
  cuda::Handle context = nullptr;
  driver.current_context.attempt(&context);
  unsigned long long id = 0;
  if (context == nullptr || driver.context_id.attempt(context, &id) != 0) return 0;
  if (id == last) return sm_count;
  cuda::SmResource resource;
  driver.context_resource.attempt(context, &resource, cuda::kResourceSms);
  last = id;
  return sm_count = static_cast<int>(resource.sm_count);
}

/// While it lives, this thread may allocate, free and load although a stream, its own or another's, is being captured.
class CaptureRelaxed {
 public:
  CaptureRelaxed() { driver_.exchange_capture_mode.attempt(&mode_); }
  CaptureRelaxed(const CaptureRelaxed&) = delete;
  CaptureRelaxed& operator=(const CaptureRelaxed&) = delete;
  ~CaptureRelaxed() { driver_.exchange_capture_mode.attempt(&mode_); }

 private:
  const cuda::Driver& driver_ = cuda::driver();
  int mode_ = cuda::kCaptureRelaxed;
};

}  // namespace gemmtune
