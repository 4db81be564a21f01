// The steps on either side of a multiply: repacking unaligned operands, and adding up split-K's partial sums.
#pragma once

#include "kernel_templates/device/epilogue.cuh"
#include "kernel_templates/device/groups.cuh"
#include "kernel_templates/device/load.cuh"

namespace gemmtune {

GT_DEVICE i64 helper_thread_index() { return i64{blockIdx.x} * kHelperThreads + threadIdx.x; }

/// Copies the unaligned operands into scratch whose lines start on 16-byte boundaries, a chunk to a thread.
extern "C" __global__ void __launch_bounds__(kHelperThreads) gemmtune_repack(const __grid_constant__ Arguments args) {
  const bool in_a = helper_thread_index() < args.repack_a.chunks;
  const Repacking& job = in_a ? args.repack_a : args.repack_b;
  const i64 index = helper_thread_index() - (in_a ? 0 : args.repack_a.chunks);
  const bool in_up = EPILOGUE_GATED && index >= job.chunks;
  const i64 chunk = index - (in_up ? job.chunks : 0);
  const Half* source = in_up ? args.unpacked_up : job.source;
  Half* packed = in_up ? const_cast<Half*>(args.up) : job.packed;
  await_stream_order();
  if (chunk >= job.chunks) return;

  const u32 chunks_per_line = ceil_div(job.width, kChunk);
  const i64 line = static_cast<u64>(chunk) / chunks_per_line;
  const int column = static_cast<int>(chunk - line * chunks_per_line) * kChunk;
  if constexpr (kManyB) {  // `line` counts those of all items
    const i64 lines = in_a ? (TRANS_A ? args.k : args.m) : (TRANS_B ? args.n : args.k);
    source +=
        line / lines * ((in_a ? args.items.stride_unpacked_a : args.items.stride_unpacked_b) - lines * job.source_ld);
    if (!in_a) source += Item{static_cast<int>(line / lines)}.jump(args, args.parts.b);
  }
  *reinterpret_cast<Words<4>*>(packed + line * job.packed_ld + column) =
      load_chunk(source + line * job.source_ld + column, smaller(job.width - column, kChunk));
}

/// Adds each quad's SPLIT_K partial sums and writes C. The order is fixed, so every run gives the same bits.
/// With K = 0 there is nothing to add, and this step alone applies the epilogue, to zeros.
extern "C" __global__ void __launch_bounds__(kHelperThreads) gemmtune_reduce(const __grid_constant__ Arguments args) {
  constexpr int kTeam = reduce_team(SPLIT_K);
  const u64 quad = helper_thread_index() / kTeam;
  const u32 quads_per_row = args.partials_ld / kQuad;
  const i64 line = quad / quads_per_row;
  const int column = static_cast<int>(quad - line * quads_per_row) * kQuad;
  const int member = threadIdx.x % kTeam;
  const i64 row = kManyC ? line % args.m : line;
  await_stream_order();

  const Item item = kGroupsRows ? group_of_row(args, row) : Item{kManyC ? static_cast<int>(line / args.m) : 0};
  const bool inside = line < rows_of_c(args) && row < item.end_row(args);
  const bool has_sums = SPLIT_K > 1 && args.k > 0 && inside;
  const bool writes = inside && member == 0;
  Addends<kQuad> addends;
  if (writes && args.c_aligned) addends.load(args, item, row, column);

  Floats<kQuad> sums[kProducts] = {};
#pragma unroll
  for (int product = 0; product < kProducts; ++product) {
#pragma unroll
    for (int first = 0; first < SPLIT_K; first += kTeam) {
      if (has_sums && first + member < SPLIT_K)
        add_to(sums[product], *partial_sums(args, item, first + member, product, row, column));
    }
  }
#pragma unroll
  for (int distance = 1; distance < kTeam; distance *= 2) {
#pragma unroll
    for (int i = 0; i < kProducts * kQuad; ++i)
      sums[i / kQuad][i % kQuad] += shuffle_xor(sums[i / kQuad][i % kQuad], distance);
  }

  if (!writes) return;
  if (args.c_aligned) return store_c(args, item, row, column, sums, addends);
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    Floats<1> single[kProducts];
#pragma unroll
    for (int product = 0; product < kProducts; ++product) single[product][0] = sums[product][i];
    Addends<1> own;
    own.load(args, item, row, column + i);
    if (column + i < args.n) store_c(args, item, row, column + i, single, own);
  }
}

}  // namespace gemmtune
