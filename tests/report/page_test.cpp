// What the page says, and what it must never say or hold.
#include "tuner/report/page.hpp"

#include "runtime/compile/job.hpp"
#include "tests/report/results.hpp"

namespace gemmtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class ReportPage : public WithResults {
 protected:
  /// Without the styles and the script, which name every look.
  std::string body(std::size_t bytes = report::kPageBytes) {
    const std::string page = report::page(sections(), {}, bytes);
    const std::size_t start = page.find("<body>");
    return page.substr(start, page.rfind("<script>") - start);
  }

  void add_one_of_everything(const Key& key = measured_key()) {
    Trial spilled = rejected("A=2 SMEM=pad", Status::local_memory);
    spilled.stack_bytes = spilled.spill_bytes = 8;
    add({timed("A=1 SMEM=pad", 12), spilled}, key);
    store_winner(timed("A=1 SMEM=swizzle", 10), 1.25, key);
  }
};

TEST_F(ReportPage, ShowsEveryChartForMeasuredResults) {
  add_one_of_everything();
  EXPECT_THAT(body(), AllOf(HasSubstr("Faster than cuBLAS on 1 of 1 shape"), HasSubstr("<b>1.25×</b>"),
                            HasSubstr("best measured: "), HasSubstr("nominal, for the H100 SXM"),
                            HasSubstr("spills: more live values"), HasSubstr("1 of 2 timed configs is within 5%"),
                            HasSubstr("Effect of each parameter: mma"), HasSubstr("1.20× the speed of padding"),
                            Not(HasSubstr("predicted"))));
}

TEST_F(ReportPage, NeedsNothingOutsideItself) {
  add_one_of_everything();
  const std::string page = report::page(sections());
  EXPECT_THAT(page, HasSubstr("default-src 'none'"));
  for (const char* fetch : {"://", "src=", "url(", "@import"}) EXPECT_EQ(count_of(fetch, page), 0) << fetch;
  EXPECT_EQ(count_of("href=\"", page), count_of("href=\"#", page) + count_of("href=\"data:", page));
}

TEST_F(ReportPage, MarksEveryFigureOfAnEstimateAsPredicted) {
  store_winner(screened(general_candidate(arch_of(86), {}).config()), std::nullopt, estimated_key());
  const std::string text = body();
  EXPECT_THAT(text, AllOf(HasSubstr(R"(class="unmeasured")"), HasSubstr("Roofline, predicted"), HasSubstr("<td>≈"),
                          Not(HasSubstr("best measured")), Not(HasSubstr("right result")), Not(HasSubstr("Winner"))));
  for (const char* solid : {R"(class="gain")", R"(class="family1")", R"(class="family1 ringed")"})
    EXPECT_EQ(count_of(solid, text), 0) << solid;
}

TEST_F(ReportPage, ListsATemplatesSurvivorsAsUncheckedWithNoSpeed) {
  add({screened(parse_config("my.cu", "BM=64"))}, with_template(estimated_key()));
  EXPECT_THAT(body(), AllOf(HasSubstr("my.cu:kernel@0123abcd for sm_86"), HasSubstr("Unchecked configs"),
                            HasSubstr("BM=64</th><td>77"), HasSubstr("no winner"), Not(HasSubstr("TFLOP/s"))));
}

TEST_F(ReportPage, KeepsATemplateOutOfTheBuiltInFigures) {
  store_winner(timed("A=1", 10), 1.25);
  store_winner(timed("A=1", 1, "my.cu"), 12.5, with_template(measured_key()));
  const std::string text = body();
  const std::size_t built_in = text.find("<section");
  const std::size_t own = text.rfind("<section");
  EXPECT_THAT(text.substr(built_in, own - built_in),
              AllOf(HasSubstr("3.36 TFLOP/s"), Not(HasSubstr("33.6")), Not(HasSubstr("my.cu"))));
  EXPECT_THAT(text.substr(own), AllOf(HasSubstr("your template"), HasSubstr("33.6 TFLOP/s")));
}

TEST_F(ReportPage, SaysWhichShapesHaveResultsOfOtherTemplates) {
  Trial trial = timed_trial();
  trial.config = general_candidate(arch_of(86), {}).config();
  store_winner(trial, 1.0, measured_key(64));
  trial.source_hash = cubin_job(general_candidate(arch_of(86), {}), measured_key().problem.kind(), arch_of(90)).hash();
  store_winner(trial, 1.0);
  const std::string text = body();
  EXPECT_EQ(count_of("other kernel templates", text), 1);
  EXPECT_LT(text.find("other kernel templates"), text.rfind("<details"));
}

