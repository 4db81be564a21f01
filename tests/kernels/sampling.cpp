#include "tests/kernels/sampling.hpp"

#include <algorithm>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::kernel_tests {
namespace {

/// What a call may cost, in multiply-adds on whole tiles.
constexpr double kMostWork = 3e7;

std::int64_t between(std::int64_t least, std::int64_t most, std::mt19937& random) {
  return std::uniform_int_distribution(least, most)(random);
}

template <class T>
T one_of(std::initializer_list<T> choices, std::mt19937& random) {
  return choices.begin()[random() % choices.size()];
}

/// A size that takes `count` pieces, and often fills the last or only just reaches it.
std::int64_t size_of(std::int64_t count, std::int64_t piece, bool aligned, std::mt19937& random) {
  const std::int64_t any = between(1, piece, random);
  const std::int64_t size = (count - 1) * piece + one_of<std::int64_t>({1, piece, any, any, any}, random);
  return aligned ? round_up<std::int64_t>(size, kChunk) : size;
}

Storage sample_storage(std::int64_t width, bool aligned, std::mt19937& random) {
  const std::int64_t whole_chunks = round_up<std::int64_t>(width, kChunk) + kChunk * between(0, 2, random);
  if (aligned || random() % 3 == 0) return {.ld = whole_chunks};
  return {.ld = one_of({width, width + between(1, 9, random), whole_chunks}, random),
          .offset = one_of({0, static_cast<int>(between(1, kChunk - 1, random))}, random)};
}

}  // namespace

Task Target::task(Layout layout) const {
  return make_task(
      dense_problem(512, 512, 512,
                    {layout, accumulate, dtype, out_dtype, epilogue, false, batched ? 2 : 1, grouped ? 1 : 0}),
      arch_of(arch).typical_gpu());
}

std::string Target::name() const {
  return concat(family, "_sm", arch, '_', to_string(dtype), '_', to_string(accumulate), '_', to_string(out_dtype));
}

std::optional<Candidate> sample_config(const Target& target, Layout layout, const Narrowing& wanted,
                                       std::mt19937& random) {
  const Family& family = family_named(target.family);
  Narrowing plainer = wanted;
  for (const Parameter& parameter : family.parameters().subspan(kFirstOwnParameter)) {
    if (parameter.values.size() > 2 && random() % 2 == 0) {
      plainer.try_emplace(to_text(parameter.name), std::vector{parameter.spell(parameter.values.front())});
    }
  }
  const auto sample = [&](const Narrowing& narrowing) {
    return Space(family, target.task(layout), narrowing).without_advice().sample(random);
  };
  const auto found = sample(plainer);
  return found ? found : sample(wanted);
}

HostKernel sample_kernel(const Target& target, const Narrowing& wanted, std::mt19937& random) {
  const Layout layout = kLayouts[random() % std::size(kLayouts)];
  const auto candidate = sample_config(target, layout, wanted, random);
  if (!candidate) throw Error(concat(target.name(), " has no such config"));
  return {*candidate, target.task(layout)};
}

Gemm sample_gemm(const HostKernel& kernel, bool aligned, std::mt19937& random) {
  const Recipe& recipe = kernel.recipe();
  const Values& values = kernel.candidate().values;
  const int blocks = std::ranges::max(recipe.steps, {}, &Step::cluster).cluster;
  const int columns = recipe.tile_columns * kernel.tuned_for().products();
  const int parts = recipe.splits * blocks * values[BM] * values[BN] / (recipe.tile_rows * columns);

  std::int64_t down = between(1, 5, random);
  std::int64_t across = between(1, 3, random);
  std::int64_t steps = between(1, std::int64_t{parts} * (values[STAGES] + 3), random);
  const auto work = [&] {
    constexpr int kDepthOfEpilogue = 64;
    const std::int64_t depth = steps * values[BK] + std::int64_t{parts} * kDepthOfEpilogue;
    return static_cast<double>(down * across * depth) * recipe.tile_rows * columns;
  };
  for (int cut = 0; cut < 20 && work() > kMostWork; ++cut) {
    std::int64_t& count = *one_of({&down, &across, &steps}, random);
    count = std::max<std::int64_t>(count * 2 / 3, &count == &steps ? std::min<std::int64_t>(steps, 4) : 1);
  }

  const Layout layout = kernel.tuned_for().layout;
  Gemm gemm{.m = size_of(down, recipe.tile_rows, aligned, random),
            .n = size_of(across, recipe.tile_columns, aligned, random),
            .k = size_of(steps, values[BK], aligned, random),
            .alpha = one_of({1.0F, -2.0F, 0.5F}, random),
            .beta = one_of({0.0F, 0.0F, 1.0F, -0.5F}, random),
            .seed = static_cast<unsigned>(random())};
  gemm.a = sample_storage(transposes_a(layout) ? gemm.m : gemm.k, aligned, random);
  gemm.b = sample_storage(transposes_b(layout) ? gemm.k : gemm.n, aligned, random);
  gemm.c = sample_storage(gemm.n, aligned, random);
  gemm.up = sample_storage(kChunk, aligned, random);
  gemm.bias = sample_storage(gemm.n, aligned, random);
  if (random() % 2 == 0) gemm.residual = sample_storage(gemm.n, aligned, random);
  if (gemm.beta == 0 || gemm.residual) gemm.c.fill = everywhere(kNan);
  if (gemm.beta == 0 && gemm.residual) gemm.residual->fill = everywhere(kNan);
  if (kernel.tuned_for().has(kActivations)) gemm.alpha /= 32;  // to where they bend
  return gemm;
}

std::int64_t rounds() { return parse_integer(environment_variable("GEMMTUNE_SOAK").value_or("")).value_or(1); }

std::mt19937 seeded_by_test() {
  const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  std::seed_seq seed(name.begin(), name.end());
  return std::mt19937(seed);
}

void expect_right_results(const HostKernel& kernel, std::mt19937& random) {
  for (const bool aligned : {true, false}) EXPECT_TRUE(computes(kernel, sample_gemm(kernel, aligned, random)));
}

}  // namespace gemmtune::kernel_tests
