"""What linear and matmul compute, and what they refuse."""

import ctypes

import gemmtune
import pytest
import reference
import torch
from reference import assert_rounded_once, normal


def check(*tensors, **options):
    result = gemmtune.linear(*tensors, **options)
    assert result.is_contiguous()
    assert_rounded_once(result, reference.linear(*tensors, **options))
    return result


@pytest.mark.parametrize("activation", ["relu", "gelu", "gelu_tanh", "silu"])
@pytest.mark.parametrize(("dtype", "gated"), [(torch.float16, False), (torch.bfloat16, True)])
def test_every_activation_with_a_bias_and_a_residual(activation, dtype, gated):
    x, weight, bias = normal(2, 5, 24, dtype=dtype), normal(32, 24, dtype=dtype), normal(32, dtype=dtype)
    residual = normal(2, 5, 16 if gated else 32, dtype=dtype)
    assert check(x, weight, bias, activation=activation, gated=gated, residual=residual).dtype == dtype


VIEWS = {
    "transposed": lambda rows, columns: normal(columns, rows).t(),
    "every other column": lambda rows, columns: normal(rows, 2 * columns)[:, ::2],
    "every other row": lambda rows, columns: normal(2 * rows, columns)[::2],
    "from column 1": lambda rows, columns: normal(rows, columns + 1)[:, 1:],
    "one row expanded": lambda rows, columns: normal(1, columns).expand(rows, columns),
    "one column expanded": lambda rows, columns: normal(rows, 1).expand(rows, columns),
    "overlapping rows": lambda rows, columns: normal(rows + columns).as_strided((rows, columns), (1, 1)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_strides(view):
    for m, n, k in [(6, 8, 16), (1, 8, 16), (6, 1, 16), (6, 8, 1)]:
        options = {"activation": "silu", "gated": True, "residual": view(m, n)}
        check(view(m, k), view(2 * n, k), view(1, 2 * n)[0], **options)


def test_any_leading_dimensions():
    for x in [normal(16), normal(2, 1, 3, 16), normal(2, 3, 16).transpose(0, 1), normal(2, 5, 16)[:, -1:]]:
        check(x, normal(8, 16))


def test_a_matrix_that_blas_can_read_is_not_copied(stand_in):
    for x in [normal(16, 6).t(), normal(6, 17)[:, 1:], normal(2, 3, 32)[..., :16], normal(2, 5, 16)[:, -1:]]:
        gemmtune.linear(x, normal(8, 16))
        assert ctypes.c_void_p.in_dll(stand_in, "stand_in_last_a").value == x.data_ptr()


@pytest.mark.parametrize("shape", [(3, 8), (1, 8), (3, 1), (8,), ()])
def test_a_residual_broadcasts_and_is_left_alone(shape):
    residual = normal(*shape)
    before = residual.clone()
    check(normal(3, 16), normal(8, 16), residual=residual)
    assert torch.equal(residual, before)


def test_a_float32_residual_gives_a_float32_result():
    assert check(normal(3, 16), normal(8, 16), residual=normal(3, 8, dtype=torch.float32)).dtype == torch.float32


def test_empty_sizes(library):
    check(normal(0, 16), normal(8, 16), normal(8))
    check(normal(3, 16), normal(0, 16))
    check(normal(3, 0), normal(16, 0), normal(16), activation="silu", gated=True, residual=normal(3, 8))


def test_matmul():
    for a, b in [(normal(5, 16), normal(16, 8)), (normal(16, 5).t(), normal(8, 16).t())]:
        assert_rounded_once(gemmtune.matmul(a, b), a.double() @ b.double())


BAD_ARGUMENTS = {
    "x must be float16 or bfloat16": lambda: {"x": torch.randn(3, 16)},
    "x must have at least one dimension": lambda: {"x": normal()},
    "weight must be a tensor, not None": lambda: {"weight": None},
    "x must be a dense tensor": lambda: {"x": normal(3, 16).to_sparse()},
    "weight must be bfloat16 as x is": lambda: {"weight": normal(8, 16, dtype=torch.float16)},
    r"weight has shape \[16, 8\], .* must have \[N, 16\]": lambda: {"weight": normal(16, 8)},
    "weight has 7 rows": lambda: {"weight": normal(7, 16), "activation": "silu", "gated": True},
    r"bias has shape \[4\], but must have \[8\]": lambda: {"bias": normal(4), "activation": "silu", "gated": True},
    "bias must be bfloat16": lambda: {"bias": torch.randn(8)},
    "activation is 'bias'": lambda: {"activation": "bias"},
    "gated=True needs an activation": lambda: {"gated": True},
    r"residual has shape \[2, 3, 8\]": lambda: {"residual": normal(2, 3, 8)},
    "residual must be bfloat16 as x is, or float32": lambda: {"residual": normal(3, 8, dtype=torch.float16)},
}


@pytest.mark.parametrize(("message", "changes"), BAD_ARGUMENTS.items(), ids=BAD_ARGUMENTS)
def test_an_error_names_the_argument(message, changes):
    with pytest.raises(ValueError, match=message):
        gemmtune.linear(**{"x": normal(3, 16), "weight": normal(8, 16), **changes()})


def test_matmul_names_its_own_arguments():
    with pytest.raises(ValueError, match=r"a has shape \[3, 16\] and b \[8, 16\]"):
        gemmtune.matmul(normal(3, 16), normal(8, 16))
    with pytest.raises(ValueError, match="b must be bfloat16 as a is"):
        gemmtune.matmul(normal(3, 16), torch.randn(16, 8))


def test_a_lack_of_memory_is_pytorchs_own_error():
    with pytest.raises(torch.OutOfMemoryError):
        gemmtune.linear(normal(1, 8).expand(1 << 30, 8), normal(1, 8).expand(1 << 30, 8))


def test_a_tensor_on_another_device_is_named(gpu):
    with pytest.raises(ValueError, match="weight must be on a CUDA device"):
        gemmtune.linear(normal(3, 16), normal(8, 16).cpu())
