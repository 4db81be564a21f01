// What the real compiler makes of a template's configs.
#include "tests/template/templates.hpp"
#include "tuner/template/launch_check.hpp"

namespace gemmtune::test {
namespace {

constexpr const char* kSignature = "(const short* A, const short* B, short* C, int M, int N, int K)";

class LaunchCheck : public WithTemplates {
 protected:
  LaunchCheck() { setenv("GEMMTUNE_CACHE", SHARED_CACHE, 1); }

  std::variant<CompiledCandidate, Pruned> check_launch(const std::string& file, const std::vector<std::string>& sets,
                                                       const TemplateFlags& flags = {}) {
    const Nvrtc nvrtc;
    Builder builder(nvrtc, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc.path()});
    const UserTemplate source({folder_ / file, include_folders_}, flags, parse_knobs(sets), builder, 86);
    const TemplateBuild build(source, combinations(source.knobs()).front(), 86, {&problem_, 1}, builder);
    return build.check_launch(0, arch_of(86).shared_bytes_per_block());
  }

  /// A file with `before`, then a kernel of one thread with this body.
  std::variant<CompiledCandidate, Pruned> check_text(const std::string& before, const std::string& body,
                                                     const std::vector<std::string>& sets = {},
                                                     const TemplateFlags& flags = {"k", "1", "1"}) {
    write_file(folder_ / "my.cu", before + "\n__global__ void k" + kSignature + " {\n" + body + "}\n");
    return check_launch("my.cu", sets, flags);
  }

  static Step launch_of(const std::variant<CompiledCandidate, Pruned>& checked) {
    return read_recipe(std::get<CompiledCandidate>(checked).kernel.recipe).value_or(Recipe{}).steps.at(0);
  }
  static Trial trial_of(const std::variant<CompiledCandidate, Pruned>& checked) {
    return std::get<CompiledCandidate>(checked).trial;
  }
  static std::string why(const std::variant<CompiledCandidate, Pruned>& checked) {
    return std::get<Pruned>(checked).reason;
  }

