"""Finds, in a graph of Dynamo's, the linear layers that gemmtune could run with their epilogues, and the batches and groups."""

import operator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.nn import functional

_ACTIVATIONS: dict[Any, str] = {
    functional.relu: "relu",
    torch.relu: "relu",
    "relu": "relu",
    functional.gelu: "gelu",
    functional.silu: "silu",
}
_BATCHES = (torch.bmm, torch.matmul, operator.matmul, "bmm", "matmul")
_GROUPS = (torch._grouped_mm, functional.grouped_mm)
_SUMS = (operator.add, torch.add, "add")
_PRODUCTS = (operator.mul, torch.mul, "mul")
_NORMS = (functional.layer_norm, functional.rms_norm, torch.layer_norm, torch.rms_norm)


@dataclass(eq=False)
class Layer:
    """Its nodes follow each other in the graph, so nothing can change an input between them."""

    x: Node
    weight: Node
    bias: Node | None
    nodes: list[Node] = field(default_factory=list)
    activation: str | None = None
    up: "Layer | None" = None
    residual: Node | None = None

    @property
    def result(self) -> Node:
        return self.nodes[-1]

    @property
    def is_static(self) -> bool:
        x = example(self.x)
        return x is not None and all(isinstance(size, int) for size in (*x.shape, *x.stride()))

    @property
    def steps(self) -> list[str]:
        named = (self.bias and "bias", self.activation, self.up and "gated", self.residual and "residual")
        return [step for step in named if step]


def example(node: Any) -> Tensor | None:
    """The tensor, without data, that Dynamo saw at a node."""
    value = node.meta.get("example_value") if isinstance(node, Node) else None
    return value if isinstance(value, Tensor) else None


def is_transformed(graph: Graph) -> bool:
    """By `torch.func` or forward-mode gradients, for which gemmtune's operators have no rules."""
    tensors = (tensor for tensor in map(example, graph.nodes) if tensor is not None)
    return any(map(torch._C._functorch.is_functorch_wrapped_tensor, tensors)) or any(
        node.target is torch._C._enter_dual_level for node in graph.nodes
    )


def layers_in(graph: Graph, device_type: str, with_residuals: bool = True) -> list[Layer]:
    """Only those that need no gradients: a fusion's backward pass was never measured to win."""
    nodes = [node for node in graph.nodes if node.op not in ("placeholder", "get_attr")]
    layers: list[Layer] = []
    while nodes:
        layer = _linear(nodes[0], device_type)
        if layer:
            _extend(layer, nodes, device_type, with_residuals)
            layers.append(layer)
        del nodes[: len(layer.nodes) if layer else 1]
    return layers


def operands_of(product: Node) -> tuple[Any, Any, Any]:
    """Its two factors, and its groups' ends or None."""
    a, b, ends = (*product.args, product.kwargs.get("offs"))[:3]
    return a, b, ends


def products_in(graph: Graph, device_type: str) -> list[Node]:
    """Likewise."""
    return [node for node in graph.nodes if node.op.startswith("call") and _is_product(node, device_type)]


def _is_product(node: Node, device_type: str) -> bool:
    if node.target not in (*_BATCHES, *_GROUPS) or len(node.args) not in (2, 3 if node.target in _GROUPS else 2):
        return False
    if any(value is not None for name, value in node.kwargs.items() if name != "offs"):
        return False
    a, b, ends = map(example, operands_of(node))
    result = example(node)
    if a is None or b is None or result is None or (ends is None) == (node.target in _GROUPS):
        return False
    is_ordinary = all(type(one) is type(result) and not hasattr(one, "__tensor_flatten__") for one in (a, b))
    return is_ordinary and result.dtype == a.dtype and result.device.type == device_type and not result.requires_grad


