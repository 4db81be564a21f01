// The queries, each in a transaction of its own.
#include "db/database.hpp"

#include <algorithm>
#include <utility>

#include "db/file.hpp"
#include "db/queries.hpp"
#include "db/rows.hpp"
#include "db/schema.hpp"
#include "db/sqlite.hpp"
#include "db/succession.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using rows::parameters_for;
using sqlite::Access;
using sqlite::Connection;
using sqlite::Statement;

/// Makes all of `change` or none.
void writing(Connection& connection, const std::function<void()>& change) {
  sqlite::Transaction transaction(connection, Access::write);
  schema::upgrade(connection);
  change();
  transaction.commit();
}

template <class Record>
std::optional<Record> first_of(std::vector<Record> records) {
  if (records.empty()) return std::nullopt;
  return std::move(records.front());
}

std::string into(std::string_view table, const auto&... parts) {
  const std::string columns = concat(parts...);
  return concat(" INTO ", table, " (", columns, ") VALUES ", parameters_for(columns));
}

/// Selects `columns` from the key's row, joined with `joined`. The statement's first parameters are the key.
Statement select_for_key(Connection& connection, const Key& key, std::string_view columns, std::string_view joined = "",
                         std::string_view rest = "") {
  Statement select(connection, concat("SELECT ", columns, " FROM ", schema::table(connection, "keys"), " AS keys ",
                                      joined, " WHERE (", rows::key_columns(), ") = ",
                                      parameters_for(rows::key_columns()), " AND ", rows::is_describable(), ' ', rest));
  rows::bind(select, key);
  return select;
}

/// The key's id. A new key is read back, so that one which would later pass for damage is refused now.
std::int64_t store_key(Connection& connection, const Key& key) {
  Statement insert(connection, "INSERT OR IGNORE" + into("keys", rows::key_columns()));
  rows::bind(insert, key);
  insert.run();
  Statement select = select_for_key(connection, key, concat(rows::key_columns(), ", key_id"));
  if (!select.next_row()) connection.refuse_as_damaged("a key can't be stored");
  rows::read_key(select);
  return select.integer();
}

/// The kernel's hash. A stored copy that has been damaged is mended.
std::string store_kernel(Connection& connection, const Kernel& kernel) {
  std::string hash = kernel.hash();
  Statement insert(connection, concat("INSERT", into("kernels", "kernel_hash, ", rows::kKernel), R"(
      ON CONFLICT (kernel_hash) DO UPDATE
      SET image = excluded.image, recipe = excluded.recipe, oldest_driver = excluded.oldest_driver)"));
  rows::bind(insert.bind(hash), kernel);
  insert.run();
  return hash;
}

std::vector<Key> withdraw_and_refill(Connection& connection) {
  std::vector<Key> keys = withdraw_unfit_kernels(connection);
  if (!keys.empty()) fill_vacancies(connection);
  return keys;
}

/// The key's winner has lost a race, and with it those that it had outranked.
void retire_winner(Connection& connection, std::int64_t key_id) {
  for (const char* sql :
       {"UPDATE former_winners SET replaced = 1 WHERE key_id = ?",
        "INSERT INTO former_winners SELECT *, 1 FROM winners WHERE key_id = ?", "DELETE FROM winners WHERE key_id = ?"})
    Statement(connection, sql).bind(key_id).run();
}

constexpr std::string_view kWithTrials = "JOIN trials USING (key_id, gpu)";
constexpr std::string_view kWithWinners = "JOIN winners USING (key_id, gpu)";
constexpr std::string_view kWinnersBuild = "source_hash, compiler, CASE template WHEN '' THEN 0 ELSE key_id END";

std::string winner_columns() { return concat(rows::key_columns(), ", ", rows::kTrial, ", cublas_ratio, kernel_hash"); }

/// From `key_id` and the winner's columns.
Winner read_winner_with_id(Statement& row) {
  const std::int64_t key_id = row.integer();
  try {
    return rows::read_winner(row);
  } catch (const Error& error) {
    throw Error(concat(error.what(), "; `DELETE FROM winners WHERE key_id = ", key_id, "` drops that row"));
  }
}

/// What a reader adds to its conditions on a file that no writer has rid of its wrong kernels. The row is left
/// out if its `columns` are those of a wrong result.
std::string unless_wrong(Connection& connection, std::string_view columns) {
  if (!schema::is_format_1(connection)) return "";
  return concat(" AND (", columns, ") NOT IN (SELECT ", columns, " FROM ", schema::table(connection, "wrong_results"),
                ')');
}

Kernel select_kernel(sqlite::Connection& connection, const std::string& hash, bool with_image) {
  const std::string_view image = with_image ? "image" : "x''";
  std::optional<Kernel> found = reading(connection, [&] {
    Statement select(connection, concat("SELECT ", rows::kKernel, " FROM (SELECT kernel_hash, oldest_driver, recipe, ",
                                        image, " AS image FROM kernels) WHERE kernel_hash = ?"));
    return first_of(read_rows(connection, select.bind(hash), rows::read_kernel));
  });
  const std::string name = concat("kernel ", quote(hash));
  if (!found) connection.refuse_as_damaged(name + " is missing");
  if (with_image && found->hash() != hash) connection.refuse_as_damaged(name + " doesn't match its checksum");
  if (!read_recipe(found->recipe)) connection.refuse_as_damaged(name + " has a recipe that makes no sense");
  return std::move(*found);
}

}  // namespace

