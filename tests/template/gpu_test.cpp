// Users' templates on a GPU, right and wrong.
#include "support/text.hpp"
#include "tests/template/templates.hpp"

namespace gemmtune::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Not;

class TemplateOnGpu : public WithTemplates {
 protected:
  void SetUp() override {
    if (const Ran probe = gemmtune("inspect --template slow.cu --shape 128x128x16 --time"); probe.out.empty()) {
      ASSERT_THAT(probe.err, HasSubstr("GPU"));
      GTEST_SKIP() << probe.err;
    }
  }

  /// The last trial for each value of a knob.
  std::map<std::string, Json> trials_by(const std::string& knob) const {
    std::map<std::string, Json> last;
    for (const Json& trial : Json::parse(gemmtune("show --trials --json").out)) last[trial["config"][knob]] = trial;
    return last;
  }
};

TEST_F(TemplateOnGpu, TheRightConfigWinsThoughOthersTrapHangAndWriteOutOfBounds) {
  const std::string flags = "search --template treacherous.cu --shape 512x512x512 --block 16,16 --grid N/16,M/16";
  const Ran search = gemmtune(flags +
                              " --set FAULT=none,trap,hang,write_after_c,write_before_c,write_far_away,write_to_a,"
                              "skip_a_row --set REPEATS=2 --json");
  ASSERT_EQ(search.exit_code, 0) << search.err;
  EXPECT_EQ(Json::parse(search.out).at(0)["config"], (Json{{"FAULT", "none"}, {"REPEATS", 2}}));

  auto trials = trials_by("FAULT");
  for (const char* fault : {"trap", "write_far_away", "write_to_a"})
    EXPECT_EQ(trials[fault]["status"], "fault") << fault;
  EXPECT_EQ(trials["hang"]["status"], "timeout");
  EXPECT_THAT(trials["write_after_c"]["reason"], HasSubstr("1 element outside C, the first at C[512][3]"));
  EXPECT_THAT(trials["write_before_c"]["reason"], HasSubstr("the first at C[-1]"));
  EXPECT_THAT(trials["skip_a_row"]["reason"], HasSubstr("512 of 262144 elements are wrong, in row 5"));

  const Ran faster = gemmtune(flags + " --set FAULT=none,trap --set REPEATS=1,4,8 --json");
  EXPECT_EQ(Json::parse(faster.out).at(0)["config"], (Json{{"FAULT", "none"}, {"REPEATS", 1}})) << faster.err;
  EXPECT_EQ(gemmtune("verify --template treacherous.cu").exit_code, 0);
}

TEST_F(TemplateOnGpu, AKernelOfAnotherLayoutIsToldSoAndAColumnMajorOneIsTunedAsSuch) {
  write_file(folder_ / "blas.cu", R"(#include <cuda_fp16.h>
    __global__ void k(int m, int n, int k, float alpha, const half* A, int lda, const half* B, int ldb, float beta, half* C, int ldc) {
      const int i = blockIdx.x * 16 + threadIdx.x, j = blockIdx.y * 16 + threadIdx.y;
      float sum = 0;
      for (int l = 0; l < k; ++l) sum += float(A[i + l * lda]) * float(B[l + j * ldb]);
      C[i + j * ldc] = alpha * sum + beta * float(C[i + j * ldc]);
    })");
  const std::string search = "search --template blas.cu --block 16,16 --grid M/16,N/16 --shape 256x256x256";
  EXPECT_THAT(gemmtune(search + ":tt --arguments N,M,K,alpha,B,ldb,A,lda,beta,C,ldc").out,
              HasSubstr("right for another layout: --shape 256x256x256:nn"));
  const Ran ran = gemmtune(search);
  EXPECT_EQ(ran.exit_code, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("tuned again with --arguments N,M,K,alpha,B,ldb,A,lda,beta,C,ldc"));
}

TEST_F(TemplateOnGpu, SumsInFp16AreRecognisedAndPassOnceDeclared) {
  const std::string search = "search --template common.cu --shape 256x256x4096 --set TM=2,4";
  const Ran refused = gemmtune(search);
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.out, ContainsRegex("elements are wrong.*by up to.*--accumulate f16"));

  const Ran declared = gemmtune(search + " --accumulate f16");
  EXPECT_EQ(declared.exit_code, 0) << declared.out << declared.err;
  EXPECT_THAT(gemmtune("bench --template common.cu").out, HasSubstr("256x256x4096"));
}

TEST_F(TemplateOnGpu, MissingBoundsChecksAreNotBlamedOnFp16) {
  const Ran search = gemmtune("search --template common.cu --shape 250x256x64 --set TM=2");
  EXPECT_EQ(search.exit_code, 1);
  EXPECT_THAT(search.out,
              AllOf(HasSubstr("outside C"), HasSubstr("M isn't a multiple of BM = 32"), Not(HasSubstr("f16"))));
}

TEST_F(TemplateOnGpu, AKernelWithItsOwnGeometryAndWideSizesIsTuned) {
  const Ran search = gemmtune(std::string("search --shape 256x512x128 --set WARPS=1,4 --json") + kTensorFlags);
  ASSERT_EQ(search.exit_code, 0) << search.err;
  EXPECT_EQ(Json::parse(search.out).at(0)["origin"], "measured");
}

TEST_F(TemplateOnGpu, LocalMemoryIsTimedOnRequestAndNothingIsStored) {
  const Ran inspect = gemmtune("inspect --template slow.cu --shape 1024x1024x1024 --time --json");
  EXPECT_EQ(inspect.exit_code, 1);
  const Json result = Json::parse(inspect.out);
  EXPECT_EQ(result["status"], "local_memory");
  EXPECT_GT(result["time_us"], 0);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
}

TEST_F(TemplateOnGpu, TheTutorialRunsAsWritten) {
  std::istringstream tutorial(read_file(PROJECT_ROOT "/docs/tutorial.md"));
  const std::string folder = std::filesystem::path(GEMMTUNE_PROGRAM).parent_path();
  bool in_commands = false;
  for (std::string line; std::getline(tutorial, line);) {
    if (line.starts_with("```")) {
      in_commands = line == "```sh";
    } else if (in_commands) {
      const Ran ran = run_in(folder_, concat("PATH='", folder, "':$PATH; ", line.substr(0, line.find(" # "))));
      EXPECT_EQ(ran.exit_code, line.ends_with("# exits 1") ? 1 : 0) << line << '\n' << ran.out << ran.err;
    }
  }
  EXPECT_THAT(read_file(folder_ / "tuned.cu"), HasSubstr("__global__ void gemm("));
}

}  // namespace
}  // namespace gemmtune::test
