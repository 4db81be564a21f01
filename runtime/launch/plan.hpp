// What a recipe makes of one call: scratch, kernel arguments and grids. Pure arithmetic, with no driver in sight.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/recipe.hpp"
#include "runtime/launch/call.hpp"
#include "runtime/launch/parts.hpp"

namespace gemmtune {

/// There is no kernel for a call, or the one that was offered is of another kind.
class NoKernel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Sizes must be from 0 to kLargestSize, and the recipe must outlive the plan.
class Plan {
 public:
  /// Throws NoKernel if the recipe is for another kind.
  Plan(const Recipe& recipe, const Call& call) : recipe_(recipe), call_(with_used_strides(call)), weights_(call_) {
    Problem& problem = call_.problem;
    if (!recipe.runs(problem.kind()))
      throw NoKernel("a kernel for " + to_string(recipe.kind) + " can't run " + to_string(problem.kind()));
    if (call.has_parts() && !recipe.takes_parts())
      throw NoKernel("the stored kernel knows no parts; tune it with `--retune`");
    if (!call.multiplies()) {
      call_.alpha = 0;
      problem.k = 0;
    }
    a_ = place(call.a, problem.a(), {problem.count_of_a(), call_.strides.a}, is_aligned(call.a));
    place_weights();
    if (recipe.splits > 1 && multiplies())
      partials_ = reserve(quads() * kQuad, sizeof(float) * recipe.splits * problem.products());
    if (problem.groups_rows()) {
      listing_ = reserve(1, sizeof(Listing));
      list_ = reserve(tile_rows(), sizeof(RowOfTiles));
    }
    if (streams() && multiplies()) reserve_for_pieces();
  }

  /// For a program that compiled the kernel itself, and so knows its kind.
  Plan(const Recipe& recipe, const BlasArguments& arguments) : Plan(recipe, arguments.call(recipe.kind)) {}

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Whether every step's grid is within the driver's limit. Only a C of terabytes is not.
  [[nodiscard]] bool fits_grid() const {
    bool fits = true;
    for (const Step& step : recipe_.steps) fits &= clusters(step) <= std::numeric_limits<int>::max() / step.cluster;
    return fits;
  }

  /// The clusters that the step has work for; 0 if it doesn't run.
  [[nodiscard]] std::int64_t clusters(const Step& step) const {
    const std::int64_t count = units(step.kind);
    return step.units_per_cluster == 1 ? count : ceil_div<std::int64_t>(count, step.units_per_cluster);
  }

  /// The clusters to launch, on a GPU that runs so many of the step's `at_once`.
  [[nodiscard]] std::int64_t grid(const Step& step, std::int64_t at_once) const {
    if (step.persistent == 0) return clusters(step);
    if (!streams()) return smaller(clusters(step), at_once);
    return std::min({clusters(step) * most_runs_per_tile(tile_steps()), std::int64_t{recipe_.most_runs}, at_once});
  }

  /// The fewest clusters that take no more waves than `at_once` do. A last wave that is part empty can't keep memory
  /// busy, and even ones can.
  [[nodiscard]] std::int64_t evened(std::int64_t at_once) const {
    const std::int64_t jobs = clusters(recipe_.multiply_step());
    return streams() || call_.problem.groups_rows() || jobs <= at_once ? at_once
                                                                       : ceil_div(jobs, ceil_div(jobs, at_once));
  }

  /// Whether the recipe has a sized cubin, and that is for this very call.
  [[nodiscard]] bool runs_sized(const Arguments& args, std::int64_t at_once) const {
    if (!recipe_.is_sized()) return false;
    const CompiledSizes& sizes = recipe_.sizes;
    const Step& step = recipe_.multiply_step();
    return args.m == sizes.m && args.n == sizes.n && args.k == sizes.k && args.lda == sizes.lda &&
           args.ldb == sizes.ldb && args.ldc == sizes.ldc && args.c_aligned == sizes.c_aligned && args.alpha == 1 &&
           args.beta == static_cast<float>(sizes.beta) && args.tiles.rows == sizes.rows_of_tiles &&
           (sizes.one_wave == 0 || grid(step, at_once) == clusters(step));
  }

