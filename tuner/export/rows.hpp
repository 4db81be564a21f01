// What the kinds of export have in common: a stored result in the terms of a header.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "db/database.hpp"
#include "db/records.hpp"
#include "tuner/export/embedded/config.hpp"

namespace gemmtune {

/// Rows of one place are in the order in which a typical card would take them.
std::tuple<exported::Place, std::int64_t, const Key&> order_of(const Key& key);

/// Into the order that `exported::first_from` searches. Of the rows of one key, a header prefers the first.
template <class Row>
void sort_for_lookup(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, [](const Row& a, const Row& b) { return order_of(a.key) < order_of(b.key); });
}

/// The initialisers of a `GpuId` and a `Problem`.
std::string key_initialisers(const Key& key);

/// `measured on "NVIDIA H100" (sm_90): 12.50 us`, or a warning that it is an estimate. Fit for a comment.
std::string origin_note(const Winner& winner);

/// Empty for a word that today's templates don't know.
std::optional<int> number_of(const Config& config, const Setting& setting);

/// `recipe` is one that the database has checked.
exported::Geometry geometry_of(const std::string& recipe, const Problem& problem);

/// For a header whose users compile the kernel themselves.
std::string recipe_to_export(const Database& database, const Winner& winner);

}  // namespace gemmtune
