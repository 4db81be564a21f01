// Paths and files that can't be used: each gives an error that names the file and the cause, and is left as it was.
#include <sys/stat.h>

#include "tests/db/samples.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;

class Files : public WithDatabasePath {
 protected:
  void expect_refusal(const std::string& cause) const {
    EXPECT_THAT(Action([&] { Database::open_to_read(path); }), fails_with(cause));
    EXPECT_THAT(Action([&] { Database::open_to_write(path); }), fails_with(cause));
  }

  void expect_refusal_without_change(const std::string& cause) const {
    const std::string before = read_file(path);
    expect_refusal(cause);
    EXPECT_TRUE(read_file(path) == before);
    EXPECT_EQ(files_in_folder(), 1);
  }

  /// Spoils a good database with `sql`, and expects `use` to say so.
  void expect_damage(std::string_view sql, const std::string& cause, const std::function<void(Database&)>& use) const {
    SCOPED_TRACE(sql);
    fs::remove(path);
    fill();
    edit(sql);
    const std::string before = read_file(path);
    Database database = Database::open_to_read(path);
    EXPECT_THAT(Action([&] { use(database); }), fails_with(cause));
    EXPECT_TRUE(read_file(path) == before);
  }
};

TEST_F(Files, AMissingFileIsCreatedWithItsFoldersOnlyToWrite) {
  path = folder / "new" / "folder" / "tuned.db";
  EXPECT_THAT(Action([&] { Database::open_to_read(path); }), fails_with("no such file"));
  EXPECT_EQ(files_in_folder(), 0);
  fill();
  EXPECT_EQ(ask("SELECT * FROM pragma_user_version"), "2");
  EXPECT_EQ(ask("SELECT * FROM pragma_journal_mode"), "delete");
}

TEST_F(Files, AnEmptyFileReadsAsEmptyUntilItIsWritten) {
  write_file(path, "");
  const Database reader = Database::open_to_read(path);
  EXPECT_THAT(reader.winners(), IsEmpty());
  EXPECT_THAT(reader.general_kernels(), IsEmpty());
  EXPECT_THAT(reader.trials(measured_key()), IsEmpty());
  EXPECT_FALSE(reader.is_finished(measured_key(), "a"));
  EXPECT_EQ(fs::file_size(path), 0);
  fill();
  EXPECT_EQ(reader.winners().size(), 1);
}

