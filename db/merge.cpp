// One transaction joins the staged inputs with the output's own tables, which are source 0. SQLite sorts, on disk.
//
// Each rule is a union, or a choice among all that a union holds, which is why order and repetition make no difference.
#include "db/merge.hpp"

#include <string>

#include "db/rows.hpp"
#include "db/schema.hpp"
#include "db/staging.hpp"
#include "db/succession.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using sqlite::Connection;

// Every file numbers its keys in its own way.
constexpr const char* kMergeKeys = R"sql(
INSERT OR IGNORE INTO keys ($KEY) SELECT $KEY FROM staged_keys ORDER BY $KEY;

CREATE TEMP TABLE key_ids (source INTEGER, key_id INTEGER, gpu TEXT, merged_id INTEGER, PRIMARY KEY (source, key_id));
INSERT INTO key_ids SELECT source, staged_keys.key_id, gpu, keys.key_id FROM staged_keys JOIN keys USING ($KEY);

INSERT OR IGNORE INTO finished_searches (key_id, fingerprint)
  SELECT merged_id, fingerprint FROM staged_finished_searches JOIN key_ids USING (source, key_id);
)sql";

constexpr const char* kMergeRates = R"sql(
REPLACE INTO rates ($RATES, made_at)
  SELECT $RATES, made_at FROM (
    SELECT *, row_number() OVER (PARTITION BY arch, gpu, sm_count ORDER BY made_at DESC, $RATES) AS place
    FROM (SELECT $RATES, made_at FROM rates UNION ALL SELECT $RATES, made_at FROM staged_rates))
  WHERE place = 1
  EXCEPT SELECT $RATES, made_at FROM rates;
)sql";

constexpr const char* kMergeKernels = "INSERT OR IGNORE INTO kernels ($KERNEL) SELECT $KERNEL FROM staged_kernels";

constexpr const char* kPoolWinners = R"sql(
CREATE TEMP TABLE held_winners AS
  SELECT key_id, gpu, $WINNER, 0 AS replaced FROM winners
  UNION ALL SELECT key_id, gpu, $WINNER, replaced FROM former_winners;

CREATE TEMP TABLE offered_winners AS
  SELECT 0 AS source, * FROM held_winners
  UNION ALL SELECT source, merged_id, gpu, $WINNER, 0 FROM staged_winners JOIN key_ids USING (source, key_id, gpu)
  UNION ALL SELECT source, merged_id, gpu, $WINNER, replaced FROM staged_former_winners
    JOIN key_ids USING (source, key_id, gpu);
CREATE INDEX temp.offered_winners_by_key ON offered_winners (key_id);
)sql";

// Format 1 kept no former winners, but it shows that a file has replaced one: it has the winner's own trial, no longer
// the winner, and a later one. A busy GPU had no right to replace an idle one's.
constexpr const char* kMarkReplacedWinners = R"sql(
CREATE TEMP TABLE missing_winners AS
  SELECT later.source, it.key_id, it.source_hash, it.time_us, it.offer
  FROM judged_winners AS it JOIN judged_winners AS later ON later.key_id = it.key_id AND later.made_at > it.made_at
  WHERE it.time_us IS NOT NULL AND NOT it.replaced AND later.disturbed <= it.disturbed AND NOT EXISTS (
    SELECT 1 FROM offered_winners AS kept
    WHERE (kept.source, kept.key_id, kept.source_hash, kept.time_us) = (later.source, it.key_id, it.source_hash, it.time_us));

UPDATE offered_winners SET replaced = 1 WHERE rowid IN (
  SELECT offer FROM missing_winners WHERE (source, key_id, source_hash, time_us) IN (
    SELECT 0, key_id, source_hash, time_us FROM trials WHERE key_id IN (SELECT key_id FROM missing_winners)
    UNION ALL
    SELECT source, merged_id, source_hash, time_us FROM staged_trials JOIN key_ids USING (source, key_id)
    WHERE merged_id IN (SELECT key_id FROM missing_winners)));

UPDATE offered_winners SET replaced = 1
  WHERE (key_id, kernel_hash, made_at) IN (SELECT key_id, kernel_hash, made_at FROM offered_winners WHERE replaced);
)sql";

// A key that gains or loses any has all of its winners made former ones, for `fill_vacancies` to choose among.
constexpr const char* kVacateContestedKeys = R"sql(
CREATE TEMP TABLE contested_keys AS
  SELECT key_id FROM (SELECT key_id, gpu, $WINNER, replaced FROM offered_winners EXCEPT SELECT * FROM held_winners);
DELETE FROM winners WHERE key_id IN contested_keys;
DELETE FROM former_winners WHERE key_id IN contested_keys;
INSERT INTO former_winners (key_id, gpu, $WINNER, replaced)
  SELECT DISTINCT key_id, gpu, $WINNER, replaced FROM offered_winners WHERE key_id IN contested_keys;
)sql";

constexpr const char* kPoolGeneralKernels = R"sql(
CREATE TEMP TABLE offered_general_kernels AS
  SELECT $GENERAL FROM general_kernels UNION ALL SELECT $GENERAL FROM staged_general_kernels;
)sql";