  std::vector<std::string> include_folders_;
  Problem problem_ = parse_shape("250x512x64");
};

TEST_F(LaunchCheck, SettingAMacroThatTheFileDefinesChangesTheCubin) {
  const auto cubin = [&](const std::vector<std::string>& sets) {
    return std::get<CompiledCandidate>(check_text("#define WORD 0x616e776f", "*(int*)C = WORD;", sets)).kernel.image;
  };
  EXPECT_THAT(cubin({}), HasSubstr("owna"));
  EXPECT_THAT(cubin({"WORD=1635018099"}), ::testing::AllOf(HasSubstr("seta"), ::testing::Not(HasSubstr("owna"))));
}

TEST_F(LaunchCheck, TheUsualGeometryFollowsTheTilesAndCoversTheProblem) {
  const Step step = launch_of(check_launch("common.cu", {"BN=64", "TM=4"}));
  EXPECT_EQ(std::tie(step.block.x, step.block.y, step.grid.x, step.grid.y), std::tuple(32, 8, 8, 8));
}

TEST_F(LaunchCheck, AMacroThatOnlyTheUsualGeometryUsesCanBeSet) {
  const std::string macros = "#define BM 8\n#define BN 8\n#define TM 1\n#define TN 1";
  EXPECT_EQ(launch_of(check_text(macros, "C[blockDim.y] = 0;", {"BM=16"}, {})).block.y, 16);
}

TEST_F(LaunchCheck, TheUsualGeometryKnowsTheKernelsOwnValuesThatAreNotSet) {
  const std::string tiles = "constexpr int BM = 8, BN = 32, TM = 1, TN = 2; C[BM] = 0;";
  EXPECT_EQ(launch_of(check_text("", tiles, {"BM=16"}, {})).threads, 16 * 16);
  EXPECT_EQ(
      launch_of(check_text("template <int BM = 8, int BN = 32, int TM = 1, int TN = 2>", "", {"TN=4"}, {})).threads,
      8 * 8);
}

TEST_F(LaunchCheck, HostCodeInTheFileOrInAHeaderBesideItDoesNoHarm) {
  write_file(folder_ / "utils.h", R"(#pragma once
    #include <cstdio>
    void launch(short* c);
    inline void fail(const char* why) { fprintf(stderr, "%s", why); exit(1); }
    __device__ inline short twice(short x) { return 2 * x; })");
  const Trial trial = trial_of(check_text(R"(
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

TEST_F(LaunchCheck, TheCompilerEvaluatesGeometryForATemplateInAWholeProgram) {
  const auto checked =
      check_launch("program.cu", {"WARPS=4"},
                   {"tensor_gemm", "(32 * WARPS)", "dim3(N / (fast::kSide * WARPS), M > 200 ? 3 : 1, K)",
                    "WARPS * sizeof(float[256])"});
  EXPECT_EQ(trial_of(checked).status, Status::ok) << "its neighbour has a stack frame, and it has none";
  const Step step = launch_of(checked);
  EXPECT_EQ(std::tie(step.threads, step.grid.x, step.grid.y, step.grid.z, step.shared_bytes),
            std::tuple(128, 8, 3, 64, 4096));
}

TEST_F(LaunchCheck, LocalMemoryInWhatTheKernelCallsRejectsIt) {
  const std::string callee = R"(__device__ __noinline__ short pick(const short* a, int i) {
    short kept[64];
    for (int j = 0; j < 64; ++j) kept[a[j] & 63] = j;
    return kept[i];
  })";
  EXPECT_EQ(trial_of(check_text(callee, "C[0] = pick(A, M);")).status, Status::local_memory);
  EXPECT_EQ(trial_of(check_text(callee, "C[0] = 1;")).status, Status::ok);
}

TEST_F(LaunchCheck, AFailedStaticAssertPrunesWithItsMessageOrElseItsLine) {
  EXPECT_THAT(why(check_launch("common.cu", {"TM=8"})), HasSubstr("common.cu(10): \"too few threads along M\""));
  EXPECT_THAT(why(check_text("", "static_assert(X < 2);\n", {"X=2"})), HasSubstr("my.cu(3): static_assert(X < 2);"));
}

TEST_F(LaunchCheck, WhatTheHardwareCannotLaunchIsPruned) {
  EXPECT_THAT(why(check_text("", "", {}, {"k", "64, 32", "1"})), HasSubstr("at most 1,024 threads"));
  EXPECT_THAT(why(check_text("", "", {}, {"k", "1", "M / 256"})), HasSubstr("a side of its grid is 0"));
  EXPECT_THAT(why(check_text("", "", {}, {"k", "1", "1", "100 << 10"})), HasSubstr("more than 99 KiB"));
  EXPECT_THAT(why(check_text("", "__shared__ short tile[X]; tile[M] = A[0]; C[0] = tile[N];", {"X=40000"})),
              HasSubstr("extern __shared__"));
}

TEST_F(LaunchCheck, ACompileErrorKeepsItsLine) {
  const Trial trial = trial_of(check_text("", "C[X] = absent;", {"X=1"}));
  EXPECT_EQ(trial.status, Status::compile_error);
  EXPECT_THAT(trial.reason, HasSubstr("my.cu(3): error: identifier \"absent\" is undefined"));
}

TEST_F(LaunchCheck, ANameThatWouldChangeNothingIsRefused) {
  EXPECT_THAT([&] { check_launch("common.cu", {"BK=8"}); }, Refuses("never uses BK; it has BM, BN, TM, TN"));
  EXPECT_THAT([&] { check_text("#define X 1\n// X", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { check_text("__global__ void other(int* c) { *c = X; }", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { check_text("constexpr int kOther = X;", "", {"X=2"}); }, Refuses("never uses X"));
  EXPECT_THAT([&] { check_text("#ifdef X\n#endif", "", {"X=0,1"}); }, Refuses("use #if X"));
  EXPECT_THAT([&] { check_launch("common.cu", {"K=64"}); }, Refuses("--shape"));
  write_file(folder_ / "tiles.h", "#define X 1\n");
  EXPECT_THAT([&] { check_text("#include \"tiles.h\"", "C[X] = 1;", {"X=2"}); }, Refuses("put #ifndef X around it"));
}

TEST_F(LaunchCheck, AFaultThatNoConfigEscapesEndsTheSearchWithItsCause) {
  EXPECT_THAT([&] { check_launch("program.cu", {}); }, Refuses("choose with --kernel from shuffle, tensor_gemm"));
  EXPECT_THAT([&] { check_launch("program.cu", {}, {"shuffle", "1", "1"}); }, Refuses("--arguments"));
  write_file(folder_ / "bf16.cu", R"(#include <cuda_bf16.h>
    __global__ void k(const __nv_bfloat16*, const __nv_bfloat16*, __nv_bfloat16*, int, int, int) {})");
  EXPECT_THAT([&] { check_launch("bf16.cu", {}, {"k", "1", "1"}); }, Refuses("A doesn't point to f16"));
  EXPECT_THAT([&] { check_launch("common.cu", {}, {"gemm"}); }, Refuses("has no kernel"));
  EXPECT_THAT([&] { check_launch("treacherous.cu", {}); }, Refuses("unless --block and --grid say otherwise"));
  EXPECT_THAT([&] { check_launch("common.cu", {}, {"k", "1; }"}); }, Refuses("bad --block"));
  EXPECT_THAT([&] { check_text("#include \"absent.h\"", ""); }, Refuses("name its folder with -I"));
}

TEST_F(LaunchCheck, HostCodeInAHeaderUnderAnIncludeFolderDoesNoHarm) {
  std::filesystem::create_directories(folder_ / "include" / "tools");
  write_file(folder_ / "include/tools/clock.h", R"(#include <sys/resource.h>
    inline long __used() { rusage usage; getrusage(RUSAGE_SELF, &usage); return usage.ru_maxrss; }
    __device__ inline short twice(short x) { return 2 * x; })");
  include_folders_ = {folder_ / "include"};
  const Trial trial = trial_of(check_text("#include \"tools/clock.h\"", "C[std::min(1, 2)] = twice(M);"));
  EXPECT_EQ(trial.status, Status::ok) << trial.reason;
}

TEST_F(LaunchCheck, TheFilesOwnLaunchGivesTheKernelsArgumentsAndItsGeometry) {
  write_file(folder_ / "my.cu", R"(#include <cuda_fp16.h>
    inline int over(int a, int b) { return (a + b - 1) / b; }
    template <int kRows, int kWarps>
    __global__ void k(int n, int m, int depth_k, double alpha, const half* d_B, const half* d_A, half beta, half* out) {
      extern __shared__ half tile[];
      out[threadIdx.x] = tile[kRows * kWarps];
    }
    void run(Matrix a, Matrix b, Matrix c) {
      CHECK_SHAPES(a, b)
      const int rows = a.rows(), columns = b.columns();
      constexpr int ROWS = 16, WARPS = ROWS / 8;
      dim3 grid;
      grid.x = over(rows, ROWS);
      for (int pass = 0; pass < 2; ++pass) { const int ROWS = 1; warm_up(ROWS); }
      if (columns > 256) grid.y = 2;
      static size_t bytes = ROWS * sizeof(half);
      for (int i = 0; i < 10; ++i) {
        k<ROWS, WARPS><<<grid, 32 * WARPS, bytes>>>(columns, rows, a.columns(), 1, b.data, a.data, 0, c.data);
      }
    })");
  const Step step = launch_of(check_launch("my.cu", {"ROWS=32"}));
  EXPECT_THAT(step.entry, HasSubstr("ILi32ELi4E"));
  EXPECT_EQ(std::tie(step.threads, step.grid.x, step.grid.y, step.shared_bytes), std::tuple(128, 8, 2, 64));
  EXPECT_EQ(roles_text(step.arguments), "N,M,K,alpha,B,A,beta,C");
  EXPECT_EQ(step.arguments.at(3), Argument::one_f64);
}

TEST_F(LaunchCheck, ALaunchThatIgnoresAKnobGivesWayToTheUsualGeometry) {
  const std::string before = "constexpr int BM = 8, BN = 8, TM = 1, TN = 1;\n__global__ void k" +
                             std::string(kSignature) +
                             ";\nvoid run(short* p) { k<<<dim3(4, 4), dim3(8, 8)>>>(p, p, p, 32, 32, 32); }";
  EXPECT_EQ(launch_of(check_text(before, "C[BM] = 0;", {"BM=16"}, {})).block.y, 16);
}

TEST_F(LaunchCheck, ALaunchThatIsNoGuideToOtherSizesIsNotFollowed) {
  const auto grid_for = [&](const std::string& launches) {
    const Step step = launch_of(check_text("constexpr int BM = 8, BN = 8, TM = 1, TN = 1;\n__global__ void k" +
                                               std::string(kSignature) + ";\nvoid run(short* p, long m, int n) {\n" +
                                               launches + "\n}",
                                           "C[BM] = 0;", {}, {}));
    return std::tuple(step.block.x, step.grid.x, step.grid.y);
  };
  const std::string own = "k<<<dim3(std::ceil(m / 32.0), n / 4), 4>>>(p, p, p, static_cast<int>(m), n, 1);";
  EXPECT_EQ(grid_for("k<<<1, 1>>>(p, p, p, 1, 1, 1); " + own), std::tuple(4, 8, 128));
  EXPECT_EQ(grid_for("#if 0\nk<<<dim3(m, n), 1>>>(p, p, p, m, n, 1);\n#endif\n" + own), std::tuple(4, 8, 128));
  for (const char* unfit :
       {"k<<<dim3(4, 4), 64>>>(p, p, p, 32, 32, 32);", "dim3 g, b; lay_out(g, b); k<<<g, b>>>(p, p, p, m, n, 1);",
        "#ifdef WIDE\ndim3 g(m, n);\n#else\ndim3 g(n, m);\n#endif\nk<<<g, 4>>>(p, p, p, m, n, 1);"})
    EXPECT_EQ(grid_for(unfit), std::tuple(8, 64, 32)) << unfit;
}

TEST(Parameters, NamesThatAreKnownKeepTheirRolesAndOthersAreNotTakenForSizes) {
  const auto roles = [](const std::vector<std::string>& names) {
    std::vector<std::int64_t> types(names.size(), static_cast<int>(ParameterType::integer));
    std::fill_n(types.begin(), 3, static_cast<int>(ParameterType::to_f16));
    return Signature(types, names, {}).roles();
  };
  EXPECT_EQ(roles({"out", "x", "w", "rows", "columns", "depth"}), "D, A, B, M, N, K");
  EXPECT_EQ(roles({"C", "A", "W", "M", "K", "N"}), "C, A, B, M, K, N");
  EXPECT_THAT([&] { roles({"A", "B", "C", "M", "N", "K", "block_k"}); }, Refuses("block_k isn't known"));
}

TEST_F(LaunchCheck, AGuessThatTheKernelContradictsIsRefusedWithTheFlagToGive) {
  const std::string tiles = "constexpr int BM = 8, BN = 8, TM = 1, TN = 1;";
  EXPECT_THAT([&] { check_text(tiles, "C[threadIdx.x] = 0;", {}, {}); }, Refuses("give it with --block"));
  EXPECT_THAT([&] { check_text(tiles, "C[blockIdx.x] = 0;", {}, {}); }, Refuses("give it with --grid"));
  EXPECT_THAT([&] { check_text("", "extern __shared__ short s[]; C[0] = s[M];"); },
              Refuses("give its size with --smem"));
}

TEST_F(LaunchCheck, AParameterThatCannotBePlacedIsNamedUntilAFlagSettlesIt) {
  write_file(
      folder_ / "my.cu",
      "__global__ void k(short* y, const short* x, const short* w, int M, int N, int K, int ldw, int swizzle) {}");
  EXPECT_THAT([&] { check_launch("my.cu", {}, {"k", "1", "1"}); },
              Refuses("ldw isn't known by its name; say what each one is with --arguments 'C,A,B,M,N,K,?,?'"));
  const auto with = [&](const char* roles) { return check_launch("my.cu", {}, {"k", "1", "1", {}, roles}); };
  EXPECT_EQ(roles_text(launch_of(with("c,a,b,M,N,K,ldb,4")).arguments), "C,A,B,M,N,K,ldb,4");
  EXPECT_NE(trial_of(with("C,A,B,M,N,K,ldb,4")).source_hash, trial_of(with("C,B,A,M,N,K,ldb,4")).source_hash);
  EXPECT_THAT([&] { with("C,A,B,M,N,K,alpha,4"); }, Refuses("ldw can't be alpha"));
  EXPECT_THAT([&] { with("C,A,B"); }, Refuses("has 8 parameters"));
}

TEST_F(LaunchCheck, AKernelTakesOnlyTheTypesThatItDeclares) {
  write_file(folder_ / "typed.cu",
             "#include <cuda_bf16.h>\n"
             "__global__ void k(const __nv_bfloat16* A, const __nv_bfloat16* B, float* C, int M, int N, int K) {}\n");
  const auto checking = [this] { return check_launch("typed.cu", {}, {"k", "1", "1"}); };
  for (const Problem& other : {problem_.of(Dtype::f16, Dtype::f32), problem_.of(Dtype::bf16)}) {
    problem_ = other;
    EXPECT_THAT(checking, Refuses("give --dtype or --out-dtype"));
  }
  problem_ = problem_.of(Dtype::bf16, Dtype::f32);
  EXPECT_EQ(trial_of(checking()).status, Status::ok);
}

}  // namespace
}  // namespace gemmtune::test
