// Exported headers, compiled and run.
#include <cstring>

#include "tests/export/exporting.hpp"

namespace gemmtune::test {
namespace {

using ::testing::HasSubstr;

constexpr const char* kGcc = "g++ -std=c++17 -Wall -Wextra -Wpedantic -Wshadow -Werror";
constexpr const char* kClang = "clang++ -std=c++17 -Wall -Wextra -Wpedantic -Wshadow -Werror";

/// -Wpedantic objects to the line markers that nvcc itself writes.
constexpr const char* kNvcc = "nvcc -std=c++17 -x cu -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror";

constexpr const char* kAwkward = "\"quoted\" \\ */ /* // ?\?/ {0} %s \377\0017\r\n#error \\";

class Header : public Exporting {
 protected:
  Ran compile(const std::string& compiler, const std::string& source, const std::string& then) const {
    write_file(folder / "main.cpp", source);
    return run_in(folder, concat(compiler, " -I'" GEMMTUNE_PUBLIC_HEADERS "' main.cpp ", then));
  }

  [[nodiscard]] bool has(const std::string& compiler) const {
    return run_in(folder, "command -v " + compiler.substr(0, compiler.find(' '))).exit_code == 0;
  }

  /// A winner in which every text is awkward.
  void store_awkward() const {
    Recipe recipe = sample_recipe();
    recipe.steps[0].entry = "*/\"\\";
    Winner winner = winner_with(sample_kernel(), {{90, kAwkward, 100}, dense_problem(3, 5, 7), ""});
    winner.trial.config = {kAwkward, {{"WORD", "*/\"\\"}}};
    store(winner, sample_kernel("awkward", recipe));
  }
};

class EachCompiler : public Header, public ::testing::WithParamInterface<const char*> {};

TEST_P(EachCompiler, TakesEveryKindOfHeaderInOneFile) {
  if (!has(GetParam())) GTEST_SKIP() << "the compiler is not installed";
  store(measured_key());
  store(estimated_key());
  store_awkward();
  database().store_general_kernel(general_with(sample_kernel("general")), sample_kernel("general"));
  exported("-o configs.hpp");
  exported("-o other_configs.hpp --namespace app::detail --arch 86");
  exported("-o kernels.hpp --with-kernels");
  exported("-o other_kernels.hpp --with-kernels --namespace cuda_app --shape 512x256x128 --arch 90");
  exported("-o defines.h --defines --shape 3x5x7");

  const Ran ran = compile(GetParam(), R"(
#define GT_DEVICE 7
#include <gemmtune/gemmtune.hpp>
#include <cstdio>
#include "defines.h"
#include "configs.hpp"
#include "configs.hpp"
#include "other_configs.hpp"
#include "kernels.hpp"
#include "other_kernels.hpp"
#if GT_DEVICE != 7 || defined(GT_CONSTEXPR)
#error a macro escaped
#endif

using namespace gemmtune_export;
template <int ROWS, int SWIZZLE, int THREADS> constexpr int kSum = ROWS + SWIZZLE + THREADS;
constexpr const Config& kConfig = lookup({512, 256, 128}, {90, "NVIDIA H100", 132});
static_assert(kSum<kConfig["BM"], kConfig["SMEM"], kConfig.launch.threads> == 128 + 2 + 256);
static_assert(!kConfig.estimated && kConfig.time_us == 12.5 && kConfig.cublas_ratio == 1.25 && kConfig.is("mma"));
static_assert(kConfig.launch.blocks == 8 && !kConfig.has("SWAP"));
static_assert(app::detail::lookup({512, 256, 128}, {86}).estimated);
static_assert(!app::detail::contains({512, 256, 128}, {90}) && !contains({512, 256, 128, Layout::nt}, {90}));

int main() {
  const Config& awkward = lookup({3, 5, 7}, {90});
  std::printf("%s|%s|%s|%s|%s|", awkward.gpu.name, awkward.family, awkward.setting("WORD").text, GEMMTUNE_FAMILY, WORD);
  for (const auto& cubin : cuda_app::detail::exported::kCubins) std::printf("%s|", reinterpret_cast<const char*>(cubin.image) + 5);
  short matrix[1] = {};
  short result = 0;
  const Status status = Gemm().hgemm(nullptr, 101, 111, 111, 1, 1, 1, 1, matrix, 1, matrix, 1, 0, &result, 1);
  std::printf("%d %d", status.code, cuda_app::Gemm().prepare(nullptr, 0, 111, 1, 1, 1, 1).code);
}
)",
                          "-ldl && CUDA_VISIBLE_DEVICES= ./a.out");
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(ran.out, concat(kAwkward, '|', kAwkward, "|*/\"\\|", kAwkward, "|*/\"\\|\377general|\377first|3 1"));
}

TEST_P(EachCompiler, LooksUpAmongTenThousandWinners) {
  if (!has(GetParam())) GTEST_SKIP() << "the compiler is not installed";
  store(measured_key(1));
  sqlite::Connection(folder / "results.db", sqlite::Access::write).execute(R"(
      WITH RECURSIVE sizes(m) AS (SELECT 2 UNION ALL SELECT m + 1 FROM sizes WHERE m < 10000)
      INSERT INTO keys (arch, gpu, sm_count, m, n, k, layout, lda, ldb, ldc, alignment, accumulate, template)
      SELECT arch, gpu, sm_count, sizes.m, n, k, layout, lda, ldb, ldc, alignment, accumulate, template FROM keys, sizes;
      CREATE TEMP TABLE copies AS SELECT winners.* FROM winners, keys WHERE m > 1;
      UPDATE copies SET key_id = rowid + 1;
      INSERT INTO winners SELECT * FROM copies)");
  exported("-o configs.hpp");
  const Ran ran = compile(GetParam(), R"(
#include "configs.hpp"
static_assert(sizeof gemmtune_export::kConfigs == 10000 * sizeof(gemmtune_export::Config));
static_assert(gemmtune_export::lookup({9999, 256, 128}, {90}).launch.blocks == 158);
)",
                          "-c");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
}

