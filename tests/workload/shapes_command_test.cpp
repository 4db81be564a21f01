// `gemmtune shapes`, and what other commands say of the files that they read.
#include <nlohmann/json.hpp>

#include "tests/program.hpp"
#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using testing::HasSubstr;

class ShapesCommand : public testing::Test {
 protected:
  ShapesCommand() {
    test::write_file(folder_ / "a.csv", "name,m,n,k,lda,dtype,count\nup{},1..64,8,16,24,half,1000\nb,2,2,2,,fp8,\n");
    test::write_file(folder_ / "b.csv", "GemmTunableOp_Half_TN,tn_6_4_2\n");
    test::write_file(folder_ / "bad.csv", "m,n,k\n1,2,x\n");
  }

  void write(const char* name, const std::string& text) { test::write_file(folder_ / name, text); }

  test::Ran run(const std::string& arguments) { return test::run_in(folder_, GEMMTUNE_PROGRAM " " + arguments); }

 private:
  test::ScratchFolder folder_;
};

TEST_F(ShapesCommand, MergesFilesStandardInputAndShapes) {
  const test::Ran ran = run("shapes a.csv - --shape 4x6x2:nt <b.csv");
  EXPECT_EQ(ran.exit_code, 0);
  EXPECT_EQ(ran.out,
            "name  shape                 count\n"
            "      4x6x2:nt                  2\n"
            "up{}  1..64x8x16:nn lda=24  1,000\n");
}

TEST_F(ShapesCommand, GivesARangeAsNumbersInJson) {
  EXPECT_EQ(nlohmann::json::parse(run("shapes a.csv --json").out), nlohmann::json::parse(R"([{
    "m": 64, "n": 8, "k": 16, "layout": "nn", "lda": 24, "ldb": 8, "ldc": 8, "count": 1000, "first_m": 1,
    "alignment": 16, "accumulate": "f32", "dtype": "f16", "out_dtype": "f16", "epilogue": "none", "invariant": 0,
    "batch": 1, "groups": 0, "name": "up{}", "class": null}])"));
}

TEST_F(ShapesCommand, EveryCommandWarnsOnceOfSkippedEntries) {
  for (const char* command : {"shapes", "show", "lookup", "export", "bench", "verify", "search --strategy none"}) {
    const std::string err = run(concat(command, " --quiet --shapes - <a.csv")).err;
    EXPECT_THAT(err, HasSubstr("warning: standard input: skipped 1 of 2 entries")) << command;
    EXPECT_EQ(err.find("skipped"), err.rfind("skipped")) << command;
  }
  EXPECT_EQ(run("shapes a.csv --any-type").err, "");
}

TEST_F(ShapesCommand, TakesAModelsTypeAndWarnsOfOneThatHasNoKernels) {
  const auto shapes = [this](std::string_view field, std::string_view flag = "") {
    write("config.json",
          concat(R"({"model_type": "gpt2", "n_layer": 1, "n_embd": 8, "n_head": 1, "vocab_size": 9, )", field, '}'));
    return run(concat("shapes --model config.json --tokens 1 ", flag));
  };
  const test::Ran bf16 = shapes(R"("torch_dtype": "bfloat16")");
  EXPECT_THAT(bf16.out, HasSubstr("1x9x8:nt bf16"));
  EXPECT_EQ(bf16.err, "");
  EXPECT_EQ(shapes(R"("dtype": "bfloat16")", "--dtype f16").out, shapes(R"("dtype": "float16")").out);
  EXPECT_THAT(shapes(R"("dtype": "float32")").err, HasSubstr("dtype is 'float32', but its shapes are taken as fp16"));
  EXPECT_THAT(shapes(R"("quantization_config": {"bits": 4})").err, HasSubstr("is quantized"));
  EXPECT_EQ(shapes(R"("dtype": "float32")", "--any-type").err, "");
}

TEST_F(ShapesCommand, BadInputExitsWithTwoAndPrintsNoResults) {
  const std::pair<const char*, const char*> cases[] = {
      {"shapes b.csv bad.csv --json", "'bad.csv', line 2: in column k, 'x'"},
      {"search --arch sm_86 --shapes bad.csv", "'bad.csv', line 2"},
      {"shapes", "name a file"},
      {"shapes - - <b.csv", "only once"},
      {"shapes --shape 1x2x3 --column-major", "is for tables"},
  };
  for (const auto& [arguments, cause] : cases)
    EXPECT_THAT(run(arguments), testing::FieldsAre(2, "", HasSubstr(cause))) << arguments;
}

}  // namespace
}  // namespace gemmtune
