// One file and several processes: some at once, some without permission, some out of space, some killed.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "tests/db/child.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;

class Processes : public WithDatabasePath {
 protected:
  static constexpr auto kReadable = static_cast<fs::perms>(0555);
  static constexpr auto kWritable = fs::perms::all;

  void permit(fs::perms on_file, fs::perms on_folder) const {
    fs::permissions(path, on_file);
    fs::permissions(folder.path(), on_folder);
  }

  /// With a cache of one page, a large change reaches the file before it is committed.
  void kill_a_writer_halfway() const {
    const std::string before = read_file(path);
    const Child writer([&] {
      sqlite::Connection connection(path, sqlite::Access::write);
      connection.execute(
          "PRAGMA cache_size = 1; BEGIN IMMEDIATE; DELETE FROM winners; UPDATE kernels SET image = zeroblob(1000000)");
      std::raise(SIGKILL);
    });
    ASSERT_TRUE(writer.is_killed());
    ASSERT_TRUE(fs::exists(path.string() + "-journal") && read_file(path) != before);
  }

  static void expect_filled(const Database& database) {
    EXPECT_THAT(database.winners(), testing::ElementsAre(winner_with(sample_kernel())));
    EXPECT_EQ(database.kernel(sample_kernel().hash()), sample_kernel());
  }
};

constexpr int kWriters = 8;
constexpr int kKeys = 6;

/// Replaces each key's winner once. A winner counts its predecessors in `samples`, so a lost update shows.
void compete(const fs::path& path, int writer) {
  Database database = Database::open_to_write(path);
  const Kernel kernel = sample_kernel(to_text(writer));
  for (int m = 1; m <= kKeys; ++m) {
    Winner challenger = winner_with(kernel, measured_key(m));
    database.add_trials(challenger.key, std::vector{challenger.trial});
    for (bool stored = false; !stored;) {
      const std::optional<Winner> rival = database.winner(challenger.key);
      const int predecessors = rival && rival->trial.timing ? rival->trial.timing->samples : 0;
      challenger.trial.timing = Timing{10, 0, predecessors + 1, "events"};
      stored = database.store_winner(challenger, kernel, rival ? rival->kernel_hash : "");
    }
  }
}

void read_until(const fs::path& path, const fs::path& stop) {
  for (bool last = false; !last; usleep(1000)) {
    last = fs::exists(stop);
    if (!fs::exists(path)) continue;
    const Database database = Database::open_to_read(path);
    for (const Winner& winner : database.winners()) {
      ASSERT_EQ(database.kernel(winner.kernel_hash).hash(), winner.kernel_hash);
    }
  }
}

TEST_F(Processes, EightCreateAndWriteOneFileWhileANinthReads) {
  path = folder / "new" / "tuned.db";
  const Child reader([&] { read_until(path, folder / "stop"); });
  std::vector<Child> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) writers.emplace_back([&] { compete(path, writer); });
  for (const Child& writer : writers) EXPECT_TRUE(writer.succeeds());
  write_file(folder / "stop", "");
  EXPECT_TRUE(reader.succeeds());

  EXPECT_EQ(Database::open_to_read(path).winners().size(), kKeys);
  EXPECT_EQ(ask("SELECT sum(samples) FROM winners"), to_text(kWriters * kKeys));
  EXPECT_EQ(ask("SELECT count(*) FROM trials"), to_text(kWriters * kKeys));
  EXPECT_EQ(integrity(), "ok");
}

TEST_F(Processes, ALockThatIsNeverReleasedEndsInAnError) {
  fill();
  sqlite::Connection holder(path, sqlite::Access::write);
  const sqlite::Transaction held(holder, sqlite::Access::write);
  sqlite::Connection waiter(path, sqlite::Access::write, std::chrono::milliseconds(20));
  EXPECT_THAT(Action([&] { sqlite::Transaction(waiter, sqlite::Access::write).commit(); }),
              fails_with<Error>("locked"));
}

TEST_F(Processes, AReadOnlyFileOrFolderIsReadButRefusedForWriting) {
  fill();
  const std::string before = read_file(path);
  for (const auto& [on_file, on_folder] :
       {std::pair{kReadable, kReadable}, std::pair{kReadable, kWritable}, std::pair{kWritable, kReadable}}) {
    permit(on_file, on_folder);
    EXPECT_TRUE(succeeds_unprivileged([&] {
      expect_filled(Database::open_to_read(path));
      EXPECT_THAT(Action([&] { Database::open_to_write(path); }), fails_with("read-only"));
    }));
    EXPECT_TRUE(read_file(path) == before);
    EXPECT_EQ(files_in_folder(), 1);
  }
}

TEST_F(Processes, AFileThatMayNotBeReadSaysSo) {
  fill();
  permit(fs::perms::none, kReadable);
  EXPECT_TRUE(succeeds_unprivileged(
      [&] { EXPECT_THAT(Action([&] { Database::open_to_read(path); }), fails_with("Permission denied")); }));
}

TEST_F(Processes, AFullDiskGivesAnErrorAndKeepsWhatWasCommitted) {
  fill();
  const Child writer([&] {
    Database database = Database::open_to_write(path);
    rlimit roomy{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &roomy), 0);
    const rlimit tight{fs::file_size(path) + 10'000, roomy.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const std::vector many(2000, timed_trial());
    const auto matcher = fails_with<Error>("(File too large); check the disk's free space");
    testing::StringMatchResultListener outcome;
    const bool refused = matcher.MatchAndExplain([&] { database.add_trials(measured_key(), many); }, &outcome);
    // The limit would also keep a failure from reaching a log file.
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &roomy), 0);
    EXPECT_TRUE(refused) << outcome.str();
    database.add_trials(measured_key(), std::span(many).first(1));
  });
  EXPECT_TRUE(writer.succeeds());

  const Database database = Database::open_to_read(path);
  expect_filled(database);
  EXPECT_EQ(database.trials(measured_key()).size(), 2);
  EXPECT_EQ(integrity(), "ok");
}

TEST_F(Processes, WhoeverComesAfterAKilledWriterFindsWhatWasCommitted) {
  fill();
  const std::string committed = read_file(path);
  kill_a_writer_halfway();
  expect_filled(Database::open_to_write(path));
  kill_a_writer_halfway();
  const Database reader = Database::open_to_read(path);
  expect_filled(reader);
  kill_a_writer_halfway();
  expect_filled(reader);
  EXPECT_TRUE(read_file(path) == committed);
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(Processes, AReaderWhoMayNotUndoAKilledWritersWorkSaysWhoCan) {
  fill();
  permit(kWritable, kWritable);  // which the journal inherits
  kill_a_writer_halfway();
  for (const fs::perms on_file : {kReadable, kWritable}) {
    permit(on_file, kReadable);
    EXPECT_TRUE(succeeds_unprivileged(
        [&] { EXPECT_THAT(Action([&] { Database::open_to_read(path); }), fails_with("a write was interrupted")); }));
  }
  permit(kWritable, kWritable);
  expect_filled(Database::open_to_read(path));
}

}  // namespace
}  // namespace gemmtune::test
