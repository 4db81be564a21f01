// The program itself, with the real compiler and no GPU.
#include <nlohmann/json.hpp>

#include "tests/matchers.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ContainsRegex;
using Json = nlohmann::json;

constexpr const char* kSmallSpace =
    " --family simt --set BM=32 --set BN=32 --set BK=16 --set TM=4 --set TN=4 --set SPLIT_K=1";

class Program : public ::testing::Test {
 protected:
  Ran gemmtune(const std::string& arguments) {
    return run_in(folder_, "CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' " + arguments);
  }

  ScratchFolder folder_;
};

TEST_F(Program, TakesACardByItsName) {
  const Ran search = gemmtune(std::string("search --gpu a10 --shape 64x96x128 --shape 128x96x128") + kSmallSpace);
  ASSERT_EQ(search.exit_code, 0) << search.err;
  EXPECT_THAT(search.out, HasSubstr("A10"));
  EXPECT_THAT(gemmtune("lookup --gpu 'NVIDIA A10' --shape 64x96x128").out, ContainsRegex("estimated.*for the A10"));
  EXPECT_THAT(gemmtune("inspect --gpu A10 --shape 64x96x128").out, ContainsRegex("A10.*72 SMs"));
  EXPECT_THAT(gemmtune("lookup --gpu 'RTX 3060' --shape 100x96x128").out,
              ::testing::AllOf(HasSubstr("compiled on first use"), ::testing::Not(HasSubstr("nothing is compiled"))));
  EXPECT_THAT(gemmtune("search --gpu A11").err, ContainsRegex("unknown card.*A10"));
}

TEST_F(Program, EstimatesWithoutAGpuAndSaysSo) {
  write_file(folder_ / "shapes.csv", "name,class,m,n,k,layout\n\"a \"\"quoted\"\" name\",small,64,96,128,nt\n");
  const std::string search = std::string("search --arch 8.6 --shapes shapes.csv") + kSmallSpace;
  const Ran first = gemmtune(search);
  ASSERT_EQ(first.exit_code, 0) << first.err;
  EXPECT_THAT(first.err, HasSubstr("estimates, neither checked nor timed"));
  EXPECT_THAT(first.err, ::testing::Not(HasSubstr("\r")));
  EXPECT_THAT(first.out,
              ContainsRegex("enumerated.*pruned.*2  compiled.*local memory.*wrong.*0  timed.*Estimated for sm_86"));

  const Ran again = gemmtune(search + " --json");
  EXPECT_THAT(again.err, HasSubstr("tuned already"));
  const Json winner = Json::parse(again.out).at(0);
  const Json expected{{"m", 64},
                      {"n", 96},
                      {"k", 128},
                      {"layout", "nt"},
                      {"arch", "sm_86"},
                      {"gpu", nullptr},
                      {"family", "simt"},
                      {"origin", "estimated"},
                      {"time_us", nullptr},
                      {"local_bytes", 0},
                      {"name", "a \"quoted\" name"}};
  for (const auto& field : expected.items()) EXPECT_EQ(winner.at(field.key()), field.value()) << field.key();
  EXPECT_EQ(winner.at("config").at("BM"), 32);
  EXPECT_EQ(winner.at("config").at("SMEM"), "swizzle");
  EXPECT_GT(winner.at("registers"), 0);

  EXPECT_EQ(Json::parse(gemmtune("show --json").out).at(0).at("config"), winner.at("config"));
  EXPECT_EQ(Json::parse(gemmtune("show --json --trials").out).size(), 2);
  for (const char* other : {"--family mma", "--arch sm_80", "--shape 64x96x128", "--accumulate f16"}) {
    EXPECT_EQ(gemmtune(std::string("show --json ") + other).out, "[]\n") << other;
  }
  EXPECT_THAT(gemmtune(search + " --retune --budget 0.001s").err, HasSubstr("over the budget of 0.001 s"));
}

TEST_F(Program, ARangeSelectsTheWinnersInsideItAndLookupNamesIt) {
  const std::string shapes = " --shape 128x64x64 --shape 64x64x64 --shape 8x64x64 --shape 64x64x128";
  ASSERT_EQ(gemmtune("search --arch sm_86" + shapes + kSmallSpace).exit_code, 0);
  std::vector<int> shown;
  for (const Json& winner : Json::parse(gemmtune("show --json --shape 9..128x64x64").out))
    shown.push_back(winner.at("m"));
  EXPECT_THAT(shown, ::testing::ElementsAre(64, 128));
  EXPECT_THAT(gemmtune("export --shape 9..128x64x64 --shape 9..63x64x64").err,
              HasSubstr("no winner for 9x64x64:nn and 2 more;"));

  const Json choice = Json::parse(gemmtune("lookup --json --arch sm_86 --shape 100x64x64").out);
  EXPECT_EQ(choice.at("match"), "nearest");
  EXPECT_EQ(choice.at("range"), "64..128");
  EXPECT_EQ(choice.at("near"), Json::array());
}

