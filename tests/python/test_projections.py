"""Attention's Q, K and V in one launch."""

import csv
from itertools import permutations

import gemmtune
import pytest
import torch
from gemmtune import _backend, _native, _projections, _tuning
from reference import normal
from torch.nn import functional

WIDTHS = (64, 32, 32)
projections = torch.ops.gemmtune.projections


@pytest.fixture(autouse=True)
def afresh():
    torch._dynamo.reset()


def assert_near(found, expected):
    torch.testing.assert_close(found, expected, atol=0.06, rtol=0.02)


def heads(y):
    return y.view(*y.shape[:2], -1, 16).transpose(1, 2)


def attention(x, weights, biases=(None,) * 3, of_k=lambda x, k: heads(k) * 2, of_v=heads):
    q = heads(functional.linear(x, weights[0], biases[0]))
    k = of_k(x, functional.linear(x, weights[1], biases[1]))
    v = of_v(functional.linear(x, weights[2], biases[2]))
    return functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)


def weights_of(widths=WIDTHS):
    return [normal(n, 32) / 8 for n in widths]


def launches(calls, function, x, *rest):
    before = calls.value
    assert_near(torch.compile(function, backend=_backend.backend)(x.clone(), *rest), function(x, *rest))
    return calls.value - before


@pytest.mark.parametrize("biased", [False, True])
def test_under_inductor_all_three_share_a_launch(calls, biased):
    biases = [normal(n) if biased else None for n in WIDTHS]
    assert launches(calls, attention, normal(2, 4, 32), weights_of(), biases) == 1


def test_with_dynamic_rows_it_chooses_at_each_call(calls):
    compiled, weights = torch.compile(attention, backend=_backend.backend), weights_of()
    for tokens, taken in ((4, 1), (20, 1), (7, 2)):
        x = normal(2, tokens, 32)
        torch._dynamo.mark_dynamic(x, 1)
        assert_near(compiled(x, weights), attention(x, weights))
        assert calls.value == taken


@pytest.mark.parametrize(
    "of_k", [lambda x, k: (x.mul_(2), heads(k))[1], lambda x, k: (torch.add(x, k, out=x), heads(k))[1]]
)
def test_a_layer_never_moves_ahead_of_a_change_to_its_input(calls, without_inductor, of_k):
    assert launches(calls, attention, normal(2, 4, 32), weights_of(), [None] * 3, of_k) >= 2


@pytest.mark.parametrize(
    "reader",
    [
        lambda v: v,
        lambda v: heads(v),
        lambda v: v.view(-1) * 2,
        lambda v: v.view(-1, 16) * 2,
        lambda v: v.to(v.dtype).view(2, -1) * 2,
        lambda v: v.as_strided([8], [32]) * 2,
        lambda v: (functional.silu(v.contiguous(), inplace=True), v * 2)[1],
        lambda v: (v.contiguous().index_copy_(0, torch.tensor([0]), v[1:] * 2), v * 2)[1],
    ],
)
def test_a_result_whose_strides_matter_is_no_slice(calls, without_inductor, reader):
    def function(x, weights):
        q, k, v = (functional.linear(x, weight) for weight in weights)
        return q * 2, k * 2, reader(v)

    assert launches(calls, function, normal(2, 4, 32), weights_of()) == 2


def test_with_dynamic_rows_layers_keep_their_biases(calls, without_inductor):
    x, rest = normal(2, 4, 32), (weights_of(), [normal(n) for n in WIDTHS])
    torch._dynamo.mark_dynamic(x, 1)
    assert_near(torch.compile(attention, backend=_backend.backend)(x, *rest), attention(x, *rest))
    assert calls.value == 3


def test_a_norm_reads_only_a_small_slice(calls, without_inductor, monkeypatch):
    monkeypatch.setattr(_projections, "_MOST_NORMED", 8 * 32)
    rest = weights_of(), [None] * 3, lambda x, k: functional.rms_norm(heads(k), [16])
    for tokens, expected in ((4, 1), (5, 2)):
        torch._dynamo.reset()
        assert launches(calls, attention, normal(2, tokens, 32), *rest) == expected


