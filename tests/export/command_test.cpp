// What `gemmtune export` selects, refuses and leaves behind.
#include "kernel_templates/space.hpp"
#include "tests/export/exporting.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Export : public Exporting {
 protected:
  void expect_failure(const std::string& arguments, int exit_code, const std::string& cause) const {
    write_file(folder / "old.hpp", "as it was");
    const Ran ran = run_export("-o old.hpp " + arguments);
    EXPECT_EQ(ran.exit_code, exit_code) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(read_file(folder / "old.hpp"), "as it was") << arguments;
  }
};

TEST_F(Export, GivesTheSameBytesForTheSameResultsInAnyOrder) {
  const auto all_kinds = [this] { return exported("") + exported("--with-kernels"); };
  store(measured_key(1), sample_kernel("one"));
  store(measured_key(2), sample_kernel("two"));
  const std::string first = all_kinds();
  fs::remove(folder / "results.db");
  store(measured_key(2), sample_kernel("two"));
  store(measured_key(1), sample_kernel("one"));
  EXPECT_EQ(all_kinds(), first);
  exported("--shape 2x256x128 --shape 1x256x128 -o file.hpp");
  EXPECT_EQ(read_file(folder / "file.hpp"), exported(""));
}

TEST_F(Export, MarksEstimatesAndRefusesThemOnRequest) {
  store(measured_key());
  store(estimated_key());
  for (const std::string kind : {"", "--with-kernels", "--defines --shape 512x256x128 --arch 86"}) {
    EXPECT_THAT(exported(kind), HasSubstr("ESTIMATED for sm_86"));
    expect_failure(kind + " --require-measured", 1, "only an estimate for 512x256x128:nn on sm_86");
  }
  EXPECT_THAT(exported("--require-measured --arch sm_90"), Not(HasSubstr("ESTIMATED")));
}

TEST_F(Export, LeavesOutAnEstimateThatWasMeasuredSince) {
  store(measured_key());
  store(Key{{90, "", 0}, measured_key().problem, ""});
  EXPECT_THAT(exported("--require-measured"), Not(HasSubstr("ESTIMATED")));
}

TEST_F(Export, SaysWhichShapesItLacks) {
  store(measured_key());
  const std::string shapes = "--shape 512x256x128 --shape 7x7x7";
  EXPECT_THAT(run_export(shapes).err, HasSubstr("no winner for 7x7x7:nn"));
  expect_failure(shapes + " --require-measured", 1, "no winner for 7x7x7:nn");
}

TEST_F(Export, FailsWithNothingToExport) {
  expect_failure("", 2, "no such file");
  store(measured_key());
  for (const char* filter : {"--arch 86", "--family simt", "--shape 1x1x1", "--accumulate f16", "--gpu A10"})
    expect_failure(filter, 1, "nothing to export");
}

TEST_F(Export, RefusesBadUsage) {
  store(measured_key());
  for (const char* name : {"", "1st", "a-b", "a b", "class", "a::new", "a::", "::a", "a:::b", "a:b", "std", "a::std",
                           "gemmtune", "linux", "_Mine", "a__b", "main", "caf\xc3\xa9", "a{}namespace b"})
    expect_failure(concat("--namespace '", name, "'"), 2, "bad namespace");
  expect_failure("--defines", 2, "takes one shape");
  expect_failure("--defines --shape 512x256x128 --with-kernels", 2, "choose one");
  expect_failure("--defines --shape 512x256x128 --namespace a", 2, "no --namespace");
}

TEST_F(Export, DefinesOneGpusConfigAndSaysWhatItMeans) {
  store(measured_key());
  EXPECT_THAT(exported("--defines --shape 512x256x128"),
              AllOf(HasSubstr("\n#define BM 128 "), ContainsRegex("\n#define SMEM 2 [^\n]*swizzle"),
                    HasSubstr("mma family, where TM x TN is the tile that a warp computes"),
                    HasSubstr("\n#define GEMMTUNE_BLOCKS 8\n")));
  store(Key{{90, "NVIDIA H200", 132}, measured_key().problem, ""});
  expect_failure("--defines --shape 512x256x128", 2, "choose with --gpu from");
  EXPECT_THAT(exported("--defines --shape 512x256x128 --gpu 'NVIDIA H200'"), HasSubstr("measured on \"NVIDIA H200\""));
}

