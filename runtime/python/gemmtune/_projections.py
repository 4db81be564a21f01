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

# Inductor's norms take twice as long on slices. On more elements than this, that costs what the one launch saves.
_MOST_NORMED = 1 << 19

# None of these changes a tensor, or needs it to be contiguous.
_VIEWS = "view|reshape|unflatten|transpose|permute|unsqueeze|expand|contiguous|size|getitem"
_ARITHMETIC = "add|sub|mul|truediv|neg|cat"
_STEPS_OF_NORMS = "to|float|type_as|pow|mean|rsqrt|rms_norm|layer_norm"

_BETWEEN_LAYERS = f"{_VIEWS}|{_ARITHMETIC}|{_STEPS_OF_NORMS}|linear"
_READERS = f"{_VIEWS}|{_ARITHMETIC}|scaled_dot_product_attention|index_copy_"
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
    result = example(layer.result)
    is_small = layer.is_static and result is not None and result.numel() <= _MOST_NORMED
    readers = f"{_READERS}|{_STEPS_OF_NORMS}" if is_small else _READERS
    return is_plain and width > 0 and width % 8 == 0 and _can_be_a_slice(layer.result, width, readers)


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


def _can_be_a_slice(node: Node, width: int, readers: str) -> bool:
    """Whether all that reads it, or a view of it, could do so with gaps between the layer's rows."""
    for user in node.users:
        if not _is_one_of(readers, user) or (user.target == "index_copy_" and user.args[0] is node):
            return False
        own, view = example(node), example(user)
        if own is None or view is None or view.untyped_storage() is not own.untyped_storage():
            continue
        if not (_keeps_rows_apart(view, width) and _can_be_a_slice(user, width, readers)):
            return False
    return True


def _keeps_rows_apart(view: Tensor, width: int) -> bool:
    dimensions = zip(view.shape, at_hand(view.stride()), strict=True)
    return all(stride % width == 0 or (isinstance(size, int) and size * stride <= width) for size, stride in dimensions)


def _is_one_of(names: str, node: Node) -> bool:
    name = str(getattr(node.target, "__name__", node.target))
    is_own = node.op == "call_method" or any(getattr(module, name, None) is node.target for module in _OWN_MODULES)
    return is_own and re.fullmatch(names, name) is not None and "out" not in node.kwargs
