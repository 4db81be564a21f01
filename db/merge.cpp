// Inputs are copied one at a time into temporary tables; then one transaction joins those with the output's own.
//
// So there may be any number of inputs, no input is locked while the output is, and SQLite does the sorting, on disk.
// Each rule is a union or the maximum under a total order, which is why order and repetition make no difference.
#include "db/merge.hpp"

#include <array>
#include <string>

#include "db/audit.hpp"
#include "db/file.hpp"
#include "db/rows.hpp"
#include "db/schema.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;
using sqlite::Access;
using sqlite::Connection;
using sqlite::Statement;

/// Spells out the lists of columns that stand in `sql` as $NAME. They include the reserved columns, since rows that
/// this version ignores mustn't be lost on their way through it.
std::string spell_out(std::string sql) {
  const std::pair<std::string_view, std::string> lists[] = {
      {"$KEY", concat(rows::kKey, ", $RESERVED")},         {"$WINNER", "$TRIAL, cublas_ratio, kernel_hash"},
      {"$TRIAL", concat("made_at, ", rows::kTrial)},       {"$GENERAL", concat(rows::kGeneralKernel, ", $RESERVED")},
      {"$KERNEL", concat("kernel_hash, ", rows::kKernel)}, {"$RESERVED", "input_type, output_type, batch, epilogue"},
  };
  for (const auto& [name, columns] : lists) {
    for (auto at = sql.find(name); at != std::string::npos; at = sql.find(name)) sql.replace(at, name.size(), columns);
  }
  return sql;
}

/// Each has a temporary twin, `staged_NAME`, whose `source` numbers the inputs from 1. The output itself is source 0.
struct StagedTable {
  const char* name;
  const char* columns;
};

constexpr std::array<StagedTable, 6> kStagedTables = {{
    {"keys", "key_id, $KEY"},
    {"trials", "trial_id, key_id, gpu, $TRIAL"},
    {"kernels", "$KERNEL"},
    {"winners", "key_id, gpu, $WINNER"},
    {"general_kernels", "$GENERAL"},
    {"finished_searches", "key_id, fingerprint"},
}};

// Every file numbers its keys in its own way.
constexpr const char* kMergeKeys = R"sql(
INSERT OR IGNORE INTO keys ($KEY) SELECT $KEY FROM staged_keys ORDER BY $KEY;

CREATE TEMP TABLE key_ids (source INTEGER, key_id INTEGER, gpu TEXT, merged_id INTEGER, PRIMARY KEY (source, key_id));
INSERT INTO key_ids SELECT source, staged_keys.key_id, gpu, keys.key_id FROM staged_keys JOIN keys USING ($KEY);

INSERT OR IGNORE INTO finished_searches (key_id, fingerprint)
  SELECT merged_id, fingerprint FROM staged_finished_searches JOIN key_ids USING (source, key_id);
)sql";

constexpr const char* kMergeKernels = "INSERT OR IGNORE INTO kernels ($KERNEL) SELECT $KERNEL FROM staged_kernels";

// Times from separate runs can't be compared, but their ratios to cuBLAS can; DESC puts a missing ratio last. An
// estimate never meets a measurement here, since their keys differ. Both stay, and lookup prefers the measurement.
constexpr const char* kMergeWinners = R"sql(
REPLACE INTO winners (key_id, gpu, $WINNER)
  WITH offered AS (
    SELECT key_id, gpu, $WINNER FROM winners
    UNION ALL SELECT merged_id, gpu, $WINNER FROM staged_winners JOIN key_ids USING (source, key_id, gpu)),
  ranked AS (
    SELECT *, row_number() OVER (
      PARTITION BY key_id ORDER BY cublas_ratio DESC, kernel_hash, made_at DESC, $WINNER) AS place
    FROM offered)
  SELECT key_id, gpu, $WINNER FROM ranked WHERE place = 1
  EXCEPT SELECT key_id, gpu, $WINNER FROM winners
)sql";

// A general kernel is the last resort, so the best is the one that most drivers can load.
constexpr const char* kMergeGeneralKernels = R"sql(
REPLACE INTO general_kernels ($GENERAL)
  WITH offered AS (SELECT $GENERAL FROM general_kernels UNION ALL SELECT $GENERAL FROM staged_general_kernels),
  ranked AS (
    SELECT *, row_number() OVER (
      PARTITION BY arch, layout, accumulate, $RESERVED ORDER BY oldest_driver, kernel_hash, $GENERAL) AS place
    FROM offered JOIN (SELECT kernel_hash, oldest_driver FROM kernels) USING (kernel_hash))
  SELECT $GENERAL FROM ranked WHERE place = 1
  EXCEPT SELECT $GENERAL FROM general_kernels
)sql";

// Shards have no key in common, and their trials need no comparing, which is most of the work.
constexpr const char* kCopyUnsharedTrials = R"sql(
CREATE TEMP TABLE shared_keys AS
  SELECT merged_id FROM key_ids GROUP BY merged_id
  HAVING count(*) > 1 OR EXISTS (SELECT 1 FROM trials WHERE trials.key_id = merged_id);

