// Visiting every trial, a few hundred to a transaction.
#include <utility>

#include "db/database.hpp"
#include "db/queries.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using rows::blaming_the_file;
using sqlite::Access;
using sqlite::Connection;
using sqlite::Statement;

struct StoredKey {
  std::int64_t id;
  Key key;
};

/// How far a walk through all trials has come.
struct Bookmark {
  std::span<const StoredKey> keys;  ///< those that may have more trials
  std::int64_t after = 0;           ///< the id of the last trial read, of the first of them
  std::int64_t newest = 0;          ///< the id of the last trial that there was at the start
};

using Batch = std::span<std::pair<const Key*, Trial>>;

/// Fills some of `room` with the next trials. One transaction serves many keys, since there may be as many as trials.
Batch next_trials(Connection& connection, Bookmark& at, Batch room) {
  const sqlite::Transaction transaction(connection, Access::read);
  Statement select(connection, concat("SELECT trial_id, ", rows::kTrial, R"( FROM trials
      WHERE key_id = ? AND gpu = ? AND trial_id > ? AND trial_id <= ? ORDER BY trial_id)"));
  std::size_t filled = 0;
  for (std::size_t keys = 0; keys < room.size() && !at.keys.empty(); ++keys) {
    const Key& key = at.keys.front().key;
    select.bind(at.keys.front().id, key.target.gpu, at.after, at.newest);
    while (select.next_row()) {
      blaming_the_file(connection, [&] {
        at.after = select.integer();
        room[filled] = {&key, rows::read_trial(select, key.target)};
      });
      if (++filled == room.size()) return room;
    }
    select.reset();
    at = {at.keys.subspan(1), 0, at.newest};
  }
  return room.first(filled);
}

}  // namespace

// A reader's lock keeps every writer from committing, and `visit` may be as slow as a pager that nobody scrolls.
void Database::for_each_trial(const std::function<void(const Key&, const Trial&)>& visit) const {
  Connection& connection = *connection_;
  std::int64_t newest = 0;
  const std::vector<StoredKey> keys = reading(connection, [&] {
    Statement last(connection, "SELECT coalesce(max(trial_id), 0) FROM trials");
    newest = read_rows(connection, last, &Statement::integer).at(0);
    Statement select(connection, concat("SELECT key_id, ", rows::key_columns(), " FROM ",
                                        schema::table(connection, "keys"), " WHERE ", rows::is_describable()));
    return by_key(
        read_rows(connection, select, [](Statement& row) { return StoredKey{row.integer(), rows::read_key(row)}; }));
  });
  std::vector<Batch::value_type> room(500);
  for (Bookmark at{keys, 0, newest}; !at.keys.empty();) {
    for (const auto& [key, trial] : next_trials(connection, at, room)) visit(*key, trial);
  }
}

}  // namespace gemmtune
