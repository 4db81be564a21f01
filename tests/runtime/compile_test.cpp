// The templates and the screen, with the real NVRTC.
#include <map>

#include "kernel_templates/space.hpp"
#include "runtime/compile/cache.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/compile/screen.hpp"
#include "tests/matchers.hpp"

namespace gemmtune::test {
namespace {

const Nvrtc& nvrtc() {
  static const Nvrtc only;
  return only;
}

Compiled compile_template(const CompileJob& job) {
  static CubinCache cache(SHARED_CACHE, nvrtc().identity(), std::uintmax_t{1} << 29);
  if (const auto known = cache.find(job)) return *known;
  Compiled compiled = nvrtc().compile(job);
  cache.store(job, compiled);
  return compiled;
}

Screening screen_source(const std::string& source) { return screen(nvrtc().compile({source, "sm_86"})); }

/// A small config, quick to compile, in which every parameter has room to change.
Candidate small_config(const Family& family, const Task& task) {
  const bool simt = family.name() == "simt";
  const char* tensor_tn = family.name() == "mma" ? "32" : "64";
  const Narrowing narrowing{{"BM", {simt ? "64" : "128"}},    {"BN", {"64"}},
                            {"BK", {simt ? "32" : "64"}},     {"TM", {simt ? "4" : "64"}},
                            {"TN", {simt ? "4" : tensor_tn}}, {"STAGES", {"2"}}};
  Candidate first;
  Space(family, task, narrowing).enumerate(Space::Breadth::starts, [&](const Candidate& candidate) {
    first = candidate;
    return false;
  });
  if (first.family == nullptr) throw Error("the small config is pruned");
  return first;
}

class EachFamily : public ::testing::TestWithParam<const Family*> {};

TEST_P(EachFamily, CompilesCleanForEveryArchitectureThatItClaims) {
  int compiled = 0;
  for (const Arch& arch : architectures()) {
    for (const Accumulate accumulate : {Accumulate::f32, Accumulate::f16}) {
      if (!nvrtc().knows(arch) || GetParam()->refusal(arch, {.accumulate = accumulate})) continue;
      Problem problem = dense_problem(4096, 4096, 4096, {kLayouts[compiled++ / 2 % 4]});
      problem.accumulate = accumulate;
      const Candidate candidate = small_config(*GetParam(), make_task(problem, arch.typical_gpu()));
      const Compiled result = compile_template(cubin_job(candidate, problem.kind(), arch));
      EXPECT_EQ(screen(result).status, Status::ok) << arch.version << result.log;
      EXPECT_THAT(result.log, ::testing::Not(HasSubstr("warning")));
    }
  }
  EXPECT_GT(compiled, 0);
}

TEST_P(EachFamily, HasNoParameterThatLeavesTheCodeAsItIs) {
  const Task task = make_task(dense_problem(4096, 4096, 4096), arch_of(90).typical_gpu());
  const Space space = Space(*GetParam(), task).without_advice();
  std::map<Candidate, Compiled> builds;
  const auto build = [&](const Candidate& candidate) -> const Compiled& {
    if (!builds.contains(candidate))
      builds[candidate] = compile_template(cubin_job(candidate, task.problem.kind(), task.arch()));
    return builds[candidate];
  };
  // NVRTC's builds of one source vary where it has local memory, so the cubins of those prove nothing.
  const auto differ = [&](const Candidate& one, const Candidate& other) {
    const Status status = screen(build(other)).status;
    if (status == Status::compile_error) return false;
    return status != screen(build(one)).status || (status == Status::ok && build(one).image != build(other).image);
  };
  const Candidate base = small_config(*GetParam(), task);

  for (const Parameter& parameter : GetParam()->parameters()) {
    // Some parameters can't change in the base config, so random ones follow it.
    std::mt19937 random(1);
    bool changed = false;
    for (int tries = 0; tries < 200 && !changed; ++tries) {
      const Candidate from = tries == 0 ? base : *space.sample(random);
      if (from.values[UNROLL] != kUnrollFull) continue;
      changed = std::ranges::any_of(parameter.values, [&](int value) {
        Candidate to = from;
        to.values[parameter.id] = value;
        return to != from && space.contains(to) && differ(from, to);
      });
    }
    EXPECT_TRUE(changed) << parameter.name;
  }
}

TEST_P(EachFamily, HasLocalMemoryIfItsTileLoopsStayRolled) {
  const Task task = make_task(dense_problem(4096, 4096, 4096), arch_of(90).typical_gpu());
  Candidate rolled = small_config(*GetParam(), task);
  rolled.values[UNROLL] = 1;
  const Screening screening = screen(compile_template(cubin_job(rolled, task.problem.kind(), task.arch())));
  EXPECT_EQ(screening.status, Status::local_memory);
  EXPECT_GT(screening.stack_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(, EachFamily, ::testing::ValuesIn(families().begin(), families().end()),
                         [](const auto& test) { return std::string(test.param->name()); });

TEST(GeneralKernel, CompilesCleanInEveryLayoutAndType) {
  for (const int arch : {75, 86, 90}) {
    for (const Layout layout : kLayouts) {
      for (const Accumulate accumulate : {Accumulate::f32, Accumulate::f16}) {
        const Problem problem{.layout = layout, .accumulate = accumulate};
        const Screening screening =
            screen(compile_template(cubin_job(general_candidate(arch_of(86), {}), problem.kind(), arch_of(arch))));
        EXPECT_EQ(screening.status, Status::ok) << arch << ' ' << to_string(problem) << ' ' << screening.reason;
      }
    }
  }
}

// They spend the least energy, and have few registers to spare.
TEST(LargestTiles, FitInRegisters) {
  if (nvrtc().oldest_driver() < 13000) GTEST_SKIP() << "an older ptxas allocates otherwise";
  const Task task = make_task(parse_shape("4096x4096x4096:nt").with(Epilogue::bias), arch_of(90).typical_gpu());
  const std::pair<const Family*, Narrowing> cases[] = {
      {&wgmma_family(), {{"BM", {"192"}}, {"BN", {"256"}}, {"TM", {"192"}}, {"SWAP", {"1"}}, {"STREAM_K", {"0"}}}},
      {&wgmma_family(), {{"BM", {"256"}}, {"BN", {"192"}}, {"TN", {"192"}}, {"SWAP", {"0"}}, {"STREAM_K", {"0"}}}},
      {&mma_family(), {{"BM", {"128"}}, {"BN", {"256"}}, {"BK", {"32"}}, {"TM", {"64"}}, {"STREAM_K", {"1"}}}},
  };
  for (const auto& [family, narrowing] : cases) {
    const auto spaces = spaces_of(std::vector{family}, task, narrowing);
    const Candidate best = best_by_tiling(spaces, [](const Candidate&) { return Tiling{}; }, 1).at(0);
    EXPECT_EQ(screen(compile_template(cubin_job(best, task.problem.kind(), task.arch()))).reason, "")
        << to_string(best.config());
  }
}

TEST(Screen, RejectsAnArrayIndexedByTheThreadThoughNothingSpills) {
  const Screening screening = screen_source(R"(
    __global__ void k(float* x) {
      float a[64];
      for (int i = 0; i < 64; ++i) a[i] = x[i];
      a[threadIdx.y] += 1;
      x[0] = a[threadIdx.x];
    })");
  EXPECT_EQ(screening.status, Status::local_memory);
  EXPECT_EQ(screening.stack_bytes, 256);
  EXPECT_EQ(screening.spill_bytes, 0);
}

TEST(Screen, RejectsABufferIndexFlippedAtRunTime) {
  const auto kernel = [](const std::string& loop) {
    return "__global__ void k(float* x, int n) { float a[2][16] = {};" + loop +
           "{ _Pragma(\"unroll\") for (int i = 0; i < 16; ++i) a[side][i] += a[1 - side][i] * x[t * 16 + i]; }"
           "_Pragma(\"unroll\") for (int i = 0; i < 16; ++i) x[i] = a[0][i]; }";
  };
  EXPECT_EQ(screen_source(kernel("_Pragma(\"unroll 1\") for (int t = 0, side = n & 1; t < n; ++t, side ^= 1)")).status,
            Status::local_memory);
  EXPECT_EQ(
      screen_source(kernel("for (int t = 0; t < n; t += 2) _Pragma(\"unroll\") for (int side = 0; side < 2; ++side)"))
          .status,
      Status::ok);
}

TEST(Screen, RejectsSpills) {
  const Screening screening = screen_source(R"(
    __global__ void __launch_bounds__(1024) k(volatile float* x) {
      float a[100];
      _Pragma("unroll") for (int i = 0; i < 100; ++i) a[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 100; ++i) x[i] = a[99 - i];
    })");
  EXPECT_EQ(screening.status, Status::local_memory);
  EXPECT_GT(screening.spill_bytes, 0);
}

TEST(Screen, RejectsRecursionWhichShowsOnlyUnderTheCallee) {
  EXPECT_EQ(screen_source(R"(
    __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    __global__ void k(int* x) { *x = fibonacci(*x); })")
                .status,
            Status::local_memory);
}

TEST(Screen, GivesTheCompilersFirstError) {
  const Screening screening = screen_source("__global__ void k() { nonsense; }");
  EXPECT_EQ(screening.status, Status::compile_error);
  EXPECT_THAT(screening.reason, HasSubstr("\"nonsense\" is undefined"));
}

TEST(Screen, TrustsNoKernelWithoutAReportOrWithASerialisedPipeline) {
  EXPECT_EQ(screen({"cubin", ""}).status, Status::compile_error);
  const std::string clean = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\nUsed 40 registers\n";
  EXPECT_EQ(screen({"cubin", clean}).registers, 40);
  EXPECT_EQ(screen({"cubin", clean + "ptxas info : (C7510) Potential Performance Loss: serialized"}).status,
            Status::compile_error);
}

TEST(Nvrtc, ThatIsMissingOrSomethingElseSaysWhatToInstall) {
  EXPECT_THAT([] { Nvrtc("/nowhere/libnvrtc.so"); }, Refuses("install a CUDA toolkit"));
  EXPECT_THAT([] { Nvrtc("libm.so.6"); }, Refuses("has no nvrtcVersion"));
}

TEST(Nvrtc, RefusesAnArchitectureThatItLacks) {
  const Arch& lacking = nvrtc().knows(arch_of(101)) ? arch_of(110) : arch_of(101);  // no version has both names
  EXPECT_THAT([&] { nvrtc().require(lacking); }, Refuses("choose from sm_75"));
}

}  // namespace
}  // namespace gemmtune::test
