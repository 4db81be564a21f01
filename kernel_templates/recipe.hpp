// How to launch a cubin, as plain data. Stored kernels and exported headers carry their recipes as text, so fields
// are only ever added, with 0 meaning what was done before. C++17, since exported headers embed this file.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "kernel_templates/device/basics.hpp"
#include "kernel_templates/device/sizes.hpp"
#include "kernel_templates/gemm.hpp"

namespace gemmtune {

/// From 2 on, a kernel reads `Arguments::renumbering`, and one for groups of rows has a tensor map that clips them.
/// From 3 on, one for batches reads `Arguments::parts`.
constexpr int kRecipeVersion = 3;

/// Every number in a recipe is below this.
constexpr int kRecipeLimit = 1 << 20;

/// What the multiply step asks of A and B. One that falls short is repacked into scratch first.
enum class OperandNeeds : int {
  nothing = 0,
  aligned_lines = 1,  ///< every line starts on a 16-byte boundary
  whole_chunks = 2,   ///< and ends on one
};

constexpr bool needs_repacking(OperandNeeds needs, const MatrixShape& shape, bool pointer_aligned) {
  if (needs == OperandNeeds::nothing) return false;
  return !pointer_aligned || shape.ld % kChunk != 0 ||
         (needs == OperandNeeds::whole_chunks && shape.width % kChunk != 0);
}

/// The piece of a matrix that one TMA instruction moves, swizzled over its whole width. Width 0: no tensor map.
struct Box {
  int width = 0;
  int lines = 0;
};

/// A step's kind is the rule for when it runs and for its grid.
enum class StepKind : int {
  repack = 0,    ///< if an operand needs it; a unit of work is a chunk
  multiply = 1,  ///< unless K is 0; a unit is a tile of one split
  reduce = 2,    ///< under split-K, or if K is 0; a unit is a quad of C
  direct = 3,    ///< a user's kernel, which is its recipe's only step
  list = 4,      ///< where groups share out the rows, it finds their tiles; one warp does that
};

struct Extent {
  int x = 0;
  int y = 0;
  int z = 0;
};

/// What a user's kernel is given for one of its parameters. It runs with alpha = 1 and beta = 0.
enum class Argument : int {
  a = 0,
  b = 1,
  c = 2,
  m = 3,
  n = 4,
  k = 5,
  lda = 6,
  ldb = 7,
  ldc = 8,
  one_f16 = 9,
  one_bf16 = 10,
  one_f32 = 11,
  one_f64 = 12,
  beta = 13,
  zero = 100,  ///< any other number is so much more
};

constexpr std::size_t kMostArguments = 32;

struct Step {
  StepKind kind = StepKind::multiply;
  std::string entry;
  int threads = 0;
  int units_per_cluster = 1;
  int cluster = 1;  ///< blocks
  int shared_bytes = 0;
  int persistent = 0;  ///< launch no more clusters than run at once; they share out the rest
  Extent block = {};   ///< these two are for a direct step, and hold for the one problem that it was tuned on
  Extent grid = {};
  std::vector<Argument> arguments;  ///< likewise
};

struct Recipe {
  int version = kRecipeVersion;
  Kind kind;
  int tile_rows = 0;  ///< of C, for a whole cluster
  int tile_columns = 0;
  int splits = 1;        ///< parts of K whose sums meet in scratch
  int stream_depth = 0;  ///< under stream-K, of a step
  int most_runs = 0;     ///< under stream-K, the clusters that scratch has room for
  OperandNeeds needs = OperandNeeds::nothing;
  int dependent_launch = 0;  ///< every step waits for stream order by itself, so it may start early
  int reads_residual = 0;    ///< the kernel takes a residual other than C; else the launcher copies that into C
  Box box_a;
  Box box_b;
  Box box_c;
  CompiledSizes sizes{};  ///< of a second cubin in the image, which runs the one call that agrees with them
  int sized_start = 0;    ///< where that begins, in bytes
  std::vector<Step> steps;

