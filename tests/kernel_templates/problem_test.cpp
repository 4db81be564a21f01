// Shapes, architectures and recipes as text.
#include "kernel_templates/problem.hpp"

#include "kernel_templates/family.hpp"
#include "tests/matchers.hpp"

namespace gemmtune::test {
namespace {

TEST(Shape, IsRowMajorAndDense) {
  EXPECT_EQ(parse_shape("16x4096x1024"), (Problem{16, 4096, 1024, Layout::nn, {}, 1024, 4096, 4096}));
  EXPECT_EQ(parse_shape("16X4096X1024:NT"), (Problem{16, 4096, 1024, Layout::nt, {}, 1024, 1024, 4096}));
  EXPECT_EQ(parse_shape("16 x 4096 x 1024", {Layout::tn}), (Problem{16, 4096, 1024, Layout::tn, {}, 16, 4096, 4096}));
}

TEST(Shape, ThatIsMalformedIsRefusedWithItsCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "write MxNxK"},
      {"16x16", "write MxNxK"},
      {"1x2x3:nn:nn", "write MxNxK"},
      {"-4x16x16", "M is -4, but must be from 1"},
      {"4x0x16", "N is 0"},
      {"4x4x1e3", "'1e3' is not a whole number"},
      {"4x4x99999999999999999999", "is not a whole number from 1 to 2000000000"},
      {"4x4x2000000001", "K is 2000000001"},
      {"4x4x4:xy", "choose nn, nt, tn or tt"},
      {"4x4\n\x1b", "'4x4\\x0a\\x1b'"},
  };
  for (const auto& one : cases) EXPECT_THAT([&] { parse_shape(one.first); }, Refuses(one.second)) << one.first;
}

TEST(Shape, ShowsWhatDiffersFromTheDenseProblem) {
  EXPECT_EQ(to_string(parse_shape("1x2x3:tn")), "1x2x3:tn");
  EXPECT_EQ(to_string(Problem{1, 2, 3, {}, Accumulate::f16, 8, 2, 4, false}),
            "1x2x3:nn lda=8 ldc=4 unaligned accumulate=f16");
  EXPECT_EQ(to_string(parse_shape("1x2x3").of(Dtype::bf16, Dtype::f32)), "1x2x3:nn bf16 out=f32");
}

TEST(Arch, IsReadInEveryUsualSpelling) {
  for (const char* text : {"sm_86", "86", "8.6", "SM_86"}) EXPECT_EQ(parse_arch(text).version, 86) << text;
  for (const char* text : {"sm_90", "sm_90a", "9.0"}) EXPECT_EQ(parse_arch(text).version, 90) << text;
  EXPECT_EQ(parse_arch("12.0").version, 120);
}

TEST(Arch, ThatIsUnknownIsRefusedWithTheChoices) {
  for (const char* text : {"sm_70", "ampere", "", "sm_86a"}) {
    EXPECT_THAT([&] { parse_arch(text); }, Refuses("choose from sm_75, sm_80")) << text;
  }
}

std::string general_recipe() {
  return write_recipe(
      general_candidate(arch_of(86), {}).recipe(make_task(parse_shape("8x8x8:nt"), arch_of(90).typical_gpu())));
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(Recipe, SurvivesBeingWrittenAndRead) {
  const auto recipe = read_recipe(general_recipe());
  ASSERT_TRUE(recipe);
  EXPECT_EQ(write_recipe(*recipe), general_recipe());
  EXPECT_EQ(recipe->kind.layout, Layout::nt);
  EXPECT_EQ(recipe->tile_rows, 128);
  EXPECT_EQ(recipe->steps.at(1).entry, "gemmtune_multiply");
}

TEST(Recipe, ThatIsDamagedIsRefused) {
  EXPECT_FALSE(read_recipe(""));
  EXPECT_FALSE(read_recipe(replaced(general_recipe(), "tile_rows=128", "tile_rows=0")));
  EXPECT_FALSE(read_recipe(replaced(general_recipe(), "a_width=0", "a_width=wide")));
  EXPECT_FALSE(read_recipe(replaced(general_recipe(), "kind=2", "kind=40")));
  EXPECT_FALSE(read_recipe(general_recipe().substr(0, general_recipe().rfind('\n'))));
}

TEST(Recipe, FromTheFutureShowsItsVersion) {
  EXPECT_EQ(read_recipe("recipe version=99 warp_drive=1\nunheard of")->version, 99);
}

}  // namespace
}  // namespace gemmtune::test
