#include "db/succession.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "db/rows.hpp"
#include "kernel_templates/space.hpp"
#include "support/text.hpp"

namespace gemmtune {

double estimated_us(const Key& key, const Config& config) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  const auto arch = std::ranges::find(architectures(), key.target.arch, &Arch::version);
  const std::optional<Candidate> candidate = find_candidate(config);
  if (!candidate || arch == architectures().end()) return kUnknown;
  const Task task = make_task(key.problem, arch->typical_gpu());
  const bool is_possible = Space(*candidate->family, task).without_advice().contains(*candidate);
  return is_possible ? candidate->predicted_us(task) : kUnknown;
}

// Times from separate runs differ with the clock, which a ratio to cuBLAS cancels. So they decide only for want of one.
std::size_t best_of(std::span<const Winner> winners) {
  if (winners.size() == 1) return 0;
  const bool any_idle = !std::ranges::all_of(winners, &Winner::was_disturbed);
  const auto is_out = [any_idle](const Winner& one) { return any_idle && one.was_disturbed(); };
  const bool by_ratio =
      std::ranges::all_of(winners, [&](const Winner& one) { return one.cublas_ratio || is_out(one); });
  const auto rank = [&](const Winner& one) {
    const double time = one.trial.timing ? one.trial.timing->microseconds : estimated_us(one.key, one.trial.config);
    return std::tuple(is_out(one), by_ratio ? 0 : time, -one.cublas_ratio.value_or(0));
  };
  return static_cast<std::size_t>(std::ranges::min_element(winners, {}, rank) - winners.begin());
}

std::string is_needless_general_kernel(std::string_view table) {
  return rows::spell_out(concat(R"sql((
    EXISTS (SELECT 1 FROM wrong_results AS wrong WHERE wrong.source_hash = it.source_hash
      AND it.compiler IN (wrong.compiler, ''))
    OR NOT checked AND (arch, layout, accumulate, $RESERVED) IN (
      SELECT arch, layout, accumulate, $RESERVED FROM )sql",
                                table, " WHERE checked AND oldest_driver <= it.oldest_driver))"));
}

std::vector<Key> withdraw_unfit_kernels(sqlite::Connection& connection) {
  std::vector<Key> keys;
  sqlite::Statement select(
      connection,
      concat("SELECT ", rows::kKey, " FROM winners AS it JOIN keys USING (key_id, gpu)", " WHERE ", kIsWrongWinner));
  while (select.next_row()) keys.push_back(rows::blaming_the_file(connection, [&] { return rows::read_key(select); }));
  for (const char* table : {"winners", "former_winners"})
    connection.execute(concat("DELETE FROM ", table, " AS it WHERE ", kIsWrongWinner));
  connection.execute("DELETE FROM general_kernels AS it WHERE " + is_needless_general_kernel("general_kernels"));
  return keys;
}

void fill_vacancies(sqlite::Connection& connection) {
  struct Heirs {
    std::vector<std::int64_t> row_ids;
    std::vector<Winner> winners;
  };
  std::map<std::int64_t, Heirs> by_key;
  sqlite::Statement select(connection, rows::spell_out(concat("SELECT key_id, former_winners.rowid, ", rows::kKey, ", ",
                                                              rows::kTrial, R"sql(, cublas_ratio, kernel_hash
      FROM former_winners JOIN keys USING (key_id, gpu)
      WHERE NOT replaced AND key_id NOT IN (SELECT key_id FROM winners)
      ORDER BY kernel_hash, made_at DESC, $WINNER)sql")));
  while (select.next_row()) {
    Heirs& heirs = by_key[select.integer()];
    heirs.row_ids.push_back(select.integer());
    heirs.winners.push_back(rows::blaming_the_file(connection, [&] { return rows::read_winner(select); }));
  }

  sqlite::Statement copy(connection, rows::spell_out(R"sql(
      INSERT INTO winners (key_id, gpu, $WINNER) SELECT key_id, gpu, $WINNER FROM former_winners WHERE rowid = ?)sql"));
  sqlite::Statement remove(connection, "DELETE FROM former_winners WHERE rowid = ?");
  for (const auto& [key_id, heirs] : by_key) {
    const std::int64_t row_id = heirs.row_ids[best_of(heirs.winners)];
    copy.bind(row_id).run();
    remove.bind(row_id).run();
  }
}

}  // namespace gemmtune
