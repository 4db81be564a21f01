// SQLite checks the pages and the constraints, and `Database` checks each record as it reads it.
#include "db/audit.hpp"

#include <string>
#include <tuple>
#include <vector>

#include "db/database.hpp"
#include "db/file.hpp"
#include "db/schema.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Returns the hashes of the kernels that the file has, or ought to have.
std::vector<std::string> check_structure(sqlite::Connection& connection) {
  const sqlite::Transaction transaction(connection, sqlite::Access::read);
  if (!schema::has_tables(connection)) return {};

  sqlite::Statement check(connection, "PRAGMA integrity_check(1)");
  const std::string verdict = check.next_row() ? check.text() : "";
  if (verdict != "ok") connection.refuse_as_damaged(quote(split(verdict, '\n').back()));

  sqlite::Statement select(connection, R"sql(
      SELECT CAST(kernel_hash AS TEXT) FROM (
        SELECT kernel_hash FROM kernels
        UNION SELECT kernel_hash FROM winners
        UNION SELECT kernel_hash FROM general_kernels))sql");
  std::vector<std::string> hashes;
  while (select.next_row()) hashes.push_back(select.text());
  return hashes;
}

}  // namespace

void audit(const std::filesystem::path& path) {
  const std::vector<std::string> hashes = check_structure(*open_database_file(path, sqlite::Access::read));
  const Database database = Database::open_to_read(path);
  for (const std::string& hash : hashes) std::ignore = database.kernel(hash);
  std::ignore = database.winners();
  std::ignore = database.general_kernels();
  database.for_each_trial([](const Key& /*key*/, const Trial& /*trial*/) {});
}

}  // namespace gemmtune
