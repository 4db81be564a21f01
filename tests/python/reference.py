"""What a layer should give, by PyTorch in float64."""

from functools import partial

import torch
import torch.nn.functional as F

ACTIVATIONS = {
    None: lambda z: z,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


def normal(*shape, dtype=torch.bfloat16, requires_grad=False):
    return (torch.randn(shape) / 2).to(dtype).requires_grad_(requires_grad)


def linear(x, weight, bias=None, *, activation=None, gated=False, residual=None):
    z = F.linear(x.double(), weight.double(), None if bias is None else bias.double())
    gate, up = z.chunk(2, dim=-1) if gated else (z, 1)
    return ACTIVATIONS[activation](gate) * up + (0 if residual is None else residual.double())


def assert_rounded_once(got, expected):
    assert got.shape == expected.shape
    torch.testing.assert_close(got.double(), expected, rtol=0.51 * torch.finfo(got.dtype).eps, atol=2e-5)


def grouped_linear(x, weights, ends, **epilogue):
    """Without the rows past the last end."""
    pieces = x.tensor_split(ends.tolist())
    return torch.cat([linear(piece, weight, **epilogue) for piece, weight in zip(pieces, weights, strict=False)])
