"""Batches and groups, by every route."""

import gemmtune
import pytest
import reference
import torch
from gemmtune import _backend, _items, _native
from reference import assert_rounded_once, normal


def ends_of(*sizes):
    return torch.tensor(sizes).cumsum(0).int()


def assert_near(found, expected):
    torch.testing.assert_close(found.double(), expected.double(), atol=0.06, rtol=0.02)


@pytest.fixture(autouse=True)
def afresh():
    torch._dynamo.reset()
    yield
    gemmtune.disable()


@pytest.mark.parametrize(
    "operands",
    [
        lambda: (normal(3, 5, 16), normal(3, 16, 8)),
        lambda: (normal(3, 16, 5).mT, normal(3, 7, 16).mT),
        lambda: (normal(5, 3, 16).transpose(0, 1), normal(3, 16, 16)[:, :, ::2]),
        lambda: (normal(5, 16), normal(3, 16, 8)),
        lambda: (normal(2, 1, 5, 16), normal(3, 16, 8)),
        lambda: (normal(3, 5, 16), normal(1, 16, 8)),
        lambda: (normal(1, 5, 16), normal(1, 16, 8)),
        lambda: (normal(16), normal(3, 16, 8)),
        lambda: (normal(3, 5, 16), normal(16)),
        lambda: (normal(16), normal(16)),
        lambda: (normal(3, 1, 1), normal(3, 1, 1)),
        lambda: (normal(0, 5, 16), normal(0, 16, 8)),
        lambda: (normal(3, 5, 0), normal(3, 0, 8)),
    ],
)
def test_matmul_takes_what_torch_does(operands, library):
    a, b = operands()
    assert_rounded_once(gemmtune.matmul(a, b), a.double() @ b.double())


@pytest.mark.parametrize("sizes", [(0, 17, 0, 3, 0), (0, 0, 0), (24,), (5, 19)])
@pytest.mark.parametrize("epilogue", [{}, {"activation": "silu", "gated": True}])
def test_each_group_has_its_own_weights(sizes, epilogue, library):
    x, ends = normal(24, 16), ends_of(*sizes)
    for weights in (
        normal(len(sizes), 16, 16),
        normal(len(sizes), 16, 16).mT,
        normal(16, 16).expand(len(sizes), -1, -1),
    ):
        found = gemmtune.grouped_linear(x.t().contiguous().t(), weights, ends, **epilogue)
        assert len(found) == 24
        assert_rounded_once(found[: sum(sizes)], reference.grouped_linear(x, weights, ends, **epilogue))


@pytest.mark.parametrize(
    ("message", "change"),
    {
        "ends must be int32": lambda: {"ends": torch.tensor([2, 4])},
        "ends has shape": lambda: {"ends": ends_of(2, 2)[None]},
        "for 3 ends": lambda: {"ends": ends_of(1, 1, 2)},
        "x has shape": lambda: {"x": normal(2, 2, 16)},
        "weights must be bfloat16": lambda: {"weights": torch.randn(2, 8, 16)},
        "an even number": lambda: {"weights": normal(2, 7, 16), "activation": "silu", "gated": True},
    }.items(),
)
def test_a_bad_argument_is_named(message, change):
    with pytest.raises(ValueError, match=message):
        gemmtune.grouped_linear(**{"x": normal(4, 16), "weights": normal(2, 8, 16), "ends": ends_of(2, 2), **change()})


def test_batches_must_broadcast():
    with pytest.raises(ValueError, match="don't broadcast"):
        gemmtune.matmul(normal(2, 4, 8), normal(3, 8, 4))


def gradients(function, *inputs):
    leaves = [one.detach().requires_grad_() for one in inputs]
    result = function(*leaves)
    weights = torch.arange(result.numel()).reshape(result.shape) % 3 - 1
    return torch.autograd.grad((result * weights).sum(), leaves)


