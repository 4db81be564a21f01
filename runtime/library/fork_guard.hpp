// Keeps `fork` from copying a lock that another thread holds, which nobody in the child would ever release.
#pragma once

namespace gemmtune {

/// While one lives, a fork by another thread waits. It goes around all that takes a lock: ours, SQLite's, NVRTC's, or
/// that of a static's first use. They may nest.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

}  // namespace gemmtune