  [[nodiscard]] bool is_sized() const { return sizes.m > 0; }
  [[nodiscard]] bool takes_parts() const { return version >= 3 && !has(kind.epilogue, Epilogue::gated); }
  [[nodiscard]] bool is_direct() const { return steps.size() == 1 && steps[0].kind == StepKind::direct; }

  /// Whether the kernel gives a right result for the kind. Any may sum more precisely than it is asked to, and a
  /// user's kernel has the layout that it passed its checks in.
  [[nodiscard]] bool runs(Kind wanted) const {
    if (kind.accumulate == Accumulate::f32) wanted.accumulate = Accumulate::f32;
    if (is_direct()) wanted.layout = kind.layout;
    return compare_fields(kind, wanted) == 0;
  }

  /// A user's kernel with a beta is likely to multiply C by it even if it is 0, so C must hold numbers.
  [[nodiscard]] bool may_always_read_c() const {
    return is_direct() && std::count(steps[0].arguments.begin(), steps[0].arguments.end(), Argument::beta) > 0;
  }

  /// Every recipe has one, unless it is direct.
  [[nodiscard]] const Step& multiply_step() const {
    return *std::find_if(steps.begin(), steps.end(), [](const Step& step) { return step.kind == StepKind::multiply; });
  }
};

namespace recipe_text {

/// In the order of their members.
template <class S, class Visit>
void size_fields(S& sizes, Visit visit) {
  visit("m", sizes.m);
  visit("n", sizes.n);
  visit("k", sizes.k);
  visit("lda", sizes.lda);
  visit("ldb", sizes.ldb);
  visit("ldc", sizes.ldc);
  visit("c_aligned", sizes.c_aligned);
  visit("beta", sizes.beta);
  visit("rows_of_tiles", sizes.rows_of_tiles);
  visit("columns_of_tiles", sizes.columns_of_tiles);
  visit("one_wave", sizes.one_wave);
}

template <class R, class Visit>
void recipe_fields(R& recipe, Visit visit) {
  visit("version", recipe.version);
  int trans_a = transposes_a(recipe.kind.layout) ? 1 : 0;
  int trans_b = transposes_b(recipe.kind.layout) ? 1 : 0;
  visit("trans_a", trans_a);
  visit("trans_b", trans_b);
  if constexpr (!std::is_const_v<R>) recipe.kind.layout = layout_of(trans_a != 0, trans_b != 0);
  Kind::fields_after_layout(visit, recipe.kind);
  if constexpr (!std::is_const_v<R>) recipe.kind.batch += recipe.kind.batch == 0 ? 1 : 0;
  visit("tile_rows", recipe.tile_rows);
  visit("tile_columns", recipe.tile_columns);
  visit("splits", recipe.splits);
  visit("stream_depth", recipe.stream_depth);
  visit("most_runs", recipe.most_runs);
  visit("needs", recipe.needs);
  visit("dependent_launch", recipe.dependent_launch);
  visit("reads_residual", recipe.reads_residual);
  visit("a_width", recipe.box_a.width);
  visit("a_lines", recipe.box_a.lines);
  visit("b_width", recipe.box_b.width);
  visit("b_lines", recipe.box_b.lines);
  visit("c_width", recipe.box_c.width);
  visit("c_lines", recipe.box_c.lines);
  if (std::is_const_v<R> && !recipe.is_sized()) return;
  size_fields(recipe.sizes, visit);
  visit("sized_start", recipe.sized_start);
}

template <class S, class Visit>
void step_fields(S& step, Visit visit) {
  visit("kind", step.kind);
  visit("threads", step.threads);
  visit("units_per_cluster", step.units_per_cluster);
  visit("cluster", step.cluster);
  visit("shared_bytes", step.shared_bytes);
  visit("persistent", step.persistent);
  if (step.kind != StepKind::direct) return;
  visit("block_x", step.block.x);
  visit("block_y", step.block.y);
  visit("block_z", step.block.z);
  visit("grid_x", step.grid.x);
  visit("grid_y", step.grid.y);
  visit("grid_z", step.grid.z);
  auto count = static_cast<int>(step.arguments.size());
  visit("arguments", count);
  if constexpr (!std::is_const_v<S>) {
    step.arguments = {Argument::a, Argument::b, Argument::c, Argument::m, Argument::n, Argument::k};
    if (count != 0) step.arguments.resize(std::min(static_cast<std::size_t>(count), kMostArguments));
  }
  for (int i = 0; i < count && i < static_cast<int>(step.arguments.size()); ++i)
    visit("argument" + std::to_string(i), step.arguments[static_cast<std::size_t>(i)]);
}

/// Sets each field from the ` name=value` in `line`: to 0 if it is absent, and to -1 if it isn't a number.
inline auto reader_of(const std::string& line) {
  return [&line](const std::string& name, auto& field) {
    int value = 0;
    if (const auto at = line.find(' ' + name + '='); at != std::string::npos) {
      value = -1;
      std::from_chars(line.data() + at + name.size() + 2, line.data() + line.size(), value);
    }
    field = static_cast<std::decay_t<decltype(field)>>(value);
  };
}

inline bool makes_sense(const Recipe& recipe) {
  bool sane = true;
  Kind::fields([&sane](const char* /*name*/, auto value) { sane &= is_known(value); }, recipe.kind);
  if (recipe.is_direct()) {
    const Step& step = recipe.steps[0];
    for (const Argument one : step.arguments)
      sane &= (one >= Argument::a && one <= Argument::beta) || one >= Argument::zero;
    return sane && step.shared_bytes >= 0 &&
           std::min({recipe.version, step.block.x, step.block.y, step.block.z, step.grid.x, step.grid.y, step.grid.z}) >
               0;
  }
  sane &= recipe.version > 0 && recipe.tile_rows > 0 && recipe.tile_columns > 0 && recipe.splits > 0;
  sane &= (recipe.stream_depth > 0) == (recipe.most_runs > 0);
  const auto bounded = [&sane](const std::string& /*name*/, auto value) {
    sane &= static_cast<unsigned>(value) < unsigned{kRecipeLimit};
  };
  recipe_fields(recipe, bounded);
  unsigned kinds = 0;
  for (const Step& step : recipe.steps) {
    step_fields(step, bounded);
    sane &= static_cast<unsigned>(step.kind) <= static_cast<unsigned>(StepKind::list) && step.threads > 0 &&
            step.units_per_cluster > 0 && step.cluster > 0;
    if (sane) kinds |= 1U << static_cast<int>(step.kind);
  }
  const bool lists = dense_problem(0, 0, 0, recipe.kind).groups_rows();
  return sane && recipe.needs <= OperandNeeds::whole_chunks && kinds == (lists ? 0b10111U : 0b111U);
}

}  // namespace recipe_text

/// A line for the recipe, then one for each step, which starts with its entry point.
inline std::string write_recipe(const Recipe& recipe) {
  std::string text = "recipe";
  const auto write = [&text](const std::string& name, auto value) {
    text += ' ' + name + '=' + std::to_string(static_cast<int>(value));
  };
  recipe_text::recipe_fields(recipe, write);
  for (const Step& step : recipe.steps) {
    text += '\n' + step.entry;
    recipe_text::step_fields(step, write);
  }
  return text;
}

/// Empty if the text is damaged. Of a recipe newer than kRecipeVersion, only the version can be trusted.
inline std::optional<Recipe> read_recipe(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  Recipe recipe;
  recipe_text::recipe_fields(recipe, recipe_text::reader_of(line));
  if (recipe.version > kRecipeVersion) return recipe;
  while (std::getline(lines, line)) {
    Step& step = recipe.steps.emplace_back();
    step.entry = line.substr(0, line.find(' '));
    recipe_text::step_fields(step, recipe_text::reader_of(line));
  }
  if (!recipe_text::makes_sense(recipe)) return std::nullopt;
  return recipe;
}

}  // namespace gemmtune
