// gemmtune show
#include <utility>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

struct ShowFlags : SelectionFlags {
  bool trials = false;
};

/// Tells results of today's templates and compiler from older ones.
class Freshness {
 public:
  explicit Freshness(const ShowFlags& line) {
    try {
      compiler_ = Nvrtc(line.nvrtc).name();
    } catch (const Error&) {
      if (line.nvrtc) throw;  // otherwise there is just no compiler to compare with
    }
  }

  [[nodiscard]] bool is_stale(const Key& key, const Trial& trial) const {
    if (trial.compiler != compiler_.value_or(trial.compiler)) return true;
    return key.source_template.empty() && !has_current_source(key, trial);  // a user's key says which source it had
  }

 private:
  std::optional<std::string> compiler_;
};

std::size_t show_winners(const Database& database, const Selection& selection, const Freshness& freshness, bool json) {
  std::vector<NamedWinner> winners;
  JsonArray array;
  int stale_count = 0;
  for (const Winner& winner : selection.winners(database)) {
    winners.push_back({selection.entry_for(winner.key.problem).name, winner});
    const bool stale = freshness.is_stale(winner.key, winner.trial);
    stale_count += stale ? 1 : 0;
    if (json) array.print(winner_record(winner).add("stale", stale));
  }
  json ? array.close() : print(winners_text(winners));
  if (stale_count > 0) {
    log_info(fmt::format(
        "{} of these came from other templates or another NVRTC. They still run, and `search` races them anew",
        stale_count));
  }
  return winners.size();
}

/// Prints a table for each key as soon as it is complete, so that a million trials take no more memory than a few.
std::size_t show_trials(const Database& database, const Selection& selection, const Freshness& freshness, bool json) {
  const Table blank({"status", ">time (us)", ">registers", ">local bytes", "config", "note"});
  Table table = blank;
  std::optional<Key> shown;
  const auto finish_table = [&] {
    if (!shown) return;
    print(fmt::format("{}{}{}{}{}\n{}\n", printable(shown->source_template), shown->source_template.empty() ? "" : ", ",
                      to_string(shown->problem), shown->target.is_estimate() ? ", compiled but not run, for " : " on ",
                      to_string(shown->target), std::exchange(table, blank).text()));
  };

  JsonArray array;
  std::size_t count = 0;
  database.for_each_trial([&](const Key& key, const Trial& trial) {
    if (!selection.includes(key, trial.config)) return;
    ++count;
    const bool stale = freshness.is_stale(key, trial);
    const auto method = trial.timing ? std::optional(trial.timing->method) : std::nullopt;
    if (json) {
      Record record = trial_record(key, trial);
      record.add("status", to_string(trial.status)).add("reason", trial.reason).add("method", method);
      record.add("stack_bytes", trial.stack_bytes).add("spill_bytes", trial.spill_bytes);
      return array.print(record.add("compiler", trial.compiler).add("stale", stale));
    }
    if (key != shown) finish_table();
    shown = key;
    table.add({to_string(trial.status), fixed(microseconds_of(trial.timing), 2), fmt::to_string(trial.registers),
               fmt::to_string(trial.local_bytes()), to_string(trial.config),
               fmt::format("{}{}", stale ? "(stale) " : "", method.value_or(trial.reason))});
  });
  json ? array.close() : finish_table();
  return count;
}

int run_show(const ShowFlags& line) {
  const Selection selection = read_selection(line);
  const Database database = Database::open_to_read(database_path(line));
  const Freshness freshness(line);
  if ((line.trials ? show_trials : show_winners)(database, selection, freshness, line.json) == 0) {
    const std::optional<TemplateFile>& file = selection.template_file();
    log_info(fmt::format("Nothing in {} matches; {}", database_path(line).string(),
                         file ? what_is_stored_for(*file, database) : "`gemmtune search` adds results"));
  }
  return 0;
}

}  // namespace

Subcommand show_command() {
  Subcommand command{"show", "List the stored winners",
                     "  gemmtune show\n  gemmtune show --trials --shape 4096x4096x4096 --json"};
  ShowFlags& line = command.runs(run_show);
  command.takes_selection(line);
  command.takes_template(line);
  command.flag("--trials", line.trials, "List every candidate, and what became of it");
  return command;
}

}  // namespace gemmtune
