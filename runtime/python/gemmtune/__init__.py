"""Fused fp16 and bf16 layers for PyTorch, on kernels that are tuned for your shapes and your GPU.

>>> with gemmtune.tuning():
...     y = gemmtune.linear(x, weight, bias, activation="gelu")
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

__all__ = ["disable", "enable", "grouped_linear", "linear", "matmul", "set_invariant", "tuning"]

if TYPE_CHECKING or find_spec("torch"):
    from ._functions import grouped_linear, linear, matmul
    from ._takeover import disable, enable, set_invariant
    from ._tuning import tuning
else:

    def __getattr__(name: str) -> NoReturn:
        if name in __all__:
            raise ImportError(f"gemmtune.{name} needs PyTorch 2.10 or later; install it with `pip install torch`")
        raise AttributeError(f"module 'gemmtune' has no attribute {name!r}")
