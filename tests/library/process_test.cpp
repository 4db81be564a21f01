// The library from outside: in other processes, as a file, and through `gemmtune lookup`.
#include <nlohmann/json.hpp>

#include "tests/library/mocked.hpp"
#include "tests/program.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune::test {
namespace {

class Processes : public Mocked {
 protected:
  Processes() {
    path = folder / "results.db";
    store_general();
  }

  [[nodiscard]] Ran shell(const std::string& command) const {
    return run_in(folder, "export LD_LIBRARY_PATH='" MOCK_DRIVER_FOLDER "'; client() { '" CLIENT
                          "' \"$@\"; }; gemmtune() { '" GEMMTUNE_PROGRAM "' \"$@\"; }; " +
                              command);
  }

  [[nodiscard]] nlohmann::json lookup(const std::string& command) const {
    const Ran ran = shell(command + " --json");
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    return nlohmann::json::parse(ran.out);
  }

  [[nodiscard]] std::map<std::string, std::int64_t> recorded() const {
    std::map<std::string, std::int64_t> counts;
    for (const WorkloadEntry& entry : read_shapes(folder / "shapes.csv", {}).workload) {
      counts[to_string(entry.problem)] = entry.count;
    }
    return counts;
  }
};

TEST_F(Processes, WithoutAUsableDriverACallSaysWhyAndPrintsNothing) {
  const std::pair<std::string, const char*> cases[] = {{"LD_LIBRARY_PATH= CUDA_VISIBLE_DEVICES=", "NVIDIA driver"},
                                                       {"MOCK_CUDA_VERSION=12020", "CUDA 12.2, but 12.4"},
                                                       {"MOCK_CUDA_GPUS=0", "no CUDA-capable device"}};
  for (const auto& [setting, cause] : cases) {
    const Ran ran = shell("export " + setting + "; client 0 8 8 1 && client 8 8 8 1");
    EXPECT_EQ(ran.exit_code, GEMMTUNE_NO_DRIVER);
    EXPECT_THAT(ran.out, HasSubstr(cause));
    EXPECT_EQ(ran.err, "");
  }
}

TEST_F(Processes, OneThatWasBuiltWithTheFirstReleasesHeaderRunsInFp16) {
  store(tuned, {"winner"});
  const Ran ran = shell("GEMMTUNE_RECORD=shapes.csv '" RELEASED_CLIENT "'");
  EXPECT_EQ(ran.out + ran.err, "80 bytes: match 0, mma BM=128\n");
  EXPECT_EQ(recorded(), (std::map<std::string, std::int64_t>{{"64x128x4096:nn", 1}}));
}

TEST_F(Processes, GoOnWithARecordingOfTheFirstRelease) {
  write_file(folder / "shapes.csv", "m,n,k,layout,lda,ldb,ldc,alignment,accumulate,count\n8,8,8,nn,8,8,8,16,f32,5\n");
  EXPECT_EQ(shell("export GEMMTUNE_RECORD=shapes.csv; client 8 8 8 3 && client 8 8 8 2").exit_code, 0);
  EXPECT_EQ(recorded(), (std::map<std::string, std::int64_t>{{"8x8x8:nn", 10}}));
}

TEST_F(Processes, ManyRecordIntoOneFileWhetherOrNotTheyClose) {
  const Ran ran = shell(
      "export GEMMTUNE_RECORD=shapes.csv; "
      "for i in 1 2 3 4; do client 8 16 32 1000 & client 8 16 32 11 close & client $i 8 8 $i & done; wait");
  EXPECT_EQ(ran.out + ran.err, "");
  EXPECT_EQ(recorded(), (std::map<std::string, std::int64_t>{
                            {"8x16x32:nn", 4044}, {"1x8x8:nn", 1}, {"2x8x8:nn", 2}, {"3x8x8:nn", 3}, {"4x8x8:nn", 4}}));
}

TEST_F(Processes, OneThatIsKilledLeavesAtLeastHalfOfItsCounts) {
  EXPECT_EQ(shell("export GEMMTUNE_RECORD=shapes.csv; client 8 8 8 1000 kill").exit_code, 0);
  EXPECT_GE(recorded().at("8x8x8:nn"), 500);
}

TEST_F(Processes, ARecordingHasAllThatTellsProblemsApart) {
  const Problem odd{5, 7, 9, Layout::tn, Accumulate::f16, 6, 8, 10, false};
  store(odd, {"own"});
  const Variable record("GEMMTUNE_RECORD", folder / "shapes.csv");
  open().gemm(stream, described(odd), a + 1, b, c);
  EXPECT_EQ(recorded(), (std::map<std::string, std::int64_t>{{to_string(odd), 1}}));
}

TEST_F(Processes, ARecordingNeverGoesIntoAnotherKindOfFileOrSilentlyNowhere) {
  const std::string before = read_file(path);
  for (const std::filesystem::path& file : {path, folder / "missing/shapes.csv"}) {
    const Variable record("GEMMTUNE_RECORD", file);
    EXPECT_THAT([&] { run(open(), tuned); }, gives_status(GEMMTUNE_BAD_FILE, {"GEMMTUNE_RECORD", file}));
  }
  EXPECT_TRUE(read_file(path) == before);
}

TEST_F(Processes, TheLibraryExportsOnlyItsInterfaceAndNeedsLittle) {
  EXPECT_EQ(
      shell("nm -D --defined-only '" LIBRARY "' | cut -d' ' -f3 | LC_ALL=C sort | xargs").out,
      "gemmtune_close gemmtune_compare gemmtune_gemm gemmtune_hgemm gemmtune_last_error gemmtune_lookup gemmtune_open "
      "gemmtune_open_with gemmtune_parameter gemmtune_prepare gemmtune_record\n");
  const std::string needed = shell("readelf -d '" LIBRARY "' | grep NEEDED; nm -C '" LIBRARY "'").out;
  EXPECT_THAT(needed, HasSubstr("libsqlite3"));
  for (const char* other : {"spdlog", "CLI::", "libfmt", "libcublas", "libcuda", "libnvrtc"}) {
    EXPECT_EQ(needed.find(other), std::string::npos) << other;
  }
}

TEST_F(Processes, TheLookupCommandSaysWhatTheLibraryDoes) {
  store(tuned, {"own", 4});
  const nlohmann::json found = lookup("gemmtune lookup --shape 64x128x4096");
  const Handle handle = open();
  const Choice choice = handle.lookup(described(tuned));
  const nlohmann::json expected{{"m", 64},
                                {"n", 128},
                                {"k", 4096},
                                {"layout", "nn"},
                                {"arch", "sm_86"},
                                {"gpu", choice.gpu},
                                {"family", choice.family},
                                {"origin", "measured"},
                                {"time_us", choice.time_us},
                                {"registers", 168},
                                {"local_bytes", 0},
                                {"match", "exact"},
                                {"blocks", choice.blocks},
                                {"scratch_bytes", choice.scratch_bytes}};
  for (const auto& field : expected.items()) EXPECT_EQ(found.at(field.key()), field.value()) << field.key();
  EXPECT_EQ(found.at("config").at("SPLIT_K").dump(), choice.parameter("SPLIT_K"));
  EXPECT_THAT(shell("gemmtune lookup --shape 64x128x4096").out,
              testing::ContainsRegex("exact: measured on this GPU.*12.50 us.*1.250 times as fast as cuBLAS"));
}

TEST_F(Processes, TheLookupCommandNeedsNoGpuForANamedArchitecture) {
  store(tuned, {"own"});
  const std::string command = "export MOCK_CUDA_GPUS=0; gemmtune lookup --shape ";
  EXPECT_EQ(lookup(command + "64x128x4096 --arch sm_86").at("match"), "same_arch");
  const nlohmann::json nearest = lookup(command + "8x8x8 --arch sm_86 --never-compile");
  EXPECT_EQ(nearest.at("match"), "nearest");
  EXPECT_TRUE(nearest.at("gpu").is_null() && nearest.at("time_us").is_null());
  const nlohmann::json compiled = lookup(command + "8x8x8 --arch sm_80");
  EXPECT_EQ(compiled.at("match"), "default");
  EXPECT_GT(compiled.at("registers"), 0);

  const Ran nameless = shell(command + "8x8x8");
  EXPECT_EQ(nameless.exit_code, 2);
  EXPECT_THAT(nameless.err, HasSubstr("--arch"));
}

TEST_F(Processes, StoredTextNeverReachesTheTerminalAsAControl) {
  store(tuned, {"own"},
        {86,
         "A\x1b[2J\xc2\x9b"
         "2J\nforged line",
         82});
  edit(
      "INSERT INTO trials SELECT NULL, key_id, gpu, family || char(27), settings, status, reason, source_hash, "
      "compiler, "
      "driver, registers, stack_bytes, spill_bytes, time_us, spread, samples, method, made_at FROM winners");
  for (const char* command : {"show", "show --trials", "show --json", "lookup --shape 64x128x4096",
                              "lookup --shape 65x128x4096", "inspect --shape 64x128x4096"}) {
    const Ran ran = shell(concat("gemmtune ", command));
    EXPECT_THAT(ran.out + ran.err, HasSubstr("2J")) << command;
    for (const char* control : {"\x1b", "\xc2\x9b", "\nforged"})
      EXPECT_THAT(ran.out + ran.err, testing::Not(HasSubstr(control))) << command;
  }
}

TEST_F(Processes, TheLookupCommandReportsADamagedCubin) {
  edit("UPDATE kernels SET image = x'00'");
  const Ran ran = shell("gemmtune lookup --shape 8x8x8 --never-compile");
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, testing::AllOf(HasSubstr("results.db"), HasSubstr("checksum")));
}

}  // namespace
}  // namespace gemmtune::test
