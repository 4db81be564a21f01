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
[[maybe_unused]] constexpr bool kManyB = BATCHED || kGroupsRows;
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
};

}  // namespace gemmtune
