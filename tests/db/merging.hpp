// Databases to merge, and a way to compare what comes of it.
#pragma once

#include "db/merge.hpp"
#include "db/rows.hpp"
#include "tests/db/samples.hpp"

namespace gemmtune::test {

/// `path` is the file that was named last, for `edit` and `ask` to work on.
class WithFilesToMerge : public WithDatabasePath {
 protected:
  Database open(const std::string& name) { return Database::open_to_write(path = folder / name); }

  /// Stores a winner, its trial and a mark, as a search would.
  void tune(const std::string& name, const Key& key, const Kernel& kernel, std::optional<double> ratio = {}) {
    Winner winner = winner_with(kernel, key);
    winner.cublas_ratio = ratio;
    Database database = open(name);
    database.add_trials(key, std::vector{winner.trial});
    EXPECT_TRUE(database.store_winner(winner, kernel, database.winner(key).value_or(Winner{}).kernel_hash));
    database.mark_finished(key, "by " + name);
  }

  /// Stores a trial in which the kernel gave a wrong result.
  void condemn(const std::string& name, const Key& key, const Kernel& kernel) {
    Trial trial = winner_with(kernel, key).trial;
    trial.status = Status::wrong_result;
    trial.timing.reset();
    open(name).add_trials(key, std::vector{trial});
  }

  void add_trials(const std::string& name, const std::vector<double>& times, std::string_view made_at) {
    std::vector<Trial> trials;
    std::ranges::transform(times, std::back_inserter(trials), timed_trial);
    open(name).add_trials(measured_key(), trials);
    edit(concat("UPDATE trials SET made_at = '", made_at, "' WHERE trial_id > (SELECT max(trial_id) FROM trials) - ",
                times.size()));
  }

  MergeSummary merge(const std::vector<std::string>& names, const std::string& output) {
    std::vector<std::filesystem::path> inputs;
    std::ranges::transform(names, std::back_inserter(inputs), [this](const auto& name) { return folder / name; });
    const MergeSummary summary = merge_databases(inputs, folder / output);
    path = folder / output;
    return summary;
  }

  /// Every value in the file but the ids, with each key's trials in their order.
  [[nodiscard]] std::string content() const {
    const auto dump = [this](std::string_view columns, std::string_view tables, std::string_view order) {
      const auto quoted = [](std::string_view column) { return concat("quote(", column, ')'); };
      return ask(concat("SELECT total(1) || coalesce(group_concat(line, x'0a'), '') FROM (SELECT ",
                        join(split(columns, ','), " || ' ' || ", quoted), " AS line FROM ", tables, " ORDER BY ", order,
                        ')'));
    };
    const std::string trial = concat(rows::key_columns(), ", made_at, ", rows::kTrial);
    return concat(
        dump(trial, "keys JOIN trials USING (key_id, gpu)", concat(rows::key_columns(), ", trial_id")),
        dump(trial + ", cublas_ratio, kernel_hash", "keys JOIN winners USING (key_id, gpu)", "1"),
        dump(trial + ", cublas_ratio, kernel_hash, replaced", "keys JOIN former_winners USING (key_id, gpu)", "1"),
        dump(concat(rows::key_columns(), ", fingerprint"), "keys JOIN finished_searches USING (key_id)", "1"),
        dump(rows::general_kernel_columns(), "general_kernels", "1"), dump(rows::kKernel, "kernels", "1"));
  }
};

}  // namespace gemmtune::test