Database::Database(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {}
Database::Database(Database&& other) noexcept = default;
Database& Database::operator=(Database&& other) noexcept = default;
Database::~Database() = default;

Database Database::open_to_read(const std::filesystem::path& path) {
  return Database(open_database_file(path, Access::read));
}

std::optional<Database> Database::open_if_present(const std::filesystem::path& path) {
  std::error_code unknown;  // then opening it says why
  if (std::filesystem::status(path, unknown).type() == std::filesystem::file_type::not_found) return std::nullopt;
  return open_to_read(path);
}

Database Database::open_to_write(const std::filesystem::path& path, std::vector<Key>* withdrawn) {
  auto connection = open_database_file(path, Access::write);
  writing(*connection, [&] {
    std::vector<Key> keys = withdraw_and_refill(*connection);
    if (withdrawn != nullptr) *withdrawn = std::move(keys);
  });
  return Database(std::move(connection));
}

std::vector<Key> Database::add_trials(const Key& key, std::span<const Trial> trials) {
  std::vector<Key> withdrawn;
  if (trials.empty()) return withdrawn;
  writing(*connection_, [&] {
    const std::int64_t key_id = store_key(*connection_, key);
    Statement insert(*connection_, "INSERT" + into("trials", "key_id, gpu, ", rows::kTrial));
    for (const Trial& trial : trials) {
      rows::bind(insert.bind(key_id, key.target.gpu), trial);
      insert.run();
    }
    if (std::ranges::count(trials, Status::wrong_result, &Trial::status) > 0)
      withdrawn = withdraw_and_refill(*connection_);
  });
  return withdrawn;
}

std::optional<std::string> Database::known_wrong_result(const Key& key, const Trial& trial) const {
  return reading(*connection_, [&] {
    Statement select(
        *connection_,
        concat("SELECT ", rows::key_columns(), ", reason FROM ", schema::table(*connection_, "wrong_results"),
               " WHERE source_hash = ? AND compiler = ? AND (template = '' OR (", rows::key_columns(),
               ") = ", parameters_for(rows::key_columns()), ") ORDER BY trial_id LIMIT 1"));
    rows::bind(select.bind(trial.source_hash, trial.compiler), key);
    return first_of(read_rows(*connection_, select, [](Statement& row) {
      const std::string problem = to_string(rows::read_key(row).problem);
      return concat("it was wrong before, in a trial for ", problem, ": ", row.text());
    }));
  });
}

std::vector<Trial> Database::trials(const Key& key) const {
  return reading(*connection_, [&] {
    Statement select = select_for_key(*connection_, key, rows::kTrial, kWithTrials, "ORDER BY trial_id");
    return read_rows(*connection_, select, [&](Statement& row) { return rows::read_trial(row, key.target); });
  });
}

bool Database::store_winner(const Winner& winner, const Kernel& kernel, const std::string& rival_hash) {
  bool stored = false;
  writing(*connection_, [&] {
    Statement select = select_for_key(*connection_, winner.key, "kernel_hash", kWithWinners);
    if (first_of(read_rows(*connection_, select, &Statement::text)).value_or("") != rival_hash) return;

    const std::int64_t key_id = store_key(*connection_, winner.key);
    retire_winner(*connection_, key_id);
    Statement insert(*connection_,
                     "INSERT" + into("winners", "key_id, gpu, ", rows::kTrial, ", cublas_ratio, kernel_hash"));
    rows::bind(insert.bind(key_id, winner.key.target.gpu), winner.trial);
    insert.bind(winner.cublas_ratio, store_kernel(*connection_, kernel)).run();
    // A merge tells a winner from its forerunners by its date, whatever the clocks of their machines said.
    Statement(*connection_, R"sql(
        UPDATE winners SET made_at = max(made_at, coalesce(
          (SELECT datetime(max(made_at), '+1 second') FROM former_winners WHERE key_id = ?1), made_at))
        WHERE key_id = ?1)sql")
        .bind(key_id)
        .run();
    stored = true;
  });
  return stored;
}

std::optional<Winner> Database::winner(const Key& key) const {
  return reading(*connection_, [&] {
    Statement select = select_for_key(*connection_, key, "key_id, " + winner_columns(), kWithWinners,
                                      unless_wrong(*connection_, kWinnersBuild));
    return first_of(read_rows(*connection_, select, read_winner_with_id));
  });
}

std::vector<Winner> Database::winners() const {
  return reading(*connection_, [&] {
    Statement select(*connection_, concat("SELECT key_id, ", winner_columns(), " FROM ",
                                          schema::table(*connection_, "keys"), " AS keys ", kWithWinners, " WHERE ",
                                          rows::is_describable(), unless_wrong(*connection_, kWinnersBuild)));
    return by_key(read_rows(*connection_, select, read_winner_with_id));
  });
}

std::vector<Winner> Database::winners_for_older_drivers() const {
  // CROSS JOIN keeps the order, so that a file with no former winners reads no kernel.
  constexpr std::string_view kBestForEachDriver = R"sql((
      SELECT it.*, old.oldest_driver, row_number() OVER (
        PARTITION BY it.key_id, old.oldest_driver ORDER BY replaced, it.made_at DESC, it.kernel_hash) AS place
      FROM former_winners AS it CROSS JOIN winners USING (key_id)
        CROSS JOIN kernels AS old ON old.kernel_hash = it.kernel_hash
        CROSS JOIN kernels AS new ON new.kernel_hash = winners.kernel_hash
      WHERE old.oldest_driver < new.oldest_driver AND NOT )sql";
  return reading(*connection_, [&] {
    if (schema::is_format_1(*connection_)) return std::vector<Winner>();
    Statement select(*connection_, concat("SELECT ", winner_columns(), " FROM ", kBestForEachDriver, kIsWrongWinner,
                                          ") JOIN keys USING (key_id, gpu) WHERE place = 1 AND ",
                                          rows::is_describable(), " ORDER BY oldest_driver DESC"));
    return by_key(read_rows(*connection_, select, rows::read_winner));
  });
}