INSTANTIATE_TEST_SUITE_P(Export, EachCompiler, ::testing::Values(kGcc, kClang, kNvcc),
                         [](const auto& test) { return std::string(test.param, std::strcspn(test.param, "+ ")); });

TEST_F(Header, ALookupThatFindsNothingDoesNotCompile) {
  store(measured_key());
  exported("-o configs.hpp");
  const Ran ran = compile(kGcc, R"(
#include "configs.hpp"
constexpr auto kUntuned = gemmtune_export::lookup({1, 2, 3}, {90});
constexpr int kMisspelt = gemmtune_export::lookup({512, 256, 128}, {90})["MB"];
)",
                          "-fsyntax-only -fno-exceptions");
  EXPECT_THAT(ran.err, HasSubstr("no_config_was_exported_for_this_problem_and_gpu"));
  EXPECT_THAT(ran.err, HasSubstr("the_config_has_no_such_parameter"));
}

TEST_F(Header, TwoExportsInOneNamespaceKeepTheirTablesWhenLinked) {
  store(measured_key(1));
  store(measured_key(2));
  exported("-o one.hpp --shape 1x256x128");
  exported("-o two.hpp --shape 2x256x128");
  write_file(folder / "two.cpp",
             "#include \"two.hpp\"\nbool has_two() { return gemmtune_export::contains({2, 256, 128}, {90}); }\n");
  const Ran ran = compile(kGcc, R"(
#include "one.hpp"
bool has_two();
int main() { return gemmtune_export::contains({1, 256, 128}, {90}) && has_two() ? 0 : 1; }
)",
                          "two.cpp && ./a.out");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
}

