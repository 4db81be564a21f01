// The calls and the applications that break GEMM libraries, each through the library and through an exported header.
#include <gmock/gmock.h>
#include <deque>

#include <future>

#include "runtime/compile/nvrtc.hpp"
#include "runtime/gpu.hpp"
#include "runtime/launch/launcher.hpp"
#include "support/text.hpp"
#include "tests/library/gpu/frontends.hpp"
#include "tests/library/support.hpp"

namespace gemmtune::test {
namespace {

Problem with_strides(Problem problem, std::int64_t lda, std::int64_t ldb, std::int64_t ldc) {
  problem.lda = lda;
  problem.ldb = ldb;
  problem.ldc = ldc;
  return problem;
}

/// Adds the product to C and takes it away again, over and over, so that any call's error stays to be seen. An odd
/// count leaves what one call with beta = 1 does.
void add_and_subtract(const Frontend& frontend, cuda::Handle stream, BlasCall call, int count) {
  for (int i = 0; i < count; ++i, call.alpha = -call.alpha) frontend(stream, call);
}

using Kernels = EitherFrontend;

TEST_P(Kernels, SmallAndRaggedProblemsNeverTouchTheirPadding) {
  for (const Layout layout : kLayouts) {
    expect_right({with_strides(dense_problem(33, 31, 33, {layout}), 40, transposes_b(layout) ? 40 : 32, 32)});
    expect_right({dense_problem(33, 31, 4099, {layout}), false, -1, 2});
    expect_right({dense_problem(2, 4, 3, {layout})});
    expect_right({dense_problem(1, 1, 1, {layout})});
  }
}

TEST_P(Kernels, ATunedShapeTakesOtherStridesAndMovedPointers) {
  for (const Layout layout : kLayouts) {
    expect_right({.problem = square(layout), .alpha = 2, .beta = -1});
    expect_right({with_strides(square(layout), 1024, 1024, 1024)});
    expect_right({with_strides(square(layout), 513, 513, 513)});
    for (const Problem& problem : {square(layout), deep(layout)}) {
      expect_right({.problem = problem, .shift_a = 1});
      expect_right({.problem = problem, .shift_b = 1});
      expect_right({.problem = problem, .beta = 1, .shift_c = 1});
    }
  }
}

TEST_P(Kernels, TheLastRowsOfHugeProblemsAreRight) {
  if (free_gpu_bytes() < std::int64_t{6} << 30) GTEST_SKIP() << "this needs 6 GiB of GPU memory";
  for (const Layout layout : kLayouts) {
    expect_right({.problem = dense_problem(16768, 128256, 16, {layout}), .first_row = 16768 - 3});
    expect_right({.problem = dense_problem(16777217, 8, 8, {layout}), .first_row = 16777217 - 300});
  }
}

TEST_P(Kernels, AnEmptyResultLaunchesNothing) {
  const Graph graph(stream_.get(), [&] {
    for (const int order : {GEMMTUNE_ROW_MAJOR, GEMMTUNE_COL_MAJOR}) {
      for (const Layout other : kLayouts) {
        for (const int m : {0, 8}) {
          frontend_(stream_.get(), {order, trans_of(transposes_a(other)), trans_of(transposes_b(other)), m, 8 - m, 8, 1,
                                    nullptr, 8, nullptr, 8, 0, nullptr, 8});
        }
      }
    }
  });
  EXPECT_EQ(graph.nodes(), 0);
}

TEST_P(Kernels, WithNothingToMultiplyCIsOnlyScaled) {
  for (const Layout layout : kLayouts) {
    for (const int beta : {0, 1, -2}) {
      expect_right({.problem = with_strides(dense_problem(33, 31, 0, {layout}), 33, 31, 35), .beta = beta});
      expect_right({.problem = deep(layout), .alpha = 0, .beta = beta});
    }
    expect_right({.problem = square(layout), .alpha = 0, .beta = 3});
  }
}

TEST_P(Kernels, ABetaOfZeroIgnoresNanInC) {
  for (const Layout layout : kLayouts) {
    for (const Problem& problem : {square(layout), deep(layout)}) expect_right({problem});
  }
}

TEST_P(Kernels, SumsBeyondFp16sRangeCancelExactly) {
  for (const Layout layout : kLayouts) {
    for (const Problem& problem : {deep(layout), dense_problem(2048, 1024, 4096, {layout})}) {
      expect_right({.problem = problem, .values = Values::cancelling, .first_row = problem.m - 64});
    }
  }
}

TEST_P(Kernels, AHundredCallsGiveTheSameBits) {
  for (const Layout layout : kLayouts) {
    for (const Problem& problem : {square(layout), deep(layout)}) {
      const Gemm gemm({.problem = problem, .column_major = transposes_a(layout), .values = Values::fractions});
      frontend_(stream_.get(), gemm.call());
      const std::vector<Half> first = gemm.result();
      EXPECT_NE(first[first.size() / 2], kNan);
      for (int i = 1; i < 100; ++i) {
        frontend_(stream_.get(), gemm.call());
        ASSERT_TRUE(gemm.result() == first) << to_string(problem) << ", call " << i;
      }
    }
  }
}

using Applications = EitherFrontend;

TEST_P(Applications, ThreadsShareOneHandleOnTheirOwnStreamsOrOnOne) {
  const Owned other = new_stream();
  for (const Owned& second_stream : {other, stream_}) {
    const Gemm first({.problem = deep(), .beta = 1, .seed = 1});
    const Gemm second({.problem = deep(), .beta = 1, .seed = 2});
    auto running =
        std::async(std::launch::async, add_and_subtract, frontend_, second_stream.get(), second.call(), 1001);
    add_and_subtract(frontend_, stream_.get(), first.call(), 1001);
    running.get();
    EXPECT_EQ(first.errors() + second.errors(), "") << (second_stream == other ? "two streams" : "one stream");
  }
}

TEST_P(Applications, TheFirstCallOfAShapeCanBeCaptured) {
  for (const Layout layout : kLayouts) {
    for (const Problem& problem : {square(layout), deep(layout), dense_problem(333, 555, 777, {layout})}) {
      const Gemm gemm({problem});
      const Graph graph(stream_.get(), [&] { frontend_(stream_.get(), gemm.call()); });
      graph.replay(stream_.get());
      EXPECT_EQ(gemm.errors(), "");
    }
  }
}

TEST_P(Applications, AGraphIsRightAfterLaterAndLargerCalls) {
  const Gemm small({deep()});
  const Gemm larger({large()});
  frontend_(stream_.get(), small.call());
  const Graph graph(stream_.get(), [&] { frontend_(stream_.get(), small.call()); });
  frontend_(stream_.get(), larger.call());
  const Graph later(stream_.get(), [&] { frontend_(stream_.get(), larger.call()); });
  small.restore_c();
  later.replay(stream_.get());
  graph.replay(stream_.get());
  EXPECT_EQ(small.errors() + larger.errors(), "");
}

TEST_P(Applications, TwoGraphsFromOneStreamAreReplayedSideBySide) {
  const Gemm first({.problem = deep(), .beta = 1, .seed = 1});
  const Gemm second({.problem = deep(), .beta = 1, .seed = 2});
  const Graph one(stream_.get(), [&] { add_and_subtract(frontend_, stream_.get(), first.call(), 100); });
  const Graph two(stream_.get(), [&] { add_and_subtract(frontend_, stream_.get(), second.call(), 100); });
  const Owned other = new_stream();
  for (int round = 0; round < 10; ++round) {
    one.replay(stream_.get());
    two.replay(other.get());
  }
  frontend_(stream_.get(), first.call());
  frontend_(other.get(), second.call());
  EXPECT_EQ(first.errors() + second.errors(), "");
}

TEST_P(Applications, TheBranchesOfAGraphRunSideBySideThoughTheirStreamsAreGone) {
  std::deque<Gemm> gemms;
  for (const int seed : {1, 2, 3, 4}) gemms.emplace_back(Spec{.problem = deep(), .beta = 1, .seed = seed});
  const auto event_on = [](cuda::Handle stream) {
    cuda::Handle event = nullptr;
    cu("cuEventCreate", &event, 0U);
    cu("cuEventRecord", event, stream);
    return own(event, "cuEventDestroy_v2");
  };
  const Buffer spare(1);
  const Graph graph(stream_.get(), [&] {
    const Owned fork = event_on(stream_.get());
    std::vector<Owned> joins;
    for (const Gemm& gemm : gemms) {
      const Owned branch = new_stream();
      cu("cuStreamWaitEvent", branch.get(), fork.get(), 0U);
      add_and_subtract(frontend_, branch.get(), gemm.call(), 50);
      joins.push_back(event_on(branch.get()));
    }
    for (const Owned& join : joins) cu("cuStreamWaitEvent", stream_.get(), join.get(), 0U);
    // A node that isn't ours comes between, so that the last calls must look past it for their scratch.
    cu("cuMemsetD16Async", spare.data(), Half{0}, std::size_t{1}, stream_.get());
    add_and_subtract(frontend_, stream_.get(), gemms.front().call(), 2);
  });
  for (int round = 0; round < 10; ++round) graph.replay(stream_.get());
  for (const Gemm& gemm : gemms) {
    frontend_(stream_.get(), gemm.call());
    EXPECT_EQ(gemm.errors(), "");
  }
}

TEST_P(Applications, ACubinNewerThanTheDriverIsSkippedOrBothVersionsAreNamed) {
  using testing::HasSubstr;
  const Frontend frontend = open("too_new");
  expect_right(frontend, {square()});
  const Gemm hopeless({square(parse_layout("nt"))});
  EXPECT_THAT([&] { frontend(nullptr, hopeless.call()); },
              testing::ThrowsMessage<std::exception>(
                  testing::AllOf(HasSubstr("99.0"), HasSubstr(cuda::version_text(cuda::Library::get().version())))));
}

TEST_P(Applications, ContextsTakeTurnsAndOneIsMadeAnew) {
  for (int round = 0; round < 2; ++round) {
    cuda::Handle context = nullptr;
    cu("cuCtxCreate_v2", &context, 0U, 0);
    const Owned owner = own(context, "cuCtxDestroy_v2");
    for (const Problem& problem : {deep(), square()}) {
      SCOPED_TRACE(concat("context ", round));
      expect_right(frontend_, {problem});
      cuda::driver().pop_context(&context);
      expect_right(frontend_, {problem});
      cuda::driver().push_context(context);
    }
  }
}

TEST_P(Applications, TheKernelBeforeWritesAAtItsVeryEnd) {
  // It lets the next kernel start at once, as a kernel that is written for dependent launch may.
  static const Compiled compiled = Nvrtc().compile({R"(
      extern "C" __global__ void late_copy(short* to, const short* from, long long count) {
      #if __CUDA_ARCH__ >= 900
        asm volatile("griddepcontrol.launch_dependents;");
      #endif
        for (const long long start = clock64(); clock64() - start < 400000;) {}
        for (long long i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
      })",
                                                    arch_name(describe_gpu(0).arch)});
  ASSERT_NE(compiled.image, "") << compiled.log;
  const Module module(compiled.image.c_str());
  for (const Layout layout : kLayouts) {
    for (const Spec& spec : {Spec{square(layout)}, Spec{deep(layout)}, Spec{.problem = deep(layout), .shift_a = 1}}) {
      const Gemm gemm(spec);
      frontend_(stream_.get(), gemm.call());
      std::int64_t count = gemm.a().size();
      const Buffer original(gemm.a().read(0, count));
      gemm.a().fill(kNan);
      gemm.restore_c();

      Half* to = gemm.a().data();
      Half* from = original.data();
      void* parameters[] = {static_cast<void*>(&to), static_cast<void*>(&from), &count};
      const cuda::LaunchConfig one_block{{1, 1, 1}, {1024, 1, 1}, 0, stream_.get(), nullptr, 0};
      cuda::driver().launch(&one_block, module.kernel("late_copy"), parameters, nullptr);
      frontend_(stream_.get(), gemm.call());
      EXPECT_EQ(gemm.errors(), "");
    }
  }
}

TEST_P(Applications, NeitherAToolkitNorTheWorkingDirectoryMatters) {
  const Variable no_toolkit("CUDA_HOME", "/nonexistent");
  const Variable no_nvrtc("GEMMTUNE_NVRTC", "/nonexistent");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path("/");
  expect_right(open(), {dense_problem(100, 200, 300)});
  std::filesystem::current_path(before);
}

INSTANTIATE_TEST_SUITE_P(, Kernels, both_frontends(), frontend_name);
INSTANTIATE_TEST_SUITE_P(, Applications, both_frontends(), frontend_name);

}  // namespace
}  // namespace gemmtune::test
