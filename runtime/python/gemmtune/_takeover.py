"""Switches gemmtune on for a model that doesn't call it."""

import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _backend, _native, _products

_DISPATCH_KEY = "CUDA"
_overrides: list[torch.library.Library] = []


def _grouped_mm(
    original: Any,
    keys: Any,
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    is_plain = offs is not None and bias is None and out_dtype in (None, a.dtype)
    if is_plain and _products.can_run(a, b, offs) and _products.is_faster(a, b, offs):
        return _products.multiply(a, b, offs)
    _backend.warn_if_invariant("a _grouped_mm that gemmtune can't run is left to PyTorch, and so is not invariant")
    return original.call_boxed(keys, a, b, offs, bias, out_dtype)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """PyTorch adds the bias to a rounded product if x isn't contiguous, which can depend on the size of the batch."""
    return torch.ops.aten.linear.default.decompose(x if x.dim() == 2 else x.contiguous(), weight, bias)


def _override() -> None:
    """`_grouped_mm` needn't pass through cuBLAS, where the other products are met."""
    _restore()
    original = torch.library.get_kernel("aten::_grouped_mm", _DISPATCH_KEY)
    library = torch.library.Library("aten", "IMPL")
    _overrides.append(library)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library.impl("_grouped_mm", partial(_grouped_mm, original), _DISPATCH_KEY, with_keyset=True)
        if _native.is_invariant():
            for key in (_DISPATCH_KEY, "Autograd" + _DISPATCH_KEY):
                library.impl("linear", _linear, key)


def _restore() -> None:
    while _overrides:
        _overrides.pop()._destroy()


def enable() -> None:
    """From now on, PyTorch's float16 and bfloat16 matrix products run on gemmtune wherever it was measured to be faster.

    That covers `mm`, `addmm`, `linear`, `bmm` and `_grouped_mm`, forward and backward, in all threads. All other calls
    run as before, and `tuning()` notes them. Nothing about a model changes. A CUDA graph keeps the kernels that it captured.

    Raises:
        RuntimeError: the database can't be read, or this PyTorch doesn't load cuBLAS as a library.
    """
    _native.take_over_cublas(True)
    if not _overrides:
        _override()


def disable() -> None:
    """Undoes `enable`."""
    _native.take_over_cublas(False)
    _restore()


def set_invariant(on: bool = True) -> None:
    """From now on, a row of a product has the same bits whatever the batch is, and wherever it lies in it; tuned or not.

    It holds for gemmtune's functions, the compile backend and `enable`, in all threads. Those two then take every
    product that they can, faster or not, and report any that they can't. `tuning()` tunes invariant kernels.
    """
    if on == _native.is_invariant():
        return
    _native.set_invariant(on)
    _backend.forget_graphs()
    if _overrides:
        _override()
