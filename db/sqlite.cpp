// Every call to SQLite, and what its failures mean to a user.
#include "db/sqlite.hpp"

#include <sqlite3.h>
#include <sys/stat.h>

#include <limits>
#include <system_error>
#include <thread>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::sqlite {
namespace {

std::string about(const std::filesystem::path& path, std::string_view cause) {
  return concat("database ", quote(path.string()), ": ", cause);
}

/// ` (Disk quota exceeded)`, if known. After a failed commit, only the file remembers.
std::string system_cause(sqlite3* handle) {
  int number = sqlite3_system_errno(handle);
  if (number == 0) sqlite3_file_control(handle, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
  return number == 0 ? "" : concat(" (", std::generic_category().message(number), ')');
}

/// Differs after any write to the file.
std::string stamp_of(const std::filesystem::path& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return concat(file.st_size, ' ', file.st_ctim.tv_sec, ' ', file.st_ctim.tv_nsec);
}

LockWatcher lock_watcher = nullptr;

}  // namespace

void outwait_all_locks(LockWatcher watcher) { lock_watcher = watcher; }

void refuse(const std::filesystem::path& path, std::string_view cause) { throw InputError(about(path, cause)); }

Connection::Connection(std::filesystem::path path, Access access, std::chrono::milliseconds patience)
    : path_(std::move(path)), patience_(patience) {
  // SQLite gives `:memory:` and `file:...` a special meaning, which no absolute path has.
  std::error_code error;
  absolute_path_ = std::filesystem::absolute(path_, error);
  if (error) refuse(path_, error.message());

  const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(absolute_path_.c_str(), &handle, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(result);
  // Asked to write to a file that it may only read, SQLite opens it all the same.
  if (access == Access::write && sqlite3_db_readonly(handle, "main") != 0) check(SQLITE_READONLY);
  sqlite3_extended_result_codes(handle, 1);
  sqlite3_busy_handler(handle, wait_for_lock, this);
  execute("PRAGMA foreign_keys = ON");
  if (access == Access::read) stamp_at_opening_ = stamp_of(absolute_path_);
}

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

// Through SQLite's own descriptor: closing a second one would drop every lock that this process has on the file.
std::string Connection::peek(int bytes) {
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
  std::string start(static_cast<std::size_t>(bytes), '\0');
  const int result = file->pMethods->xRead(file, start.data(), bytes, 0);
  if (result != SQLITE_IOERR_SHORT_READ) check(result);
  return start;
}

void Connection::execute(const std::string& sql) { check(try_to_execute(sql.c_str())); }

int Connection::try_to_execute(const char* sql) { return sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr); }

std::int64_t Connection::pragma(std::string_view name) {
  Statement statement(*this, concat("PRAGMA ", name));
  return statement.next_row() ? statement.integer() : 0;
}

// SQLite's own handler sleeps ever longer, so whoever has waited longest is least likely to get the lock.
int Connection::wait_for_lock(void* connection, int attempts) {
  auto& self = *static_cast<Connection*>(connection);
  const auto now = std::chrono::steady_clock::now();
  if (attempts == 0) {
    self.waiting_since_ = now;
    self.wait_was_told_ = false;
  }
  const auto waited = now - self.waiting_since_;
  if (lock_watcher == nullptr && waited >= self.patience_) return 0;
  if (lock_watcher != nullptr && waited >= std::chrono::seconds(1))
    lock_watcher(self.path_, !std::exchange(self.wait_was_told_, true));
  std::this_thread::sleep_for(std::chrono::microseconds(std::uniform_int_distribution(500, 5000)(self.random_)));
  return 1;
}

// A writer that is killed as it commits leaves a half-written file, which nobody can read until its journal has been
// played back. That takes a connection that may write.
void Connection::lock_to_read() {
  constexpr const char* kAnyRead = "PRAGMA schema_version";
  int result = try_to_execute(kAnyRead);
  if (result == SQLITE_READONLY_ROLLBACK) {
    try {
      Connection(absolute_path_, Access::write, patience_).execute(kAnyRead);
    } catch (const Error&) {
      check(result);
    }
    result = try_to_execute(kAnyRead);
  }
  check(result);
}

void Connection::refuse_contents(std::string_view cause) const {
  if (stamp_at_opening_.empty() || stamp_at_opening_ == stamp_of(absolute_path_)) refuse(path_, cause);
  refuse(path_,
         "the file has changed since it was opened; open it again, and next time rename the new database onto the old");
}

void Connection::refuse_as_damaged(std::string_view detail) const {
  refuse_contents(concat("the file is damaged (", detail, "); restore it, or move it away and search again"));
}

void Connection::check(int result) const {
  if (result == SQLITE_OK) return;
  if (result == SQLITE_READONLY_ROLLBACK) {
    refuse(path_,
           "a write was interrupted, and undoing it takes write access to the file and its folder; "
           "run `gemmtune show` as a user who has that, and don't delete the -journal file");
  }
  constexpr int kPrimaryCode = 0xff;
  switch (result & kPrimaryCode) {
    case SQLITE_NOTADB:
      refuse_contents("the file is not an SQLite database");
    case SQLITE_CORRUPT:
      refuse_as_damaged("cut short or overwritten");
    case SQLITE_ERROR:  // the statements are fixed, so the tables must have changed
      refuse_as_damaged(quote(sqlite3_errmsg(handle_.get())));
    case SQLITE_READONLY:
      refuse(path_, result == SQLITE_READONLY_DBMOVED ? "the file was moved or deleted while in use"
                                                      : "the file is read-only; name a copy that can be written to");
    case SQLITE_CANTOPEN:
      refuse(path_, concat("the file or its journal can't be opened", system_cause(handle_.get())));
    case SQLITE_BUSY:
      throw Error(about(path_, "another process keeps it locked; end that process, or try again later"));
    case SQLITE_FULL:
      throw Error(about(path_, "the disk is full; earlier results are kept, so make room and try again"));
    case SQLITE_IOERR:
      throw Error(about(
          path_, concat("disk I/O failed", system_cause(handle_.get()), "; check the disk's free space and quota")));
    default:
      throw Error(about(path_, sqlite3_errmsg(handle_.get())));
  }
}

Statement::Statement(Connection& connection, const std::string& sql) : connection_(connection) {
  sqlite3_stmt* handle = nullptr;
  connection.check(sqlite3_prepare_v2(connection.handle_.get(), sql.c_str(), -1, &handle, nullptr));
  handle_.reset(handle);
}

void Statement::Finalize::operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }

