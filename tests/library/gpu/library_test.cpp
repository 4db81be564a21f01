// What only the library does on a GPU: compiling, preparing, options of a call, and reading stored databases.
#include <gmock/gmock.h>
#include <algorithm>
#include <bit>
#include <future>

#include "db/database.hpp"
#include "runtime/gpu.hpp"
#include "tests/library/gpu/frontends.hpp"
#include "tests/library/support.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;

class Library : public testing::Test {
 protected:
  /// Runs the problem, and says what was wrong and with which kernel.
  static std::string errors(const Handle& handle, const Problem& problem) {
    const Gemm gemm({.problem = problem, .beta = 1});
    const BlasCall call = gemm.call();
    handle.gemm(nullptr, described(problem), call.a, call.b, call.c, call.alpha, call.beta);
    const std::string wrong = gemm.errors();
    if (wrong.empty()) return "";
    return wrong + " with " + to_string(*static_cast<const Config*>(handle.lookup(described(problem)).config));
  }

  /// All at once, since each takes a compile.
  static void expect_defaults_to_be_right(const Handle& handle, const std::vector<Problem>& problems) {
    std::vector<std::future<std::string>> running;
    running.reserve(problems.size());
    for (const Problem& problem : problems) {
      running.push_back(std::async(std::launch::async, [&] {
        use_first_gpu();
        return errors(handle, problem);
      }));
    }
    for (auto& each : running) EXPECT_EQ(each.get(), "");
    for (const Problem& problem : problems) EXPECT_EQ(handle.lookup(described(problem)).match, GEMMTUNE_MATCH_DEFAULT);
  }

  ScratchFolder folder_;
  std::shared_ptr<Handle> tuned_ = std::make_shared<Handle>(database().c_str(), Handle::Compile::never);
  Frontend frontend_ = frontend_of(tuned_);
  Owned stream_ = new_stream();
};

TEST_F(Library, TunedProblemsMatchExactlyAndAreSplitAsAsked) {
  for (const Layout layout : kLayouts) {
    for (const auto& [problem, parts] : {std::pair(square(layout), "1"), std::pair(deep(layout), "4")}) {
      const Choice choice = tuned_->lookup(described(problem));
      EXPECT_EQ(choice.match, GEMMTUNE_MATCH_EXACT);
      EXPECT_GT(choice.time_us, 0);
      EXPECT_EQ(choice.parameter("SPLIT_K"), parts);
    }
  }
}

TEST_F(Library, AnAbsentOrEmptyDefaultDatabaseServesAnyCall) {
  const Variable default_database("GEMMTUNE_DB", folder_ / "default.db");
  std::vector<Problem> problems{dense_problem(1, 1, 1), dense_problem(1, 1000, 4096, {Layout::nt})};
  for (const Layout layout : kLayouts) {
    problems.insert(problems.end(), {dense_problem(33, 31, 33, {layout}), dense_problem(1000, 1203, 520, {layout})});
  }
  expect_defaults_to_be_right(Handle(), problems);
  EXPECT_TRUE(fs::is_empty(folder_.path()));

  write_file(folder_ / "default.db", "");
  expect_defaults_to_be_right(Handle(), {problems.back()});
  EXPECT_TRUE(fs::is_empty(folder_ / "default.db"));
}

TEST_F(Library, AFirstCallThatMustCompileCanBeCaptured) {
  write_file(folder_ / "empty.db", "");
  const Frontend frontend = frontend_of(std::make_shared<Handle>((folder_ / "empty.db").c_str()));
  const Gemm gemm({dense_problem(24, 200, 9001)});
  const Graph graph(stream_.get(), [&] { frontend(stream_.get(), gemm.call()); });
  graph.replay(stream_.get());
  EXPECT_EQ(gemm.errors(), "");
}

// No partial sum of 512 products of at most 4 is too large for a half to hold exactly.
TEST_F(Library, SumsInFp16NeverUseTheWinnersForFp32) {
  std::vector<Problem> problems;
  for (const Layout layout : kLayouts) problems.emplace_back(square(layout)).accumulate = Accumulate::f16;
  expect_defaults_to_be_right(Handle(database().c_str()), problems);
}

TEST_F(Library, TheCallersScratchIsUsedUpToItsEndAndNoFurther) {
  const gemmtune_problem problem = described(deep());
  const std::size_t bytes = tuned_->lookup(problem).scratch_bytes;
  const auto halves = static_cast<std::int64_t>(bytes / kHalfBytes);
  const Buffer scratch(halves + 64);
  scratch.fill(kNan);
  const Gemm gemm({deep()});
  const BlasCall call = gemm.call();
  const gemmtune_arguments given{sizeof given, stream_.get(), 1, 0, call.a, call.b, call.c, scratch.data(), bytes};
  ASSERT_EQ(gemmtune_gemm(tuned_->get(), &problem, &given), GEMMTUNE_SUCCESS) << gemmtune_last_error();
  EXPECT_EQ(gemm.errors(), "");
  EXPECT_NE(scratch.read(0, 64), std::vector(64, kNan));
  EXPECT_EQ(scratch.read(halves, 64), std::vector(64, kNan));
}

