// Random configs on random calls. $GEMMTUNE_SOAK=N repeats every test N times, with other seeds.
#include <algorithm>
#include <set>

#include "support/text.hpp"
#include "tests/kernels/sampling.hpp"

namespace gemmtune::kernel_tests {
namespace {

constexpr Target kSimt{"simt", 80};
constexpr Target kMma{"mma", 80};
constexpr Target kWgmma{"wgmma", 90};

void expect_right_results(const Target& target, const Narrowing& wanted, int configs, std::mt19937& random) {
  for (int i = 0; i < configs * rounds(); ++i) expect_right_results(sample_kernel(target, wanted, random), random);
}

/// Configs among which each value of each parameter occurs, unless the hardware's limits rule it out.
std::vector<std::pair<Candidate, Layout>> covering_configs(const Target& target, std::mt19937& random) {
  constexpr int kDraws = 12;  // of which the one with the most new values is kept
  const auto parameters = family_named(target.family).parameters();
  std::set<std::pair<std::size_t, int>> missing;
  for (const Parameter& parameter : parameters) {
    for (const int value : parameter.values) missing.emplace(parameter.id, value);
  }
  const auto novelty = [&](const Candidate& candidate) {
    return std::ranges::count_if(missing, [&](auto entry) { return candidate.values[entry.first] == entry.second; });
  };

  std::vector<std::pair<Candidate, Layout>> configs;
  while (!missing.empty()) {
    const auto [id, value] = missing.extract(missing.begin()).value();
    const Narrowing wanted{{to_text(parameters[id].name), {parameters[id].spell(value)}}};
    const Layout layout = kLayouts[configs.size() % std::size(kLayouts)];
    std::optional<Candidate> best = sample_config(target, layout, wanted, random);
    if (!best) continue;
    for (int draw = 1; draw < kDraws; ++draw) {
      const Candidate other = sample_config(target, layout, wanted, random).value_or(*best);
      if (novelty(other) > novelty(*best)) best = other;
    }
    for (const Parameter& parameter : parameters) missing.erase({parameter.id, best->values[parameter.id]});
    configs.emplace_back(*best, layout);
  }
  return configs;
}

class EveryFamily : public testing::TestWithParam<Target> {
 protected:
  std::mt19937 random = seeded_by_test();
};

INSTANTIATE_TEST_SUITE_P(Kernels, EveryFamily, testing::Values(kSimt, kMma, kWgmma), testing::PrintToStringParamName());

TEST_P(EveryFamily, IsRightWithEveryValueOfEveryParameter) {
  for (int round = 0; round < rounds(); ++round) {
    for (const auto& [candidate, layout] : covering_configs(GetParam(), random)) {
      expect_right_results(HostKernel(candidate, GetParam().task(layout)), random);
    }
  }
}

TEST_P(EveryFamily, IsRightWithoutSplitK) { expect_right_results(GetParam(), {{"SPLIT_K", {"1"}}}, 6, random); }

TEST_P(EveryFamily, IsRightWithMorePartsOfKThanSteps) {
  const HostKernel kernel = sample_kernel(GetParam(), {{"SPLIT_K", {"32"}}, {"BM", {"64"}}, {"BN", {"64"}}}, random);
  EXPECT_TRUE(computes(kernel, {.m = 21, .n = 30, .k = 2 * kernel.candidate().values[BK] + 3, .beta = 1}));
}

TEST_P(EveryFamily, VisitsEveryTileOfSnakingBandsWithAShortLastOne) {
  const Narrowing wanted{{"BAND", {"4"}}, {"SPLIT_K", {"2"}}, {"BM", {"16"}}, {"BN", {"64"}}};
  const HostKernel kernel = sample_kernel(GetParam(), wanted, random);
  const Recipe& recipe = kernel.recipe();
  EXPECT_TRUE(computes(kernel, {.m = 11 * recipe.tile_rows - 3, .n = 3 * recipe.tile_columns - 1, .k = 40, .beta = 1}));
}

class Variant : public EveryFamily {};

INSTANTIATE_TEST_SUITE_P(Kernels, Variant,
                         testing::Values(Target{"simt", 75}, Target{"simt", 80, Accumulate::f16}, Target{"mma", 75},
                                         Target{"mma", 75, Accumulate::f16}, Target{"mma", 80, Accumulate::f16}),
                         testing::PrintToStringParamName());

TEST_P(Variant, IsRightWithOperandsRepacked) {
  expect_right_results(GetParam(), {{"UNALIGNED", {"repack"}}}, 4, random);
}

TEST_P(Variant, IsRightWithOperandsLoadedDirectly) {
  expect_right_results(GetParam(), {{"UNALIGNED", {"direct"}}}, 1, random);
}

class OtherTypes : public EveryFamily {};

std::vector<Target> in_other_types() {
  std::vector<Target> targets;
  for (const Target& plain : {kSimt, kMma, kWgmma}) {
    for (const auto& [dtype, out_dtype] :
         {std::pair(Dtype::bf16, Dtype::bf16), {Dtype::bf16, Dtype::f32}, {Dtype::f16, Dtype::f32}})
      targets.push_back({plain.family, plain.arch, Accumulate::f32, dtype, out_dtype});
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(Kernels, OtherTypes, testing::ValuesIn(in_other_types()), testing::PrintToStringParamName());

TEST_P(OtherTypes, AreRightWithAndWithoutSplitK) {
  expect_right_results(GetParam(), {{"SPLIT_K", {"1"}}}, 2, random);
  expect_right_results(GetParam(), {{"SPLIT_K", {"3"}}}, 1, random);
}

TEST_P(OtherTypes, RoundTheirSumsToEvenOrNotAtAll) {
  const HostKernel kernel = sample_kernel(GetParam(), {{"SPLIT_K", {"1"}}}, random);
  const Fill b = [](std::int64_t k, std::int64_t column) { return k == 0 ? 256.0F : column % 2 == 0 ? 3.0F : 1.0F; };
  const bool rounds = GetParam().out_dtype == Dtype::bf16;
  for (const int n : {2, 8}) {
    const std::vector<float> c =
        run(kernel, {.m = 1, .n = n, .k = 2, .a = {.fill = everywhere(1)}, .b = {.fill = b}}).c;
    EXPECT_EQ(c.at(0), rounds ? 260 : 259);
    EXPECT_EQ(c.at(1), rounds ? 256 : 257);
  }
}

/// Each test runs with the instruction's side of 64 along M, and along N.
class Wgmma : public testing::TestWithParam<int> {
 protected:
  HostKernel sample(Narrowing wanted) {
    wanted["SWAP"] = {to_text(GetParam())};
    return sample_kernel(kWgmma, wanted, random);
  }

  std::mt19937 random = seeded_by_test();
};

INSTANTIATE_TEST_SUITE_P(Swap, Wgmma, testing::Values(0, 1));

TEST_P(Wgmma, StoresTilesByTma) {
  for (int i = 0; i < 4 * rounds(); ++i) {
    const HostKernel kernel = sample({{"STORE", {"tma"}}});
    Gemm gemm = sample_gemm(kernel, true, random);
    gemm.residual.emplace();
    for (const float beta : {0.0F, 2.0F}) {
      gemm.beta = beta;
      EXPECT_TRUE(computes(kernel, gemm));
    }
    EXPECT_TRUE(computes(kernel, sample_gemm(kernel, false, random)));
  }
}

TEST_P(Wgmma, WarpgroupsTakeTurnsOverManyJobs) {
  for (int i = 0; i < 3 * rounds(); ++i) {
    const HostKernel kernel =
        sample({{"TURNS", {"2"}}, {"SPLIT_K", {"1", "3"}}, {"BM", {"32", "64"}}, {"BN", {"48", "64"}}});
    const Recipe& recipe = kernel.recipe();
    const std::int64_t k = kernel.candidate().values[BK] * (1 + i % 5) - kChunk;
    EXPECT_TRUE(computes(kernel, {.m = 4 * recipe.tile_rows - 1,
                                  .n = 3 * recipe.tile_columns - kChunk,
                                  .k = k,
                                  .beta = i % 2 == 0 ? 1.0F : 0.0F}));
  }
}

TEST_P(Wgmma, MulticastsBothOperands) {
  for (int i = 0; i < 2 * rounds(); ++i) {
    expect_right_results(sample({{"CLUSTER_M", {"2", "4"}}, {"CLUSTER_N", {"2", "4"}}, {"SPLIT_K", {"1"}}}), random);
  }
}

// Each of two blocks then loads a part of A that ends part of the way through the swizzle's pattern.
TEST(WgmmaOnOddRows, SharesItsRowsAndStoresThemInStripsOfEight) {
  std::mt19937 random = seeded_by_test();
  for (const char* rows : {"40", "136"}) {
    const Narrowing wanted{{"BM", {rows}},     {"TM", {rows}},       {"BN", {"64", "128"}}, {"SMEM", {"swizzle"}},
                           {"STORE", {"tma"}}, {"CLUSTER_M", {"1"}}, {"CLUSTER_N", {"2"}}};
    const Target target{.family = "wgmma", .arch = 90, .epilogue = Epilogue::bias | Epilogue::relu};
    const auto candidate = sample_config(target, Layout::nt, wanted, random);
    ASSERT_TRUE(candidate);
    const HostKernel kernel(*candidate, target.task(Layout::nt));
    const std::int64_t m = 2 * kernel.recipe().tile_rows - 3;
    for (const float beta : {0.0F, 2.0F}) EXPECT_TRUE(computes(kernel, {.m = m, .n = 136, .k = 72, .beta = beta}));
  }
}

TEST_P(Wgmma, SumsTheLayersOfAClusterThatMulticasts) {
  for (int i = 0; i < 2 * rounds(); ++i) {
    const char* side = i % 2 == 0 ? "CLUSTER_M" : "CLUSTER_N";
    expect_right_results(sample({{"CLUSTER_K", {"2", "3", "4"}}, {side, {"2"}}, {"SPLIT_K", {"1", "2"}}}), random);
  }
}

}  // namespace
}  // namespace gemmtune::kernel_tests
