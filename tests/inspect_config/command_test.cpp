// What `gemmtune inspect` says of a config, with the real compiler and no GPU.
#include "db/database.hpp"
#include "tests/inspect_config/inspecting.hpp"

namespace gemmtune::test {
namespace {

class InspectConfig : public Inspecting {
 protected:
  /// Stores an estimate for 64x96x128 on sm_86.
  Winner search() {
    const Ran ran = gemmtune("search --arch sm_86 --shape 64x96x128 --set SMEM=pad" + kSimt);
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    return database().winners().at(0);
  }

  /// Stores it as if it had been measured too.
  Winner measured(Winner winner) {
    winner.key.target = {86, "NVIDIA A10", 72};
    winner.trial.timing = Timing{12.5, 0.01, 40, "graphs"};
    EXPECT_TRUE(database().store_winner(winner, database().kernel(winner.kernel_hash), ""));
    return winner;
  }

  Database database() { return Database::open_to_write(folder_ / "results.db"); }
};

Json named(const Json& array, const std::string& field, const std::string& value) {
  for (const Json& item : array) {
    if (item.at(field) == value) return item;
  }
  throw Error(concat("no ", field, " is ", value, " in ", array.dump()));
}

TEST_F(InspectConfig, GivesResourcesOccupancyAndWavesAndCreatesNoDatabase) {
  const std::string arguments = "--arch sm_86 --shape 1024x1024x256" + kMma;
  const Json found = inspect_json(arguments);
  EXPECT_EQ(found["status"], "ok");
  EXPECT_EQ(found["threads"], 128);
  EXPECT_EQ(found["shared_bytes"], 2 * (64 + 64) * 64 * 2);
  EXPECT_GE(found["registers"], 32);
  EXPECT_EQ(found["stack_bytes"], 0);
  EXPECT_EQ(found["occupancy"]["blocks_per_sm"], 3);
  EXPECT_EQ(found["occupancy"]["limited_by"], Json{"shared_memory"});
  EXPECT_EQ(found["waves"]["blocks"], 16 * 16);
  EXPECT_EQ(found["time_us"], nullptr);
  EXPECT_THAT(found["chosen"], AllOf(::testing::Contains("SMEM"), Not(::testing::Contains("BM"))));
  EXPECT_THAT(inspect(arguments).out,
              AllOf(HasSubstr("3 blocks per SM, 12 of 48 warps (25%), limited by shared memory"),
                    HasSubstr("256 blocks in 2 waves of 246, the last 4% full")));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
}

TEST_F(InspectConfig, FindsThatPlainLinesOf128BytesConflictEightWaysAndRecommendsTheSwizzle) {
  const std::string arguments = "--arch sm_86 --shape 64x64x640 --set SMEM=plain" + kMma;
  const Json found = inspect_json(arguments);

  // Four warps load two fragments in each of 10 x 4 rounds, and in one round ahead. A fragment is four matrices.
  constexpr int kLoads = 4 * 2 * 41;
  const Json loads = named(found["shared_accesses"], "name", "load A");
  EXPECT_EQ(loads["instruction"], "ldmatrix");
  EXPECT_EQ(loads["instructions"], kLoads);
  EXPECT_EQ(loads["ways"], 8);
  EXPECT_EQ(loads["conflicts"], kLoads * 4 * 7);

  const Json pad = named(found["smem_variants"], "smem", "pad");
  const Json swizzle = named(found["smem_variants"], "smem", "swizzle");
  EXPECT_LT(pad["wavefronts"], found["shared_total"]["wavefronts"]);
  EXPECT_EQ(pad["shared_bytes"], 2 * (64 + 64) * 72 * 2);
  EXPECT_EQ(swizzle["conflicts"], 0);
  EXPECT_EQ(swizzle["shared_bytes"], found["shared_bytes"]);
  EXPECT_THAT(inspect(arguments).out,
              AllOf(ContainsRegex("load A +ldmatrix +16 +8-way"), HasSubstr("choose swizzle.")));
}

// The figures are Nsight Compute's, from docs/performance.md.
TEST_F(InspectConfig, CountsTheSectorsThatPaddingFetchesTwice) {
  const Json variants = inspect_json(
      "--arch sm_90 --shape 1024x1024x1024" +
      flags_for("mma BM=128 BN=128 BK=32 TM=64 TN=32 STAGES=3 SLICES=1 SPLIT_K=1 STREAM_K=0"))["smem_variants"];
  EXPECT_EQ(named(variants, "smem", "pad")["sectors"], 1'572'864);
  EXPECT_EQ(named(variants, "smem", "pad")["ideal_sectors"], 1'048'576);
  EXPECT_EQ(named(variants, "smem", "swizzle")["sectors"], 1'048'576);
}

TEST_F(InspectConfig, CountsNothingThatTheHardwareAddressesAndSaysThatWgmmaCannotPad) {
  const Json found = inspect_json("--arch sm_90" + kWgmma);
  EXPECT_EQ(named(found["shared_accesses"], "name", "load A")["conflicts"], nullptr);
  EXPECT_EQ(named(found["smem_variants"], "smem", "pad")["reason"], "wgmma can't read padded tiles");
  EXPECT_THAT(inspect("--arch sm_90" + kWgmma).out, AllOf(HasSubstr("isn't counted"), Not(HasSubstr("choose"))));
}

TEST_F(InspectConfig, NamesTheLimitThatPrunesAConfig) {
  const std::string large = "--arch sm_86" + flags_for("mma BM=128 BN=256 BK=64 STAGES=3");
  const Json found = inspect_json(large, 1);
  EXPECT_EQ(found["status"], "pruned");
  EXPECT_EQ(found["reason"], "it needs more shared memory than the limit of 99 KiB");
  EXPECT_EQ(found["shared_bytes"], 3 * (128 + 256) * 64 * 2);
  EXPECT_EQ(found["registers"], nullptr);
  EXPECT_THAT(inspect(large).out, ContainsRegex("pruned.*99 KiB.*147,456 bytes"));

  EXPECT_EQ(inspect_json("--arch sm_86" + flags_for("mma BM=64 TM=48"), 1)["reason"], "TM doesn't divide BM");
  EXPECT_EQ(inspect_json("--arch sm_90" + flags_for("wgmma SMEM=pad"), 1)["reason"], "wgmma can't read padded tiles");
  EXPECT_THAT(inspect_json("--arch sm_86 --max-smem 16KiB" + kMma, 1)["reason"], HasSubstr("limit of 16 KiB"));
}

TEST_F(InspectConfig, FillsInValuesThatDoNotSpill) {
  // The cost model's favourite here is a tile of 192 x 256, which does.
  EXPECT_EQ(inspect("--arch sm_90 --emit cubin" + flags_for("wgmma SMEM=plain")).exit_code, 0);
}

TEST_F(InspectConfig, ShowsAdviceThatSettingAParameterWaives) {
  const Json found = inspect_json("--arch sm_86 --shape 64x64x64 --set BAND=8" + kSimt);
  const Json rule = named(found["broken_rules"], "parameter", "BAND");
  EXPECT_EQ(rule["kind"], "advice");
  EXPECT_EQ(rule["waived"], true);
}

TEST_F(InspectConfig, ExplainsLocalMemoryAndFindsATwinWithout) {
  const std::string rolled = "--arch sm_86 --set UNROLL=1" + kSimt;
  const Json found = inspect_json(rolled, 1);
  EXPECT_EQ(found["status"], "local_memory");
  EXPECT_GE(found["stack_bytes"], 4 * 4 * 4);
  EXPECT_EQ(found["spill_store_bytes"], 0);
  EXPECT_EQ(found["clean_twin"]["UNROLL"], "full");
  EXPECT_THAT(inspect(rolled).out, AllOf(HasSubstr("run-time index"), HasSubstr("kernel_templates/simt/kernel.cuh:"),
                                         HasSubstr("with UNROLL=full")));
  EXPECT_THAT(inspect("--arch sm_86 --family simt --set UNROLL=1").out,
              AllOf(HasSubstr("not fully unrolled"), ::testing::Not(::testing::ContainsRegex("flips|which branches"))));
}

TEST_F(InspectConfig, TakesTheStoredWinnerAndPrefersAMeasuredOneWithoutChangingTheFile) {
  const Winner estimate = search();
  Json found = inspect_json("--shape 64x96x128");
  EXPECT_EQ(found["stored"], true);
  EXPECT_EQ(found["origin"], "estimated");
  EXPECT_EQ(found["config"]["SMEM"], "pad");
  EXPECT_EQ(found["registers"], estimate.trial.registers);

  measured(estimate);
  const std::string before = read_file(folder_ / "results.db");
  found = inspect_json("--shape 64x96x128");
  EXPECT_EQ(found["time_us"], 12.5);
  EXPECT_EQ(found["waves"]["sm_count"], 72);
  EXPECT_EQ(inspect("--shape 64x96x128 --emit cubin").out, database().kernel(estimate.kernel_hash).image);
  EXPECT_EQ(read_file(folder_ / "results.db"), before);
}

TEST_F(InspectConfig, SaysSoWhereNoWinnerIsStored) {
  search();
  const Ran ran = inspect("--arch sm_86 --shape 32x32x32 --json");
  EXPECT_THAT(ran.err, HasSubstr("has no winner for 32x32x32:nn on sm_86, so this is the cost model's choice"));
  EXPECT_EQ(Json::parse(ran.out)["stored"], false);
}

TEST_F(InspectConfig, StillDescribesAWinnerThatTheTemplatesHaveLost) {
  Winner old = search();
  old.trial.config = parse_config("simt", "BM=32 RETIRED=1");
  measured(old);
  const Json found = inspect_json("--shape 64x96x128");
  EXPECT_EQ(found["stale"], true);
  EXPECT_EQ(found["threads"], 64);
  EXPECT_EQ(found["shared_accesses"], Json::array());
  EXPECT_THAT(inspect("--shape 64x96x128 --emit cuda").err, HasSubstr("--emit cubin still works"));
}

TEST_F(InspectConfig, RecallsAFailureOnAGpuUntilTheTemplatesChange) {
  const Winner winner = measured(search());
  const std::string arguments = "--shape 64x96x128" + flags_for(to_string(winner.trial.config));
  Trial wrong = winner.trial;
  wrong.status = Status::wrong_result;
  wrong.reason = "C[3, 5] is \x1b[2Jwrong";
  wrong.timing.reset();
  Winner successor = winner;
  successor.trial.source_hash = "another config's";
  ASSERT_TRUE(database().store_winner(successor, database().kernel(winner.kernel_hash), winner.kernel_hash));
  database().add_trials(winner.key, std::vector{wrong});
  const Ran ran = inspect(arguments);
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("rejected (wrong_result): C[3, 5] is"), HasSubstr("on NVIDIA A10"),
                             Not(HasSubstr("\x1b"))));