  /// Calls `describe` with each tensor map that the multiply step reads, and with its data, shape, stack and box.
  template <class Describe>
  void for_each_map(Arguments& args, const Describe& describe) const {
    if (!multiplies() || recipe_.box_a.width == 0) return;
    const Problem& problem = call_.problem;
    const auto stack = [&](bool many, std::int64_t stride) {
      return many ? Stack{stride != 0 ? problem.items() : 1, stride} : Stack{};
    };
    const bool batched = problem.is_batched();
    const bool is_in_parts = call_.has_parts() && b_.chunks == 0;
    const Stack of_b = is_in_parts ? weights_.stack : stack(batched || problem.is_grouped(), b_.used_stride);
    if (problem.groups_rows() && recipe_.version > 1) {
      // Matrix z has a box's rows from row z on, so that one ends where any group does.
      const MatrixShape rows{smaller<std::int64_t>(recipe_.box_a.lines, problem.m), a_.used.width, a_.used.ld};
      describe(args.map_a, args.a, rows, Stack{problem.m - rows.lines + 1, rows.ld}, recipe_.box_a);
    } else {
      describe(args.map_a, args.a, a_.used, stack(batched, a_.used_stride), recipe_.box_a);
    }
    describe(args.map_b, is_in_parts ? weights_.lowest : args.b, b_.used, of_b, recipe_.box_b);
    if (problem.has(Epilogue::gated)) describe(args.map_up, args.up, b_.used, of_b, recipe_.box_b);
    if (recipe_.box_c.width == 0 || args.c_aligned == 0) return;
    describe(args.map_c, args.c, problem.c(), stack(batched, call_.strides.c), recipe_.box_c);
    if (args.beta != 0)
      describe(args.map_residual, args.residual, call_.residual_shape(), stack(batched, call_.residual_stride()),
               recipe_.box_c);
  }

  [[nodiscard]] bool multiplies() const { return call_.problem.m > 0 && call_.problem.n > 0 && call_.problem.k > 0; }

  /// All but the tensor maps. `scratch` is aligned to 256 bytes, and may hold anything. Given `at_once`, the multiply
  /// step must have its `grid` for that; without, it may have any up to its `clusters`, and stream-K stays idle.
  [[nodiscard]] Arguments arguments(void* scratch, std::int64_t at_once = 0) const {
    Arguments args{};
    args.repack_a = a_.repacking(scratch);
    args.repack_b = b_.repacking(scratch);
    args.a = a_.as_multiplied(scratch);
    args.b = b_.as_multiplied(scratch);
    args.up = up_.as_multiplied(scratch);
    args.unpacked_up = up_.data;
    args.bias = static_cast<const Half*>(call_.inputs.bias);
    args.bias_up = static_cast<const Half*>(call_.inputs.bias_up);
    args.residual = call_.residual();
    args.residual_ld = call_.residual_shape().ld;
    args.c = call_.c;
    args.lda = a_.used.ld;
    args.ldb = b_.used.ld;
    args.ldc = call_.problem.ldc;
    args.m = static_cast<int>(call_.problem.m);
    args.n = static_cast<int>(call_.problem.n);
    args.k = static_cast<int>(call_.problem.k);
    args.c_aligned = writes_chunks() ? 1 : 0;
    args.alpha = call_.alpha;
    args.beta = call_.beta;
    args.tiles = tile_grid(static_cast<int>(tile_rows()), larger(1, static_cast<int>(tile_columns())));
    args.partials = reinterpret_cast<float*>(static_cast<char*>(scratch) + partials_);
    args.partials_ld = partials_ld();
    args.items = items(scratch);
    args.parts = part_offsets(call_, weights_, b_.chunks > 0 && b_.used_stride != 0);
    if (streams() && multiplies()) {
      const std::int64_t runs = at_once > 0 ? grid(recipe_.multiply_step(), at_once) : tiles();
      args.streaming = streaming_of(static_cast<u32>(tiles()), tile_steps(), static_cast<u32>(runs));
      args.items.clusters = at_once > 0 ? static_cast<u32>(runs) : 0;
      args.streaming.arrivals = reinterpret_cast<u64*>(static_cast<char*>(scratch) + arrivals_);
    }
    return args;
  }

