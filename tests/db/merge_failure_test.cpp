// A merge makes its whole change or none, and only ever reads its inputs.
#include <sys/resource.h>

#include "tests/db/child.hpp"
#include "tests/db/merging.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;

class MergeSafety : public WithFilesToMerge {
 protected:
  void SetUp() override {
    tune("good", measured_key(2), sample_kernel("good"));
    tune("out", measured_key(1), sample_kernel("out"));
    before = read_file(path);
  }

  void make_bad_file() {
    fs::remove(folder / "bad");
    tune("bad", measured_key(), sample_kernel());
  }

  /// Of `path`, which comes after a good input.
  void expect_refusal(const std::string& cause) {
    SCOPED_TRACE(cause);
    EXPECT_THAT(Action([&] { merge({"good", "bad"}, "out"); }), fails_with(cause));
    EXPECT_THAT(Action([&] { merge({"good", "bad"}, "new"); }), fails_with(cause));
    EXPECT_TRUE(read_file(folder / "out") == before);
    EXPECT_FALSE(fs::exists(folder / "new"));
  }

  /// Merges until the output has grown by a little, and then gets SIGXFSZ. Its temporary tables are too small for that.
  void merge_with_little_room(void (*on_signal)(int)) {
    std::signal(SIGXFSZ, on_signal);
    const rlimit tight{before.size() + 10'000, before.size() + 10'000};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    merge({"good", "large"}, "out");
  }

  void make_large_file() { add_trials("large", std::vector(1000, 1.0), "2030-01-01 00:00:00"); }

  std::string before;
};

TEST_F(MergeSafety, AFileThatIsNoDatabaseOfOursIsRefused) {
  path = folder / "bad";
  expect_refusal("no such file");
  write_file(path, "m,n,k\n");
  expect_refusal("not an SQLite database");
  fs::remove(path);
  edit("CREATE TABLE notes (text)");
  expect_refusal("another program's");
  make_bad_file();
  edit("PRAGMA user_version = 99");
  expect_refusal("upgrade gemmtune");
  make_bad_file();
  fs::resize_file(path, fs::file_size(path) / 2);
  expect_refusal("damaged");
}

TEST_F(MergeSafety, DamageAnywhereInAnInputIsRefused) {
  const std::pair<const char*, const char*> damages[] = {
      {"UPDATE kernels SET image = x'00'", "doesn't match its checksum"},
      {"INSERT INTO kernels SELECT 'unused', oldest_driver, recipe, image FROM kernels", "doesn't match its checksum"},
      {"DELETE FROM kernels", "is missing"},
      {"UPDATE trials SET status = 'great'", "unknown status"},
      {"UPDATE trials SET time_us = -1", "damaged"},
      {"UPDATE winners SET registers = 'many'", "registers"},
      {"UPDATE keys SET m = 0", "damaged"},
  };
  for (const auto& [sql, cause] : damages) {
    make_bad_file();
    edit(sql);
    expect_refusal(cause);
  }
}

TEST_F(MergeSafety, ADamagedOutputIsRefusedToo) {
  edit("UPDATE kernels SET image = x'00'");
  before = read_file(path);
  EXPECT_THAT(Action([&] { merge({"good"}, "out"); }), fails_with("checksum"));
  EXPECT_TRUE(read_file(path) == before);
}

TEST_F(MergeSafety, AFullDiskLeavesTheOutputAsItWas) {
  make_large_file();
  path = folder / "out";
  const Child merger([&] { EXPECT_THAT(Action([&] { merge_with_little_room(SIG_IGN); }), fails_with<Error>("disk")); });
  EXPECT_TRUE(merger.succeeds());
  EXPECT_EQ(Database::open_to_read(path).winners().size(), 1);
  EXPECT_TRUE(read_file(path) == before);
}

TEST_F(MergeSafety, AKillInMidWriteIsUndoneAndTheMergeCanBeRepeated) {
  make_large_file();
  const Child merger([&] { merge_with_little_room([](int /*signal*/) { std::raise(SIGKILL); }); });
  ASSERT_TRUE(merger.is_killed());
  ASSERT_TRUE(read_file(folder / "out") != before);
  EXPECT_EQ(Database::open_to_read(folder / "out").winners().size(), 1);
  EXPECT_TRUE(read_file(folder / "out") == before);
  EXPECT_EQ(merge({"good", "large"}, "out").trials.total, 1002);
}

TEST_F(MergeSafety, AReadOnlyInputInAReadOnlyFolderWillDo) {
  const ScratchFolder elsewhere;
  const std::string input = read_file(folder / "good");
  fs::permissions(elsewhere.path(), fs::perms::all);
  for (const fs::path& place : {folder / "good", folder.path()}) fs::permissions(place, static_cast<fs::perms>(0555));
  EXPECT_TRUE(succeeds_unprivileged([&] { EXPECT_EQ(merge({"good"}, elsewhere / "out").winners.total, 1); }));
  EXPECT_TRUE(read_file(folder / "good") == input);
}

// Comparing trials in SQL takes several times their size in temporary files.
TEST_F(MergeSafety, OneOfNothingNewSortsNoTrialsAndSoNeedsNoRoom) {
  add_trials("large", {1}, "2030-01-01 00:00:00");
  for (int doubling = 0; doubling < 15; ++doubling)
    edit(concat("INSERT INTO trials (key_id, gpu, ", rows::kTrial, ") SELECT key_id, gpu, ", rows::kTrial,
                " FROM trials"));
  merge({"large"}, "out");
  const Child merger([&] {
    const rlimit tight{1 << 20, 1 << 20};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    EXPECT_EQ(merge({"large"}, "out").trials.added, 0);
  });
  EXPECT_TRUE(merger.succeeds());
}

TEST_F(MergeSafety, MergesIntoEachOtherAtOnceBothSucceed) {
  const Child one([&] { merge({"good"}, "out"); });
  const Child other([&] { merge({"out"}, "good"); });
  EXPECT_TRUE(one.succeeds());
  EXPECT_TRUE(other.succeeds());
  const std::string out = content();
  path = folder / "good";
  EXPECT_EQ(content(), out);
}

}  // namespace
}  // namespace gemmtune::test