INSERT INTO trials (key_id, gpu, $TRIAL)
  SELECT merged_id, gpu, $TRIAL FROM staged_trials JOIN key_ids USING (source, key_id, gpu)
  WHERE merged_id NOT IN shared_keys ORDER BY merged_id, made_at, trial_id;
)sql";

// A trial has no identity but its values, so it is kept as often as it occurs in the file that has it most often.
//
// A search that resumes goes by the order of a key's trials, so a key that gains any has all of them written anew,
// oldest first. Those of one second keep their file's order; where no one file has them all, they go by their values.
constexpr const char* kPoolSharedTrials = R"sql(
CREATE TEMP VIEW offered_trials AS
  SELECT 0 AS source, trial_id, key_id, gpu, $TRIAL FROM trials WHERE key_id IN shared_keys
  UNION ALL
  SELECT source, trial_id, merged_id, gpu, $TRIAL FROM staged_trials JOIN key_ids USING (source, key_id, gpu)
  WHERE merged_id IN shared_keys;

CREATE TEMP TABLE pooled_trials AS
  WITH numbered AS (
    SELECT *, row_number() OVER (PARTITION BY key_id, $TRIAL, source ORDER BY trial_id) AS occurrence
    FROM offered_trials)
  SELECT key_id, gpu, $TRIAL, min(source) > 0 AS is_new, min(trial_id) AS place
  FROM numbered GROUP BY key_id, $TRIAL, occurrence;

UPDATE pooled_trials SET place = 0 WHERE (key_id, made_at) IN (
  SELECT key_id, made_at FROM (
    SELECT key_id, made_at, count(*) FROM pooled_trials GROUP BY key_id, made_at
    EXCEPT SELECT key_id, made_at, count(*) FROM offered_trials GROUP BY key_id, made_at, source));

CREATE TEMP TABLE grown_keys AS SELECT DISTINCT key_id FROM pooled_trials WHERE is_new;
DELETE FROM trials WHERE key_id IN grown_keys;
INSERT INTO trials (key_id, gpu, $TRIAL)
  SELECT key_id, gpu, $TRIAL FROM pooled_trials WHERE key_id IN grown_keys ORDER BY key_id, made_at, place, $TRIAL;
)sql";

void create_staged_tables(Connection& output) {
  for (const auto& [name, columns] : kStagedTables) {
    output.execute(spell_out(
        concat("CREATE TEMP TABLE staged_", name, " AS SELECT 0 AS source, ", columns, " FROM ", name, " LIMIT 0")));
  }
}

/// Copies the input as it is at one moment, even if a search is still writing to it.
void stage(const fs::path& path, int source, Connection& output) {
  const auto input = open_database_file(path, Access::read);
  const sqlite::Transaction snapshot(*input, Access::read);
  if (!schema::has_tables(*input)) return;

  output.execute("BEGIN");  // unlike a Transaction, this leaves the output's file unlocked
  for (const auto& [name, columns] : kStagedTables) {
    const std::string values = spell_out(concat(source, ", ", columns));
    Statement select(*input, concat("SELECT ", values, " FROM ", name));
    Statement insert(output, concat("INSERT INTO staged_", name, " VALUES ", rows::parameters_for(values)));
    while (select.next_row()) insert.bind_columns_of(select).run();
  }
  output.execute("COMMIT");
}

std::int64_t number_from(Connection& connection, const std::string& query) {
  Statement select(connection, query);
  return select.next_row() ? select.integer() : 0;
}

TableChange add_to(Connection& output, std::string_view table, const std::string& sql) {
  const std::string count = concat("SELECT count(*) FROM ", table);
  const std::int64_t before = number_from(output, count);
  output.execute(spell_out(sql));
  const std::int64_t after = number_from(output, count);
  return {.added = after - before, .total = after};
}

/// For one statement, each of whose rows is either new or takes another's place.
TableChange replace_in(Connection& output, std::string_view table, const std::string& sql) {
  TableChange change = add_to(output, table, sql);
  change.replaced = number_from(output, "SELECT changes()") - change.added;
  return change;
}

MergeSummary merge_staged(Connection& output) {
  sqlite::Transaction transaction(output, Access::write);
  schema::upgrade(output);
  output.execute(spell_out(kMergeKeys));
  MergeSummary summary;
  summary.kernels = add_to(output, "kernels", kMergeKernels);
  summary.winners = replace_in(output, "winners", kMergeWinners);
  summary.general_kernels = replace_in(output, "general_kernels", kMergeGeneralKernels);
  summary.trials = add_to(output, "trials", concat(kCopyUnsharedTrials, kPoolSharedTrials));
  transaction.commit();
  return summary;
}

}  // namespace

MergeSummary merge_databases(std::span<const fs::path> inputs, const fs::path& output) {
  // First, so that a bad input doesn't even leave an empty output behind.
  for (const fs::path& input : inputs) audit(input);
  const auto connection = open_database_file(output, Access::write);
  audit(output);

  connection->execute("PRAGMA cache_size = -32768");  // in KiB; sorts spill to disk beyond it
  create_staged_tables(*connection);
  for (int source = 0; const fs::path& input : inputs) stage(input, ++source, *connection);
  return merge_staged(*connection);
}

}  // namespace gemmtune