TEST_F(ReportPage, NamesNoCauseOfLocalMemoryThatOnlyTheDriverSaw) {
  add({rejected("A=1", Status::local_memory, "the driver reports 16 bytes")});
  EXPECT_THAT(body(), AllOf(HasSubstr("the driver reports 16 bytes"), Not(HasSubstr("stack frame"))));
}

TEST_F(ReportPage, GivesACommandThatMakesPairsWhereThereAreNone) {
  store_winner(timed("A=1", 10), 1.0);
  EXPECT_THAT(body(), AllOf(HasSubstr("--shape 512x256x128:nn"), HasSubstr("--set SMEM=pad,swizzle"),
                            Not(HasSubstr("the speed of padding"))));
}

TEST_F(ReportPage, KeepsEveryNameAsText) {
  const std::string name = R"(<x>"'&{})";
  const Key key = with_template({{90, name, 132}, measured_key().problem}, name);
  std::vector trials = {timed(concat(name, '=', name, " SMEM=pad"), 2, name),
                        timed(concat(name, '=', name, " SMEM=swizzle"), 1, name), timed(name + "=1 SMEM=pad", 3, name),
                        timed(name + "=1 SMEM=swizzle", 4, name), rejected("A=1", Status::compile_error, name)};
  for (Trial& trial : trials) trial.compiler = name;
  add(trials, key);
  add({screened(trials[0].config)}, with_template(estimated_key(), name));
  std::vector<report::Section> named = sections();
  named[0].shapes[0].name = name;
  const std::string page = report::page(named, std::vector{name});
  EXPECT_GT(count_of("&lt;x&gt;&quot;&#39;&amp;{}", page), 20);
  EXPECT_EQ(count_of("&lt;x", page), count_of("&lt;x&gt;&quot;&#39;&amp;{}", page));
  EXPECT_EQ(count_of("<x", page), 0);
}

TEST_F(ReportPage, DrawsAbsurdTimesAndUnknownArchitecturesInsideItsCharts) {
  Key key = measured_key();
  key.target.arch = 990;
  add({timed("SMEM=pad", 1e30)}, key);
  store_winner(timed("SMEM=swizzle", 1e-30), 1e20, key);
  store_winner(screened(general_candidate(arch_of(86), {}).config()), std::nullopt, {{990}, key.problem});
  const std::string text = body();
  for (const char* flaw : {"nan", "inf", "x=\"-4.", "cx=\"-", "cy=\"-", "nominal,"})
    EXPECT_EQ(count_of(flaw, text), 0) << flaw;
}

TEST_F(ReportPage, LeavesOutShapesToFitButKeepsTheExtremesAndCountsThemAll) {
  for (int m = 1; m <= 300; ++m) store_winner(timed("A=1", 10), m == 77 ? 0.31 : 1 + m / 100.0, measured_key(m));
  const std::string text = body(60'000);
  EXPECT_LE(text.size(), 60'000);
  EXPECT_THAT(text, AllOf(HasSubstr("To keep the page small"), HasSubstr("of 300 shapes"), HasSubstr("<b>0.31×</b>"),
                          HasSubstr("<b>4.00×</b>")));
  EXPECT_EQ(count_of("<a href=\"#s1-", text), count_of("<details id=\"s1-", text));
}

// A quote takes six bytes once escaped, and every list here is longer than the page will show.
TEST_F(ReportPage, StaysUnderFiveMegabytesWithTheLongestNamesOnManyGpus) {
  const std::string quotes(710, '"');
  for (int gpu = 0; gpu < 210; ++gpu) {
    const Key key = with_template({{90, concat(quotes, gpu), 132}, measured_key().problem}, quotes);
    for (int compiler = 0; compiler < (gpu < 110 ? 4 : 1); ++compiler) {
      std::vector trials = {timed(concat("SMEM=pad A=", quotes), 2, quotes),
                            timed(concat("SMEM=swizzle A=", quotes), 1, quotes)};
      for (const Status status : {Status::compile_error, Status::local_memory, Status::fault, Status::wrong_result}) {
        for (const char cause : {'a', 'b', 'c', 'd'})
          trials.push_back(rejected(concat("A=", trials.size()), status, cause + quotes));
      }
      for (Trial& trial : trials) trial.compiler = concat(compiler, quotes);
      add(trials, key);
    }
  }
  const std::string page = report::page(sections());
  EXPECT_LT(page.size(), 5'000'000);
  EXPECT_THAT(page, HasSubstr("of 210 GPUs and templates"));
}

}  // namespace
}  // namespace gemmtune::test
