// What all of `Database`'s readers do alike.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "db/rows.hpp"
#include "db/schema.hpp"

namespace gemmtune {

/// Runs `query` under a read lock. A file that has no tables yet gives an empty result.
template <class Query>
auto reading(sqlite::Connection& connection, Query query) -> decltype(query()) {
  const sqlite::Transaction transaction(connection, sqlite::Access::read);
  if (!schema::has_tables(connection)) return {};
  return query();
}

/// What `read` makes of each row.
template <class Read>
auto read_rows(const sqlite::Connection& connection, sqlite::Statement& select, Read read) {
  std::vector<std::invoke_result_t<Read, sqlite::Statement&>> records;
  while (select.next_row())
    records.push_back(rows::blaming_the_file(connection, [&] { return std::invoke(read, select); }));
  return records;
}

/// Those of one key keep their order.
template <class Record>
std::vector<Record> by_key(std::vector<Record> records) {
  std::ranges::stable_sort(records, {}, &Record::key);
  return records;
}

}  // namespace gemmtune
