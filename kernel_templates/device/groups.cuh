// From the groups' ends to their rows of tiles. The ends are the caller's, so may go down or past M: each counts as
// the highest so far, and as M at most.
#pragma once

#include "kernel_templates/device/item.cuh"
#include "kernel_templates/device/ptx.cuh"
#include "kernel_templates/device/schedule.hpp"

namespace gemmtune {

/// The values of the lanes before this one, joined; 0 in the first.
template <class Join>
GT_DEVICE int of_earlier_lanes(int value, int lane, const Join& join) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int earlier = shuffle(value, larger(lane - distance, 0));
    if (lane >= distance) value = join(value, earlier);
  }
  const int before = shuffle(value, larger(lane - 1, 0));
  return lane == 0 ? 0 : before;
}

/// Visits the lane's share of the groups, of which the first begins at `row`, and returns where the last ends.
template <class Visit>
GT_DEVICE int for_own_groups(const Arguments& args, int lane, int row, const Visit& visit) {
  const int share = ceil_div(args.items.count, kWarpSize);
#pragma unroll 4
  for (int group = lane * share; group < smaller((lane + 1) * share, args.items.count); ++group) {
    const int end = larger(row, smaller(args.items.ends[group], args.m));
    visit(group, row, end);
    row = end;
  }
  return row;
}

/// Lays out stream-K's runs, as the host does where it knows the tiles.
GT_DEVICE Listing listing_of(const Arguments& args, int rows) {
  const u32 tiles = rows * args.tiles.columns;
  const u32 steps = args.streaming.tile_steps;
  if (tiles == 0 || args.items.clusters == 0) return {rows, tiles, {tiles, steps}};
  const u32 runs = smaller<u64>(args.items.clusters, u64{tiles} * most_runs_per_tile(steps));
  return {rows, runs, streaming_of(tiles, steps, runs)};
}

/// One warp lists the rows of tiles. An empty group has none, so nothing reads its weights.
extern "C" __global__ void __launch_bounds__(kWarpSize) gemmtune_list(const __grid_constant__ Arguments args) {
  if constexpr (kGroupsRows) {
    const Items& items = args.items;
    const int lane = threadIdx.x;
    await_stream_order();
    const int highest = for_own_groups(args, lane, 0, [](int /*group*/, int /*begin*/, int /*end*/) {});
    const int first_row = of_earlier_lanes(highest, lane, [](int a, int b) { return larger(a, b); });
    int tiles = 0;
    for_own_groups(args, lane, first_row,
                   [&](int /*group*/, int begin, int end) { tiles += ceil_div(end - begin, items.tile_rows); });
    int place = of_earlier_lanes(tiles, lane, [](int a, int b) { return a + b; });
    for_own_groups(args, lane, first_row, [&](int group, int begin, int end) {
#pragma unroll 1
      for (int row = begin; row < end; row += items.tile_rows) items.list[place++] = {group, row, end};
    });
    if (lane == kWarpSize - 1) *items.listing = listing_of(args, place);
  }
}

/// For a row past the last end, a group that doesn't reach it.
GT_DEVICE Item group_of_row(const Arguments& args, i64 row) {
  Item found;
  for (int first = 0, end = args.items.listing->rows; first < end;) {
    const int middle = first + (end - first) / 2;
    const RowOfTiles tiles = args.items.list[middle];
    if (tiles.first_row > row) {
      end = middle;
    } else {
      found = {tiles.group, tiles.end_row};
      first = middle + 1;
    }
  }
  return found;
}

}  // namespace gemmtune
