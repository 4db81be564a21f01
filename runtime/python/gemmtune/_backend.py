"""torch.compile(model, backend="gemmtune"): Inductor, once gemmtune has taken the layers on which it is faster."""

import re
import warnings
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn import functional

from . import _native, _operators, _products
from ._layers import Layer, example, is_transformed, layers_in, operands_of, products_in
from ._projections import projections_among, width_of

_DEVICE_TYPE = "cuda"

_PRODUCTS = re.compile(
    r"(bi)?linear|matmul|(add|b|addb|baddb|_?grouped_)?mm|(add)?mv|einsum|tensordot|inner|lstm|gru"
    r"|\w*(multi_head_attention|transformer_encoder_layer)\w*"
)

_is_tuning = False
_has_compiled = False


def backend(graph: GraphModule, inputs: Sequence[Any], **options: Any) -> Any:
    """It takes Inductor's `mode` and `options`. The graph that Inductor gets, and so its cache key, shows the winners."""
    global _has_compiled
    _has_compiled = True
    if not is_transformed(graph.graph):
        # Whether a sum can be fused may depend on the batch, and it then rounds once rather than twice.
        layers = layers_in(graph.graph, _DEVICE_TYPE, with_residuals=not _native.is_invariant())
        _replace_layers(layers)
        for node in products_in(graph.graph, _DEVICE_TYPE):
            _replace_product(node)
    _warn_of_products_left(graph)
    graph.recompile()
    inductor = torch._TorchCompileInductorWrapper(options.get("mode"), options.get("options"), None)
    return inductor(graph, inputs)


def note_tuning(under_way: bool) -> None:
    global _is_tuning
    _is_tuning = under_way
    forget_graphs()


def forget_graphs() -> None:
    """Those that were compiled before hold the choices of another time, and note no problems."""
    global _has_compiled
    if _has_compiled:
        torch._dynamo.reset_code_caches()
    _has_compiled = False


def _warn_of_products_left(graph: GraphModule) -> None:
    nodes = (node for part in graph.modules() if isinstance(part, GraphModule) for node in part.graph.nodes)
    names = {str(getattr(node.target, "__name__", node.target)) for node in nodes if node.op.startswith("call")}
    if left := sorted(filter(_PRODUCTS.fullmatch, names)):
        warn_if_invariant(
            f"gemmtune's backend leaves {', '.join(left)} to Inductor; only under enable() can that be invariant"
        )


def warn_if_invariant(message: str) -> None:
    if _native.is_invariant():
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def _replace_layers(layers: list[Layer]) -> None:
    shared = [] if _native.is_invariant() else [some for some in projections_among(layers) if _may_win(*some)]
    for layer in reversed(layers):  # so that no layer names a node that has gone
        sharing = next((some for some in shared if layer in some), None)
        if sharing and layer is sharing[0]:
            _replace_projections(sharing)
        elif not sharing and _may_win(layer):
            _replace(layer)


def _may_win(*layers: Layer) -> bool:
    """In one launch. A layer that may not is left to Inductor, and to its fusions."""
    x, any_rows = example(layers[0].x), not layers[0].is_static
    weights = [weight for layer in layers if (weight := example(layer.weight)) is not None]
    assert x is not None
    return (any_rows and _is_tuning) or _products.layers_are_faster(x, weights, layers[0].steps, any_rows)


def _replace(layer: Layer) -> None:
    graph = layer.result.graph
    up: tuple[Node | None, ...] = (layer.up.weight, layer.up.bias) if layer.up else (None, None)
    with graph.inserting_after(layer.result):
        fused = graph.call_function(
            _fused if layer.is_static else torch.ops.gemmtune.whichever_is_faster.default,
            (layer.x, layer.weight, layer.bias, layer.activation, *up, layer.residual),
        )
    _supplant(layer, fused)


