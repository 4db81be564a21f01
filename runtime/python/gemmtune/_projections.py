"""Finds the layers that can share a launch, as attention's Q, K and V do. Their results become slices of one tensor."""

import operator
import re

import torch
from torch import Tensor
from torch.fx import Node
from torch.nn import functional

from ._layers import Layer, example
from ._products import at_hand

_MOST_LAYERS = 3

# The batch is judged against cuBLAS's, which on many narrow items is slower than the layers would be one by one.
_MOST_ITEMS = 10

# Views, norms and arithmetic. None changes a tensor, or minds its strides.
_PURE = (
    r"view|reshape|unflatten|transpose|permute|unsqueeze|expand|contiguous|size|getitem|to|float|type_as"
    r"|add|sub|mul|truediv|neg|pow|mean|rsqrt|cat|rms_norm|layer_norm"
)
_BETWEEN_LAYERS = re.compile(_PURE + "|linear")
_READERS_OF_SLICES = re.compile(_PURE + "|scaled_dot_product_attention|index_copy_")
_OWN_MODULES = (torch, functional, operator)


def projections_among(layers: list[Layer]) -> list[list[Layer]]:
    """Each has two or three, on one input and with no more than a bias."""
    waiting = [layer for layer in layers if _can_share(layer)]
    found = []
    while waiting:
        sharing = [waiting.pop(0)]
        for layer in waiting.copy():
            if len(sharing) < _MOST_LAYERS and _can_join(layer, sharing):
                sharing.append(layer)
                waiting.remove(layer)
        found.append(sharing)
    return [sharing for sharing in found if len(sharing) > 1]


def width_of(layer: Layer) -> int:
    weight = example(layer.weight)
    assert weight is not None
    return weight.shape[0]


def _can_share(layer: Layer) -> bool:
    """With dynamic rows PyTorch may have to fill the slices, and it is slow to do that with a bias."""
    width = width_of(layer)
    is_plain = len(layer.nodes) == 1 and (layer.is_static or layer.bias is None)
    return is_plain and width > 0 and width % 8 == 0 and _can_be_a_slice(layer.result, width)


def _can_join(layer: Layer, sharing: list[Layer]) -> bool:
    """The items of their batch are as wide as the narrowest layer."""
    first = sharing[0]
    widths = [width_of(one) for one in (*sharing, layer)]
    is_like = layer.x is first.x and (layer.bias is None) == (first.bias is None)
    fits = all(width % min(widths) == 0 for width in widths) and sum(widths) <= _MOST_ITEMS * min(widths)
    return is_like and fits and _can_run_at(layer, first.result)


def _can_run_at(layer: Layer, place: Node) -> bool:
    """Its inputs must be there by then, and hold what they will."""
    if not all(one.op == "placeholder" and one < place for one in (layer.weight, layer.bias) if one is not None):
        return False
    node = place.next
    while node is not layer.result and _is_one_of(_BETWEEN_LAYERS, node):
        node = node.next
    return node is layer.result


def _can_be_a_slice(node: Node, width: int) -> bool:
    """Whether all that reads it, or a view of it, could do so with gaps between the layer's rows."""
    for user in node.users:
        if not _is_one_of(_READERS_OF_SLICES, user) or (user.target == "index_copy_" and user.args[0] is node):
            return False
        own, view = example(node), example(user)
        is_view = own is not None and view is not None and view.untyped_storage() is own.untyped_storage()
        if view is not None and is_view and not (_keeps_rows_apart(view, width) and _can_be_a_slice(user, width)):
            return False
    return True


def _keeps_rows_apart(view: Tensor, width: int) -> bool:
    dimensions = zip(view.shape, at_hand(view.stride()), strict=True)
    return all(stride % width == 0 or (isinstance(size, int) and size * stride <= width) for size, stride in dimensions)


def _is_one_of(names: re.Pattern[str], node: Node) -> bool:
    name = str(getattr(node.target, "__name__", node.target))
    is_own = node.op == "call_method" or any(getattr(module, name, None) is node.target for module in _OWN_MODULES)
    return is_own and names.fullmatch(name) is not None and "out" not in node.kwargs
