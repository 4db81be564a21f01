"""The operators for batches and groups, as torch.compile, autograd and autocast need to know them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._operators import narrowed, through_activation

batched_linear: Callable[..., Tensor] = torch.ops.gemmtune.batched_linear.default
grouped_linear: Callable[..., Tensor] = torch.ops.gemmtune.grouped_linear.default
grouped_outer: Callable[..., Tensor] = torch.ops.gemmtune.grouped_outer.default

_Gradients = tuple[Tensor | None, ...]
_library = torch.library.Library("gemmtune", "FRAGMENT")


def _fake_batched(x: Tensor, weight: Tensor) -> Tensor:
    return x.new_empty((*x.shape[:2], weight.shape[1]))


def _fake_grouped(x: Tensor, weights: Tensor, ends: Tensor, activation: str | None, gated: bool) -> Tensor:
    torch._check(x.dim() == 2 and weights.dim() == 3, lambda: "x must have two dimensions, and weights three")
    return x.new_empty((x.shape[0], weights.shape[1] // 2 if gated else weights.shape[1]))


def _fake_outer(left: Tensor, right: Tensor, ends: Tensor) -> Tensor:
    return left.new_empty((ends.shape[0], left.shape[1], right.shape[1]))


def _input_gradient(grad: Tensor, weights: Tensor, ends: Tensor) -> Tensor:
    """Rows past the last end had no effect."""
    rows = torch.arange(grad.shape[0], device=grad.device)[:, None]
    return grouped_linear(grad, weights, ends, None, False).where(rows < ends[-1:].sum(), 0)


def _of_batched(wanted: tuple[bool, ...], grad: Tensor, x: Tensor, weight: Tensor) -> _Gradients:
    return batched_linear(grad, weight.mT) if wanted[0] else None, batched_linear(grad.mT, x.mT) if wanted[1] else None


def _of_grouped(
    wanted: tuple[bool, ...],
    grad: Tensor,
    x: Tensor,
    weights: Tensor,
    ends: Tensor,
    activation: str | None,
    gated: bool,
) -> _Gradients:
    if activation is not None:
        grad = through_activation(grad, grouped_linear(x, weights, ends, None, False), activation, gated)
    of_x = _input_gradient(grad, weights.mT, ends) if wanted[0] else None
    return of_x, grouped_outer(grad, x, ends) if wanted[1] else None, None, None, None


def _of_outer(wanted: tuple[bool, ...], grad: Tensor, left: Tensor, right: Tensor, ends: Tensor) -> _Gradients:
    of_left = _input_gradient(right, grad, ends) if wanted[0] else None
    return of_left, _input_gradient(left, grad.mT, ends) if wanted[1] else None, None


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.options = inputs[3:]


def _backward(gradients: Callable[..., _Gradients], ctx: Any, grad: Tensor) -> _Gradients:
    with torch.autocast(grad.device.type, enabled=False):  # the saved tensors have the forward pass's types
        return gradients(ctx.needs_input_grad, grad, *ctx.saved_tensors, *ctx.options)


def _autocast(operator: Callable[..., Tensor], *arguments: Any) -> Tensor:
    with torch.autocast(arguments[0].device.type, enabled=False):
        return operator(*map(narrowed, arguments))


def _register(name: str, fake: Callable[..., Tensor], gradients: Callable[..., _Gradients]) -> None:
    operator = getattr(torch.ops.gemmtune, name).default
    torch.library.register_fake(operator, fake, lib=_library)
    torch.library.register_autograd(operator, partial(_backward, gradients), setup_context=_save, lib=_library)
    _library.impl(name, partial(_autocast, operator), "AutocastCUDA")


_register("batched_linear", _fake_batched, _of_batched)
_register("grouped_linear", _fake_grouped, _of_grouped)
_register("grouped_outer", _fake_outer, _of_outer)