def _linear(node: Node, device_type: str) -> Layer | None:
    if node.target is not functional.linear or len(node.args) < 2 or set(node.kwargs) - {"bias"}:
        return None
    inputs: list[Any] = [*node.args, node.kwargs.get("bias")][:3]
    x, weight, bias = (example(one) for one in inputs)
    result = example(node)
    if x is None or weight is None or result is None or result.requires_grad or result.device.type != device_type:
        return None
    tensors = [one for one in (x, weight, bias) if one is not None]
    if result.dtype not in (torch.float16, torch.bfloat16) or any(one.dtype != result.dtype for one in tensors):
        return None
    # A subclass, such as a sharded or quantised tensor, has a linear of its own.
    if any(type(one) is not type(result) or hasattr(one, "__tensor_flatten__") for one in tensors):
        return None
    if weight.dim() != 2 or not all(isinstance(size, int) for size in weight.shape) or not weight.is_contiguous():
        return None
    return Layer(inputs[0], inputs[1], inputs[2], [node]) if bias is None or bias.shape == weight.shape[:1] else None


def _extend(layer: Layer, nodes: list[Node], device_type: str, with_residuals: bool) -> None:
    """Adds the nodes that follow, as far as they are an epilogue and nothing else uses what lies between."""

    def following(skipped: int = 0) -> Node | None:
        place = len(layer.nodes) + skipped
        return nodes[place] if place < len(nodes) else None

    def sole_user(skipped: int = 0) -> Node | None:
        node = following(skipped)
        return node if node and list(layer.result.users) == [node] else None

    if (node := sole_user()) and (activation := _activation(node)):
        layer.activation = activation
        layer.nodes.append(node)
        second, product = following(), sole_user(1)
        up = second and _linear(second, device_type)
        is_free = up and len(up.result.users) == 1 and _is_twin(up, layer)
        if up and product and is_free and _other_operand(product, _PRODUCTS, layer.result) is up.result:
            layer.up = up
            layer.nodes += [up.result, product]
            return
    if not with_residuals:
        return
    skipped = []
    if (node := sole_user()) and _is_idle_dropout(node):
        layer.nodes.append(node)
        skipped.append(node)
    node = sole_user()
    if node and not _only_feeds_a_norm(node) and (residual := _other_operand(node, _SUMS, layer.result)):
        layer.residual = residual
        layer.nodes.append(node)
    elif skipped:
        layer.nodes.pop()


def _activation(node: Node) -> str | None:
    name = _ACTIVATIONS.get(node.target) if node.op.startswith("call") else None
    approximate = node.kwargs.get("approximate", "none")
    if name is None or set(node.kwargs) - {"approximate", "inplace"} or (name == "gelu" and len(node.args) > 1):
        return None
    return "gelu_tanh" if approximate == "tanh" else name


def _is_twin(one: Layer, other: Layer) -> bool:
    return one.x is other.x and _is_alike(one.weight, other.weight) and (one.bias is None) == (other.bias is None)


def _only_feeds_a_norm(node: Node) -> bool:
    """Inductor then adds in the norm's kernel, which costs next to nothing and never rounds the sum."""
    return all(user.target in _NORMS for user in node.users)


def _is_idle_dropout(node: Node) -> bool:
    training = node.args[2] if len(node.args) > 2 else node.kwargs.get("training", True)
    return node.target is functional.dropout and training is False


def _other_operand(node: Node, targets: tuple[Any, ...], own: Node) -> Node | None:
    """Of a sum or a product of two tensors that are alike."""
    others = [one for one in node.args if one is not own]
    if node.target not in targets or node.kwargs or len(node.args) != 2 or len(others) != 1:
        return None
    other, result = others[0], example(node)
    # The fused result is contiguous, and must be what the program would have had.
    fits = result is not None and not result.requires_grad and result.is_contiguous() and _is_alike(other, own)
    return other if fits and isinstance(other, Node) else None


def _is_alike(one: Any, other: Any) -> bool:
    first, second = example(one), example(other)
    if first is None or second is None or type(first) is not type(second):
        return False
    return (first.dtype, first.device, str(first.shape)) == (second.dtype, second.device, str(second.shape))