TEST_F(Export, RefusesAParameterThatCannotNameAMacro) {
  Winner winner = winner_with(sample_kernel());
  winner.trial.config = {"retired", {{"X(y)", "1"}}};
  store(winner);
  expect_failure("--defines --shape 512x256x128", 2, "can't name a macro");
}

TEST_F(Export, SkipsARecipeThatIsTooNew) {
  Recipe recipe = sample_recipe();
  recipe.version = kRecipeVersion + 1;
  store(measured_key(777), sample_kernel("future", recipe));
  expect_failure("--with-kernels", 1, "newer gemmtune");
  store(measured_key());
  EXPECT_THAT(exported(""), AllOf(HasSubstr("512x256x128"), Not(HasSubstr("777x256x128"))));
}

TEST_F(Export, RefusesADamagedCubin) {
  store(measured_key());
  sqlite::Connection(folder / "results.db", sqlite::Access::write).execute("UPDATE kernels SET image = x'00'");
  expect_failure("--with-kernels", 2, "results.db");
}

TEST_F(Export, LeavesTheOldFileAloneWhenTheNewOneDoesNotFit) {
  store(measured_key());
  fs::create_directory(folder / "include");
  write_file(folder / "include/old.hpp", "as it was");
  const Ran ran = run_in(folder, "trap '' XFSZ; ulimit -f 2; '" GEMMTUNE_PROGRAM "' export -o include/old.hpp");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.err, HasSubstr("can't write include/old.hpp"));
  EXPECT_EQ(run_in(folder, "ls -A include; cat include/old.hpp").out, "old.hpp\nas it was");
}

TEST_F(Export, RefusesPlacesThatAreNotForAHeader) {
  store(measured_key());
  const std::string before = read_file(folder / "results.db");
  for (const char* place : {"./results.db", "missing/new.hpp", ".", "''"})
    EXPECT_EQ(run_export(concat("-o ", place)).exit_code, 2) << place;
  EXPECT_EQ(read_file(folder / "results.db"), before);
}

TEST_F(Export, ReplacesNoDatabaseAndNoFileThatItReads) {
  store(measured_key());
  fs::copy_file(folder / "results.db", folder / "h200.db");
  sqlite::Connection(folder / "notes", sqlite::Access::write).execute("CREATE TABLE birds (name)");
  write_file(folder / "s.csv", "m,n,k\n512,256,128\n");
  fs::create_hard_link(folder / "s.csv", folder / "link");
  write_file(folder / "config.json",
             R"({"model_type": "gpt2", "n_embd": 64, "n_layer": 1, "n_head": 1, "vocab_size": 128})");
  const std::pair<const char*, const char*> cases[] = {
      {"h200.db", "-o h200.db"},
      {"h200.db", ">> h200.db"},
      {"h200.db", "-o h200.db-journal"},
      {"notes", "-o notes"},
      {"s.csv", "--shapes s.csv -o s.csv"},
      {"s.csv", "--shapes link -o ./s.csv"},
      {"s.csv", "--shapes - -o s.csv < s.csv"},
      {"config.json", "--shapes s.csv --model . --tokens 1 -o config.json"}};
  for (const char* command : {"export ", "report "}) {
    for (const auto& [file, arguments] : cases) {
      const std::string before = read_file(folder / file);
      const Ran ran = run_in(folder, concat("'" GEMMTUNE_PROGRAM "' ", command, arguments));
      EXPECT_EQ(ran.exit_code, 2) << command << arguments;
      EXPECT_THAT(ran.err, HasSubstr("name another file with -o"));
      ASSERT_TRUE(read_file(folder / file) == before) << command << arguments;
    }
  }
}

