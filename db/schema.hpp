// The file's format: how it is recognised, and how it is brought up to date.
#pragma once

#include "db/sqlite.hpp"

namespace gemmtune::schema {

/// Refuses another program's SQLite file before SQLite looks into it, which could add files beside it or change it.
void refuse_if_foreign(sqlite::Connection& connection);

/// Whether the file has its tables yet. Refuses a format that isn't this gemmtune's or an older one's. Call it in
/// every transaction, since another process may create or upgrade the tables at any time.
bool has_tables(sqlite::Connection& connection);

/// Refuses a file that lacks a table. Call it in a transaction.
void require_all_tables(sqlite::Connection& connection);

/// A table of today's format, or in an older file a query that stands for it. Call it in a transaction.
std::string table(sqlite::Connection& connection, std::string_view name);

/// Such a file has no former winners, and may hold kernels that gave wrong results. Call it in a transaction.
bool is_format_1(sqlite::Connection& connection);

/// Creates the tables, or migrates those of an older format. Call it in a transaction that writes.
void upgrade(sqlite::Connection& connection);

}  // namespace gemmtune::schema
