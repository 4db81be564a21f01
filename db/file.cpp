// The checks that SQLite makes too late, or not at all.
#include "db/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "db/schema.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;
using sqlite::Access;
using sqlite::refuse;

void check_kind_of_file(const fs::path& path, Access access) {
  if (path.empty()) refuse(path, "the path is empty");
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status) || !path.has_filename()) refuse(path, "this is a directory; name a file in it");
  if (fs::exists(status) && !fs::is_regular_file(status)) refuse(path, "this is not a regular file");
  if (!fs::exists(status) && access == Access::read) refuse(path, "no such file; `gemmtune search` creates it");
}

/// Every write puts a journal beside the file, or beside the file that it links to.
void prepare_folder(const fs::path& path) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse(path, concat("its folder can't be created: ", error.message()));
  if (faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0) {
    refuse(path, concat("its folder is read-only (", std::generic_category().message(errno), ")"));
  }
}

/// SQLite takes a file of one byte for an empty one, and doesn't miss the end of the last page.
void check_contents(sqlite::Connection& connection) {
  schema::refuse_if_foreign(connection);
  const sqlite::Transaction transaction(connection, Access::read);
  const auto size = static_cast<std::int64_t>(fs::file_size(connection.path()));
  const std::int64_t page_size = connection.pragma("page_size");
  if (size == 1) refuse(connection.path(), "the file is not an SQLite database");
  if (size % page_size != 0) connection.refuse_as_damaged("cut short or overwritten");
  if (schema::has_tables(connection)) schema::require_all_tables(connection);
}

}  // namespace

std::unique_ptr<sqlite::Connection> open_database_file(const fs::path& path, Access access) try {
  check_kind_of_file(path, access);
  if (access == Access::write) prepare_folder(path);
  auto connection = std::make_unique<sqlite::Connection>(path, access);
  check_contents(*connection);
  return connection;
} catch (const fs::filesystem_error& error) {
  refuse(path, error.code().message());
}

}  // namespace gemmtune
