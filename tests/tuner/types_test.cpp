// Searches of other kinds: in bf16, with an fp32 C, and with an epilogue.
#include <nlohmann/json.hpp>

#include "tests/program.hpp"
#include "tests/tuner/searching.hpp"

namespace gemmtune::test {
namespace {

using InTwoTypes = Searching;

TEST_F(InTwoTypes, TheSecondStartsFromTheFirstsWinnerAndTriesFewer) {
  widen();
  run();
  const Problem fp16 = workload_[0].problem;
  const Problem bf16 = workload_[0].problem = fp16.of(Dtype::bf16);
  const Winner first = stored().winners().at(0);
  run();
  const auto configs_of = [this](const Problem& problem) {
    std::set<Config> configs;
    for (const Trial& trial : trials_of(problem)) configs.insert(trial.config);
    return configs;
  };
  EXPECT_TRUE(configs_of(bf16).contains(first.trial.config));
  EXPECT_LT(configs_of(bf16).size(), configs_of(fp16).size());

  ASSERT_EQ(stored().winners().size(), 2);
  EXPECT_EQ(stored().winner(first.key), first);
  for (const Winner& winner : stored().winners()) {
    EXPECT_THAT(stored().kernel(winner.kernel_hash).image,
                HasSubstr(winner.key.problem == bf16 ? "INPUT_BF16 = true" : "INPUT_BF16 = false"));
  }
}

TEST(Bf16, OnSm75GetsSimtAndEveryCommandTakesIt) {
  const ScratchFolder folder;
  const auto gemmtune = [&](const std::string& command, const std::string& flags = " --dtype bf16 --out-dtype f32") {
    return run_in(
        folder, "CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' " + command + " --arch sm_75 --shape 48x64x128" + flags);
  };
  for (const std::string command : {"search", "show", "lookup --never-compile", "inspect"}) {
    const Ran ran = gemmtune(command + " --json");
    ASSERT_EQ(ran.exit_code, 0) << ran.err;
    const auto all = nlohmann::json::parse(ran.out);
    const auto& one = all.is_array() ? all.at(0) : all;
    EXPECT_EQ(one.at("family"), "simt") << command;
    EXPECT_EQ(one.at("dtype"), "bf16") << command;
    EXPECT_EQ(one.at("out_dtype"), "f32") << command;
  }
  EXPECT_THAT(gemmtune("report").out, HasSubstr("bf16 out=f32"));
  EXPECT_THAT(gemmtune("search --family mma").err, HasSubstr("sm_75 has no bf16 tensor cores"));
  EXPECT_THAT(gemmtune("search", " --dtype bf16 --accumulate f16").err, HasSubstr("f16 sums need"));
  EXPECT_EQ(gemmtune("lookup --never-compile", "").exit_code, 1);
}

using Fused = Searching;

TEST_F(Fused, APlainWinnerIsTriedAndOnlyTheKindsAskedForGetGeneralKernels) {
  widen();
  run();
  const Winner plain = stored().winners().at(0);
  const Problem fused = workload_[0].problem =
      plain.key.problem.with(Epilogue::bias | Epilogue::gelu | Epilogue::residual);
  run();
  EXPECT_THAT(trials_of(fused), testing::Contains(testing::Field(&Trial::config, plain.trial.config)));
  EXPECT_EQ(stored().winners().size(), 2);
  std::vector<Kind> kinds;
  for (const GeneralKernel& general : stored().general_kernels()) kinds.push_back(general.kind);
  EXPECT_THAT(kinds, testing::AllOf(testing::SizeIs(std::size(kLayouts) + 1), testing::Contains(fused.kind())));
}

TEST(Epilogue, IsTakenByEveryCommandButNotByATemplate) {
  const ScratchFolder folder;
  const auto gemmtune = [&](const std::string& command, const std::string& epilogue = "bias+silu+gated+residual") {
    return run_in(folder, "CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' " + command +
                              " --arch sm_86 --shape 48x64x128 --epilogue " + epilogue);
  };
  for (const std::string command : {"search", "show", "lookup --never-compile", "inspect"}) {
    const Ran ran = gemmtune(command + " --json");
    ASSERT_EQ(ran.exit_code, 0) << ran.err;
    const auto all = nlohmann::json::parse(ran.out);
    EXPECT_EQ((all.is_array() ? all.at(0) : all).at("epilogue"), "bias+silu+gated+residual") << command;
  }
  EXPECT_THAT(gemmtune("report").out, HasSubstr("48x64x128:nn bias+silu+gated+residual"));
  EXPECT_THAT(gemmtune("export --defines").out, HasSubstr("EPILOGUE_GATED 1"));
  EXPECT_EQ(gemmtune("lookup --never-compile", "relu").exit_code, 1);
  EXPECT_THAT(gemmtune("search", "gated").err, HasSubstr("needs an activation"));
  write_file(folder / "my.cu", "__global__ void gemm() {}\n");
  EXPECT_THAT(gemmtune("search --template my.cu").err, HasSubstr("a template's kernel is a plain product"));
}

}  // namespace
}  // namespace gemmtune::test
