// Records as columns. Anyone can edit the file, so a record is checked on its way out as well as on its way in.
#pragma once

#include <string_view>

#include "db/records.hpp"
#include "db/sqlite.hpp"
#include "support/error.hpp"

namespace gemmtune::rows {

// Each `bind` and `read_` function covers these columns, in this order, and throws an Error at a senseless value.
std::string key_columns();
std::string general_kernel_columns();
constexpr std::string_view kTrial =
    "family, settings, status, reason, source_hash, compiler, driver, registers, stack_bytes, spill_bytes, "
    "time_us, spread, samples, method";

constexpr std::string_view kKernel = "image, recipe, oldest_driver";

/// A condition that leaves out the rows of problems that a `Problem` can't describe.
std::string is_describable();

/// Spells out the lists of columns that stand in `sql` as $KIND, $KEY, $TRIAL, $WINNER, $GENERAL and $KERNEL. They are
/// whole, for copying rows: with dates, and with the reserved column.
std::string spell_out(std::string sql);

/// `(?, ?, ?)` for three columns.
std::string parameters_for(std::string_view columns);

void bind(sqlite::Statement& statement, const Key& key);
void bind(sqlite::Statement& statement, const Trial& trial);
void bind(sqlite::Statement& statement, const GeneralKernel& general);
void bind(sqlite::Statement& statement, const Kernel& kernel);

Key read_key(sqlite::Statement& row);
Trial read_trial(sqlite::Statement& row, const Target& target);
GeneralKernel read_general_kernel(sqlite::Statement& row);
Kernel read_kernel(sqlite::Statement& row);

/// From a key's columns, kTrial, cublas_ratio and kernel_hash.
Winner read_winner(sqlite::Statement& row);

/// If `examine` objects to what was read, the file is damaged.
auto blaming_the_file(const sqlite::Connection& connection, auto examine) {
  try {
    return examine();
  } catch (const Error& error) {
    connection.refuse_as_damaged(error.what());
  }
}

}  // namespace gemmtune::rows
