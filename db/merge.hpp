// Joining the databases of many jobs or machines into one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "db/records.hpp"

namespace gemmtune {

/// What a merge did to one of the output's tables.
struct TableChange {
  std::int64_t added = 0;
  std::int64_t replaced = 0;
  std::int64_t total = 0;  ///< afterwards

  bool operator==(const TableChange&) const = default;
};

struct MergeSummary {
  TableChange winners;
  TableChange trials;
  TableChange general_kernels;
  TableChange kernels;
  std::vector<Key> withdrawn;  ///< where a file's winner turned out to be wrong
};

/// Adds all that the inputs hold to the output, which is created if need be and may be one of them.
///
/// It makes the whole change or none, and fails as `Database` does, naming the file at fault. What the output then
/// holds depends only on which files went into it: not on their order, their grouping, or how often each was merged.
MergeSummary merge_databases(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output_file);

}  // namespace gemmtune
