"""The compiled part of the package, runtime/python/module.cpp. Loading it starts no CUDA."""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

import torch
from _gemmtune_program import find_nvrtc

if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 10):
    raise ImportError(f"gemmtune needs PyTorch 2.10 or later, and this is {torch.__version__}")

_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libgemmtune_torch.so"))
_library.gemmtune_torch_take_devices.restype = ctypes.c_uint64


def _call(name: str, *texts: str | Path | None) -> None:
    function = getattr(_library, f"gemmtune_torch_{name}")
    function.restype = ctypes.c_char_p
    if failure := function(*(None if text is None else os.fsencode(text) for text in texts)):
        raise RuntimeError(os.fsdecode(failure))


def implement_linear() -> None:
    """Gives the operator its kernel."""
    _call("implement_linear", find_nvrtc())


def serve_from(database: Path | None) -> None:
    """Later calls take their kernels from the database as it is now; None is the default one."""
    _call("open", database)


def record(recording: Path | None) -> None:
    """Later calls are noted in the file; None stops that."""
    _call("record", recording)


def take_devices() -> list[int]:
    """Those that were used since it was last asked."""
    bits = _library.gemmtune_torch_take_devices()
    return [index for index in range(bits.bit_length()) if bits >> index & 1]


def take_over_cublas(on: bool) -> None:
    """PyTorch's calls of cuBLAS go through gemmtune, or no longer do."""
    _call("enable" if on else "disable")


def set_invariant(on: bool) -> None:
    """For later calls by every route."""
    _library.gemmtune_torch_set_invariant(ctypes.c_bool(on))


_STEPS = {"bias": 1, "relu": 2, "gelu": 4, "gelu_tanh": 8, "silu": 16, "gated": 32, "residual": 64}
_DTYPES = {torch.float16: 1, torch.bfloat16: 2}
_library.gemmtune_torch_compare.restype = ctypes.c_char_p
_library.gemmtune_torch_compare.argtypes = [*3 * [ctypes.c_int64], ctypes.c_int, ctypes.c_int64, ctypes.c_void_p]


def is_faster(m: int, n: int, k: int, dtype: torch.dtype, steps: Iterable[str]) -> bool:
    """Whether gemmtune was measured to beat cuBLAS on that layer, on the current device. A recording notes it if not."""
    answer = ctypes.c_bool()
    epilogue = sum(_STEPS[step] for step in steps)
    if failure := _library.gemmtune_torch_compare(m, n, k, _DTYPES[dtype], epilogue, ctypes.byref(answer)):
        raise RuntimeError(os.fsdecode(failure))
    return answer.value