TEST_F(Export, WritesThroughADescriptorWhereItStands) {
  store(measured_key());
  const std::string header = exported("");
  const std::pair<const char*, const char*> cases[] = {
      {"/dev/stdout", ">>"}, {"/dev/stdout", ">"}, {"/dev/fd/5", "5>"}, {"/proc/$$/fd/1", ">>"}, {"job.log", ">"}};
  for (const auto& [place, redirection] : cases) {
    const std::string to_log = redirection[0] == '5' ? " >&5; " : "; ";
    run_in(folder, concat("rm -f job.log; { echo before", to_log, "'" GEMMTUNE_PROGRAM "' export -o ", place,
                          "; echo after", to_log, "} ", redirection, " job.log"));
    EXPECT_TRUE(read_file(folder / "job.log") == concat("before\n", header, "after\n")) << place << redirection;
  }
}

TEST_F(Export, RefusesAConfigThatIsNotItsKernels) {
  fs::copy_file(FORMAT_1_FIXTURE, folder / "results.db");
  EXPECT_THAT(exported(""), HasSubstr("512x512x512"));
  const auto set_parts_of_k = [this](std::string_view from, std::string_view to) {
    sqlite::Connection(folder / "results.db", sqlite::Access::write)
        .execute(
            concat("UPDATE winners SET settings = replace(settings, ' SPLIT_K=", from, " ', ' SPLIT_K=", to, " ')"));
  };
  set_parts_of_k("1", "2");
  expect_failure("", 2, "its config doesn't describe its kernel");
  sqlite::Connection(folder / "results.db", sqlite::Access::write)
      .execute("UPDATE winners SET settings = replace(settings, 'BM=', 'BMM=')");
  set_parts_of_k("2", "1");
  expect_failure("", 2, "its config doesn't describe its kernel");
  set_parts_of_k("1", "0");
  for (const char* kind : {"", "--with-kernels", "--defines --shape 512x512x512"}) expect_failure(kind, 2, "damaged");
}

TEST_F(Export, RoutesAnEstimatesProblemToABetterMeasuredNeighbour) {
  fs::copy_file(FORMAT_1_FIXTURE, folder / "results.db");
  const Key key{{90, "", 0}, dense_problem(500, 512, 512), ""};
  Winner estimate = winner_with(sample_kernel(), key);
  std::mt19937 random(1);
  estimate.trial.config =
      Space(family_named("simt"), make_task(key.problem, arch_of(90).typical_gpu())).sample(random)->config();
  store(estimate);
  EXPECT_THAT(exported("--with-kernels --shape 500x512x512"),
              ContainsRegex("\\{500, 512, 512,[^\n]*the winner of 512x512x512:nn\n[^\n]*ESTIMATED"));
}

TEST_F(Export, KeepsAKernelForEachDriverThatTheDatabaseServes) {
  Kernel newer = sample_kernel("newer");
  newer.oldest_driver = 13000;
  store(measured_key(), sample_kernel());
  ASSERT_TRUE(database().store_winner(winner_with(newer), newer, database().winners().at(0).kernel_hash));
  EXPECT_THAT(exported("--with-kernels"), ContainsRegex("kImage0, [^\n]*13000},\n *\\{kImage1, [^\n]*12040},"));
}

TEST_F(Export, WritesThroughLinksAndPipesAndKeepsPermissions) {
  store(measured_key());
  write_file(folder / "real.hpp", "old");
  fs::permissions(folder / "real.hpp", fs::perms::owner_all);
  fs::create_symlink("real.hpp", folder / "link.hpp");
  exported("-o link.hpp");
  EXPECT_EQ(read_file(folder / "real.hpp"), exported("-o /dev/stdout | cat"));
  EXPECT_THAT(read_file(folder / "real.hpp"), HasSubstr("kConfigs"));
  EXPECT_EQ(fs::status(folder / "real.hpp").permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace gemmtune::test
