// The program given a template, with the real compiler and no GPU.
#include "tests/template/templates.hpp"

namespace gemmtune::test {
namespace {

using ::testing::ContainsRegex;

class TemplateCommand : public WithTemplates {
 protected:
  TemplateCommand() { setenv("CUDA_VISIBLE_DEVICES", "", 1); }
};

TEST_F(TemplateCommand, WithoutAGpuSurvivorsAreUncheckedAndNoneWins) {
  const std::string search = "search --arch sm_86 --template common.cu --set TM=2,4,8";
  const Ran ran = gemmtune(search);
  ASSERT_EQ(ran.exit_code, 0) << ran.err;
  EXPECT_THAT(ran.out, ContainsRegex("1  pruned.*too few threads along M.*2  compiled.*Unchecked.*TM=2"));

  const Json survivors = Json::parse(gemmtune(search + " --json").out);
  ASSERT_EQ(survivors.size(), 2);
  EXPECT_EQ(survivors[0]["origin"], "unchecked");
  EXPECT_EQ(gemmtune("show --json").out, "[]\n");
  EXPECT_EQ(Json::parse(gemmtune("show --json --trials --template common.cu").out).size(), 2);
  EXPECT_THAT(gemmtune("export --template common.cu").err,
              HasSubstr("only from `gemmtune search --template` on a GPU"));
}

TEST_F(TemplateCommand, TheTutorialsKernelIsRejectedWithItsLineUntilItIsCured) {
  const Ran slow = gemmtune("inspect --arch sm_86 --template slow.cu");
  EXPECT_EQ(slow.exit_code, 1);
  EXPECT_THAT(slow.out, ContainsRegex("local_memory.*block \\(16, 16\\), grid \\(32, 32\\).*slow.cu:31"));

  run_in(folder_, "sed 's/#pragma unroll 1/#pragma unroll/' slow.cu > cured.cu");
  const Ran cured = gemmtune("inspect --arch sm_86 --template cured.cu --set TM=4 --json --emit cubin -o k.cubin");
  ASSERT_EQ(cured.exit_code, 0) << cured.err;
  const Json result = Json::parse(cured.out);
  EXPECT_EQ(result["block"], Json::array({16, 32, 1}));
  EXPECT_EQ(result["stack_bytes"], 0);
  EXPECT_THAT(read_file(folder_ / "k.cubin"), ::testing::StartsWith("\177ELF"));
}

TEST_F(TemplateCommand, TheProblemHasTheKernelsOwnTypes) {
  write_file(folder_ / "typed.cu",
             "#include <cuda_bf16.h>\nusing T = nv_bfloat16;\n"
             "__global__ void k(const T* A, const T* B, float* C, int M, int N, int K) {}\n");
  const Json found = Json::parse(gemmtune("inspect --arch sm_86 --template typed.cu --block 1 --grid 1 --json").out);
  EXPECT_EQ(found["dtype"], "bf16");
  EXPECT_EQ(found["out_dtype"], "f32");
}

TEST_F(TemplateCommand, InspectSaysWhyAConfigIsPruned) {
  const Ran ran = gemmtune("inspect --arch sm_86 --template common.cu --set TM=8");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.out, ContainsRegex("pruned: .*too few threads along M"));
}

TEST_F(TemplateCommand, MisuseIsNamedBeforeAnythingIsStored) {
  const std::pair<const char*, const char*> cases[] = {
      {"search --template common.cu --set BK=8", "never uses BK"},
      {"search --template absent.cu", "No such file"},
      {"search --template common.cu --family mma", "doesn't go with --template"},
      {"search --template common.cu --shape 1..64x64x64", "single shapes"},
      {"search --block 16,16", "--template"},
      {"inspect --template common.cu --set TM=2,4", "one value of TM"},
      {"inspect --template common.cu --emit ptx -o ./common.cu", "is the template"},
      {"report --template common.cu -o common.cu", "is the template"},
      {"export --template common.cu --defines -o common.cu", "is the template"},
      {"inspect --template common.cu -D TM=2", "--set NAME=V"}};
  for (const auto& [arguments, cause] : cases) {
    const Ran ran = gemmtune(std::string(arguments) + " --arch sm_86");
    EXPECT_EQ(ran.exit_code, 2) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "results.db"));
}

}  // namespace
}  // namespace gemmtune::test
