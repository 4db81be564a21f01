"""gemmtune.set_invariant()."""

import random

import gemmtune
import pytest
import torch
from gemmtune import _native
from gemmtune._backend import backend
from reference import normal
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def invariant():
    gemmtune.set_invariant()
    yield
    gemmtune.set_invariant(False)
    gemmtune.disable()


def test_it_is_part_of_the_problem(library, tmp_path):
    _native.record(tmp_path / "calls.csv")
    gemmtune.linear(normal(3, 64), normal(32, 64))
    _native.record(None)
    header, row = (line.split(",") for line in (tmp_path / "calls.csv").read_text().splitlines()[:2])
    assert row[header.index("invariant")] == "1"


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: torch.baddbmm(x, x, x), "baddbmm"),
        (lambda x: checkpoint(lambda y: functional.linear(y, y[0]), x, use_reentrant=False), "linear"),
    ],
)
def test_the_backend_tells_what_it_leaves(without_inductor, function, name):
    with pytest.warns(RuntimeWarning, match=f"leaves {name}"):
        torch.compile(function, backend=backend)(normal(2, 8, 8))


def test_the_backend_rounds_alike_whether_or_not_a_sum_broadcasts(without_inductor):
    x, weight, positions = normal(3, 4, 32), normal(32, 32), normal(1, 4, 32)
    layer = torch.compile(lambda x: functional.linear(x, weight) + positions, backend=backend, dynamic=False)
    assert torch.equal(layer(x[:1])[0], layer(x)[0])


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_under_enable_a_bias_is_added_alike_whatever_the_strides(mode):
    x, weight, bias = normal(3, 5, 32), normal(32, 32).requires_grad_(), normal(32)
    gemmtune.enable()
    with mode():
        alone, together = (functional.linear(batch[:, -1:], weight, bias) for batch in (x[:1], x))
    assert torch.equal(alone[0], together[0])
    strided = x[0].t().contiguous().t()[0]
    assert torch.equal(functional.linear(strided, weight, bias), functional.linear(x[0, 0], weight, bias))
    assert together.requires_grad == (mode is torch.enable_grad)


@pytest.mark.parametrize("route", ["function", "eager"])
def test_a_row_has_the_same_bits_in_any_batch(gpu, route):
    weight, bias, row = normal(1024, 4096) / 64, normal(1024), normal(1, 4096)
    gemmtune.enable()

    def layer(x):
        if route == "eager":
            return functional.linear(x, weight, bias)
        return gemmtune.linear(x, weight, bias, activation="gelu", residual=x[:, :1024])

    alone = layer(row)
    with gemmtune.tuning(budget=8):
        for rows in range(1, 257, 15):
            layer(normal(rows, 4096))
    chance = random.Random(0)
    for rows in [1, 4096, *(round(2 ** chance.uniform(1, 12)) for _ in range(48))]:
        x, place = normal(rows, 4096), chance.randrange(rows)
        x[place] = row
        assert torch.equal(layer(x)[place].view(torch.int16), alone[0].view(torch.int16)), (rows, place)