def test_a_view_that_joins_an_unknown_number_of_rows_is_no_slice(calls, without_inductor):
    def function(x, weights):
        k, v = (functional.linear(x, weight).view(-1, 16) for weight in weights)
        return k * v

    x, weights = normal(4, 32), weights_of((32, 32))
    torch._dynamo.decorators.mark_unbacked(x, 0)
    assert_near(torch.compile(function, backend=_backend.backend)(x, weights), function(x, weights))
    assert calls.value == 2


def test_with_dynamic_rows_tuning_notes_each_layer_too(stand_in, without_inductor, monkeypatch):
    noted = []
    monkeypatch.setattr(_tuning, "_tune", lambda path, *_: noted.extend(csv.DictReader(path.read_text().splitlines())))
    x = normal(2, 4, 32)
    torch._dynamo.mark_dynamic(x, 1)
    with gemmtune.tuning():
        torch.compile(attention, backend=_backend.backend)(x, weights_of())
    assert {(row["n"], row["batch"]) for row in noted} == {("32", "4"), ("64", "1"), ("32", "1")}


def test_layers_share_only_as_a_few_items_of_the_narrowest(calls, without_inductor):
    def function(x, weights):
        return [y * 2 for y in [functional.linear(x, weight) for weight in weights]]

    for widths, expected in (((48, 32), 2), ((48, 32, 32), 2), ((16, 48, 32), 1), ((32,) * 4, 2), ((80, 8, 8), 2)):
        torch._dynamo.reset()
        assert launches(calls, function, normal(4, 32), weights_of(widths)) == expected


def test_they_are_judged_as_the_batch_that_runs(calls, without_inductor, monkeypatch):
    wanted = {"m": 8, "n": 32, "ldc": 128, "batch": 4, "alignment": 16}
    monkeypatch.setattr(_native, "is_faster", lambda *_, **fields: wanted.items() <= fields.items())
    for offset, expected in ((0, 1), (1, 0)):
        torch._dynamo.reset()
        weights = [*weights_of()[:2], normal(1025).div(8)[offset : offset + 1024].view(32, 32)]
        assert launches(calls, attention, normal(2, 4, 32), weights) == expected


@pytest.mark.parametrize("offset", [0, 1])
def test_the_result_is_right_wherever_the_weights_and_biases_lie(library, offset):
    x, memory = normal(2, 5, 32), normal(3, 48 * 32 + 8)
    for places in (*permutations(range(3)), (1, 1, 1), (2, 0)):
        layers = [
            (memory[place, offset:][: n * 32].view(n, 32), normal(n))
            for place, n in zip(places, (48, 24, 24), strict=False)
        ]
        found = projections(x, *(one for layer in layers for one in layer))
        assert_near(found, torch.cat([functional.linear(x, *layer) for layer in layers], -1))


def test_on_a_gpu_weights_may_be_gigabytes_apart(gpu):
    if torch.cuda.mem_get_info()[0] < 2**35 + 2**30:
        pytest.skip("needs 33 GiB")
    memory = torch.empty(2**34 + 2**22, dtype=torch.bfloat16)
    for gap in (256, 8):  # the smaller leaves more steps between them than a tensor map can count
        weights = [memory[start:][: 1024**2].view(1024, 1024).normal_(std=1 / 32) for start in (2**34, 0, 2**21 + gap)]
        for x in (normal(8, 1024), normal(512, 1024)):
            found = projections(x, weights[0], None, weights[1], None, weights[2])
            assert_near(found, functional.linear(x, torch.cat(weights)))


def test_layers_that_do_not_fit_are_refused():
    x, weight = normal(4, 32), normal(8, 32)
    for layers, cause in (
        ((weight, None, normal(8, 16), None), "doesn't fit x"),
        ((weight, normal(8), weight, None), "all layers must have a bias"),
        ((weight, normal(8), weight, normal(4)), "a bias has shape"),
        ((weight, None, normal(8, 64)[:, :32], None), "same strides"),
    ):
        with pytest.raises(ValueError, match=cause):
            projections(x, *layers)