void Database::store_general_kernel(const GeneralKernel& general, const Kernel& kernel) {
  writing(*connection_, [&] {
    GeneralKernel stored = general;
    stored.kernel_hash = store_kernel(*connection_, kernel);
    Statement insert(*connection_,
                     rows::spell_out(concat(
                         "INSERT", into("general_kernels", rows::general_kernel_columns(), ", oldest_driver"), R"sql(
        ON CONFLICT (arch, $KIND, oldest_driver) DO UPDATE
        SET (family, settings, source_hash, registers, kernel_hash, compiler, checked) = (excluded.family,
          excluded.settings, excluded.source_hash, excluded.registers, excluded.kernel_hash, excluded.compiler,
          excluded.checked)
        WHERE excluded.checked >= checked)sql")));
    rows::bind(insert, stored);
    insert.bind(kernel.oldest_driver).run();
    withdraw_and_refill(*connection_);
  });
}

std::vector<GeneralKernel> Database::general_kernels() const {
  return reading(*connection_, [&] {
    Statement select(*connection_,
                     concat("SELECT ", rows::general_kernel_columns(), " FROM ",
                            schema::table(*connection_, "general_kernels"), " WHERE ", rows::is_describable(),
                            unless_wrong(*connection_, "source_hash"), " ORDER BY checked DESC, oldest_driver DESC"));
    std::vector<GeneralKernel> kernels = read_rows(*connection_, select, rows::read_general_kernel);
    std::ranges::stable_sort(kernels, {}, [](const GeneralKernel& one) { return std::pair(one.arch, one.kind); });
    return kernels;
  });
}

Kernel Database::kernel(const std::string& hash) const { return select_kernel(*connection_, hash, true); }

Kernel Database::kernel_without_image(const std::string& hash) const {
  return select_kernel(*connection_, hash, false);
}

void Database::store_rates(const Target& target, const MeasuredRates& rates) {
  writing(*connection_, [&] {
    Statement insert(*connection_, "REPLACE" + into("rates", rows::spell_out("$RATES")));
    insert.bind(target.arch, target.gpu, target.sm_count);
    insert.bind(rates.clock_mhz, rates.tensor_rate, rates.memory_gb_per_s, rates.l2_rate).run();
  });
}

std::map<Target, MeasuredRates> Database::rates() const {
  return reading(*connection_, [&] {
    Statement select(*connection_,
                     rows::spell_out(concat("SELECT $RATES FROM ", schema::table(*connection_, "rates"),
                                            " WHERE min(clock_mhz, tensor_rate, memory_gb_per_s, l2_rate) > 0")));
    const auto all = read_rows(*connection_, select, [](Statement& row) {
      const Target target{row.count(), row.text(), row.count()};
      return std::pair(target, MeasuredRates{row.count(), row.count(), row.count(), row.count()});
    });
    return std::map<Target, MeasuredRates>(all.begin(), all.end());
  });
}

void Database::mark_finished(const Key& key, const std::string& fingerprint) {
  writing(*connection_, [&] {
    Statement insert(*connection_, "INSERT OR IGNORE" + into("finished_searches", "key_id, fingerprint"));
    insert.bind(store_key(*connection_, key), fingerprint).run();
  });
}

bool Database::is_finished(const Key& key, const std::string& fingerprint) const {
  return reading(*connection_, [&] {
    return select_for_key(*connection_, key, "1", "JOIN finished_searches USING (key_id)", "AND fingerprint = ?")
        .bind(fingerprint)
        .next_row();
  });
}

}  // namespace gemmtune
