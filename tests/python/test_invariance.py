"""gemmtune.set_invariant()."""

import random

import gemmtune
import pytest
import torch
from gemmtune import _native
from reference import normal
from torch.nn import functional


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


def test_the_backend_tells_what_it_leaves(monkeypatch):
    monkeypatch.setattr(torch, "_TorchCompileInductorWrapper", lambda *_: lambda graph, _: graph.forward)
    from gemmtune._backend import backend

    with pytest.warns(RuntimeWarning, match="leaves baddbmm"):
        torch.compile(lambda x: torch.baddbmm(x, x, x), backend=backend)(normal(2, 8, 8))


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
