// SQLite's connections, statements and transactions, as objects whose failures name the file and the cause.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace gemmtune::sqlite {

enum class Access : std::uint8_t { read, write };

/// Throws the InputError that says why the file at `path` can't be used.
[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view cause);

/// Hears again and again of a wait that has lasted a second or more; `is_news` on the first of those times.
using LockWatcher = void (*)(const std::filesystem::path& path, bool is_news);

/// From now on this process waits for locks without end, which suits a program that its user can interrupt.
void outwait_all_locks(LockWatcher watcher);

class Connection {
 public:
  /// Reads nothing yet. `patience` is how long a statement waits for another process's lock.
  Connection(std::filesystem::path path, Access access, std::chrono::milliseconds patience = std::chrono::seconds(30));
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// The first bytes of the file, padded with zeros. This takes no lock, and leaves any journal alone.
  [[nodiscard]] std::string peek(int bytes);

  void execute(const std::string& sql);

  /// The value of a pragma that is a number.
  [[nodiscard]] std::int64_t pragma(std::string_view name);

  /// These two blame an overwrite instead, if a reader's file is no longer as it was when it was opened.
  [[noreturn]] void refuse_contents(std::string_view cause) const;
  [[noreturn]] void refuse_as_damaged(std::string_view detail) const;

 private:
  friend class Statement;
  friend class Transaction;

  struct Close {
    void operator()(sqlite3* handle) const;
  };

  static int wait_for_lock(void* connection, int attempts);
  int try_to_execute(const char* sql);
  void lock_to_read();
  void check(int result) const;

  std::filesystem::path path_;
  std::filesystem::path absolute_path_;
  std::chrono::milliseconds patience_;
  std::chrono::steady_clock::time_point waiting_since_;
  bool wait_was_told_ = false;
  std::string stamp_at_opening_;  ///< for a reader
  std::minstd_rand random_{std::random_device{}()};
  std::unique_ptr<sqlite3, Close> handle_;
};

struct Blob {
  std::string_view bytes;
};

/// Parameters are bound, and columns are read, from left to right.
class Statement {
 public:
  Statement(Connection& connection, const std::string& sql);

  Statement& bind(const auto&... values) {
    (bind_next(values), ...);
    return *this;
  }

  /// Binds every column of another statement's row as it is, whatever its type.
  Statement& bind_columns_of(const Statement& row);

  /// Runs a statement that returns nothing, and readies it for new parameters.
  void run();
  [[nodiscard]] bool next_row();

  /// Readies a query for new parameters.
  void reset();

  /// Any column can hold any type, so each of these throws an Error that names the column if it holds another.
  std::int64_t integer();
  int count();  ///< an int that isn't negative
  double real();
  std::string text();
  std::string_view text_view();  ///< valid until the next row
  std::string blob();

  /// Moves past the next column only if it is NULL.
  bool skip_null();

  /// Of the types and values of the columns that are yet to be read.
  std::size_t hash_of_rest();

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const;
  };

  void bind_next(std::int64_t value);
  void bind_next(int value) { bind_next(std::int64_t{value}); }
  void bind_next(double value);
  void bind_next(std::string_view value);
  void bind_next(Blob value);
  void bind_next(std::nullopt_t null);
  void bind_next(const std::optional<double>& value) { value ? bind_next(*value) : bind_next(std::nullopt); }

  int next_column(int type, std::string_view expected);
  std::string_view bytes_of(int column);
  [[noreturn]] void reject(int column, std::string_view expected);

  Connection& connection_;
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
  int parameter_ = 0;
  int column_ = 0;
};

/// Holds its lock from the start, and is rolled back unless it is committed.
class Transaction {
 public:
  Transaction(Connection& connection, Access access);

  void commit() { open_->execute("COMMIT"); }

 private:
  struct RollBack {
    void operator()(Connection* connection) const;
  };

  std::unique_ptr<Connection, RollBack> open_;
};

}  // namespace gemmtune::sqlite