TEST_F(Library, AThreadWithNoContextUsesTheStreamsOrTheFirstGpus) {
  for (cuda::Handle stream : {stream_.get(), cuda::Handle{}}) {
    const Gemm gemm({deep()});
    std::async(std::launch::async, frontend_, stream, gemm.call()).get();
    EXPECT_EQ(gemm.errors(), "");
  }
}

TEST_F(Library, ScratchStaysBoundedOverManyStreamsAndGraphs) {
  const Gemm gemm({large()});
  const auto each = static_cast<std::int64_t>(tuned_->lookup(described(large())).scratch_bytes);
  if (free_gpu_bytes() < 400 * each) GTEST_SKIP() << "this needs 4 GiB of GPU memory";
  std::int64_t before = free_gpu_bytes();
  for (int i = 0; i < 100; ++i) {
    Graph(stream_.get(), [&] { frontend_(stream_.get(), gemm.call()); }).replay(stream_.get());
    finish();
  }
  EXPECT_LT(before - free_gpu_bytes(), 40 * each);
  EXPECT_EQ(gemm.errors(), "");

  before = free_gpu_bytes();
  for (int i = 0; i < 300; ++i) frontend_(new_stream().get(), gemm.call());
  EXPECT_EQ(gemm.errors(), "");
  EXPECT_LT(before - free_gpu_bytes(), 180 * each);
}

// A kernel could come from nowhere once the database is wiped, and whatever the library chooses, loads or allocates,
// it keeps a record of on the heap.
TEST_F(Library, AfterPreparingEveryMIsRightWithNothingCompiledLoadedOrAllocated) {
  const fs::path copy = folder_ / "copy.db";
  fs::copy_file(database(), copy);
  std::fstream wiper(copy, std::ios::in | std::ios::out | std::ios::binary);
  fs::permissions(copy, fs::perms::owner_read);
  fs::permissions(folder_.path(), fs::perms::owner_read | fs::perms::owner_exec);
  const Variable no_nvrtc("GEMMTUNE_NVRTC", "/nonexistent");
  const Variable unwritable("GEMMTUNE_CACHE", "/proc/nonexistent");

  constexpr std::int64_t kMostRows = 4096;
  const Problem whole = dense_problem(kMostRows, deep().n, deep().k, {Layout::nt});
  const auto handle = std::make_shared<Handle>(copy.c_str());
  handle->prepare(stream_.get(), described(whole), 1);
  ASSERT_TRUE(wiper << std::string(fs::file_size(copy), '\0') << std::flush);

  const Gemm gemm({whole});
  const Frontend frontend = frontend_of(handle);
  for (BlasCall call = gemm.call(); call.m > 0; --call.m) {
    gemm.c().fill(kNan);
    const std::int64_t before = allocations();
    frontend(stream_.get(), call);
    ASSERT_EQ(allocations(), before) << "M = " << call.m;
    ASSERT_EQ(gemm.errors(call.m), "") << "M = " << call.m;
  }
}

TEST_F(Library, Bf16IsRoundedToEvenAndFp32NotAtAll) {
  constexpr Half kOne = 0x3f80;
  constexpr Half kThree = 0x4040;
  constexpr Half k256 = 0x4380;
  constexpr Half k260 = 0x4382;
  const Variable default_database("GEMMTUNE_DB", folder_ / "default.db");
  const Handle handle;
  const Buffer a(std::vector{kOne, kOne});
  const Buffer b(std::vector{k256, k256, kThree, kOne});
  const Buffer c(4);
  handle.gemm(nullptr, Shape(1, 2, 2).of(GEMMTUNE_BF16), a.data(), b.data(), c.data());
  EXPECT_THAT(c.read(0, 2), testing::ElementsAre(k260, k256));
  handle.gemm(nullptr, Shape(1, 2, 2).of(GEMMTUNE_BF16, GEMMTUNE_F32), a.data(), b.data(), c.data());
  std::array<Half, 4> halves{};
  std::ranges::copy(c.read(0, 4), halves.begin());
  EXPECT_THAT((std::bit_cast<std::array<float, 2>>(halves)), testing::ElementsAre(259, 257));
}

TEST_F(Library, TheFixturesKernelsStillRun) {
  const fs::path path = folder_ / "format-1.db";
  write_file(path, fixture_bytes());
  const std::vector<Winner> winners = Database::open_to_read(path).winners();
  if (const int arch = winners.at(0).key.target.arch; arch != describe_gpu(0).arch) {
    GTEST_SKIP() << "they are for " << arch_name(arch);
  }
  const Handle handle(path.c_str(), Handle::Compile::never);
  for (const Winner& winner : winners) {
    EXPECT_LE(handle.lookup(described(winner.key.problem)).match, GEMMTUNE_MATCH_SAME_ARCH);
    EXPECT_EQ(errors(handle, winner.key.problem), "");
  }
  for (const Layout layout : kLayouts) EXPECT_EQ(errors(handle, dense_problem(133, 131, 77, {layout})), "");
}

}  // namespace
}  // namespace gemmtune::test
