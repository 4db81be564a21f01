#!/usr/bin/env python3
"""Prints the host's time for an eager gemmtune.linear and for PyTorch's own linear, in microseconds a call."""

import statistics
import time
from collections.abc import Callable

import gemmtune
import torch
from torch import Tensor

SHAPES = [(1, 4096, 4096), (16, 256, 7168), (16, 4608, 3584), (128, 4096, 1024), (197, 2304, 768), (1024, 3072, 768)]
CALLS = 200  # so few that the GPU's queue never fills, and the host never waits


def microseconds(linear: Callable[..., Tensor], *tensors: Tensor | None) -> float:
    samples = []
    for _ in range(25):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            linear(*tensors)
        samples.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(samples)


def main() -> None:
    print(f"# {torch.cuda.get_device_name()}, PyTorch {torch.__version__}\nm,n,k,bias,gemmtune_us,torch_us")
    for m, n, k in SHAPES:
        x, weight, bias = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in [(m, k), (n, k), (n,)])
        for added in (None, bias):
            ours, theirs = (
                microseconds(way, x, weight, added) for way in (gemmtune.linear, torch.nn.functional.linear)
            )
            print(f"{m},{n},{k},{added is not None},{ours:.1f},{theirs:.1f}")


if __name__ == "__main__":
    main()
