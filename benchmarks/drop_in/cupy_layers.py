"""Sixteen rows through eight square layers in CuPy, a hundred times."""

from importlib import import_module
from typing import Any

from passes import serve

cupy = import_module("cupy")
WIDTH = 4096
random = cupy.random.default_rng(0)
rows = random.standard_normal((16, WIDTH), "float32").astype("float16")
weights = [(random.standard_normal((WIDTH, WIDTH), "float32") / WIDTH**0.5).astype("float16") for _ in range(8)]


def forward(x: Any) -> Any:
    for weight in weights:
        x = x @ weight
    return x


def error_of(results: list[Any]) -> float:
    exact = forward(rows.astype("float32"))
    return float(cupy.linalg.norm(results[-1] - exact) / cupy.linalg.norm(exact))


serve(lambda: [forward(rows) for _ in range(100)], cupy.cuda.Device().synchronize, error_of)
