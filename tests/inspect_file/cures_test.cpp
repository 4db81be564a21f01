// Cures that are tried before they are offered, and the flags of the user's own build.
#include "tests/inspect_file/inspecting.hpp"

namespace gemmtune::test {
namespace {

using Cures = Inspecting;

/// The loop over `i` is rolled, on line 5. The others need no pragma.
constexpr const char* kRolledTile = R"(__global__ void tile(const float* in, float* out, int steps) {
  float sums[8][8] = {};
  for (int step = 0; step < steps; ++step) {
#pragma unroll 1
    for (int i = 0; i < 8; ++i)
      for (int j = 0; j < 8; ++j) sums[i][j] += in[step * 64 + i] * in[threadIdx.x + j];
  }
  for (int i = 0; i < 64; ++i) out[i * 256 + threadIdx.x] = sums[i / 8][i % 8];
}
)";

std::string crowded(std::string_view bounds) {
  return concat("__global__ void ", bounds, R"( crowded(float* data, int rounds) {
  float live[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) live[i] = data[i * 256 + threadIdx.x];
  while (rounds-- > 0) {
#pragma unroll
    for (int i = 0; i < 48; ++i) live[i] += live[i] * live[47 - i];
  }
#pragma unroll
  for (int i = 0; i < 48; ++i) data[i * 256 + threadIdx.x] = live[i];
}
)");
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST_F(Cures, TheLeastUnrollingThatWorksIsReportedAndWritten) {
  write("my.cu", kRolledTile);
  const Ran ran = inspect("my.cu --arch sm_86 --fix -o cured.cu");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("Cured on a copy"));
  EXPECT_THAT(ran.out, HasSubstr("my.cu:4: #pragma unroll\n"));
  EXPECT_THAT(ran.out, HasSubstr("256 -> 0 bytes"));
  EXPECT_LT(ran.out.find("Cured on a copy"), ran.out.find("Local memory from"));
  EXPECT_EQ(read_file(folder / "cured.cu"), replaced(kRolledTile, "unroll 1", "unroll"));
  EXPECT_EQ(read_file(folder / "my.cu"), kRolledTile);
}

TEST_F(Cures, ALoopWithoutAPragmaGetsOneInTheFilesOwnLineEndings) {
  write("my.cu",
        "__global__ void dots(const float* in, float* out, int steps) {\r\n"
        "  float sums[64] = {};\r\n"
        "  for (int step = 0; step < steps; ++step) {\r\n"
        "    for (int i = 0; i < 64; ++i) sums[i] = powf(sums[i], in[i + step]);\r\n"
        "  }\r\n"
        "  for (int i = 0; i < 64; ++i) out[i * 256 + threadIdx.x] = sums[i];\r\n"
        "}\r\n");
  const Ran ran = inspect("my.cu --arch sm_86 --fix -o cured.cu --json");
  ASSERT_EQ(ran.exit_code, 0) << ran.err;
  EXPECT_EQ(Json::parse(ran.out).at(0).at("proven_cure").at("lines").size(), 1);
  const Json causes = Json::parse(ran.out).at(0).at("causes");
  EXPECT_EQ(std::pair(causes.size(), causes.at(0).at("detail").get<std::string>()),
            std::pair(std::size_t{1}, std::string("loop")));
  EXPECT_THAT(read_file(folder / "cured.cu"), HasSubstr("#pragma unroll\r\n    for (int i = 0; i < 64; ++i) sums"));
}

TEST_F(Cures, OneThatFailsIsNotOfferedAndNothingIsWritten) {
  write("my.cu", replaced(kRolledTile, "i < 8", "i < steps"));
  const Ran ran = inspect("my.cu --arch sm_86 --fix -o cured.cu");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.out, HasSubstr("were tried"));
  EXPECT_THAT(ran.out, Not(HasSubstr("Cured on a copy")));
  EXPECT_FALSE(std::filesystem::exists(folder / "cured.cu"));
}

TEST_F(Cures, ACapOnRegistersIsLiftedInTheFileOrInTheFlags) {
  write("bounded.cu", crowded("__launch_bounds__(256, (2 + 4))"));
  EXPECT_EQ(inspect("bounded.cu --arch sm_86 --fix").out, crowded("__launch_bounds__(256, 1)"));

  write("free.cu", crowded(""));
  EXPECT_EQ(inspect("free.cu --arch sm_86 --flags --use_fast_math").exit_code, 0);
  const Ran capped = inspect("free.cu --arch sm_86 --flags '-maxrregcount 32'");
  EXPECT_EQ(capped.exit_code, 1);
  EXPECT_THAT(capped.out, HasSubstr("without -maxrregcount"));
}

TEST_F(Cures, AFlipUnderABranchIsShownAndGetsACureOfItsOwn) {
  write("my.cu", R"(__global__ void flip(const float4* in, float* out, int steps, int limit) {
  float4 buffers[2][8] = {};
  int current = 0;
  for (int step = 0; step < steps; ++step) {
    if (step % 3 < limit) {
      for (int i = 0; i < 8; ++i) buffers[current][i] = in[step * 8 + i];
      current ^= 1;
    }
    for (int i = 0; i < 8; ++i) out[i] += buffers[current][i].x * buffers[current][i].w;
  }
}
)");
  const std::string out = inspect("my.cu --arch sm_86").out;
  EXPECT_THAT(out, HasSubstr("my.cu:7: current ^= 1;"));
  EXPECT_THAT(out, HasSubstr("only under a condition"));
}

TEST_F(Cures, BadUsageIsRefused) {
  write("my.cu", kRolledTile);
  expect_refusal(inspect("my.cu --arch sm_86 --fix -o ./my.cu"), "the file to inspect");
  expect_refusal(inspect("my.cu --arch sm_86 --fix --json"), "-o");
  expect_refusal(inspect("my.cu --arch sm_86 --flags '-ccbin=cc'"), "'-ccbin=cc'");
  expect_refusal(inspect("my.cu --arch sm_86 --flags '-maxrregcount=$HOME'"), "-maxrregcount");
  expect_refusal(inspect("--arch sm_86 --fix"), "file");
}

TEST_F(Cures, AFileWithSharedMemoryIsToldThatConflictsAreNotComputed) {
  write("my.cu",
        "__global__ void turn(int* x) { __shared__ int s[32]; s[x[0]] = 1; __syncthreads(); x[1] = s[x[2]]; }\n");
  EXPECT_THAT(inspect("my.cu --arch sm_86").out, HasSubstr("Bank conflicts aren't computed"));
}

}  // namespace
}  // namespace gemmtune::test