def test_gradients_are_pytorchs_and_zero_where_there_was_no_effect(library):
    x, weights, ends = normal(24, 16), normal(4, 16, 16), ends_of(0, 17, 0, 3)
    epilogue = {"activation": "gelu", "gated": True}
    found = gradients(lambda *both: gemmtune.grouped_linear(*both, ends, **epilogue)[:20], x, weights)
    expected = gradients(lambda *both: reference.grouped_linear(*both, ends, **epilogue), x, weights)
    a, b = normal(2, 1, 5, 16), normal(3, 16, 8)
    for one, other in zip(
        (*found, *gradients(gemmtune.matmul, a, b)),
        (*expected, *gradients(torch.matmul, a.double(), b.double())),
        strict=True,
    ):
        assert_near(one, other)


def test_the_operators_pass_opcheck():
    def leaves(*shapes):
        return [normal(*shape, requires_grad=True) for shape in shapes]

    torch.library.opcheck(_items.batched_linear, leaves((3, 5, 16), (3, 8, 16)))
    torch.library.opcheck(_items.grouped_linear, (*leaves((8, 16), (2, 16, 16)), ends_of(3, 5), "silu", True))
    torch.library.opcheck(_items.grouped_outer, (*leaves((8, 16), (8, 24)), ends_of(3, 5)))


def test_autocast_narrows_all_but_the_ends():
    x, weights, ends = torch.randn(8, 16), torch.randn(2, 8, 16), ends_of(3, 5)
    with torch.autocast(x.device.type, dtype=torch.bfloat16):
        found = gemmtune.grouped_linear(x, weights, ends)
    assert_rounded_once(found, reference.grouped_linear(x.bfloat16(), weights.bfloat16(), ends))


def test_a_graph_serves_another_routing(gpu):
    x, weights, ends = normal(300, 64), normal(3, 64, 64), ends_of(100, 100, 100)
    gemmtune.grouped_linear(x, weights, ends)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = gemmtune.grouped_linear(x, weights, ends)
    ends.copy_(ends_of(1, 0, 299))
    graph.replay()
    assert_rounded_once(found, reference.grouped_linear(x, weights, ends))


def test_enable_takes_grouped_mm_where_it_is_faster_forward_and_backward(calls):
    def through_pytorch(rows):
        ends = ends_of(8, rows - 8)
        torch.manual_seed(1)
        return gradients(lambda x, w: torch._grouped_mm(x, w.mT, offs=ends), normal(rows, 16), normal(2, 16, 16))

    expected = through_pytorch(16)
    gemmtune.enable()
    for one, other in zip(through_pytorch(16), expected, strict=True):
        assert_near(one, other)
    assert calls.value == 3
    torch._grouped_mm(normal(24, 16), normal(2, 16, 16), offs=ends_of(8, 16))
    gemmtune.disable()
    through_pytorch(16)
    assert calls.value == 3


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_backend_takes_batches_and_groups_where_they_are_faster(calls, without_inductor, dynamic):
    def model(x, weights, ends):
        y = torch._grouped_mm(x, weights.mT, offs=ends)
        return torch.bmm(y.view(2, -1, 16), weights)

    compiled = torch.compile(model, backend=_backend.backend, dynamic=dynamic, fullgraph=True)
    for rows, calls_so_far in [(16, 2), (48, 2)]:
        inputs = normal(rows, 16), normal(2, 16, 16), ends_of(8, rows - 8)
        assert_near(compiled(*inputs), model(*inputs))
        assert calls.value == calls_so_far


def test_a_call_that_was_passed_on_is_noted_as_it_would_be_taken(library, tmp_path):
    x, weights, ends = normal(40, 32)[:, :16], normal(3, 24, 16), ends_of(8, 8, 24)
    gemmtune.enable()
    _native.record(tmp_path / "calls.csv")
    torch._grouped_mm(x, weights.mT, offs=ends)
    gemmtune.grouped_linear(x, weights, ends)
    _native.record(None)
    rows = (tmp_path / "calls.csv").read_text().splitlines()[1:]
    assert {row.rpartition(",")[0] for row in rows} == {"40,24,16,nt,32,16,24,16,f32,bf16,bf16,none,0,1,3"}
    assert sum(int(row.rpartition(",")[2]) for row in rows) == 2
