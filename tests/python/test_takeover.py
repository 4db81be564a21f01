"""gemmtune.enable() and the compile backend."""

import ctypes
import sqlite3

import gemmtune
import pytest
import torch
from gemmtune import _backend, _layers, _tuning
from reference import normal
from torch import nn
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
