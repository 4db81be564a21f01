// What a `gemmtune_handle` is: a dispatcher that chooses from a catalog for each GPU, and perhaps a recorder.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>

#include "runtime/launch/dispatcher.hpp"
#include "runtime/library/recorder.hpp"
#include "runtime/lookup/catalog.hpp"

namespace gemmtune {

class Engine : public Dispatcher {
 public:
  explicit Engine(Sources::Options options);

  /// As `gemmtune_record`.
  void record(const char* path);
  [[nodiscard]] bool records() const { return records_; }

  /// In the recording, if there is one.
  void note(const Problem& problem);

  /// The current GPU's, or the first's if the thread has no context.
  Catalog& current_catalog();
  Catalog& catalog_of(const Arch& arch);

  using Dispatcher::dispatch;
  using Dispatcher::prepare_range;

 private:
  const Launcher& launcher_for(const Call& call) override;
  void on_multiplied(const Problem& problem) override { note(problem); }

  using Catalogs = std::array<std::atomic<Catalog*>, 256>;

  template <class Make>
  Catalog& find_or_make(std::atomic<Catalog*>& place, const Make& make);

  Sources sources_;
  std::atomic<bool> records_ = false;  ///< so that other calls take no lock
  std::mutex recorder_mutex_;
  std::unique_ptr<Recorder> recorder_;
  std::atomic<const cuda::Driver*> driver_ = nullptr;
  std::mutex mutex_;
  std::deque<Catalog> catalogs_;
  Catalogs by_device_{};
  Catalogs by_arch_{};
  std::map<std::pair<int, int>, Catalog*> by_share_;  ///< by device and SMs, for green contexts
};

}  // namespace gemmtune
