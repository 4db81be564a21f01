"""gemmtune.enable() and the compile backend."""

import csv
import ctypes
import sqlite3

import gemmtune
import pytest
import torch
from gemmtune import _backend, _layers, _native, _tuning
from reference import normal
from torch import nn
from torch.autograd import forward_ad
from torch.nn import functional


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(32, 64), nn.Linear(32, 64), nn.Linear(64, 32, bias=False)
        self.wide, self.narrow, self.dropout = nn.Linear(32, 48), nn.Linear(48, 32), nn.Dropout(0.5)
        self.to(torch.bfloat16).eval().requires_grad_(False)

    def forward(self, x):
        x = x + self.down(functional.silu(self.gate(x)) * self.up(x))
        return self.dropout(self.narrow(functional.gelu(self.wide(x), approximate="tanh"))) + x


@pytest.fixture(autouse=True)
def afresh():
    torch._dynamo.reset()
    yield
    gemmtune.disable()
    _tuning._serve_from(None)


def layers_of(function, *inputs):
    found = []

    def look(graph, _):
        found.extend("+".join(layer.steps) for layer in _layers.layers_in(graph.graph, inputs[0].device.type))
        return graph.forward

    torch.compile(function, backend=look, fullgraph=True)(*inputs)
    return found


def assert_near(found, expected):
    torch.testing.assert_close(found, expected, atol=0.06, rtol=0.02)


def test_the_backend_finds_each_layer_with_its_whole_epilogue():
    steps = ["bias+silu+gated", "residual", "bias+gelu_tanh", "bias+residual"]
    assert layers_of(Block(), normal(2, 4, 32)) == steps


@pytest.mark.parametrize(
    "rest",
    [
        lambda y, r: (y.relu(), y),
        lambda y, r: y + r[0],
        lambda y, r: y + r.float(),
        lambda y, r: torch.add(y, r, alpha=2),
        lambda y, r: y + r.mul_(2),
        lambda y, r: y + y,
        lambda y, r: functional.dropout(y, 0.5, True) + r,
    ],
)
def test_it_fuses_nothing_that_would_change_the_meaning(rest):
    assert layers_of(lambda x, w, r: rest(functional.linear(x, w), r), normal(4, 32), normal(8, 32), normal(4, 8)) == [
        ""
    ]


def test_a_sum_that_only_a_norm_reads_stays_with_that_norm():
    def after(x, w, r):
        return functional.layer_norm(functional.linear(x, w) + r, [8])

    def before(x, w, r):
        y = functional.linear(x, w) + r
        return functional.layer_norm(y, [8]), y

    inputs = normal(4, 32), normal(8, 32), normal(4, 8)
    assert (layers_of(after, *inputs), layers_of(before, *inputs)) == ([""], ["residual"])


def test_it_leaves_layers_that_need_gradients_or_other_types():
    assert layers_of(Block().requires_grad_(), normal(4, 32)) == []
    assert layers_of(Block().float(), normal(4, 32).float()) == []


def test_under_inductor_it_takes_the_layers_that_won_and_no_others(calls):
    block, few, many = Block(), normal(2, 4, 32), normal(40, 32)
    compiled = torch.compile(block, backend=_backend.backend, dynamic=False)
    assert_near(compiled(few), block(few))
    assert calls.value == 4
    assert_near(compiled(many), block(many))
    assert calls.value == 4


def test_with_dynamic_rows_it_chooses_at_each_call(calls, without_inductor):
    block = Block()
    compiled = torch.compile(block, backend=_backend.backend)
    for rows, taken in ((40, 0), (8, 4), (50, 4), (5, 8)):
        x = normal(rows, 32)
        torch._dynamo.mark_dynamic(x, 0)
        assert_near(compiled(x), block(x))
        assert calls.value == taken


def test_it_judges_a_layer_by_the_strides_that_it_would_run(without_inductor, tmp_path):
    weight, states = normal(32, 32), normal(4, 5, 32)
    _native.record(tmp_path / "calls.csv")
    for part in (states[:, 0], states[:, 1:3], states[0]):
        torch.compile(functional.linear, backend=_backend.backend, dynamic=False)(part, weight)
    torch._dynamo.mark_dynamic(states, 0)
    torch.compile(lambda x: functional.linear(x, weight), backend=_backend.backend)(states)
    _native.record(None)
    with open(tmp_path / "calls.csv") as file:
        assert [(row["m"], row["lda"]) for row in csv.DictReader(file)] == [("4", "160"), ("8", "32"), ("5", "32")]


def test_it_takes_nothing_under_vmap_or_forward_mode(calls, without_inductor):
    def tangent(x, weight):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(functional.linear(forward_ad.make_dual(x[0], x[1]), weight[0])).tangent

    x, weights = normal(3, 4, 32), normal(3, 32, 32)
    for function in (tangent, lambda *both: torch.vmap(functional.linear)(*both)):
        assert_near(torch.compile(function, backend=_backend.backend)(x, weights), function(x, weights))
    assert calls.value == 0


def test_autocast_leaves_a_grouped_product_its_type(calls):
    x, weights, ends = normal(8, 16), normal(2, 16, 16).mT, torch.tensor([3, 8], dtype=torch.int32)
    gemmtune.enable()
    with torch.autocast(x.device.type, torch.float16):
        assert torch._grouped_mm(x, weights, ends).dtype == torch.bfloat16
    assert calls.value == 1


def test_tuning_notes_the_layers_of_a_graph_that_was_compiled_before_and_then_recompiles_it(
    calls, stand_in, without_inductor, monkeypatch
):
    limit = ctypes.c_int64.in_dll(stand_in, "stand_in_wins_up_to")
    limit.value = 0
    noted = []
    monkeypatch.setattr(_tuning, "_tune", lambda recording, *_: noted.append(recording.read_text()))
    compiled, x = torch.compile(Block(), backend=_backend.backend), normal(8, 32)
    compiled(x)
    with gemmtune.tuning():
        compiled(x)
    assert "bias+silu+gated" in noted[0]
    limit.value = 16
    compiled(x)
    assert calls.value == 4


def test_enable_takes_over_pytorchs_calls_of_cublas_until_disable(calls, stand_in):
    for switch, taken in ((gemmtune.disable, 0), (gemmtune.enable, 1), (gemmtune.enable, 2), (gemmtune.disable, 2)):
        switch()
        assert stand_in.stand_in_call_cublas() == 0
        assert calls.value == taken


def test_on_a_gpu_enable_notes_forward_and_backward_and_changes_no_result(gpu, tmp_path):
    layer, x = nn.Linear(4096, 256, dtype=torch.bfloat16), normal(16, 4096).requires_grad_()

    def step():
        y = layer(x)
        return [y, *torch.autograd.grad(y.square().sum(), (x, layer.weight))]

    expected = step()
    gemmtune.enable()
    with gemmtune.tuning(budget=10, db=tmp_path / "my.db"):
        step()
    assert len(sqlite3.connect(tmp_path / "my.db").execute("SELECT * FROM best").fetchall()) == 3
    with torch.profiler.profile() as profile:
        found = step()
    assert any("gemmtune" in event.name for event in profile.events())
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < 0.01 * theirs.norm()
