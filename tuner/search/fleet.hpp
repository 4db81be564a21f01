// A search on several GPUs of one machine at once.
#pragma once

#include <filesystem>
#include <span>

#include "tuner/search/search.hpp"

namespace gemmtune {

/// A GPU with its own worker, and the options as they read for its architecture.
struct Post {
  Device device;
  SearchOptions options;
};

/// Like GPUs share the workload out, and each kind of GPU gets all of it; a problem's races all run on one GPU. If a
/// GPU fails, those like it take over its share; if none is left, its Error is thrown once the other kinds are done.
/// The outcomes come kind by kind, in the workload's order. Events come from many threads, but one at a time.
std::vector<Outcome> search_fleet(const Workload& workload, std::span<const Post> posts, Builder& builder,
                                  const std::filesystem::path& database, const SearchEvents& events = {});

}  // namespace gemmtune
