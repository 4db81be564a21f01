// Files that go through nvcc, and what becomes of the processes and the files that this takes.
#include <thread>

#include "tests/inspect_file/inspecting.hpp"
#include "tuner/inspect/file/compilers.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;

class WithNvcc : public Inspecting {
 protected:
  void SetUp() override {
    if (!find_nvcc()) GTEST_SKIP() << "nvcc is not installed";
  }
};

TEST_F(WithNvcc, TakesAPastedProgramAndNeverRunsIt) {
  write("my.cu", concat(kIndexed, R"(#include <fstream>
#include <iostream>
namespace ns { template <int kSize> __global__ void k(float* p, int i) { bump<kSize>(p, i); } }
int main() { std::ofstream(")",
                        (folder / "ran").string(), R"("); ns::k<128><<<1, 32>>>(nullptr, 1); })"));
  const Ran ran = inspect("my.cu --arch sm_86", "mkdir tmp; TMPDIR=tmp");
  EXPECT_EQ(ran.exit_code, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("ns::k<128>(float*, int)"));
  EXPECT_THAT(ran.out, HasSubstr("my.cu:3: values[slot] += 1;"));
  EXPECT_THAT(ran.out, AllOf(HasSubstr("nvcc 1"), HasSubstr("NVRTC")));
  EXPECT_FALSE(fs::exists(folder / "ran"));
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
}

TEST_F(WithNvcc, ShowsBothCompilersWhereTheyDisagree) {
  write("my.cu", concat(kIndexed, R"(__global__ void k(float* p, int i) {
#ifndef __CUDACC_RTC__
  i = 3;
#endif
  bump<128>(p, i);
})"));
  const Ran ran = inspect("my.cu --arch sm_86");
  EXPECT_EQ(ran.exit_code, 1) << ran.err;
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("nvcc.*no stack frame.*NVRTC.*differs.*512 bytes of stack frame"));
}

TEST_F(WithNvcc, HandsNoneOfTheUsersWordsToAShell) {
  const std::string awkward = "a b,$(touch $MARK)`touch $MARK`;\\";
  write(awkward + "/src/\"" + awkward + ".cu", R"(#include "../near.h"
#include <far.h>
static_assert(sizeof(TEXT) == sizeof("$(touch $MARK) `touch $MARK`, \"\\ '"));
static_assert(SUM(1, 2) == 3);
__global__ void k(float* p, int i) { bump<kLength>(p, i); })");
  write(awkward + "/near.h", "constexpr int kLength = 128;\n");
  write(awkward + "/lib/far.h", kIndexed);
  const Ran ran = inspect(concat("'", awkward, "/src/\"", awkward, ".cu' -I '", awkward, "/lib' --arch sm_86 --json ",
                                 R"(-D 'TEXT="$(touch $MARK) `touch $MARK`, \"\\ '\''"' -D 'SUM(a,b)=a + b')"),
                          "MARK=\"$PWD/mark\"");
  EXPECT_FALSE(fs::exists(folder / "mark"));
  ASSERT_EQ(ran.exit_code, 1) << ran.err;
  const Json kernel = Json::parse(ran.out).at(0);
  EXPECT_THAT(kernel["compiler"].get<std::string>(), HasSubstr("nvcc"));
  EXPECT_EQ(kernel["causes"].at(0)["lines"].at(0)["file"], awkward + "/lib/far.h");
}

TEST_F(WithNvcc, FindsAStackThatGrowsAtRunTime) {
  write("my.cu", R"(__global__ void k(float* p, int n) {
  auto* values = static_cast<float*>(alloca(4 * n));
  for (int i = 0; i < n; ++i) values[i] = p[i];
  p[0] = values[n / 2];
})");
  const Ran ran = inspect("my.cu --arch sm_86");
  EXPECT_EQ(ran.exit_code, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("alloca grows the stack"));
}

TEST_F(WithNvcc, NamesTheUsersFileInErrors) {
  write("my.cu", "\n#include \"absent.h\"\n");
  const Ran ran = inspect("my.cu --arch sm_86");
  expect_refusal(ran, "my.cu:2:10: fatal error: absent.h");
  expect_refusal(ran, "with -I");
}

/// Its stand-in for nvcc starts a process that never ends, and leaves a temporary file.
class WithStuckNvcc : public Inspecting {
 protected:
  void SetUp() override {
    write("my.cu", kClean);
    write("nvcc", R"sh(#!/bin/sh
[ "$1" = --version ] && exec echo "Cuda compilation tools, release 13.0, V13.0.0"
touch "$TMPDIR/litter"
sleep 600 &
echo $! >"$(dirname "$0")/sleeper"
[ "$SIGNAL" ] && kill -s "$SIGNAL" $PPID
wait
)sh");
    fs::permissions(folder / "nvcc", fs::perms::owner_all);
  }

  [[nodiscard]] bool sleeper_ends() const {
    const fs::path command = concat("/proc/", trim(read_file(folder / "sleeper")), "/cmdline");
    for (int tries = 0; tries < 1000 && !whole_file(command).empty(); ++tries)
      std::this_thread::sleep_for(Seconds(0.01));
    return whole_file(command).empty();
  }
};

TEST_F(WithStuckNvcc, GivesUpAtTheDeadline) {
  const UserFile file = read_user_file(folder / "my.cu", {}, {});
  const Compiled compiled = nvcc_compiler(folder / "nvcc", Seconds(2))->compile(file, "sm_86");
  EXPECT_EQ(compiled, (Compiled{"", "it didn't finish in 2 s"}));
  EXPECT_TRUE(sleeper_ends());
}

TEST_F(WithStuckNvcc, LeavesNothingBehindWhenInterrupted) {
  fs::create_directory(folder / "tmp");
  for (const auto& [name, number] : {std::pair{"INT", SIGINT}, {"TERM", SIGTERM}, {"HUP", SIGHUP}}) {
    const Ran ran =
        inspect("my.cu --arch sm_86 --nvcc ./nvcc; echo $?", concat("env --default-signal TMPDIR=tmp SIGNAL=", name));
    EXPECT_EQ(trim(ran.out), to_text(128 + number)) << ran.err;
    EXPECT_TRUE(fs::is_empty(folder / "tmp"));
    EXPECT_TRUE(sleeper_ends());
  }
}

}  // namespace
}  // namespace gemmtune::test