TEST_F(Files, OpeningAndReadingChangeNothing) {
  fill();
  const std::string before = read_file(path);
  EXPECT_EQ(Database::open_to_write(path).winners().size(), 1);
  EXPECT_THAT(Action([&] { Database::open_to_read(path).mark_finished(measured_key(), "a"); }),
              fails_with("read-only"));
  EXPECT_TRUE(read_file(path) == before);
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(Files, NamesThatAreSpecialToSqliteArePlainPaths) {
  const fs::path previous = fs::current_path();
  fs::current_path(folder.path());
  for (const char* name : {":memory:", "file:tuned.db?mode=memory"}) {
    path = name;
    fill();
    EXPECT_EQ(Database::open_to_read(folder / name).winners().size(), 1);
  }
  fs::current_path(previous);
}

TEST_F(Files, APathThatIsNoFileIsRefused) {
  fs::create_directory(path);
  expect_refusal("directory");
  path = folder / "missing/";
  expect_refusal("directory");
  path = folder / "pipe";
  ASSERT_EQ(mkfifo(path.c_str(), S_IRWXU), 0);
  expect_refusal("not a regular file");
  path /= "tuned.db";
  EXPECT_THAT(Action([&] { Database::open_to_write(path); }), fails_with("folder can't be created"));
  path.clear();
  expect_refusal("empty");
  EXPECT_EQ(files_in_folder(), 2);
}

TEST_F(Files, AFileThatIsCutShortIsRefused) {
  fill();
  const std::size_t whole = fs::file_size(path);
  for (const std::size_t size : {whole - 1, whole - 4096, whole / 2, std::size_t{4096}, std::size_t{100}}) {
    SCOPED_TRACE(size);
    fs::resize_file(path, size);
    expect_refusal_without_change("cut short");
  }
}

TEST_F(Files, AFileThatIsNotSqliteIsRefused) {
  for (const std::string& text : {std::string("\n"), std::string("4096x4096x4096\n"), std::string(8192, '\0')}) {
    write_file(path, text);
    expect_refusal_without_change("not an SQLite database");
  }
}

TEST_F(Files, AnotherProgramsFileIsRefused) {
  for (const char* sql : {"CREATE TABLE birds (name)", "PRAGMA user_version = 1", "PRAGMA application_id = 7",
                          "PRAGMA journal_mode = WAL"}) {
    edit(sql);
    expect_refusal_without_change("another program's");
  }
}

TEST_F(Files, ANewerFormatIsRefusedEvenByThoseWhoHaveTheFileOpen) {
  Database database = Database::open_to_write(path);
  edit("PRAGMA user_version = 3");
  expect_refusal_without_change("format 3, newer");
  EXPECT_THAT(Action([&] { (void)database.winners(); }), fails_with("newer"));
  EXPECT_THAT(Action([&] { database.mark_finished(measured_key(), "a"); }), fails_with("newer"));
}

TEST_F(Files, AFileThatLacksATableIsRefused) {
  fill();
  edit("DROP TABLE trials");
  expect_refusal_without_change("no such table");
}

TEST_F(Files, ADamagedWinnerIsReported) {
  const std::pair<const char*, const char*> cases[] = {
      {"UPDATE keys SET m = 0", "M is 0"},
      {"UPDATE keys SET lda = 1", "lda is 1"},
      {"UPDATE keys SET n = 'many'", "n is 'many'"},
      {"UPDATE keys SET arch = 4294967386", "arch is"},
      {"UPDATE keys SET sm_count = 0", "no SMs"},
      {"UPDATE keys SET layout = 'xy'", "unknown layout"},
      {"UPDATE keys SET accumulate = 'f8'", "unknown accumulation"},
      {"UPDATE keys SET gpu = ''; UPDATE winners SET gpu = ''", "an estimate has a time"},
      {"UPDATE winners SET settings = 'BM'", "not NAME=VALUE"},
      {"UPDATE winners SET settings = 'BM=0 BN=256'", "the winner for 512x256x128:nn has 'BM=0'"},
      {"UPDATE winners SET settings = 'BM=100 BN=256'", "`DELETE FROM winners WHERE key_id = 1` drops that row"},
      {"UPDATE winners SET settings = 'BM=128 SMEM=shuffle'", "'SMEM=shuffle'"},
      {"UPDATE winners SET family = ''", "no family"},
      {"UPDATE winners SET status = 'fault'", "failed its trial"},
      {"UPDATE winners SET spill_bytes = 4", "local memory"},
      {"UPDATE winners SET time_us = 9e999", "not finite"},
      {"UPDATE winners SET time_us = NULL", "no time"},
      {"UPDATE winners SET cublas_ratio = 0", "ratio"},
  };
  for (const auto& [sql, cause] : cases) {
    expect_damage(sql, cause, [](Database& database) { (void)database.winners(); });
  }
}

TEST_F(Files, ADamagedTrialOrGeneralKernelIsReported) {
  expect_damage("UPDATE trials SET status = 'lost' || char(10)", "unknown status",
                [](Database& database) { (void)database.trials(measured_key()); });
  expect_damage("UPDATE trials SET registers = -1", "registers",
                [](Database& database) { database.for_each_trial([](const Key&, const Trial&) {}); });
  expect_damage("UPDATE general_kernels SET settings = 'STAGES=-1'", "'STAGES=-1'",
                [](Database& database) { (void)database.general_kernels(); });
  expect_damage("UPDATE general_kernels SET layout = ''", "unknown layout",
                [](Database& database) { (void)database.general_kernels(); });
}

TEST_F(Files, ADamagedKernelIsReported) {
  const auto fetch = [](Database& database) { (void)database.kernel(sample_kernel().hash()); };
  expect_damage("UPDATE kernels SET image = zeroblob(length(image))", "checksum", fetch);
  expect_damage("UPDATE kernels SET recipe = replace(recipe, 'rows=128', 'rows=0')", "checksum", fetch);
  expect_damage("UPDATE kernels SET oldest_driver = 0", "checksum", fetch);
  expect_damage("DELETE FROM kernels", "missing", fetch);
}

TEST_F(Files, ARecipeWithATileSizeOfZeroIsReported) {
  Recipe recipe = sample_recipe();
  recipe.tile_rows = 0;
  const Kernel kernel = sample_kernel("flat", recipe);
  Database database = Database::open_to_write(path);
  ASSERT_TRUE(database.store_winner(winner_with(kernel), kernel, ""));
  EXPECT_THAT(Action([&] { (void)database.kernel(kernel.hash()); }), fails_with("recipe"));
}

TEST_F(Files, StoringAKernelAgainMendsIt) {
  fill();
  edit("UPDATE kernels SET image = x'00'");
  const Kernel kernel = sample_kernel();
  Database database = Database::open_to_write(path);
  ASSERT_TRUE(database.store_winner(winner_with(kernel), kernel, kernel.hash()));
  EXPECT_EQ(database.kernel(kernel.hash()), kernel);
}

TEST_F(Files, LookupReadsNeitherTrialsNorCubins) {
  fill();
  std::string bytes = read_file(path);
  const auto page_size = std::stoul(ask("SELECT * FROM pragma_page_size"));
  for (const char* table : {"trials", "trials_by_key", "kernels"}) {
    const auto page = std::stoul(ask(concat("SELECT rootpage FROM sqlite_master WHERE name = '", table, "'")));
    bytes.replace((page - 1) * page_size, page_size, page_size, '?');
  }
  write_file(path, bytes);

  const Database database = Database::open_to_read(path);
  EXPECT_EQ(database.winners().size(), 1);
  EXPECT_EQ(database.general_kernels().size(), 1);
  EXPECT_THAT(Action([&] { (void)database.trials(measured_key()); }), fails_with("damaged"));
}

}  // namespace
}  // namespace gemmtune::test
