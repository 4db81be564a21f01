#include "db/staging.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "db/audit.hpp"
#include "db/database.hpp"
#include "db/file.hpp"
#include "db/rows.hpp"
#include "db/schema.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;
using rows::spell_out;
using sqlite::Access;
using sqlite::Connection;
using sqlite::Statement;

struct StagedTable {
  std::string_view name;
  std::string_view columns;
};

constexpr std::array<StagedTable, 8> kStagedTables = {{
    {"keys", "key_id, $KEY"},
    {"trials", "key_id, trial_id, gpu, $TRIAL"},
    {"kernels", "$KERNEL"},
    {"winners", "key_id, gpu, $WINNER"},
    {"former_winners", "key_id, gpu, $WINNER, replaced"},
    {"general_kernels", "$GENERAL"},
    {"rates", "$RATES, made_at"},
    {"finished_searches", "key_id, fingerprint"},
}};

/// Sorted, one for each trial of a key.
using Hashes = std::vector<std::size_t>;

/// Calls `visit` with each key's id, its hash, and a function that gives the hashes of its trials.
void for_each_key(const fs::path& path, const auto& visit) {
  const auto file = open_database_file(path, Access::read);
  const sqlite::Transaction snapshot(*file, Access::read);
  if (!schema::has_tables(*file)) return;
  Statement keys(*file, spell_out(concat("SELECT key_id, $KEY FROM ", schema::table(*file, "keys"),
                                         " WHERE key_id IN (SELECT key_id FROM trials)")));
  Statement trials(*file, spell_out("SELECT $TRIAL FROM trials WHERE key_id = ?"));
  while (keys.next_row()) {
    const std::int64_t key_id = keys.integer();
    visit(key_id, keys.hash_of_rest(), [&] {
      Hashes hashes;
      for (trials.bind(key_id); trials.next_row();) hashes.push_back(trials.hash_of_rest());
      trials.reset();
      std::ranges::sort(hashes);
      return hashes;
    });
  }
}

/// The ids of the input's keys that have a trial which `known` lacks.
std::vector<std::int64_t> keys_with_news(const fs::path& input, const std::map<std::size_t, Hashes>& known) {
  std::vector<std::int64_t> ids;
  for_each_key(input, [&](std::int64_t key_id, std::size_t key, const auto& hashes) {
    const auto old = known.find(key);
    if (old == known.end() || !std::ranges::includes(old->second, hashes())) ids.push_back(key_id);
  });
  return ids;
}

void create_tables(Connection& output) {
  sqlite::Transaction transaction(output, Access::write);
  schema::upgrade(output);
  for (const auto& [name, columns] : kStagedTables) {
    output.execute(spell_out(
        concat("CREATE TEMP TABLE staged_", name, " AS SELECT 0 AS source, ", columns, " FROM ", name, " LIMIT 0")));
  }
  transaction.commit();
}

/// Copies the input as it is at one moment, even if a search is still writing to it.
void stage(const fs::path& path, int source, const std::vector<std::int64_t>& keys_of_trials, Connection& output) {
  const auto input = open_database_file(path, Access::read);
  const sqlite::Transaction snapshot(*input, Access::read);
  if (!schema::has_tables(*input)) return;

  output.execute("BEGIN");  // unlike a Transaction, this leaves the output's file unlocked
  for (const auto& [name, columns] : kStagedTables) {
    const std::string values = spell_out(concat(source, ", ", columns));
    const std::string filter = name == "trials" ? concat(" WHERE key_id IN (", join(keys_of_trials, ","), ')') : "";
    Statement select(*input, concat("SELECT ", values, " FROM ", schema::table(*input, name), filter));
    Statement insert(output, concat("INSERT INTO staged_", name, " VALUES ", rows::parameters_for(values)));
    while (select.next_row()) insert.bind_columns_of(select).run();
  }
  output.execute("COMMIT");
}

}  // namespace

// All checks come first, so that a bad input doesn't even leave an empty output behind.
std::unique_ptr<Connection> stage_inputs(std::span<const fs::path> inputs, const fs::path& output) {
  for (const fs::path& input : inputs) audit_results(input);
  std::map<std::size_t, Hashes> known;
  const bool output_exists = Database::open_if_present(output).has_value();
  if (output_exists) {
    audit_results(output);
    for_each_key(output, [&](std::int64_t /*id*/, std::size_t key, const auto& hashes) { known[key] = hashes(); });
  }
  std::vector<std::vector<std::int64_t>> news;
  for (const fs::path& input : inputs) {
    if (!news.emplace_back(keys_with_news(input, known)).empty()) audit_trials(input);
  }
  if (output_exists && !std::ranges::all_of(news, std::ranges::empty)) audit_trials(output);

  auto connection = open_database_file(output, Access::write);
  connection->execute("PRAGMA cache_size = -32768");  // in KiB; sorts spill to disk beyond it
  create_tables(*connection);
  for (std::size_t i = 0; i < inputs.size(); ++i) stage(inputs[i], static_cast<int>(i) + 1, news[i], *connection);
  return connection;
}

}  // namespace gemmtune
