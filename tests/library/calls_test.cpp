// What a call asks of the driver: its arguments, its scratch, its context, and nothing slow once it is prepared.
#include <future>
#include <set>

#include "runtime/launch/plan.hpp"
#include "tests/library/mocked.hpp"

namespace gemmtune::test {
namespace {

/// `tuned` is split, and so needs scratch.
class Calls : public Mocked {
 protected:
  Handle filled() {
    store(tuned, {"split", 4});
    store(larger, {"split further", 16});
    return open();
  }

  const float* scratch_on(void* on_stream) { return run(handle, tuned, on_stream).arguments.partials; }

  /// The scratch of a call in a graph of its own.
  const float* scratch_in_graph() {
    driver.begin_capture(stream);
    const float* scratch = scratch_on(stream);
    stream->capture = nullptr;
    return scratch;
  }

  const Problem larger = dense_problem(1024, 128, 4096);
  Handle handle = filled();
  gemmtune_problem problem = described(tuned);
  gemmtune_arguments arguments{sizeof arguments, nullptr, 1, 0, a, b, c, nullptr, 0};
};

TEST_F(Calls, AColumnMajorCallComputesTheTranspose) {
  store_general({"nt"}, Layout::nt);
  ASSERT_EQ(gemmtune_hgemm(open().get(), stream, GEMMTUNE_COL_MAJOR, GEMMTUNE_TRANS, GEMMTUNE_NO_TRANS, 3, 5, 7, 2, a,
                           8, b, 9, -1, c, 4),
            GEMMTUNE_SUCCESS);
  ASSERT_EQ(driver.launches.size(), 1);
  const Arguments& got = driver.launches[0].arguments;
  EXPECT_EQ(std::tuple(got.m, got.n, got.k, got.lda, got.ldb, got.ldc), std::tuple(5, 3, 7, 9, 8, 4));
  EXPECT_TRUE(got.a == b && got.b == a && got.c == c && got.alpha == 2 && got.beta == -1);
  EXPECT_EQ(driver.launches[0].stream, stream);
}

TEST_F(Calls, WhatBlasLeavesUnreadMayBeNull) {
  const auto call = [&](int m, int n, int k, float alpha, float beta, void* out) {
    driver.launches.clear();
    EXPECT_EQ(gemmtune_hgemm(handle.get(), nullptr, GEMMTUNE_ROW_MAJOR, GEMMTUNE_NO_TRANS, GEMMTUNE_NO_TRANS, m, n, k,
                             alpha, nullptr, 8, nullptr, 8, beta, out, 8),
              GEMMTUNE_SUCCESS);
    return join(driver.launches, " ", [](const mock::Launch& launch) { return launch.kernel->entry; });
  };
  EXPECT_EQ(call(0, 8, 8, 1, 0, nullptr), "");
  EXPECT_EQ(call(8, 0, 8, 1, 0, nullptr), "");
  EXPECT_EQ(call(8, 8, 0, 1, 1, c), "");
  EXPECT_EQ(call(8, 8, 0, 1, 2, c), "gemmtune_reduce");
  EXPECT_EQ(call(8, 8, 8, 0, 0, c), "gemmtune_reduce");
}

TEST_F(Calls, AnInvalidArgumentIsNamedAndNothingRuns) {
  const auto expect = [&](const std::string& cause, auto& field, auto value) {
    const auto before = std::exchange(field, value);
    EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {cause}));
    field = before;
  };
  expect("order is 0", problem.order, 0);
  expect("trans_a is 1", problem.trans_a, 1);
  expect("trans_b is 114", problem.trans_b, 114);
  expect("m is -1", problem.m, -1);
  expect("k is 3000000000", problem.k, 3'000'000'000);
  expect("lda is 4095", problem.lda, 4095);
  expect("ldb is 127", problem.ldb, 127);
  expect("ldc is -128", problem.ldc, -128);
  expect("accumulate is 2", problem.accumulate, 2);
  expect("a is a null pointer", arguments.a, nullptr);
  expect("c is an odd address", arguments.c, reinterpret_cast<char*>(c) + 1);
  expect("problem->size is 0", problem.size, 0U);
  expect("arguments->size is 8", arguments.size, 8U);
  EXPECT_THAT([&] { handle.prepare(stream, problem, 65); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {"first_m is 65"}));
  EXPECT_EQ(gemmtune_gemm(nullptr, &problem, &arguments), GEMMTUNE_INVALID_ARGUMENT);
  EXPECT_EQ(gemmtune_lookup(handle.get(), 0, &problem, nullptr), GEMMTUNE_INVALID_ARGUMENT);
  EXPECT_EQ(gemmtune_open(nullptr, nullptr), GEMMTUNE_INVALID_ARGUMENT);
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(Calls, EachThreadHasItsOwnErrorText) {
  gemmtune_gemm(handle.get(), nullptr, &arguments);
  std::async(std::launch::async, gemmtune_gemm, handle.get(), &problem, nullptr).wait();
  EXPECT_STREQ(gemmtune_last_error(), "problem is a null pointer");
}

TEST_F(Calls, StructsKeepTheirSizesAndALaterCallersUnsetFieldsAreAccepted) {
  EXPECT_EQ(std::tuple(sizeof(gemmtune_options), sizeof problem, sizeof arguments, sizeof(gemmtune_choice)),
            std::tuple(32, 120, 216, 88));
  struct {
    gemmtune_problem known;
    std::int64_t novelty;
  } later{problem, 0};
  later.known.size = sizeof later;
  EXPECT_NO_THROW(handle.gemm(later.known, arguments));
  later.novelty = 2;
  EXPECT_THAT([&] { handle.gemm(later.known, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {"newer"}));
}

TEST_F(Calls, AfterPreparingARangeNoCallLoadsAllocatesOrReadsTheDatabase) {
  store_general();
  handle = open();
  mock::Stream* elsewhere = driver.new_stream(driver.new_context());
  for (mock::Stream* each : {stream, elsewhere}) handle.prepare(each, Shape(2000, 128, 4096), 0);
  EXPECT_TRUE(driver.launches.empty());
  write_file(path, "gone");
  driver.launches.reserve(12'000);
  const std::pair before(driver.stalls, allocations());
  for (int m = 1; m <= 2000; ++m) {
    for (mock::Stream* each : {stream, elsewhere}) run(handle, dense_problem(m, 128, 4096), each);
  }
  EXPECT_EQ(std::pair(driver.stalls, allocations()), before);
}

TEST_F(Calls, TheCallersScratchMustBeAlignedAndLargeEnough) {
  alignas(256) char scratch[2];
  arguments.scratch = scratch;
  arguments.scratch_bytes = handle.lookup(problem).scratch_bytes;
  handle.gemm(problem, arguments);
  EXPECT_EQ(driver.launches.back().arguments.partials, arguments.scratch);
  EXPECT_EQ(driver.stalls.allocations, 0);
  --arguments.scratch_bytes;
  EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {"at least 131072"}));
  arguments.scratch = scratch + 1;
  EXPECT_THAT([&] { handle.gemm(problem, arguments); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {"256"}));
}

TEST_F(Calls, StreamsContextsAndGraphsNeverShareScratch) {
  std::set scratch{scratch_in_graph(), scratch_in_graph(), scratch_on(stream), scratch_on(driver.new_stream(context)),
                   scratch_on(nullptr)};
  EXPECT_TRUE(scratch.contains(scratch_on(stream)));
  mock::contexts_of_thread() = {driver.new_context()};
  scratch.insert(scratch_on(nullptr));
  EXPECT_EQ(scratch.size(), 6);
}

TEST_F(Calls, ACapturedCallSharesScratchOnlyWithOneThatItFollows) {
  store_general();
  handle = open();
  mock::Graph* graph = driver.begin_capture(stream);
  const float* trunk = scratch_on(stream);
  run(handle, dense_problem(8, 8, 8), stream);

  // Each branch's stream is destroyed, and the next gets its handle.
  mock::Stream* branch = driver.new_stream(context);
  std::vector<const float*> scratch;
  for (int fork = 0; fork < 2; ++fork) {
    *branch = {context, ++driver.last_id, graph, stream->last_nodes};
    scratch.push_back(scratch_on(branch));
    EXPECT_EQ(scratch_on(branch), scratch.back());
  }
  EXPECT_EQ(scratch[0], trunk);
  EXPECT_NE(scratch[1], scratch[0]);
}

TEST_F(Calls, InAGraphOnlyACallOfOursLetsTheNextStartEarly) {
  driver.devices[0].arch = 90;
  store(tuned, {.name = "kernel", .candidate = general_candidate(arch_of(90), {})}, {90, "Mock GPU", 82});
  handle = open();
  const auto starts_early = [&] { return run(handle, tuned, stream).arguments.starts_early != 0; };
  EXPECT_TRUE(starts_early());
  driver.begin_capture(stream);
  EXPECT_FALSE(starts_early());
  EXPECT_TRUE(starts_early());
  stream->last_nodes = {&driver.nodes.emplace_back()};
  EXPECT_FALSE(starts_early());
}

TEST_F(Calls, ScratchOutlivesLargerCallsAndGoesWithTheHandle) {
  driver.begin_capture(stream);
  const float* first = scratch_on(stream);
  EXPECT_NE(run(handle, larger, stream).arguments.partials, first);
  EXPECT_TRUE(driver.memory.contains(first));

  // Another's capture is no reason to leak, nor is closing a reason to spoil it.
  handle = open();
  EXPECT_TRUE(driver.memory.empty());
  EXPECT_EQ(driver.loaded_libraries, 0);
}

TEST_F(Calls, ScratchIsBoundedOverManyGraphsAndStreams) {
  for (int i = 0; i < 300; ++i) {
    scratch_in_graph();
    driver.graphs.back().destroy();
  }
  EXPECT_EQ(driver.memory.size(), 1);
  for (int i = 0; i < 300; ++i) scratch_on(driver.new_stream(context));
  EXPECT_EQ(driver.memory.size(), 1 + 128);
}

TEST_F(Calls, PreparedStreamsKeepTheirScratchHoweverManyThereAre) {
  for (int i = 0; i < 200; ++i) handle.prepare(driver.new_stream(context), described(tuned));
  EXPECT_EQ(driver.memory.size(), 200);
}

TEST_F(Calls, AColumnMajorRangeRunsOverN) {
  gemmtune_problem by_columns = Shape(128, 40, 4096);
  by_columns.order = GEMMTUNE_COL_MAJOR;
  store_general();
  EXPECT_THAT([&] { open().prepare(stream, by_columns, 41); }, gives_status(GEMMTUNE_INVALID_ARGUMENT, {"to 40"}));
}

TEST_F(Calls, AContextMadeAnewGetsNewScratchWhichAnOldHandleLeavesAlone) {
  Handle old = open();
  const float* stale = run(old, tuned).arguments.partials;
  driver.destroy_and_remake(context);
  ASSERT_EQ(scratch_on(nullptr), stale);
  EXPECT_NE(run(old, tuned).arguments.partials, stale);
  old = open();
  EXPECT_TRUE(driver.memory.contains(stale));
}

TEST_F(Calls, ALackOfGpuMemoryIsReportedAndPasses) {
  driver.largest_allocation = 1 << 20;
  EXPECT_THAT([&] { run(handle, larger); }, gives_status(GEMMTUNE_OUT_OF_MEMORY, {"cuMemAlloc"}));
  EXPECT_TRUE(driver.launches.empty());
  EXPECT_TRUE(driver.memory.contains(scratch_on(nullptr)));
}

TEST_F(Calls, EachGpuRunsItsOwnWinnerInTheStreamsContext) {
  driver.devices = {{}, {}, {"Another", 89, 128}};
  store(tuned, {"another's"}, {89, "Another", 128});
  handle = open();
  for (const int device : {0, 1, 2}) {
    mock::Stream* there = driver.new_stream(driver.new_context(device));
    const mock::Launch launch = run(handle, tuned, there);
    EXPECT_EQ(launch.kernel->image, device == 2 ? "another's" : "split");
    EXPECT_EQ(launch.context, there->context);
    EXPECT_THAT(mock::contexts_of_thread(), testing::ElementsAre(context));
  }
}

TEST_F(Calls, AThreadWithNoContextGetsTheFirstGpusPrimaryOne) {
  mock::contexts_of_thread().clear();
  const mock::Launch launch = run(handle, tuned);
  EXPECT_EQ(launch.context, &driver.primary_contexts.at(0));
}

TEST_F(Calls, TheTunedCallAloneRunsOnTheSizedCubin) {
  Kernel kernel = Stored{std::string("any\0sized", 9)}.kernel(tuned, kThisGpu.arch);
  Recipe recipe = read_recipe(kernel.recipe).value();
  recipe.sizes = sizes_to_compile(recipe, tuned, 1);
  recipe.sized_start = 4;
  kernel.recipe = write_recipe(recipe);
  const auto file = folder / "sized.db";
  ASSERT_TRUE(Database::open_to_write(file).store_winner(winner_with(kernel, {kThisGpu, tuned, ""}), kernel, ""));
  const Handle sized(file.c_str(), Handle::Compile::never);
  EXPECT_EQ(kernel_for(sized, tuned), "sized");
  EXPECT_EQ(kernel_for(sized, tuned.with(Epilogue::residual)), "any");
}

TEST_F(Calls, ThreadsLoadEachKernelOnceAndNeverInterleaveStepsOnAStream) {
  std::vector<std::future<void>> threads(4);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int m = 1; m <= 1024; ++m) handle.gemm(stream, Shape(m, 128, 4096), a, b, c);
    });
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(driver.stalls.libraries, 2);
  ASSERT_EQ(driver.launches.size(), 4 * 1024 * 2);
  for (std::size_t i = 0; i < driver.launches.size(); ++i) {
    ASSERT_EQ(driver.launches[i].kernel->entry, i % 2 == 0 ? "gemmtune_multiply" : "gemmtune_reduce") << i;
  }
}

}  // namespace
}  // namespace gemmtune::test
