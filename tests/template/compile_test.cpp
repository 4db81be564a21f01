// What the real compiler makes of a template's configs.
#include "tests/template/templates.hpp"
#include "tuner/template/admission.hpp"

namespace gemmtune::test {
namespace {

constexpr const char* kSignature = "(const short* A, const short* B, short* C, int M, int N, int K)";

class Admission : public WithTemplates {
 protected:
  Admission() { setenv("GEMMTUNE_CACHE", SHARED_CACHE, 1); }

  std::variant<Entrant, Pruned> admit(const std::string& file, const std::vector<std::string>& sets,
                                      const TemplateFlags& flags = {}) {
    const Nvrtc nvrtc;
    Builder builder(nvrtc, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc.path()});
    const UserTemplate source({folder_ / file, {}}, flags, parse_knobs(sets), nvrtc);
    const TemplateBuild build(source, combinations(source.knobs()).front(), 86, {&problem_, 1}, builder);
    return build.admit(0, arch_of(86).shared_bytes_per_block());
  }

  /// A file with `before`, then a kernel of one thread with this body.
  std::variant<Entrant, Pruned> admit_text(const std::string& before, const std::string& body,
                                           const std::vector<std::string>& sets = {},
                                           const TemplateFlags& flags = {"k", "1", "1"}) {
    write_file(folder_ / "my.cu", before + "\n__global__ void k" + kSignature + " {\n" + body + "}\n");
    return admit("my.cu", sets, flags);
  }

  static Step launch_of(const std::variant<Entrant, Pruned>& admitted) {
    return read_recipe(std::get<Entrant>(admitted).kernel.recipe).value_or(Recipe{}).steps.at(0);
  }
  static Trial trial_of(const std::variant<Entrant, Pruned>& admitted) { return std::get<Entrant>(admitted).trial; }
  static std::string why(const std::variant<Entrant, Pruned>& admitted) { return std::get<Pruned>(admitted).reason; }

  Problem problem_ = parse_shape("250x512x64");
};

TEST_F(Admission, SettingAMacroThatTheFileDefinesChangesTheCubin) {
  const auto cubin = [&](const std::vector<std::string>& sets) {
    return std::get<Entrant>(admit_text("#define WORD 0x616e776f", "*(int*)C = WORD;", sets)).kernel.image;
  };
  EXPECT_THAT(cubin({}), HasSubstr("owna"));
  EXPECT_THAT(cubin({"WORD=1635018099"}), ::testing::AllOf(HasSubstr("seta"), ::testing::Not(HasSubstr("owna"))));
}

TEST_F(Admission, TheUsualGeometryFollowsTheTilesAndCoversTheProblem) {
  const Step step = launch_of(admit("common.cu", {"BN=64", "TM=4"}));
  EXPECT_EQ(std::tie(step.block.x, step.block.y, step.grid.x, step.grid.y), std::tuple(32, 8, 8, 8));
}

TEST_F(Admission, AMacroThatOnlyTheUsualGeometryUsesCanBeSet) {
  const std::string macros = "#define BM 8\n#define BN 8\n#define TM 1\n#define TN 1";
  EXPECT_EQ(launch_of(admit_text(macros, "C[blockDim.y] = 0;", {"BM=16"}, {})).block.y, 16);
}

TEST_F(Admission, TheUsualGeometryKnowsTheKernelsOwnValuesThatAreNotSet) {
  const std::string tiles = "constexpr int BM = 8, BN = 32, TM = 1, TN = 2; C[BM] = 0;";
  EXPECT_EQ(launch_of(admit_text("", tiles, {"BM=16"}, {})).threads, 16 * 16);
  EXPECT_EQ(
      launch_of(admit_text("template <int BM = 8, int BN = 32, int TM = 1, int TN = 2>", "", {"TN=4"}, {})).threads,
      8 * 8);
}

TEST_F(Admission, HostCodeInTheFileOrInAHeaderBesideItDoesNoHarm) {
  write_file(folder_ / "utils.h", R"(#pragma once
    #include <cstdio>
    void launch(short* c);
    inline void fail(const char* why) { fprintf(stderr, "%s", why); exit(1); }
    __device__ inline short twice(short x) { return 2 * x; })");
  const Trial trial = trial_of(admit_text(R"(
    #include <algorithm>
    #include <bits/stdc++.h>
    #include "utils.h"
    using namespace std;
    using namespace std::chrono;
    cublasHandle_t handle;
    vector<int> sizes = {128, 256};
    struct Timer { void show() const; string name; };
    void Timer::show() const { cout << name; }
    ostream& operator<<(ostream& out, Timer timer) { return out << timer.name; }
    auto now() -> double { return steady_clock::now().time_since_epoch().count(); }
    void launch(short* c) noexcept { fail("no"); }
    void k(short* c) { k<<<1, 1>>>(c, c, c, 1, 1, 1); fail("no"); }
    constexpr int kMost = std::max(1, 2);)",
                                          "C[kMost] = twice(min(M, N)) > -INFINITY;"));
  EXPECT_EQ(trial.status, Status::ok) << trial.reason;
}

