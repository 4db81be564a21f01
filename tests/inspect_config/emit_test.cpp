// `gemmtune inspect --emit`
#include <set>

#include "runtime/compile/nvrtc.hpp"
#include "tests/inspect_config/inspecting.hpp"

namespace gemmtune::test {
namespace {

using Emit = Inspecting;

struct Sample {
  const char* name;
  std::string flags;
  const char* target;
  const char* instruction;
};

std::ostream& operator<<(std::ostream& out, const Sample& sample) { return out << sample.name; }

class EmitFamily : public Inspecting, public ::testing::WithParamInterface<Sample> {
 protected:
  static std::string arguments_for(const std::string& form) {
    return concat("--shape 200x200x1001:nt ", GetParam().flags, " --emit ", form);
  }

  std::string emit(const std::string& form) {
    const Ran ran = inspect(arguments_for(form));
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    return ran.out;
  }
};

INSTANTIATE_TEST_SUITE_P(Each, EmitFamily,
                         ::testing::Values(Sample{"simt", "--arch sm_75" + kSimt, "75", "fma.rn.f32"},
                                           Sample{"mma", "--arch sm_86" + kMma, "86", "ldmatrix"},
                                           Sample{"wgmma", "--arch sm_90 --set CLUSTER_M=2" + kWgmma, "90a",
                                                  "wgmma.mma_async"}),
                         ::testing::PrintToStringParamName());

TEST_P(EmitFamily, WritesCudaThatNeedsNoOtherFileAndIsTheVeryKernel) {
  const std::string source = emit("cuda");
  EXPECT_THAT(source,
              AllOf(HasSubstr("constexpr int BM = "), Not(HasSubstr("#include")), Not(HasSubstr("#pragma once"))));

  // NVRTC needn't build one source the same way twice, so the two need only have a build in common.
  std::set<std::string> kernels;
  std::set<std::string> copies;
  const auto meet = [&] { return std::ranges::find_first_of(kernels, copies) != kernels.end(); };
  for (int build = 0; build < 10 && !meet(); ++build) {
    kernels.insert(
        run_in(folder_, concat("GEMMTUNE_CACHE=/dev/null CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' inspect ",
                               arguments_for("cubin")))
            .out);
    copies.insert(Nvrtc().compile({source, concat("sm_", GetParam().target)}).image);
  }
  EXPECT_THAT(kernels, Each(::testing::StartsWith("\177ELF")));
  EXPECT_TRUE(meet());
}

TEST_P(EmitFamily, WritesPtxAsText) {
  const std::string ptx = emit("ptx");
  EXPECT_THAT(ptx, AllOf(HasSubstr(concat(".target sm_", GetParam().target)), HasSubstr(".entry gemmtune_multiply"),
                         HasSubstr(GetParam().instruction)));
  EXPECT_EQ(ptx.find('\0'), std::string::npos);
}

TEST_P(EmitFamily, WritesCudaThatNvccBuildsWithTheCommandAndTheLaunchInItsHead) {
  if (!has_nvcc()) GTEST_SKIP() << "there is no nvcc";
  const Ran built = build_as_told(emit("cuda"));
  EXPECT_EQ(built.exit_code, 0);
  EXPECT_EQ(built.err, "");
}

TEST_F(Emit, WritesARejectedConfigWithAWarningButNotOneBeyondALimit) {
  const Ran rolled = inspect("--arch sm_86 --set UNROLL=1 --emit cubin" + kSimt);
  EXPECT_EQ(rolled.exit_code, 1);
  EXPECT_THAT(rolled.out, ::testing::StartsWith("\177ELF"));
  EXPECT_THAT(rolled.err, HasSubstr("local_memory"));

  write_file(folder_ / "kernel.cu", "mine");
  const Ran pruned = inspect("--arch sm_86 --emit cuda -o kernel.cu" + flags_for("mma BM=64 TM=48"));
  EXPECT_EQ(pruned.exit_code, 1);
  EXPECT_THAT(pruned.err, HasSubstr("TM doesn't divide BM"));
  EXPECT_EQ(read_file(folder_ / "kernel.cu"), "mine");
}

TEST_F(Emit, LeavesStandardOutputToTheFindingsWhenGivenAFile) {
  EXPECT_EQ(inspect_json("--arch sm_86 --emit cuda -o kernel.cu" + kSimt)["family"], "simt");
  EXPECT_THAT(read_file(folder_ / "kernel.cu"), HasSubstr("gemmtune_multiply"));
}

TEST_F(Emit, NeverWritesOverTheDatabase) {
  write_file(folder_ / "results.db", "precious");
  const Ran ran = inspect("--arch sm_86 --emit cuda -o ./results.db" + kSimt);
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, HasSubstr("is the database"));
  EXPECT_EQ(read_file(folder_ / "results.db"), "precious");
}

}  // namespace
}  // namespace gemmtune::test