 private:
  struct Operand {
    const Half* data;
    std::int64_t given_ld;
    MatrixShape used;
    std::int64_t used_stride;
    std::int64_t chunks;  ///< to repack
    std::size_t offset;   ///< in scratch

    [[nodiscard]] Repacking repacking(void* scratch) const {
      auto* packed = reinterpret_cast<Half*>(static_cast<char*>(scratch) + offset);
      return {data, given_ld, packed, used.ld, chunks, static_cast<int>(used.width)};
    }

    [[nodiscard]] const Half* as_multiplied(void* scratch) const {
      return chunks > 0 ? repacking(scratch).packed : data;
    }
  };

  Operand place(const void* data, const MatrixShape& shape, Stack stack, bool aligned) {
    Operand operand{static_cast<const Half*>(data), shape.ld, shape, stack.stride, 0, 0};
    if (!multiplies() || !needs_repacking(recipe_.needs, shape, aligned && stack.stride % kChunk == 0)) return operand;
    const std::int64_t count = stack.stride != 0 ? stack.count : 1;
    // Lines that start on a cache line load fastest, but that much padding would swell a narrow matrix.
    operand.used.ld = round_up<std::int64_t>(shape.width, shape.width < 512 ? kChunk : 64);
    operand.used_stride = stack.stride != 0 ? shape.lines * operand.used.ld : 0;
    operand.chunks = for_each_of(count, shape.lines * ceil_div<std::int64_t>(shape.width, kChunk));
    operand.offset = reserve(for_each_of(count, shape.lines * operand.used.ld), kHalfBytes);
    return operand;
  }

  void place_weights() {
    const Problem& problem = call_.problem;
    const Stack stack{problem.count_of_b(), weights_.stack.stride};
    const bool is_in_reach = recipe_.box_b.width == 0 || weights_.fits_a_tensor_map();
    const bool aligned = is_aligned(call_.b) && is_aligned(call_.inputs.up) && is_in_reach;
    b_ = place(call_.b, problem.b(), stack, aligned);
    if (problem.has(Epilogue::gated)) up_ = place(call_.inputs.up, problem.b(), stack, aligned);
  }

  /// An amount that no GPU could hold is cut to another that none could, so that nothing overflows.
  static std::int64_t for_each_of(std::int64_t items, std::int64_t amount) {
    constexpr std::int64_t kVast = std::int64_t{1} << 40;
    return items > 1 && amount > kVast / items ? kVast : smaller(items * amount, kVast);
  }

  [[nodiscard]] Items items(void* scratch) const {
    return {static_cast<int>(call_.problem.items()),
            recipe_.tile_rows,
            a_.used_stride,
            b_.chunks > 0 ? b_.used_stride : call_.strides.b,
            call_.strides.c,
            call_.residual_stride(),
            call_.strides.bias,
            call_.strides.a,
            call_.strides.b,
            call_.group_ends,
            reinterpret_cast<RowOfTiles*>(static_cast<char*>(scratch) + list_),
            reinterpret_cast<Listing*>(static_cast<char*>(scratch) + listing_),
            0};
  }

  [[nodiscard]] bool streams() const { return recipe_.stream_depth > 0; }
  [[nodiscard]] u32 tile_steps() const {
    return ceil_div<u32>(static_cast<u32>(call_.problem.k), recipe_.stream_depth);
  }

  void reserve_for_pieces() {
    const Step& step = recipe_.multiply_step();
    const std::int64_t runs = grid(step, recipe_.most_runs);
    const std::int64_t sums = std::int64_t{recipe_.tile_rows} * recipe_.tile_columns * call_.problem.products();
    partials_ = reserve(runs * kPiecesPerRun * sums, sizeof(float));
    arrivals_ = reserve(runs * step.cluster * kCountsPerBlock, sizeof(u64));
  }

