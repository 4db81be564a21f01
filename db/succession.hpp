// Who holds a key's place when no race decides it, and which kernels may hold none.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "db/sqlite.hpp"

namespace gemmtune {

/// What estimates are ranked by: the cost model's time on a typical card. Infinite for a config that it doesn't know.
double estimated_us(const Key& key, const Config& config);

/// How to launch the winner's config once it is compiled from today's templates; where those lack its family, by the
/// stored `recipe`. Empty if the config doesn't describe the stored kernel.
std::optional<std::string> recipe_when_rebuilt(const Winner& winner, const std::string& recipe);

/// The best of one key's winners, which never raced each other; among equals, the first.
std::size_t best_of(std::span<const Winner> winners);

// Conditions in SQL on a row that is called `it`.

/// A winner whose source and compiler gave a wrong result. A built-in kernel also serves problems other than its own,
/// so any of those counts.
constexpr std::string_view kIsWrongWinner = R"sql(EXISTS (
  SELECT 1 FROM wrong_results AS wrong WHERE (wrong.source_hash, wrong.compiler) = (it.source_hash, it.compiler)
    AND (wrong.template = '' OR wrong.key_id = it.key_id)))sql";

/// A general kernel that is wrong, or is unchecked while a checked one in `table` loads wherever it does.
std::string is_needless_general_kernel(std::string_view table);

// Call these in a transaction that writes.

/// `winners` is a table of them, or a query.
std::vector<Key> keys_of_wrong_winners(sqlite::Connection& connection, std::string_view winners);

/// Takes all such rows out of service, and returns the keys that lost their winners.
std::vector<Key> withdraw_unfit_kernels(sqlite::Connection& connection);

/// Gives each key that has no winner the best of its former winners that no search has replaced.
void fill_vacancies(sqlite::Connection& connection);

}  // namespace gemmtune