def _replace_projections(layers: list[Layer]) -> None:
    first = layers[0]
    graph = first.result.graph
    with graph.inserting_before(first.result):
        if first.is_static:
            inputs = (one for layer in layers for one in (layer.weight, layer.bias))
            whole = graph.call_function(_operators.projections, (first.x, *inputs))
        else:
            chooser = torch.ops.gemmtune.whichever_projections_are_faster.default
            whole = graph.call_function(chooser, (first.x, [layer.weight for layer in layers]))
        bounds = pairwise(accumulate(map(width_of, layers), initial=0))
        slices = [graph.call_method("narrow", (whole, -1, start, end - start)) for start, end in bounds]
    for layer, result in zip(layers, slices, strict=True):
        _supplant(layer, result)


def _supplant(layer: Layer, result: Node) -> None:
    result.meta.update(layer.result.meta)
    layer.result.replace_all_uses_with(result)
    for node in reversed(layer.nodes):
        node.graph.erase_node(node)


def _replace_product(node: Node) -> None:
    operands = operands_of(node)
    a, b, ends = map(example, operands)
    assert a is not None and b is not None
    is_static = all(isinstance(size, int) for size in (*a.shape, *b.shape, *a.stride(), *b.stride()))
    if _products.can_run(a, b, ends) and (_products.is_faster(a, b, ends) or (_is_tuning and not is_static)):
        node.op, node.args, node.kwargs = "call_function", operands, {}
        node.target = _products.multiply if is_static else torch.ops.gemmtune.whichever_product_is_faster.default


def _whichever_product_is_faster(a: Tensor, b: Tensor, ends: Tensor | None) -> Tensor:
    if _products.can_run(a, b, ends) and _products.is_faster(a, b, ends):
        return _products.multiply(a, b, ends)
    return (torch.bmm(a, b) if ends is None else torch._grouped_mm(a, b, ends)).contiguous()


def _fused(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: str | None,
    up: Tensor | None,
    bias_up: Tensor | None,
    residual: Tensor | None,
) -> Tensor:
    if up is not None:
        return _operators.gated_linear(x, weight, up, bias, bias_up, activation)
    return _operators.linear(x, weight, bias, activation, False, residual)


def _whichever_is_faster(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: str | None,
    up: Tensor | None,
    bias_up: Tensor | None,
    residual: Tensor | None,
) -> Tensor:
    """For a number of rows that is known only at run time."""
    named = {"bias": bias, activation or "": activation, "gated": up, "residual": residual}
    if _products.layers_are_faster(x, [weight], [step for step, given in named.items() if given is not None]):
        return _fused(x, weight, bias, activation, up, bias_up, residual)
    y = functional.linear(x, weight, bias)
    if activation is not None:
        y = _operators.ACTIVATIONS[activation][0](y)
    if up is not None:
        y *= functional.linear(x, up, bias_up)
    return (y if residual is None else y.add_(residual)).contiguous()


def _whichever_projections_are_faster(x: Tensor, weights: list[Tensor]) -> Tensor:
    if _products.layers_are_faster(x, weights, []):
        return _operators.projections(x, *(one for weight in weights for one in (weight, None)))
    for weight in weights if _is_tuning else ():  # notes each, for a graph in which they share no launch
        _products.layers_are_faster(x, [weight], [])
    whole = _side_by_side(x, weights)
    results = whole.view(-1, whole.shape[-1]).split([len(weight) for weight in weights], dim=1)
    for weight, result in zip(weights, results, strict=True):
        torch.mm(x.reshape(len(result), x.shape[-1]), weight.t(), out=result)
    return whole


def _side_by_side(x: Tensor, weights: list[Tensor]) -> Tensor:
    return x.new_empty((*x.shape[:-1], sum(weight.shape[0] for weight in weights)))


_chooser = torch.library.custom_op("gemmtune::whichever_is_faster", _whichever_is_faster, mutates_args=())
_chooser.register_fake(lambda x, weight, *_: x.new_empty((*x.shape[:-1], weight.shape[0])))
torch.library.custom_op(
    "gemmtune::whichever_projections_are_faster", _whichever_projections_are_faster, mutates_args=()
).register_fake(_side_by_side)
torch.library.custom_op(
    "gemmtune::whichever_product_is_faster", _whichever_product_is_faster, mutates_args=()
).register_fake(_products.multiply)