  [[nodiscard]] bool writes_chunks() const {
    const auto is_in_chunks = [](const void* data, const MatrixShape& shape, std::int64_t stride) {
      return !needs_repacking(OperandNeeds::whole_chunks, shape, is_aligned(data) && stride % kChunk == 0);
    };
    return is_in_chunks(call_.c, call_.problem.c(), call_.strides.c) && is_aligned(call_.inputs.bias) &&
           is_aligned(call_.inputs.bias_up) && call_.strides.bias % kChunk == 0 && is_aligned(call_.parts[0].bias) &&
           is_aligned(call_.parts[1].bias) &&
           (call_.beta == 0 || is_in_chunks(call_.residual(), call_.residual_shape(), call_.residual_stride()));
  }

  std::size_t reserve(std::int64_t count, std::size_t bytes_each) {
    const std::size_t offset = scratch_bytes_;
    scratch_bytes_ += round_up<std::size_t>(for_each_of(1, count) * bytes_each, 256);
    return offset;
  }

  // Sizes fit in 32 bits, where dividing is several times quicker.
  [[nodiscard]] std::int64_t tile_rows() const {
    const Problem& problem = call_.problem;
    if (problem.groups_rows())  // at worst, every group ends on a tile's first row
      return smaller(problem.m, (problem.m + problem.groups * (recipe_.tile_rows - 1)) / recipe_.tile_rows);
    return smaller(problem.count_of_c() * ceil_div<u32>(static_cast<u32>(problem.m), recipe_.tile_rows),
                   std::int64_t{1} << 31);
  }
  [[nodiscard]] std::int64_t tile_columns() const {
    return ceil_div<u32>(static_cast<u32>(call_.problem.n), recipe_.tile_columns);
  }
  [[nodiscard]] std::int64_t tiles() const { return for_each_of(1, tile_rows() * tile_columns()); }
  [[nodiscard]] std::int64_t partials_ld() const { return round_up<std::int64_t>(call_.problem.n, kQuad); }

  [[nodiscard]] std::int64_t quads() const {
    return for_each_of(call_.problem.count_of_c(), call_.problem.m * partials_ld() / kQuad);
  }

  [[nodiscard]] std::int64_t units(StepKind kind) const {
    switch (kind) {
      case StepKind::repack:
        return a_.chunks + b_.chunks + up_.chunks;
      case StepKind::multiply:
        return multiplies() ? tiles() * recipe_.splits : 0;
      case StepKind::reduce:
        return recipe_.splits > 1 || call_.problem.k == 0 ? quads() : 0;
      case StepKind::list:
        return call_.problem.m > 0 && call_.problem.n > 0 ? 1 : 0;
      case StepKind::direct:
        break;
    }
    return 0;
  }

  const Recipe& recipe_;
  Call call_;
  WeightStack weights_;
  std::size_t scratch_bytes_ = 0;
  std::size_t partials_ = 0;
  std::size_t arrivals_ = 0;
  std::size_t listing_ = 0;
  std::size_t list_ = 0;
  Operand a_{};
  Operand b_{};
  Operand up_{};
};

/// Those of the problem's usual call, on so many SMs; none if they can't be compiled in.
inline CompiledSizes sizes_to_compile(const Recipe& recipe, const Problem& problem, int sm_count) {
  const Plan plan(recipe, example_call(problem));
  const Arguments args = plan.arguments(plan.call().c);  // any scratch will do
  const auto largest = std::max<std::int64_t>({args.m, args.n, args.k, args.lda, args.ldb, args.ldc, args.tiles.rows});
  if (!plan.multiplies() || problem.is_grouped() || largest >= kRecipeLimit) return {};
  const Step& step = recipe.multiply_step();
  const int reached = step.cluster > 2 ? sm_count * 3 / 4 : sm_count;  // larger clusters leave some SMs unused
  const bool is_one_wave = recipe.stream_depth == 0 && plan.clusters(step) * step.cluster <= reached;
  const auto narrow = [](auto value) { return static_cast<int>(value); };
  return {args.m,
          args.n,
          args.k,
          narrow(args.lda),
          narrow(args.ldb),
          narrow(args.ldc),
          args.c_aligned,
          narrow(args.beta),
          args.tiles.rows,
          args.tiles.columns,
          narrow(is_one_wave)};
}

}  // namespace gemmtune
