"""linear among PyTorch's other parts: autograd, autocast, the compiler, streams and graphs."""

import gemmtune
import pytest
import reference
import torch
from reference import assert_rounded_once, normal
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

DEVICE = torch.get_default_device().type
LAYERS = [(None, False), ("relu", False), ("gelu", False), ("gelu_tanh", True), ("silu", True)]


def trainable(gated=False, dtype=torch.bfloat16):
    shapes = [(2, 3, 16), (16, 16), (16,), (3, 8 if gated else 16)]
    return [normal(*shape, dtype=dtype, requires_grad=True) for shape in shapes]


def assert_near(got, expected):
    torch.testing.assert_close(got, expected, rtol=0.03, atol=0.03)


@pytest.mark.parametrize(("activation", "gated"), LAYERS)
def test_gradients(activation, gated):
    tensors = x, weight, bias, residual = trainable(gated)
    ours, theirs = (
        function(x, weight, bias, activation=activation, gated=gated, residual=residual)
        for function in (gemmtune.linear, reference.linear)
    )
    for grad in (normal(*ours.shape), normal().expand(ours.shape)):
        expected = torch.autograd.grad(theirs, tensors, grad, retain_graph=True)
        assert_near(torch.autograd.grad(ours, tensors, grad, retain_graph=True), expected)


def test_gradient_products_are_gemmtunes():
    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            seen.append(operator.name())
            return operator(*arguments, **keywords or {})

    a, b = normal(5, 16, requires_grad=True), normal(16, 8, requires_grad=True)
    with Watch():
        gemmtune.matmul(a, b).sum().backward()
    assert [name for name in seen if "mm" in name] == ["gemmtune::linear"] * 3
    assert_near((a.grad, b.grad), torch.autograd.grad((a @ b).sum(), (a, b)))


def test_gradients_without_rows():
    x, weight = normal(0, 16, requires_grad=True), normal(8, 16, requires_grad=True)
    gemmtune.linear(x, weight, activation="relu").sum().backward()
    assert x.grad.shape == x.shape
    assert torch.equal(weight.grad, torch.zeros_like(weight))


@pytest.mark.filterwarnings("ignore")
def test_gradients_survive_vmap_and_a_trace_that_was_made_without_them():
    x, weight = normal(2, 3, 16, requires_grad=True), normal(8, 16)

    def layer(rows):
        return gemmtune.linear(rows, weight) + rows[..., :8]

    (expected,) = torch.autograd.grad(layer(x).sum(), x)
    for function in (torch.vmap(layer), torch.jit.trace(layer, x.detach()), make_fx(layer)(x.detach())):
        assert_near(torch.autograd.grad(function(x).sum(), x)[0], expected)


def test_the_backward_pass_ignores_the_autocast_around_it():
    x, weight, bias, _ = trainable(dtype=torch.float16)
    total = gemmtune.linear(x, weight, bias, activation="gelu").sum()
    expected = torch.autograd.grad(total, (x, weight), retain_graph=True)
    with torch.autocast(DEVICE, torch.bfloat16):
        torch.testing.assert_close(torch.autograd.grad(total, (x, weight)), expected, rtol=0, atol=0)


def test_forward_mode_is_refused_rather_than_wrong():
    x, weight = normal(3, 16), normal(8, 16)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: gemmtune.linear(x, weight), (x,), (x,))


@pytest.mark.parametrize(("activation", "gated"), [LAYERS[0], LAYERS[-1]])
def test_opcheck(activation, gated):
    x, weight, bias, residual = trainable(gated)
    torch.library.opcheck(torch.ops.gemmtune.linear, (x, weight, bias, activation, gated, residual))
    torch.library.opcheck(torch.ops.gemmtune.linear, (normal(16, 6, requires_grad=True).t(), weight))


def test_autocast_keeps_pytorchs_types_and_large_gradients():
    tensors = x, weight, bias, residual = trainable(dtype=torch.float32)
    with torch.autocast(DEVICE, torch.bfloat16):
        result = gemmtune.linear(x, weight, bias, activation="gelu", residual=residual)
        with torch.no_grad():
            assert gemmtune.linear(x, weight, bias).dtype == torch.bfloat16
    assert result.dtype == torch.float32
    expected = reference.linear(x, weight, bias, activation="gelu", residual=residual)
    ours, theirs = (torch.autograd.grad(y, tensors, torch.full_like(y, 2**20)) for y in (result, expected))
    assert_near([grad / 2**20 for grad in ours], [grad / 2**20 for grad in theirs])


def test_one_compilation_serves_every_number_of_rows():
    weight, bias, other = normal(16, 16), normal(16), normal(8, 16)

    def block(x):
        return gemmtune.matmul(gemmtune.linear(x[:, 1:], weight, bias, activation="silu", gated=True), other)

    compiled = torch.compile(
        block, backend="inductor" if DEVICE == "cuda" else "aot_eager", fullgraph=True, dynamic=True
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in (5, 9, 40):
            x = normal(rows, 17)
            assert torch.equal(compiled(x), block(x))


def test_a_graph_sees_weights_that_change(gpu):
    x, weight = normal(16, 8192), normal(64, 8192) / 64  # long enough for K to be split
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = gemmtune.linear(x, weight)
    weight.neg_()
    graph.replay()
    assert_rounded_once(result, reference.linear(x, weight))


def test_it_runs_on_the_current_stream(gpu):
    x, weight = torch.zeros_like(normal(3, 16)), normal(8, 16)
    gemmtune.linear(x, weight)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert_rounded_once(gemmtune.linear(x.fill_(1), weight), reference.linear(x, weight))
