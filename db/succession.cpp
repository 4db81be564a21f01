#include "db/succession.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "db/rows.hpp"
#include "kernel_templates/space.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// The config in today's templates, with the task of its target; empty if they can't build it.
std::optional<std::pair<Candidate, Task>> possible_candidate(const Key& key, const Config& config) {
  const std::optional<Gpu> gpu = gpu_of(key.target);
  const std::optional<Candidate> candidate = find_candidate(config);
  if (!candidate || !gpu) return std::nullopt;
  const Task task = make_task(key.problem, *gpu);
  if (!Space(*candidate->family, task).without_advice().contains(*candidate)) return std::nullopt;
  return std::pair(*candidate, task);
}

}  // namespace

double estimated_us(const Key& key, const Config& config) {
  const auto found = possible_candidate(key, config);
  return found ? found->first.predicted_us(found->second) : std::numeric_limits<double>::infinity();
}

// Times from separate runs differ with the clock, which a ratio to cuBLAS cancels. So they decide only for want of one.
// Where a card reaches its power limit, short turns flatter a kernel.
std::size_t best_of(std::span<const Winner> winners) {
  if (winners.size() == 1) return 0;
  const bool any_idle = !std::ranges::all_of(winners, &Winner::was_disturbed);
  const auto is_out = [any_idle](const Winner& one) { return any_idle && one.was_disturbed(); };
  const bool by_ratio =
      std::ranges::all_of(winners, [&](const Winner& one) { return one.cublas_ratio || is_out(one); });
  const auto rank = [&](const Winner& one) {
    const double time = one.trial.timing ? one.trial.timing->microseconds : estimated_us(one.key, one.trial.config);
    return std::tuple(is_out(one), !one.trial.was_sustained(), by_ratio ? 0 : time, -one.cublas_ratio.value_or(0));
  };
  return static_cast<std::size_t>(std::ranges::min_element(winners, {}, rank) - winners.begin());
}

std::optional<std::string> recipe_when_rebuilt(const Winner& winner, const std::string& recipe) {
  if (std::ranges::count(families(), winner.trial.config.family, &Family::name) == 0) return recipe;
  const auto found = possible_candidate(winner.key, winner.trial.config);
  const std::optional<Recipe> stored = read_recipe(recipe);
  if (!found || !stored || !stored->runs(winner.key.problem.kind())) return std::nullopt;
  // What a config alone decides. The rest may differ between the templates of one version and the next.
  const auto outline = [](Recipe whole) {
    whole.version = 0;
    whole.kind = {};
    whole.reads_residual = 0;
    whole.most_runs = 0;
    whole.sizes = {};
    for (Step& step : whole.steps) step.shared_bytes = 0;
    return write_recipe(whole);
  };
  const Recipe todays = found->first.recipe(found->second);
  return outline(todays) == outline(*stored) ? std::optional(write_recipe(todays)) : std::nullopt;
}

std::string is_needless_general_kernel(std::string_view table) {
  const auto is_wrong = [](std::string_view row) {
    return concat("EXISTS (SELECT 1 FROM wrong_results AS wrong WHERE wrong.source_hash = ", row, ".source_hash AND ",
                  row, ".compiler IN (wrong.compiler, ''))");
  };
  return rows::spell_out(
      concat('(', is_wrong("it"), " OR NOT checked AND (arch, $KIND) IN (", "SELECT arch, $KIND FROM ", table,
             " AS cover", " WHERE checked AND oldest_driver <= it.oldest_driver AND NOT ", is_wrong("cover"), "))"));
}

std::vector<Key> keys_of_wrong_winners(sqlite::Connection& connection, std::string_view winners) {
  sqlite::Statement select(
      connection, concat("SELECT ", rows::key_columns(), " FROM keys WHERE key_id IN (SELECT key_id FROM ", winners,
                         " AS it WHERE ", kIsWrongWinner, ") AND ", rows::is_describable()));
  std::vector<Key> keys;
  while (select.next_row()) keys.push_back(rows::blaming_the_file(connection, [&] { return rows::read_key(select); }));
  return keys;
}

// A wrong winner stays on record, as the evidence that those before it were replaced.
std::vector<Key> withdraw_unfit_kernels(sqlite::Connection& connection) {
  std::vector<Key> keys = keys_of_wrong_winners(connection, "winners");
  for (const char* change :
       {"UPDATE former_winners AS it SET replaced = 1 WHERE NOT replaced AND ",
        "INSERT INTO former_winners SELECT *, 1 FROM winners AS it WHERE ", "DELETE FROM winners AS it WHERE "})
    connection.execute(concat(change, kIsWrongWinner));
  connection.execute("DELETE FROM general_kernels AS it WHERE " + is_needless_general_kernel("general_kernels"));
  return keys;
}

void fill_vacancies(sqlite::Connection& connection) {
  struct Heirs {
    std::vector<std::int64_t> row_ids;
    std::vector<Winner> winners;  ///< none for a problem that this version can't describe; its fastest row is first
  };
  std::map<std::int64_t, Heirs> by_key;
  sqlite::Statement select(
      connection,
      rows::spell_out(concat("SELECT key_id, former_winners.rowid, ", rows::is_describable(), " AS is_known, ",
                             rows::key_columns(), ", ", rows::kTrial, R"sql(, cublas_ratio, kernel_hash
      FROM former_winners JOIN keys USING (key_id, gpu)
      WHERE NOT replaced AND key_id NOT IN (SELECT key_id FROM winners)
      ORDER BY iif(is_known, 0, time_us), kernel_hash, made_at DESC, $WINNER)sql")));
  while (select.next_row()) {
    Heirs& heirs = by_key[select.integer()];
    heirs.row_ids.push_back(select.integer());
    if (select.integer() == 0) continue;
    heirs.winners.push_back(rows::blaming_the_file(connection, [&] { return rows::read_winner(select); }));
  }

  sqlite::Statement copy(connection, rows::spell_out(R"sql(
      INSERT INTO winners (key_id, gpu, $WINNER) SELECT key_id, gpu, $WINNER FROM former_winners WHERE rowid = ?)sql"));
  sqlite::Statement remove(connection, "DELETE FROM former_winners WHERE rowid = ?");
  for (const auto& [key_id, heirs] : by_key) {
    const std::int64_t row_id = heirs.row_ids[heirs.winners.empty() ? 0 : best_of(heirs.winners)];
    copy.bind(row_id).run();
    remove.bind(row_id).run();
  }
}

}  // namespace gemmtune
