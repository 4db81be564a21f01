// `gemmtune report`, as users run it.
#include "tests/db/samples.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ReportCommand : public WithDatabasePath {
 protected:
  void SetUp() override { std::filesystem::copy_file(FORMAT_1_FIXTURE, path); }

  Ran report(std::string_view arguments) {
    return run_in(folder, concat(GEMMTUNE_PROGRAM " report --db tuned.db ", arguments));
  }
};

TEST_F(ReportCommand, WritesTheSamePageToAFileOrStandardOutputAndLeavesTheDatabaseAlone) {
  const Ran ran = report("-o report.html");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
  EXPECT_EQ(ran.out, "");
  const std::string page = read_file(folder / "report.html");
  EXPECT_THAT(page, AllOf(HasSubstr("<h2>NVIDIA H200</h2>"), HasSubstr("of 4 shapes"), testing::EndsWith("</html>\n")));
  EXPECT_TRUE(report("").out == page);
  EXPECT_TRUE(read_file(path) == read_file(FORMAT_1_FIXTURE));
}

TEST_F(ReportCommand, TakesShapesAndTheirNamesFromAFile) {
  write_file(folder / "shapes.csv", "name,m,n,k\n<i>q&k</i>,128,128,128\n");
  EXPECT_THAT(report("--shapes shapes.csv").out,
              AllOf(HasSubstr("&lt;i&gt;q&amp;k&lt;/i&gt;"), Not(HasSubstr("<i>")), Not(HasSubstr("512x512x512"))));
}

TEST_F(ReportCommand, SaysOnThePageThatFamiliesWereLeftOut) {
  EXPECT_THAT(report("--family mma").out, AllOf(HasSubstr("Only the results of mma"), Not(HasSubstr("wgmma BM="))));
}

TEST_F(ReportCommand, KeepsAnOlderPageIfNothingMatches) {
  write_file(folder / "report.html", "older");
  const Ran ran = report("--arch sm_75 -o report.html");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.err, HasSubstr("nothing to report"));
  EXPECT_EQ(read_file(folder / "report.html"), "older");
}

TEST_F(ReportCommand, RefusesToOverwriteTheDatabase) {
  const Ran ran = report("-o ./tuned.db");
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, HasSubstr("is the database"));
  EXPECT_EQ(integrity(), "ok");
}

TEST_F(ReportCommand, NamesAFileThatCannotBeWrittenOrRead) {
  EXPECT_THAT(report("-o missing/report.html").err, HasSubstr("can't write missing/report.html"));
  edit("UPDATE trials SET settings = 'BM=64 BN'");
  const Ran ran = report("-o report.html");
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("tuned.db"), HasSubstr("'BN' is not NAME=VALUE")));
  EXPECT_FALSE(std::filesystem::exists(folder / "report.html"));
}

TEST_F(ReportCommand, StaysUnderFiveMegabytesHoweverManyShapesThereAre) {
  const Ran made =
      run_in(folder, PROJECT_ROOT "/benchmarks/many_trials.py tuned.db --trials 60000 --shapes 6000 --gpus 60");
  ASSERT_EQ(made.exit_code, 0) << made.err;
  ASSERT_EQ(ask("SELECT count(*) FROM trials WHERE gpu LIKE 'GPU %'"), "60000");
  const std::string page = report("").out;
  EXPECT_THAT(page.size(), AllOf(testing::Gt(4'000'000), testing::Lt(5'000'000)));
  EXPECT_TRUE(page.find("the speed of padding") != std::string::npos);
}

}  // namespace
}  // namespace gemmtune::test
