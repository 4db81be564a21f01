"""torch.ops.gemmtune.linear, and what torch.compile, autograd and autocast need to know of it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import _native

_SCHEMA = "(Tensor x, Tensor weight, Tensor? bias=None, str? activation=None, bool gated=False, Tensor? residual=None) -> Tensor"

# For the compile backend: weights that lie apart, and no gradients.
_GATED_SCHEMA = "(Tensor x, Tensor gate, Tensor up, Tensor? bias, Tensor? bias_up, str? activation) -> Tensor"
_PROJECTIONS_SCHEMA = (
    "(Tensor x, Tensor first, Tensor? first_bias, Tensor second, Tensor? second_bias,"
    " Tensor? third=None, Tensor? third_bias=None) -> Tensor"
)

# _items.py has the rest of these.
_ITEM_SCHEMAS = {
    "batched_linear": "(Tensor x, Tensor weight) -> Tensor",
    "grouped_linear": "(Tensor x, Tensor weights, Tensor ends, str? activation, bool gated) -> Tensor",
    "grouped_outer": "(Tensor left, Tensor right, Tensor ends) -> Tensor",
}

_library = torch.library.Library("gemmtune", "DEF")

# Each activation, and its input's gradient given its output's gradient and its input.
ACTIVATIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    "relu": (functional.relu, partial(torch.ops.aten.threshold_backward, threshold=0)),
    "gelu": (functional.gelu, torch.ops.aten.gelu_backward),
    "gelu_tanh": (
        partial(functional.gelu, approximate="tanh"),
        partial(torch.ops.aten.gelu_backward, approximate="tanh"),
    ),
    "silu": (functional.silu, lambda grad, z: grad * z.sigmoid() * (1 + z * (-z).sigmoid())),
}


def _fake(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | None = None,
    gated: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """The kernel checks the rest when it runs."""
    torch._check(x.dim() > 0 and weight.dim() == 2, lambda: "weight must have two dimensions, and x at least one")
    torch._check(x.shape[-1] == weight.shape[1], lambda: "the last dimensions of x and weight must be equal")
    torch._check_value(activation in (None, *ACTIVATIONS), lambda: f"activation must be one of {list(ACTIVATIONS)}")
    width = weight.shape[0] // 2 if gated else weight.shape[0]
    return x.new_empty((*x.shape[:-1], width), dtype=(x if residual is None else residual).dtype)


def _fake_projections(x: Tensor, *weights_and_biases: Tensor | None) -> Tensor:
    width = sum(weight.shape[0] for weight in weights_and_biases[::2] if weight is not None)
    return x.new_empty((*x.shape[:-1], width))


def narrowed(argument: Any) -> Any:
    """As autocast would pass it on."""
    eligible = isinstance(argument, Tensor) and argument.is_floating_point() and argument.dtype != torch.float64
    return argument.to(torch.get_autocast_dtype(argument.device.type)) if eligible else argument


def _autocast(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | None = None,
    gated: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """As `F.linear(...) + residual` would: the product in the narrow type, and the sum in the wider of the two."""
    with torch.autocast(x.device.type, enabled=False):
        if residual is not None:
            residual = residual.to(torch.promote_types(residual.dtype, torch.get_autocast_dtype(x.device.type)))
        return linear(narrowed(x), narrowed(weight), narrowed(bias), activation, gated, residual)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, bias, ctx.activation, ctx.gated, residual = inputs
    ctx.residual_shape = None if residual is None else residual.shape
    ctx.save_for_backward(x, weight, bias)


def through_activation(grad: Tensor, z: Tensor, activation: str, gated: bool) -> Tensor:
    """The gradient of z, the product with its bias."""
    function, backward = ACTIVATIONS[activation]
    if not gated:
        return backward(grad, z)
    gate, up = z.chunk(2, dim=-1)
    return torch.cat([backward(grad * up, gate), grad * function(gate)], dim=-1)


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(math.prod(tensor.shape[:-1]), tensor.shape[-1])


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    with torch.autocast(grad.device.type, enabled=False):  # the saved tensors have the forward pass's types
        return _gradients(ctx, grad)


def _gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """The forward pass never wrote what the activation was applied to, so that is computed again."""
    x, weight, bias = ctx.saved_tensors
    wanted = (*ctx.needs_input_grad, False, False, False, False)  # it leaves out trailing defaults
    of_x = of_weight = of_bias = None
    of_residual = grad.sum_to_size(ctx.residual_shape) if wanted[5] else None
    grad = grad.to(x.dtype)
    if ctx.activation is not None and any(wanted[:3]):
        grad = through_activation(grad, linear(x, weight, bias), ctx.activation, ctx.gated)
    if wanted[0]:
        of_x = linear(grad, weight.t())
    if wanted[1]:
        left, right = _as_rows(grad).t(), _as_rows(x).t()
        of_weight = linear(right, left).t() if weight.stride(0) < weight.stride(1) else linear(left, right)
    if wanted[2]:
        of_bias = _as_rows(grad).sum(0)
    return (of_x, of_weight, of_bias, None, None, of_residual)[: len(ctx.needs_input_grad)]


_library.define("linear" + _SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
_library.define("gated_linear" + _GATED_SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
_library.define("projections" + _PROJECTIONS_SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
for _name, _schema in _ITEM_SCHEMAS.items():
    _library.define(_name + _schema, tags=(torch.Tag.pt2_compliant_tag,))
_native.implement()
linear: Callable[..., Tensor] = torch.ops.gemmtune.linear.default
torch.library.register_fake("gemmtune::linear", _fake, lib=_library)
gated_linear: Callable[..., Tensor] = torch.ops.gemmtune.gated_linear.default
torch.library.register_fake("gemmtune::gated_linear", lambda x, gate, *_: _fake(x, gate), lib=_library)
projections: Callable[..., Tensor] = torch.ops.gemmtune.projections.default
torch.library.register_fake("gemmtune::projections", _fake_projections, lib=_library)
torch.library.register_autograd("gemmtune::linear", _backward, setup_context=_save, lib=_library)
_library.impl("linear", _autocast, "AutocastCUDA")
