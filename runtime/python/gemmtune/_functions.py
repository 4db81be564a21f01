"""The functions that programs call."""

import math
import re
from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _items, _operators

_Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: _Activation | None = None,
    gated: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """Computes `activation(x @ weight.T + bias) + residual` in one kernel, in float32 up to one rounding at the end.

    Args:
        x: [..., K], float16 or bfloat16, on a CUDA device. All tensors may have any strides.
        weight: [N, K], of x's type; if gated, [2N, K] with the gate's rows first.
        bias: an element for each row of weight, of x's type.
        activation: "gelu" uses erf, and "gelu_tanh" is the approximation.
        gated: multiplies the activation of the first N columns by the other N, as SwiGLU and GeGLU do.
        residual: broadcasts to the result. It has x's type, or is float32, which makes the result float32.

    Returns:
        A new contiguous tensor of shape [..., N].

    Raises:
        ValueError: a shape, dtype, device or activation is wrong; the message names the argument.
        RuntimeError: the database can't be read, there is no kernel, or CUDA failed.
    """
    return _call(_operators.linear, x, weight, bias, activation, gated, residual)


def grouped_linear(
    x: Tensor, weights: Tensor, ends: Tensor, *, activation: _Activation | None = None, gated: bool = False
) -> Tensor:
    """A `linear` in which each group of rows has its own weight, as the experts of a mixture do.

    The host never reads `ends`, so one CUDA graph serves any routing.

    Args:
        x: [M, K], with its rows sorted by group.
        weights: [G, N, K]; if gated, [G, 2N, K] with each gate's rows first.
        ends: [G], int32, on x's device: the row after each group's last, as `offs` is in `torch._grouped_mm`. A group
            may be empty, and needs no padding.

    Returns:
        A new contiguous tensor of shape [M, N]. As in PyTorch, its rows past the last end are never written.
    """
    return _call(_items.grouped_linear, x, weights, ends, activation, gated)


def _call(operator: Callable[..., Tensor], *arguments: Any) -> Tensor:
    if forward_ad._current_level >= 0:
        _refuse_tangents(arguments)
    if torch.compiler.is_compiling():
        return operator(*arguments)
    try:
        if torch.is_grad_enabled() and _may_want_gradients(arguments):
            return operator(*arguments)
        # Autograd that is written in Python costs a call several microseconds, even if it has nothing to do.
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments)
    except RuntimeError as error:
        if str(error).startswith("CUDA out of memory"):  # PyTorch's C interface loses the class
            raise torch.OutOfMemoryError(str(error)) from None
        raise


def _may_want_gradients(arguments: tuple[Any, ...]) -> bool:
    """Under vmap, a tensor doesn't tell."""
    for argument in arguments:
        if argument is not None and getattr(argument, "requires_grad", False):
            return True
    return torch._C._are_functorch_transforms_active()


def _refuse_tangents(arguments: tuple[Any, ...]) -> None:
    """PyTorch would drop them in silence."""
    if any(isinstance(one, Tensor) and forward_ad.unpack_dual(one).tangent is not None for one in arguments):
        raise NotImplementedError("gemmtune has no forward-mode gradients")


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """Computes `a @ b`, with the shapes of `torch.matmul` and the types and errors of `linear`."""
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        raise TypeError(f"a and b must be tensors, not {type(a).__name__} and {type(b).__name__}")
    if a.dim() == 0 or b.dim() == 0 or a.shape[-1] != b.shape[-min(b.dim(), 2)]:
        raise ValueError(
            f"a has shape {list(a.shape)} and b {list(b.shape)}, but they must have [..., K] and [..., K, N]"
        )
    try:
        if b.dim() == 1:
            return linear(a, b[None]).squeeze(-1)
        if b.dim() == 2:
            return linear(a, b.t())
        return _batched(a[None], b).squeeze(-2) if a.dim() == 1 else _batched(a, b)
    except ValueError as error:
        raise ValueError(re.sub(r"\bweight\b", "b", re.sub(r"\bx\b", "a", str(error)))) from None


def _batched(a: Tensor, b: Tensor) -> Tensor:
    if a.dim() == b.dim() == 3 and a.shape[0] == b.shape[0]:
        return _call(_items.batched_linear, a, b.mT)
    try:
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except RuntimeError:
        raise ValueError(f"a has shape {list(a.shape)} and b {list(b.shape)}, whose batches don't broadcast") from None
    # Where one stride describes the batch, 0 included, this copies nothing.
    a, b = (one.expand(*batch, -1, -1).reshape(math.prod(batch), *one.shape[-2:]) for one in (a, b))
    return _call(_items.batched_linear, a, b.mT).view(*batch, a.shape[1], b.shape[2])