TEST_F(Admission, TheCompilerEvaluatesGeometryForATemplateInAWholeProgram) {
  const auto admitted = admit("program.cu", {"WARPS=4"},
                              {"tensor_gemm", "(32 * WARPS)", "dim3(N / (fast::kSide * WARPS), M > 200 ? 3 : 1, K)",
                               "WARPS * sizeof(float[256])"});
  EXPECT_EQ(trial_of(admitted).status, Status::ok) << "its neighbour has a stack frame, and it has none";
  const Step step = launch_of(admitted);
  EXPECT_EQ(std::tie(step.threads, step.grid.x, step.grid.y, step.grid.z, step.shared_bytes),
            std::tuple(128, 8, 3, 64, 4096));
}

TEST_F(Admission, LocalMemoryInWhatTheKernelCallsRejectsIt) {
  const std::string callee = R"(__device__ __noinline__ short pick(const short* a, int i) {
    short kept[64];
    for (int j = 0; j < 64; ++j) kept[a[j] & 63] = j;
    return kept[i];
  })";
  EXPECT_EQ(trial_of(admit_text(callee, "C[0] = pick(A, M);")).status, Status::local_memory);
  EXPECT_EQ(trial_of(admit_text(callee, "C[0] = 1;")).status, Status::ok);
}

TEST_F(Admission, AFailedStaticAssertPrunesWithItsMessageOrElseItsLine) {
  EXPECT_THAT(why(admit("common.cu", {"TM=8"})), HasSubstr("common.cu(10): \"too few threads along M\""));
  EXPECT_THAT(why(admit_text("", "static_assert(X < 2);\n", {"X=2"})), HasSubstr("my.cu(3): static_assert(X < 2);"));
}

TEST_F(Admission, WhatTheHardwareCannotLaunchIsPruned) {
  EXPECT_THAT(why(admit_text("", "", {}, {"k", "64, 32", "1"})), HasSubstr("at most 1,024 threads"));
  EXPECT_THAT(why(admit_text("", "", {}, {"k", "1", "M / 256"})), HasSubstr("a side of its grid is 0"));
  EXPECT_THAT(why(admit_text("", "", {}, {"k", "1", "1", "100 << 10"})), HasSubstr("more than 99 KiB"));
  EXPECT_THAT(why(admit_text("", "__shared__ short tile[X]; tile[M] = A[0]; C[0] = tile[N];", {"X=40000"})),
              HasSubstr("extern __shared__"));
}

TEST_F(Admission, ACompileErrorKeepsItsLine) {
  const Trial trial = trial_of(admit_text("", "C[X] = absent;", {"X=1"}));
  EXPECT_EQ(trial.status, Status::compile_error);
  EXPECT_THAT(trial.reason, HasSubstr("my.cu(3): error: identifier \"absent\" is undefined"));
}

TEST_F(Admission, ANameThatWouldChangeNothingIsRefused) {
  EXPECT_THAT([&] { admit("common.cu", {"BK=8"}); }, Refuses("never uses BK; it has BM, BN, TM, TN"));
  EXPECT_THAT([&] { admit_text("#define X 1\n// X", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { admit_text("__global__ void other(int* c) { *c = X; }", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { admit_text("constexpr int kOther = X;", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { admit_text("#ifdef X\n#endif", "", {"X=0,1"}); }, Refuses("use #if X"));
  EXPECT_THAT([&] { admit("common.cu", {"K=64"}); }, Refuses("--shape"));
  write_file(folder_ / "tiles.h", "#define X 1\n");
  EXPECT_THAT([&] { admit_text("#include \"tiles.h\"", "C[X] = 1;", {"X=2"}); }, Refuses("put #ifndef X around it"));
}

TEST_F(Admission, AFaultThatNoConfigEscapesEndsTheSearchWithItsCause) {
  EXPECT_THAT([&] { admit("program.cu", {}); }, Refuses("choose with --kernel from shuffle, tensor_gemm"));
  EXPECT_THAT([&] { admit("program.cu", {}, {"shuffle", "1", "1"}); }, Refuses("must take (const half* A"));
  write_file(folder_ / "bf16.cu", R"(#include <cuda_bf16.h>
    __global__ void k(const __nv_bfloat16*, const __nv_bfloat16*, __nv_bfloat16*, int, int, int) {})");
  EXPECT_THAT([&] { admit("bf16.cu", {}, {"k", "1", "1"}); }, Refuses("must take (const half* A"));
  EXPECT_THAT([&] { admit("common.cu", {}, {"gemm"}); }, Refuses("has no kernel"));
  EXPECT_THAT([&] { admit("treacherous.cu", {}); }, Refuses("unless --block and --grid say otherwise"));
  EXPECT_THAT([&] { admit("common.cu", {}, {"k", "1; }"}); }, Refuses("bad --block"));
  EXPECT_THAT([&] { admit_text("#include \"absent.h\"", ""); }, Refuses("name its folder with -I"));
}

}  // namespace
}  // namespace gemmtune::test