constexpr const char* kMergeGeneralKernels = R"sql(
REPLACE INTO general_kernels ($GENERAL)
  SELECT $GENERAL FROM (
    SELECT *, row_number() OVER (
      PARTITION BY arch, $KIND, oldest_driver
      ORDER BY checked DESC, kernel_hash, compiler DESC, $GENERAL) AS place
    FROM offered_general_kernels)
  WHERE place = 1
  EXCEPT SELECT $GENERAL FROM general_kernels
)sql";

// Shards have no key in common, and their trials need no comparing, which is most of the work.
constexpr const char* kCopyUnsharedTrials = R"sql(
CREATE TEMP TABLE shared_keys AS
  SELECT merged_id FROM key_ids WHERE (source, key_id) IN (SELECT source, key_id FROM staged_trials)
  GROUP BY merged_id HAVING count(*) > 1 OR EXISTS (SELECT 1 FROM trials WHERE trials.key_id = merged_id);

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
    SELECT *, row_number() OVER (PARTITION BY key_id, $TRIAL, source ORDER BY trial_id) AS occurrence,
      count(*) OVER (PARTITION BY key_id, made_at, source) AS company
    FROM offered_trials)
  -- `place` and `company` come from the row that has the maximum.
  SELECT key_id, gpu, $TRIAL, total(source = 0) = 0 AS is_new, max(company + 1.0 / (source + 2)), trial_id AS place, company
  FROM numbered GROUP BY key_id, $TRIAL, occurrence;

UPDATE pooled_trials SET place = 0 WHERE (key_id, made_at) IN (
  SELECT key_id, made_at FROM pooled_trials GROUP BY key_id, made_at HAVING max(company) < count(*));

CREATE TEMP TABLE grown_keys AS SELECT DISTINCT key_id FROM pooled_trials WHERE is_new;
DELETE FROM trials WHERE key_id IN grown_keys;
INSERT INTO trials (key_id, gpu, $TRIAL)
  SELECT key_id, gpu, $TRIAL FROM pooled_trials WHERE key_id IN grown_keys ORDER BY key_id, made_at, place, $TRIAL;
)sql";

void run(Connection& output, const auto&... sql) { output.execute(rows::spell_out(concat(sql...))); }

std::int64_t count_of(Connection& output, const auto&... rows) {
  sqlite::Statement select(output, rows::spell_out(concat("SELECT count(*) FROM ", rows...)));
  return select.next_row() ? select.integer() : 0;
}

TableChange add_to(Connection& output, std::string_view table, const std::string& sql) {
  const std::int64_t before = count_of(output, table);
  run(output, sql);
  const std::int64_t after = count_of(output, table);
  return {.added = after - before, .total = after};
}

/// How a table differs from its copy `old_TABLE`. A row that has an old one's `place` has replaced it.
TableChange change_in(Connection& output, std::string_view table, std::string_view place) {
  const auto count_new = [&](std::string_view columns) {
    return count_of(output, "(SELECT ", columns, " FROM ", table, " EXCEPT SELECT ", columns, " FROM old_", table, ')');
  };
  const std::int64_t added = count_new(place);
  return {added, count_new("*") - added, count_of(output, table)};
}

}  // namespace

MergeSummary merge_databases(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output_file) {
  const std::unique_ptr<Connection> connection = stage_inputs(inputs, output_file);
  Connection& output = *connection;
  sqlite::Transaction transaction(output, sqlite::Access::write);
  schema::upgrade(output);
  for (const char* table : {"winners", "general_kernels"})
    run(output, "CREATE TEMP TABLE old_", table, " AS SELECT * FROM ", table);

  MergeSummary summary;
  run(output, kMergeKeys, kMergeRates, kPoolWinners, kPoolGeneralKernels);
  run(output, "CREATE TEMP VIEW judged_winners AS SELECT rowid AS offer, *, method LIKE '%", kOnSharedGpu,
      "' OR 100 * spread > ", kWidestIdleSpreadPercent, " AS disturbed FROM offered_winners;", kMarkReplacedWinners);
  summary.kernels = add_to(output, "kernels", kMergeKernels);
  summary.trials = add_to(output, "trials", concat(kCopyUnsharedTrials, kPoolSharedTrials));

  // Only now are all the wrong results known.
  summary.withdrawn = keys_of_wrong_winners(output, "(SELECT * FROM offered_winners WHERE NOT replaced)");
  run(output, "UPDATE offered_winners AS it SET replaced = 1 WHERE ", kIsWrongWinner, ';', kVacateContestedKeys);
  fill_vacancies(output);
  run(output, "DELETE FROM offered_general_kernels AS it WHERE ", is_needless_general_kernel("offered_general_kernels"),
      ';', kMergeGeneralKernels);
  withdraw_unfit_kernels(output);

  summary.winners = change_in(output, "winners", "key_id");
  summary.general_kernels = change_in(output, "general_kernels", "arch, $KIND, oldest_driver");
  transaction.commit();
  return summary;
}

}  // namespace gemmtune
