// One product of a batch, or one group. In a kernel for single products, none of this leaves an instruction.
// Needs BATCHED, GROUPED and TRANS_A.
#pragma once

#include "kernel_templates/device/arguments.hpp"

namespace gemmtune {

// Groups share out the lines of A.
constexpr bool kGroupsRows = GROUPED && !TRANS_A;
constexpr bool kGroupsDepth = GROUPED && TRANS_A;

// Which matrices each item has for itself.
[[maybe_unused]] constexpr bool kManyA = BATCHED;
constexpr bool kManyB = BATCHED || kGroupsRows;
constexpr bool kManyC = BATCHED || kGroupsDepth;

struct Item {
  int index = 0;
  int group_end = 0;  ///< where groups share out the rows, which are then counted from the start of C

  GT_DEVICE int end_row(const Arguments& args) const { return kGroupsRows ? group_end : args.m; }

  /// In elements, from the first matrix to the item's.
  template <bool MANY>
  GT_DEVICE i64 offset(i64 stride) const {
    return MANY ? index * stride : 0;
  }

  /// Which of a tensor map's matrices is the item's.
  GT_DEVICE int matrix(i64 stride) const { return stride != 0 ? index : 0; }

  GT_DEVICE int matrix_of_b(const Arguments& args) const {
    if (!BATCHED) return matrix(args.items.stride_b);
    const auto& [first, second, third] = args.parts.matrix;
    return static_cast<int>(index * args.parts.matrices_per_item + of_part(args, first, second, third));
  }

  GT_DEVICE i64 offset_of_b(const Arguments& args) const {
    return offset<kManyB>(args.items.stride_b) + (args.repack_b.chunks == 0 ? jump(args, args.parts.b) : 0);
  }

  /// What the item's part adds to its `offset`.
  GT_DEVICE i64 jump(const Arguments& args, const i64 (&jumps)[2]) const {
    return BATCHED ? of_part(args, i64{0}, jumps[0], jumps[1]) : 0;
  }

  template <class T>
  GT_DEVICE T of_part(const Arguments& args, T first, T second, T third) const {
    return index >= args.parts.third ? third : index >= args.parts.second ? second : first;
  }
};

}  // namespace gemmtune
