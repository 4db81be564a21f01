"""The compiled part of the package, runtime/python/module.cpp. Loading it starts no CUDA."""

import ctypes
import os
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


def implement(operator: str) -> None:
    """Gives the kernel to an operator that has linear's schema."""
    _call("implement", operator)


def serve_from(database: Path | None, recording: Path | None = None) -> None:
    """Later calls take their kernels from the database, or the default one, and are noted in the recording."""
    _call("open", database, recording)


def take_devices() -> list[int]:
    """Those that were used since it was last asked."""
    bits = _library.gemmtune_torch_take_devices()
    return [index for index in range(bits.bit_length()) if bits >> index & 1]


_call("start", find_nvrtc())
