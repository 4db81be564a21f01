// One kernel that the library may run on one GPU. Nothing is read, compiled or loaded before it is needed.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "runtime/launch/launcher.hpp"
#include "runtime/lookup/sources.hpp"

namespace gemmtune {

/// Safe for many threads; once it is loaded, it takes no lock.
class Slot {
 public:
  /// A stored kernel, for a driver of this version (0: any). The config and hash must outlive it.
  Slot(Sources& sources, const Config& config, const std::string& kernel_hash, int registers, int driver);

  /// One to compile.
  Slot(Sources& sources, const Candidate& candidate, const Task& task);

  [[nodiscard]] const Config& config() const { return *config_; }
  [[nodiscard]] bool is_stored() const { return kernel_hash_ != nullptr; }

  /// 0 for one that is yet to be compiled.
  [[nodiscard]] int registers() const { return registers_; }

  /// False if it is too new for this library or driver, or was compiled and rejected.
  bool usable() { return state_ == State::usable || examine(); }
  [[nodiscard]] std::string why_unusable() const;

  /// Only if it is usable.
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  /// Reads its cubin and checks it, or compiles it; no GPU is needed. False if it turns out to be unusable.
  bool fetch();

  /// Once it is fetched: a copy, to run in another process.
  [[nodiscard]] Kernel kernel() const;

  /// Null unless it is loaded already.
  [[nodiscard]] const Launcher* loaded() const { return ready_.load(std::memory_order_acquire); }

  /// Fetches it, and loads it for the current context's GPU. Null if it turns out to be unusable.
  const Launcher* launcher() {
    const Launcher* ready = loaded();
    return ready != nullptr ? ready : load();
  }

 private:
  enum class State : std::uint8_t { unknown, usable, unusable };

  bool examine();
  const Launcher* load();
  void give_up(std::string reason);

  Sources& sources_;
  Config own_config_;
  const Config* config_;
  const std::string* kernel_hash_ = nullptr;
  CompileJob job_;
  int driver_ = 0;
  std::atomic<int> registers_ = 0;

  mutable std::mutex mutex_;
  std::atomic<State> state_ = State::unknown;
  std::string why_unusable_;
  Recipe recipe_;
  std::string image_;
  std::optional<Launcher> launcher_;
  std::atomic<const Launcher*> ready_ = nullptr;
};

}  // namespace gemmtune