  wrong.source_hash = "0123";
  database().add_trials(winner.key, std::vector{wrong});
  EXPECT_EQ(named(inspect_json(arguments)["trials"], "status", "wrong_result")["stale"], true);
}

TEST_F(InspectConfig, NeedsAGpuToTime) {
  const Ran ran = inspect("--arch sm_86 --time" + kSimt);
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.err, HasSubstr("this needs an sm_86 GPU"));
  EXPECT_EQ(ran.out, "");
}

TEST_F(InspectConfig, RefusesBadUsageByItsCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "name what to inspect"},
      {"--family mma", "name an architecture"},
      {"--arch 86 --family wgmma", "choose from simt, mma"},
      {"--arch 86 --set BM=64,128", "one value of BM"},
      {"--arch 86 --set BM=65", "unknown value"},
      {"--arch 90 --set SLICES=2 --set SWAP=1", "no one family"},
      {"--arch 86 --shape 8x8x8 --shape 9x9x9", "one shape"},
      {"--arch 86 --family mma -D X=1", "-D is for a CUDA file"},
      {"--arch 86 --family mma -o k.cu", "-o is for --emit"},
      {"--arch 86 --family mma --emit sass", "choose cuda, ptx or cubin"},
      {"--arch 86 --family mma --emit ptx --json", "give --emit a file"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Ran ran = inspect(arguments);
    EXPECT_EQ(ran.exit_code, 2) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(ran.out, "") << arguments;
  }
}

}  // namespace
}  // namespace gemmtune::test