TEST_F(Program, RecordsRolledLoopsAsLocalMemoryAndStoresNoWinner) {
  const Ran search = gemmtune(std::string("search --arch sm_86 --shape 64x64x64 --set UNROLL=1") + kSmallSpace);
  EXPECT_EQ(search.exit_code, 1);
  EXPECT_THAT(search.out, HasSubstr("2  rejected for local memory"));
  const Json trial = Json::parse(gemmtune("show --trials --json").out).at(0);
  EXPECT_EQ(trial.at("status"), "local_memory");
  EXPECT_GE(trial.at("local_bytes"), 4 * 4 * 4);
  EXPECT_THAT(gemmtune("show --trials").out, HasSubstr("bytes of stack frame"));
  EXPECT_EQ(gemmtune("show --json").out, "[]\n");
}

TEST_F(Program, CountsEachReasonWhenSetsLeaveNothing) {
  const Ran search = gemmtune(
      "search --arch sm_86 --shape 4096x4096x4096 --family mma --set BM=128 --set BN=256 --set BK=64 --set STAGES=3");
  EXPECT_EQ(search.exit_code, 1);
  EXPECT_THAT(search.out, ContainsRegex("[0-9] +because it needs more shared memory than the limit of 99 KiB"));
  EXPECT_THAT(search.out, ContainsRegex("[0-9] +because TM doesn't divide BM"));
}

TEST_F(Program, RefusesBadInputInOneLineAndChangesNothing) {
  write_file(folder_ / "notes.txt", std::string(200, 'x'));
  const std::pair<const char*, const char*> cases[] = {
      {"", "search, exec, show"},
      {"tune", "search, exec, show"},
      {"search --arch sm_86 --fast", "--fast"},
      {"search", "as in --arch sm_86"},
      {"search --arch sm_70", "choose from sm_75"},
      {"search --arch sm_86 --shape 64x64", "write MxNxK"},
      {"search --arch sm_86 --shape -64x64x64", "M is -64"},
      {"search --arch sm_86 --shape 64..1x64x64", "write 1..64"},
      {"lookup --arch sm_86", "name a --shape"},
      {"search --arch sm_86 --shape 64x64x64 --batch 4 --groups 4", "a batch or groups, not both"},
      {"search --arch sm_86 --shape 64x64x64:tt --groups 4", "nn, nt or tn"},
      {"search --arch sm_86 --shape 99999x99999x99999 --batch 99999", "more than the limit"},
      {"export --defines --shape 1..64x64x64", "not a range"},
      {"bench --shape 64x64x64 --against missing.db", "missing.db"},
      {"search --arch sm_86 --shapes missing.csv", "missing.csv"},
      {"search --arch sm_86 --family tensor", "choose from simt, mma, wgmma"},
      {"search --arch sm_86 --family wgmma", "sm_90 alone"},
      {"search --arch sm_86 --set BLOCK=1", "choose from BM, BN"},
      {"search --arch sm_86 --set BM=100", "choose from 16, 32"},
      {"search --arch sm_86 --set BM", "NAME=V,V"},
      {"search --arch sm_86 --accumulate f8", "choose f32 or f16"},
      {"search --arch sm_86 --strategy lucky", "guided or exhaustive"},
      {"search --arch sm_86 --strategy exhaustive", "narrow them"},
      {"search --arch sm_86 --device 3", "no sm_86 GPU 3"},
      {"search --arch sm_86 --db notes.txt", "notes.txt"},
      {"search --arch sm_86 --nvrtc /nowhere.so", "install a CUDA toolkit"},
      {"show", "results.db"},
      {"verify --set BM=64", "--samples"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Ran ran = gemmtune(arguments);
    EXPECT_EQ(ran.exit_code, 2) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(std::ranges::count(ran.err, '\n'), 1) << ran.err;
    EXPECT_EQ(ran.out, "");
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
  EXPECT_EQ(read_file(folder_ / "notes.txt"), std::string(200, 'x'));
}

TEST_F(Program, FailsAtOnceWhereAGpuIsRequired) {
  for (const char* arguments : {"search --arch sm_86 --require-gpu", "verify --samples 1"}) {
    const Ran ran = gemmtune(arguments);
    EXPECT_EQ(ran.exit_code, 1);
    EXPECT_THAT(ran.err, HasSubstr("this needs a"));
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
}

TEST_F(Program, InterruptedSaysHowToResumeAndLeavesAUsableDatabase) {
  const Ran ran = run_in(folder_, "GEMMTUNE_CACHE=cache CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM
                                  "' search --arch sm_86 2>log & "
                                  "until ls cache/* >/dev/null 2>&1; do sleep 0.1; done; kill $!; wait $!");
  EXPECT_EQ(ran.exit_code, 128 + SIGTERM);
  EXPECT_THAT(read_file(folder_ / "log"), HasSubstr("the same command resumes"));
  EXPECT_EQ(gemmtune("show").exit_code, 0);
}

TEST_F(Program, HelpListsEachFamilysParameters) {
  const Ran help = gemmtune("search --help");
  EXPECT_EQ(help.exit_code, 0);
  EXPECT_THAT(help.out, ContainsRegex("wgmma, where a warpgroup.*SMEM .*plain pad swizzle"));
}

}  // namespace
}  // namespace gemmtune::test
