// What a `gemmtune_handle` is: a catalog for each GPU, scratch, and perhaps a recorder.
#pragma once

#include <array>
#include <atomic>
#include <deque>

#include "runtime/launch/blas.hpp"
#include "runtime/launch/scratch.hpp"
#include "runtime/library/recorder.hpp"
#include "runtime/lookup/catalog.hpp"

namespace gemmtune {

/// A call, and the problem that it is an instance of.
struct Request {
  Problem problem;
  Call call;

  /// With K = 0 any kernel of the layout will do, since only its last step runs.
  Request(const RowMajorCall& row_major, Accumulate accumulate)
      : problem{row_major.call.m,
                row_major.call.n,
                larger<std::int64_t>(row_major.call.k, 1),
                {row_major.trans_a, row_major.trans_b},
                row_major.call.lda,
                row_major.call.ldb,
                row_major.call.ldc,
                kChunkBytes,
                accumulate},
        call(row_major.call) {
    if (!is_aligned(call.a) || !is_aligned(call.b) || !is_aligned(call.c)) problem.alignment = kHalfBytes;
  }
};

struct CallersScratch {
  void* data = nullptr;
  std::size_t bytes = 0;
};

class Engine {
 public:
  explicit Engine(Sources::Options options);

  /// The current GPU's, or the first's if the thread has no context.
  Catalog& current_catalog();
  Catalog& catalog_of(const Arch& arch);

  void run(const Request& request, cuda::Handle stream, const CallersScratch& scratch);

  /// Makes `run` quick on this stream for the `count` requests that `request_number` gives.
  void prepare(std::int64_t count, const std::function<Request(std::int64_t)>& request_number, cuda::Handle stream);

 private:
  using Catalogs = std::array<std::atomic<Catalog*>, 256>;

  template <class Make>
  Catalog& find_or_make(std::atomic<Catalog*>& place, const Make& make);

  Sources sources_;
  std::optional<Recorder> recorder_;
  std::atomic<const cuda::Driver*> driver_ = nullptr;
  std::mutex mutex_;
  std::deque<Catalog> catalogs_;
  Catalogs by_device_{};
  Catalogs by_arch_{};
  ScratchPool scratch_;
};

}  // namespace gemmtune