void Statement::bind_next(std::int64_t value) {
  connection_.check(sqlite3_bind_int64(handle_.get(), ++parameter_, value));
}

void Statement::bind_next(double value) { connection_.check(sqlite3_bind_double(handle_.get(), ++parameter_, value)); }

void Statement::bind_next(std::string_view value) {
  connection_.check(
      sqlite3_bind_text64(handle_.get(), ++parameter_, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind_next(Blob value) {
  connection_.check(
      sqlite3_bind_blob64(handle_.get(), ++parameter_, value.bytes.data(), value.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::bind_next(std::nullopt_t /*null*/) {
  connection_.check(sqlite3_bind_null(handle_.get(), ++parameter_));
}

Statement& Statement::bind_columns_of(const Statement& row) {
  for (int column = 0; column < sqlite3_column_count(row.handle_.get()); ++column) {
    connection_.check(sqlite3_bind_value(handle_.get(), ++parameter_, sqlite3_column_value(row.handle_.get(), column)));
  }
  return *this;
}

void Statement::run() {
  while (next_row()) {
  }
  reset();
}

void Statement::reset() {
  sqlite3_reset(handle_.get());
  parameter_ = 0;
}

bool Statement::next_row() {
  column_ = 0;
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) connection_.check(result);
  return result == SQLITE_ROW;
}

std::int64_t Statement::integer() {
  return sqlite3_column_int64(handle_.get(), next_column(SQLITE_INTEGER, "a whole number"));
}

int Statement::count() {
  const std::int64_t value = integer();
  if (value < 0 || value > std::numeric_limits<int>::max()) reject(column_ - 1, "a count");
  return static_cast<int>(value);
}

double Statement::real() { return sqlite3_column_double(handle_.get(), next_column(SQLITE_FLOAT, "a number")); }

std::string Statement::text() { return std::string(text_view()); }

std::string_view Statement::text_view() { return bytes_of(next_column(SQLITE_TEXT, "text")); }

std::string Statement::blob() { return std::string(bytes_of(next_column(SQLITE_BLOB, "a blob"))); }

bool Statement::skip_null() {
  const bool null = sqlite3_column_type(handle_.get(), column_) == SQLITE_NULL;
  if (null) ++column_;
  return null;
}

std::size_t Statement::hash_of_rest() {
  std::size_t hash = 0;
  for (const int columns = sqlite3_column_count(handle_.get()); column_ < columns; ++column_) {
    const int type = sqlite3_column_type(handle_.get(), column_);
    const bool is_number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;  // whose text would take far longer
    const std::size_t value = is_number ? std::hash<double>{}(sqlite3_column_double(handle_.get(), column_))
                                        : std::hash<std::string_view>{}(bytes_of(column_));
    hash = hash * 1'000'003 + value + static_cast<std::size_t>(type);
  }
  return hash;
}

int Statement::next_column(int type, std::string_view expected) {
  if (sqlite3_column_type(handle_.get(), column_) != type) reject(column_, expected);
  return column_++;
}

std::string_view Statement::bytes_of(int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(handle_.get(), column)};
}

void Statement::reject(int column, std::string_view expected) {
  throw Error(concat(sqlite3_column_name(handle_.get(), column), " is ", quote(bytes_of(column)), ", not ", expected));
}

// A writer that began by reading could meet another that did the same, and SQLite would fail one without waiting.
Transaction::Transaction(Connection& connection, Access access) {
  connection.execute(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
  open_.reset(&connection);
  if (access == Access::read) connection.lock_to_read();
}

void Transaction::RollBack::operator()(Connection* connection) const {
  if (sqlite3_get_autocommit(connection->handle_.get()) == 0) connection->try_to_execute("ROLLBACK");
}

}  // namespace gemmtune::sqlite
