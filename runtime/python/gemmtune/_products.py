"""PyTorch's linear, bmm and _grouped_mm, as products that gemmtune might take. With `ends` of None, a and b are a batch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from . import _items, _native


def at_hand(sizes: tuple[int | torch.SymInt, ...]) -> list[int]:
    """While a graph is compiled, a size may be a symbol, which this leaves unbound."""
    return [size if isinstance(size, int) else size.node.hint or 0 for size in sizes]


def _lines_of(matrices: Tensor) -> tuple[bool, int] | None:
    """Whether they are transposed, and their leading dimension, if the operators would read them as they lie."""
    *_, rows, columns = at_hand(matrices.shape)
    *others, down, across = at_hand(matrices.stride())
    if any(stride == 0 or stride % 8 != 0 for stride in others) or not _is_aligned(matrices):
        return None
    return _lines(rows, columns, down, across)


def _is_aligned(tensor: Tensor) -> bool:
    return at_hand((tensor.storage_offset(),))[0] % 8 == 0


def _lines(rows: int, columns: int, down: int, across: int) -> tuple[bool, int] | None:
    down, across = columns if rows == 1 else down, 1 if columns == 1 else across
    if across == 1 and down >= columns:
        return False, down
    return (True, across) if down == 1 and across >= rows else None


def layers_are_faster(x: Tensor, weights: Sequence[Tensor], steps: Sequence[str], any_rows: bool = False) -> bool:
    """One layer, or several in one launch. On x as the operator would read it: as it lies, or else from a dense copy."""
    widths, k = [weight.shape[0] for weight in weights], weights[0].shape[1]
    *sizes, _ = at_hand(x.shape)
    *strides, across = at_hand(x.stride())
    leading = [(size, stride) for size, stride in zip(sizes, strides, strict=True) if size != 1]
    rows = math.prod(sizes)
    folds = all(outer == size * inner for (_, outer), (size, inner) in pairwise(leading))
    lines = _lines(rows, k, leading[-1][1] if leading else k, across) if folds else None
    trans_a, lda = lines or (False, k)
    if any_rows and trans_a and lda == rows:  # it follows the rows, but for its alignment
        lda %= 8
    is_aligned = all(map(_is_aligned, weights)) and (lines is None or _is_aligned(x))
    n = math.gcd(*widths)
    fields = {"m": 0 if any_rows else rows, "n": n, "k": k, "lda": lda, "ldc": sum(widths)}
    fields |= {"alignment": 16 if is_aligned else 2, "epilogue": sum(_native.STEPS[step] for step in steps)}
    return _native.is_faster(x, trans_a, True, batch=sum(widths) // n if len(weights) > 1 else 1, **fields)


def can_run(a: Tensor, b: Tensor, ends: Tensor | None) -> bool:
    """PyTorch pads the rows of a grouped result to 16 bytes, and gemmtune doesn't."""
    if a.dtype not in _native.DTYPES or (b.dtype, b.device) != (a.dtype, a.device) or b.dim() < 2:
        return False
    (*of_a, depth), (*of_b, depth_of_b, n) = at_hand(a.shape) or [0], at_hand(b.shape)
    if ends is None:
        return len(of_a) == 2 and of_b == of_a[:1] and depth == depth_of_b
    fits = len(of_a) == 1 and of_b in ([], at_hand(ends.shape)) and depth == depth_of_b and n % 8 == 0
    return fits and (ends.dtype, ends.device, ends.dim()) == (torch.int32, a.device, 1)


def is_faster(a: Tensor, b: Tensor, ends: Tensor | None) -> bool:
    """For one that it can run. A recording notes the problem if not."""
    of_a, of_b = _lines_of(a), _lines_of(b)
    if of_a is None or of_b is None:
        return False
    (trans_a, lda), (trans_b, ldb) = of_a, of_b
    *batch, m, k = at_hand(a.shape)
    if ends is not None and (trans_a != (b.dim() == 2) or (trans_a and trans_b)):
        return False
    count = batch[0] if ends is None else at_hand(ends.shape)[0]
    items = {"batch" if ends is None else "groups": count}
    n = at_hand(b.shape)[-1]
    return count > 0 and _native.is_faster(a, trans_a, trans_b, m=m, n=n, k=k, lda=lda, ldb=ldb, **items)


def multiply(a: Tensor, b: Tensor, ends: Tensor | None) -> Tensor:
    if ends is None:
        return _items.batched_linear(a, b.mT)
    with torch.autocast(a.device.type, enabled=False):  # which leaves PyTorch's own alone
        if b.dim() == 3:
            return _items.grouped_linear(a, b.mT, ends, None, False)
        return _items.grouped_outer(a.mT, b, ends)
