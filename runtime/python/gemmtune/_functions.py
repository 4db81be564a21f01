"""The functions that programs call."""

import re
from typing import Literal

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _operators


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: Literal["relu", "gelu", "gelu_tanh", "silu"] | None = None,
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
    if forward_ad._current_level >= 0:
        _refuse_tangents(x, weight, bias, residual)
    if torch.compiler.is_compiling():
        return _operators.linear(x, weight, bias, activation, gated, residual)
    try:
        if torch.is_grad_enabled() and _may_want_gradients(x, weight, bias, residual):
            return _operators.linear(x, weight, bias, activation, gated, residual)
        # Autograd that is written in Python costs a call several microseconds, even if it has nothing to do.
        with torch._C._AutoDispatchBelowAutograd():
            return _operators.linear(x, weight, bias, activation, gated, residual)
    except RuntimeError as error:
        if str(error).startswith("CUDA out of memory"):  # PyTorch's C interface loses the class
            raise torch.OutOfMemoryError(str(error)) from None
        raise


def _may_want_gradients(*tensors: Tensor | None) -> bool:
    """Under vmap, a tensor doesn't tell."""
    for tensor in tensors:
        if getattr(tensor, "requires_grad", False):
            return True
    return torch._C._are_functorch_transforms_active()


def _refuse_tangents(*tensors: Tensor | None) -> None:
    """PyTorch would drop them in silence."""
    if any(tensor is not None and forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError("gemmtune has no forward-mode gradients")


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """Computes `a @ b` for a of shape [..., K] and a matrix b of shape [K, N], with the types and errors of `linear`."""
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        raise TypeError(f"a and b must be tensors, not {type(a).__name__} and {type(b).__name__}")
    if b.dim() != 2 or a.dim() == 0 or a.shape[-1] != b.shape[0]:
        raise ValueError(f"a has shape {list(a.shape)} and b {list(b.shape)}, but they must have [..., K] and [K, N]")
    try:
        return linear(a, b.t())
    except ValueError as error:
        raise ValueError(re.sub(r"\bweight\b", "b", re.sub(r"\bx\b", "a", str(error)))) from None