TEST_F(Header, TakeProgramsThatWereWrittenForTheFirstRelease) {
  store(measured_key());
  exported("-o configs.hpp");
  exported("-o kernels.hpp --with-kernels");
  exported("-o defines.h --defines --shape 512x256x128");
  const Ran ran = compile(kGcc, R"(
#include <cstdio>
#include "configs.hpp"
#include "kernels.hpp"
using namespace gemmtune_export;

constexpr Problem kProblem{512, 256, 128, Layout::nn, Accumulate::f32, 128, 256, 256, true};
constexpr Gpu kGpu{90, "NVIDIA H100", 132};
constexpr const Config& kConfig = lookup(kProblem, kGpu);
static_assert(contains({512, 256, 128}, {90}) && &kConfig == &kConfigs[0] && kConfig.problem.k == kProblem.k);
static_assert(kConfig["SMEM"] == 2 && *kConfig.setting("SMEM").text == 's' && *kConfig.family == 'm' && *kConfig.recipe);
static_assert(!kConfig.estimated && kConfig.time_us > 0 && kConfig.cublas_ratio > 0 && kConfig.registers > 0);
constexpr auto kLaunch = kConfig.launch;
static_assert(kLaunch.blocks * kLaunch.threads * kLaunch.cluster * kLaunch.shared_bytes > 0);
static_assert(!kLaunch.persistent && kLaunch.scratch_bytes == 0);
GEMMTUNE_MMA_CONSTANTS(kConfig);
static_assert(BM == 128 && !TRANS_A && !TRANS_B && !ACCUMULATE_F16);

void serve(Gemm& gemm, const short* a, const short* b, short* c) {
  auto status = gemm.hgemm(nullptr, Gemm::kRowMajor, Gemm::kNoTrans, Gemm::kTrans, 1, 2, 3, 1.0f, a, 3, b, 3, 0.0f, c, 2);
  status = gemm.hgemm(nullptr, Gemm::kColumnMajor, 111, 111, 1, 2, 3, 1, a, 1, b, 3, 0, c, 1, Gemm::Accumulate::f16);
  status = gemm.prepare(nullptr, Gemm::kNoTrans, Gemm::kTrans, 1, 64, 2, 3, 3, 3, 2, Gemm::Accumulate::f32, false);
  if (!status.ok()) std::printf("%d %s", status.code, status.message.c_str());
}

#include "defines.h"
static_assert(BM == 128 && TRANS_A + TRANS_B + ACCUMULATE_F16 == 0);
)",
                          "-fsyntax-only");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
}

TEST_F(Header, OfEveryKindKeepTypesApart) {
  const Problem problem = measured_key().problem;
  store(Key{measured_key().target, problem.of(Dtype::bf16), ""});
  store(Key{measured_key().target, problem.of(Dtype::bf16, Dtype::f32), ""});
  exported("-o configs.hpp --out-dtype bf16");
  exported("-o kernels.hpp --with-kernels");
  exported("-o defines.h --defines --shape 512x256x128 --dtype bf16 --out-dtype f32");
  const Ran ran = compile(kGcc, R"(
#include "configs.hpp"
#include "kernels.hpp"
using namespace gemmtune_export;

constexpr Problem kProblem{512, 256, 128};
static_assert(!contains(kProblem, {90}) && !contains(kProblem.of(Dtype::bf16, Dtype::f32), {90}));
GEMMTUNE_MMA_CONSTANTS(lookup(kProblem.of(Dtype::bf16), {90}));
static_assert(INPUT_BF16 && !OUTPUT_F32);

Status serve(Gemm& gemm, const short* a, const short* b, float* c) {
  return gemm.gemm(nullptr, 101, 111, 111, 1, 2, 3, 1, a, 3, b, 2, 0, c, 2, {Gemm::Dtype::bf16, Gemm::Dtype::f32});
}

static_assert(!contains(kProblem.of(Dtype::bf16).with(Epilogue::bias | Epilogue::relu), {90}) && !EPILOGUE_BIAS);
Status serve(Gemm& gemm, const short* a, const short* b, const short* bias, short* c) {
  return gemm.gemm(nullptr, 101, 111, 111, 1, 2, 3, 1, a, 3, b, 2, 0, c, 2, {}, Gemm::Epilogue::bias | Gemm::Epilogue::relu, {bias});
}

#include "defines.h"
static_assert(INPUT_BF16 && OUTPUT_F32);
)",
                          "-fsyntax-only");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
}

TEST_F(Header, DefinesAreC) {
  store(measured_key());
  exported("-o defines.h --defines --shape 512x256x128");
  const Ran ran =
      compile("gcc -x c -std=c99 -Wall -Wextra -Wpedantic -Werror",
              "#include \"defines.h\"\nint main(void) { return BM + SMEM + GEMMTUNE_ESTIMATED; }\n", "&& ./a.out");
  EXPECT_EQ(ran.exit_code, 130) << ran.err;
}

}  // namespace
}  // namespace gemmtune::test
