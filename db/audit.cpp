// SQLite checks the pages and the constraints, and each record is checked as it is read.
#include "db/audit.hpp"

#include <string>
#include <tuple>
#include <vector>

#include "db/database.hpp"
#include "db/file.hpp"
#include "db/rows.hpp"
#include "db/schema.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Returns the hashes of the kernels that the file has, or ought to have.
std::vector<std::string> check_former_winners(sqlite::Connection& connection) {
  const sqlite::Transaction transaction(connection, sqlite::Access::read);
  if (!schema::has_tables(connection)) return {};
  const std::string former_winners = schema::table(connection, "former_winners");
  sqlite::Statement former(
      connection, concat("SELECT ", rows::key_columns(), ", ", rows::kTrial, ", cublas_ratio, kernel_hash", " FROM ",
                         schema::table(connection, "keys"), " JOIN ", former_winners, " USING (key_id, gpu) WHERE ",
                         rows::is_describable()));
  while (former.next_row()) rows::blaming_the_file(connection, [&] { return rows::read_winner(former); });

  sqlite::Statement select(connection, concat(R"sql(
      SELECT CAST(kernel_hash AS TEXT) FROM (
        SELECT kernel_hash FROM kernels
        UNION SELECT kernel_hash FROM winners
        UNION SELECT kernel_hash FROM general_kernels
        UNION SELECT kernel_hash FROM )sql",
                                              former_winners, ')'));
  std::vector<std::string> hashes;
  while (select.next_row()) hashes.push_back(select.text());
  return hashes;
}

void check_pages(sqlite::Connection& connection) {
  const sqlite::Transaction transaction(connection, sqlite::Access::read);
  sqlite::Statement check(connection, "PRAGMA integrity_check(1)");
  const std::string verdict = check.next_row() ? check.text() : "";
  if (verdict != "ok") connection.refuse_as_damaged(quote(split(verdict, '\n').back()));
}

}  // namespace

void audit_results(const std::filesystem::path& path) {
  const std::vector<std::string> hashes = check_former_winners(*open_database_file(path, sqlite::Access::read));
  const Database database = Database::open_to_read(path);
  for (const std::string& hash : hashes) std::ignore = database.kernel(hash);
  std::ignore = database.winners();
  std::ignore = database.general_kernels();
}

void audit_trials(const std::filesystem::path& path) {
  check_pages(*open_database_file(path, sqlite::Access::read));
  Database::open_to_read(path).for_each_trial([](const Key& /*key*/, const Trial& /*trial*/) {});
}

}  // namespace gemmtune
