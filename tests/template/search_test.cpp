// Whole searches of a template, with the real compiler and a worker that plays the GPU.
#include "tests/template/templates.hpp"
#include "tuner/template/template_search.hpp"

namespace gemmtune::test {
namespace {

using Cues = std::vector<std::string>;

/// A config is known to the worker by its symbol, which has `ILi3E` for X=3.
constexpr const char* kSource = R"(#define SIDE 8
template <int X = 1>
__global__ void k(const short* A, const short* B, short* C, int M, int N, int K) { C[0] = X * SIDE; }
)";

class TemplateSearching : public WithTemplates {
 protected:
  TemplateSearching() {
    setenv("GEMMTUNE_CACHE", SHARED_CACHE, 1);
    write_file(folder_ / "my.cu", kSource);
    gpu_.name = "Scripted GPU";
  }

  Outcome run(const std::string& set, const Cues& cues) {
    std::filesystem::remove(folder_ / "journal");
    const Nvrtc nvrtc;
    Builder builder(nvrtc, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc.path()});
    Command worker{SCRIPTED_WORKER, "gpu", folder_.path()};
    worker.insert(worker.end(), cues.begin(), cues.end());
    RemoteGpu remote(worker, Seconds(2));
    Database database = Database::open_to_write(folder_ / "results.db");
    const UserTemplate source({folder_ / "my.cu", {}}, {"k", "SIDE, 4", "N / SIDE"}, parse_knobs({set}), builder, 86);
    return search_template(source, {parse_entry("64x64x64")}, {}, {gpu_, &remote, 0, 99000}, builder, database).at(0);
  }

  static std::string winning_x(const Outcome& result) {
    return result.winner ? result.winner->trial.config.settings.at(0).value : "none";
  }

  Gpu gpu_ = arch_of(86).typical_gpu();
};

TEST_F(TemplateSearching, TheFastestRightConfigWinsWhateverTheOthersDo) {
  const Cues cues{"kILi1E", "trap", "kILi2E", "hang", "kILi3E", "crash", "kILi4E", "trap in a race", "kILi5E", "30"};
  const Outcome result = run("X=1,2,3,4,5,6", cues);
  EXPECT_EQ(winning_x(result), "5");
  EXPECT_EQ(result.funnel.rejected, (std::map<Status, std::int64_t>{{Status::fault, 3}, {Status::timeout, 1}}));
}

TEST_F(TemplateSearching, RoundingIsBlamedOnFp16AndBitsThatVaryAreNot) {
  EXPECT_THAT(run("X=1", {"kILi1E", "round badly"}).trials.at(0).reason, HasSubstr("--accumulate f16"));
  EXPECT_THAT(run("X=2", {"kILi2E", "vary"}).trials.at(0).reason,
              ::testing::AllOf(HasSubstr("atomic sums"), ::testing::Not(HasSubstr("f16"))));
}

TEST_F(TemplateSearching, AFinishedSearchIsSkippedAndAWiderOneDoesNotRunAKnownFailureAgain) {
  run("X=1,2", {"kILi1E", "trap"});
  EXPECT_FALSE(run("X=1,2", {}).searched);
  const Outcome wider = run("X=1,2,3", {"kILi1E", "1", "kILi3E", "30"});
  EXPECT_EQ(winning_x(wider), "3");
  EXPECT_EQ(wider.funnel.recalled, 2);
}

TEST_F(TemplateSearching, ABusyGpuFinishesNothingAndReplacesNoIdleOnesWinner) {
  run("X=1,2", {"the GPU", "shared", "kILi1E", "5"});
  EXPECT_EQ(winning_x(run("X=1,2", {"kILi2E", "5"})), "2");
  EXPECT_EQ(winning_x(run("X=1,2,3", {"the GPU", "shared", "kILi3E", "1"})), "2");
}

TEST_F(TemplateSearching, TheWinnerIsShownAndExportedOnlyAsTheTemplates) {
  run("X=2,3", {"kILi3E", "30"});
  const Json winner = Json::parse(gemmtune("show --json --template my.cu").out).at(0);
  EXPECT_EQ(winner["config"], (Json{{"X", 3}}));
  EXPECT_THAT(winner["template"], ::testing::StartsWith("my.cu:k@"));

  ASSERT_EQ(gemmtune("export --template my.cu -o tuned.cu").exit_code, 0);
  std::string expected = kSource;
  EXPECT_EQ(read_file(folder_ / "tuned.cu"), expected.replace(expected.find("X = 1"), 5, "X = 3"));
  const std::string defines = gemmtune("export --defines --template my.cu").out;
  for (const char* line : {"#define X 3\n", "#define GEMMTUNE_BLOCK_Y 4\n", "#define GEMMTUNE_GRID_X 8\n"})
    EXPECT_THAT(defines, HasSubstr(line));

  EXPECT_THAT(gemmtune("export --with-kernels").err, HasSubstr("name its file with --template"));
  EXPECT_EQ(Json::parse(gemmtune("lookup --shape 64x64x64 --arch sm_86 --json").out)["match"], "default");
}

TEST_F(TemplateSearching, AnEditedTemplateIsNotGivenItsOldWinner) {
  run("X=2", {});
  write_file(folder_ / "my.cu", std::string(kSource) + "int later;\n");
  const Ran exported = gemmtune("export --template my.cu -o tuned.cu");
  EXPECT_EQ(exported.exit_code, 1);
  EXPECT_THAT(exported.err, HasSubstr("from before it or its headers changed"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "tuned.cu"));
}

}  // namespace
}  // namespace gemmtune::test
