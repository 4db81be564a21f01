// Sample records, and ways to get at a database file behind the back of `Database`.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "db/database.hpp"
#include "db/sqlite.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {

inline Key measured_key(std::int64_t m = 512) { return {{90, "NVIDIA H100", 132}, dense_problem(m, 256, 128), ""}; }
inline Key estimated_key() { return {{86, "", 0}, dense_problem(512, 256, 128), ""}; }

inline Trial timed_trial(double microseconds = 12.5) {
  return {.config = parse_config("mma", "BM=128 BN=256 SMEM=swizzle"),
          .status = Status::ok,
          .reason = "",
          .source_hash = "0123",
          .compiler = "NVRTC 13.0",
          .driver = 13000,
          .registers = 168,
          .timing = Timing{microseconds, 0.01, 40, "events"}};
}

inline Trial untimed_trial() {
  Trial trial = timed_trial();
  trial.timing.reset();
  return trial;
}

inline Recipe sample_recipe() {
  Recipe recipe;
  recipe.tile_rows = 128;
  recipe.tile_columns = 256;
  recipe.steps = {{StepKind::repack, "repack", 256}, {StepKind::multiply, "gemm", 256}, {StepKind::reduce, "sum", 256}};
  return recipe;
}

inline Kernel sample_kernel(std::string_view name = "first", const Recipe& recipe = sample_recipe()) {
  return {concat("\177ELF", '\0', '\xff', name), write_recipe(recipe), 12040};
}

inline Winner winner_with(const Kernel& kernel, const Key& key = measured_key()) {
  Winner winner = key.target.is_estimate() ? Winner{key, untimed_trial(), std::nullopt, kernel.hash()}
                                           : Winner{key, timed_trial(), 1.25, kernel.hash()};
  winner.trial.source_hash = "source of " + kernel.hash();
  return winner;
}

inline GeneralKernel general_with(const Kernel& kernel, Layout layout = {}) {
  return {90, {layout}, timed_trial().config, "4567", 96, kernel.hash()};
}

/// A test with a path at which there is no file yet.
class WithDatabasePath : public testing::Test {
 protected:
  /// Makes a database with one record of each kind.
  void fill() const {
    Database database = Database::open_to_write(path);
    database.add_trials(measured_key(), std::vector{timed_trial()});
    EXPECT_TRUE(database.store_winner(winner_with(sample_kernel()), sample_kernel(), ""));
    database.store_general_kernel(general_with(sample_kernel()), sample_kernel());
  }

  void edit(std::string_view sql) const {
    sqlite::Connection(path, sqlite::Access::write)
        .execute(concat("PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; ", sql));
  }

  /// The first value that the query returns.
  [[nodiscard]] std::string ask(const std::string& sql) const {
    sqlite::Connection connection(path, sqlite::Access::read);
    sqlite::Statement select(connection, concat("SELECT CAST((", sql, ") AS TEXT)"));
    return select.next_row() ? select.text() : "";
  }

  [[nodiscard]] std::string integrity() const { return ask("SELECT * FROM pragma_integrity_check"); }

  [[nodiscard]] std::ptrdiff_t files_in_folder() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  /// Matches a function that throws one line which names the file and the cause.
  template <class Kind = InputError>
  [[nodiscard]] testing::Matcher<std::function<void()>> fails_with(const std::string& cause) const {
    using testing::HasSubstr;
    return testing::ThrowsMessage<Kind>(
        testing::AllOf(HasSubstr(path.string()), HasSubstr(cause), testing::Not(HasSubstr("\n"))));
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "tuned.db";
};

using Action = std::function<void()>;

}  // namespace gemmtune::test
